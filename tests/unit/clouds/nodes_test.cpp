#include "fixture.hpp"

namespace davit::testing {
namespace {

class NodesOfTwoClouds : public TwoClouds {
 protected:
  void add_controllers(runtime::Manager& manager, const Clouds& clouds) override {
    node::add_init_controller(manager, clouds);
    node::add_sync_controller(manager, clouds);
    node::add_lifecycle_controller(manager, clouds);
  }

  /// An instance and its initialized Node, which is not Ready.
  InstanceStatus add_member(FakeProvider& cloud, const std::string& name) {
    auto instance = cloud.add_instance(name);
    server.add(NodeBuilder(name).bound_to(instance).build());
    return instance;
  }
  void join(NodeBuilder node) { server.add(node.uninitialized().build()); }
  /// As a kubelet with --node-ip registers.
  void join_with_ip(const std::string& name, const InstanceStatus& instance) {
    join(NodeBuilder(name).annotation(node::provided_ip_annotation,
                                      instance.fields().addresses.front().address));
  }

  bool exists(const std::string& name) { return server.find<Node>({name}).has_value(); }
  Node stored(const std::string& name) { return server.find<Node>({name}).value(); }
  std::string scope_of(const std::string& name) {
    const auto found = stored(name);
    return std::string(kube::value_of(found.metadata.annotations, node::scope_annotation));
  }
};

TEST_F(NodesOfTwoClouds, AreFoundByNameWithOneListOfEachCloud) {
  for (int at = 0; at < 20; ++at) {
    const auto name = fmt::format("node-{}", at);
    (at % 2 == 0 ? east : west).add_instance(name);
    join(NodeBuilder(name).ready());
  }
  harness.run_for(1s);
  EXPECT_EQ(scope_of("node-18"), "region-1/east");
  EXPECT_EQ(scope_of("node-19"), "region-1/west");
  EXPECT_THAT(east.calls(), SizeIs(1));
  EXPECT_THAT(west.calls(), SizeIs(1));
  EXPECT_THAT(harness.simulation().metrics(),
              AllOf(HasSubstr("davit_nodes_initialized_total{cloud=\"west\"} 10"),
                    HasSubstr("davit_cloud_calls_total{cloud=\"east\",")));
}

TEST_F(NodesOfTwoClouds, ANameThatBothHoldTakesNeitherUntilALabelChooses) {
  join_with_ip("twin", east.add_instance("twin"));
  west.add_instance("twin");
  harness.run_for(10min);
  EXPECT_THAT(stored("twin"), HasTaint(node::uninitialized_taint));
  EXPECT_THAT(harness.events_about("twin"),
              ElementsAre(IsWarningEvent("InitializationFailed", "the clouds east, west each")));

  server.edit<Node>({"twin"}, [](Node& one) { one.metadata.labels["davit.dev/cloud"] = "west"; });
  harness.run_for(1s);
  EXPECT_EQ(scope_of("twin"), "region-1/west");
}

TEST_F(NodesOfTwoClouds, AnExactNameOutweighsASimilarOneInAnotherCloud) {
  east.add_instance("web");
  west.add_instance("web.example");
  west.add_instance("db");
  join(NodeBuilder("web.example"));
  join(NodeBuilder("db.example"));
  join(NodeBuilder("nowhere"));
  join(NodeBuilder("typo").label(cloud_name_key, "esat"));
  harness.run_for(1s);
  EXPECT_EQ(scope_of("web.example"), "region-1/west");
  EXPECT_EQ(scope_of("db.example"), "region-1/west");
  EXPECT_THAT(harness.events_about("nowhere"),
              ElementsAre(IsWarningEvent("InitializationFailed", "each of the clouds east, west")));
  EXPECT_THAT(harness.events_about("typo"),
              ElementsAre(IsWarningEvent("InitializationFailed",
                                         "no cloud is named 'esat': the manager has east, west")));
}

TEST_F(NodesOfTwoClouds, AnIdThatBothHoldNeedsTheNameToFit) {
  const auto id = east.add_instance("a").identifier().provider_id();
  ASSERT_EQ(west.add_instance("b").identifier().provider_id(), id);
  join(NodeBuilder("b").provider_id(id));
  join(NodeBuilder("c").provider_id(id));
  join(NodeBuilder("d").provider_id("other:///7"));
  harness.run_for(1min);
  EXPECT_EQ(scope_of("b"), "region-1/west");
  EXPECT_THAT(harness.events_about("c"),
              ElementsAre(IsWarningEvent("InitializationFailed", "with the providerID")));
  EXPECT_THAT(harness.events_about("d"), ElementsAre(IsWarningEvent("InstanceNotMine")));
}

TEST_F(NodesOfTwoClouds, WhileOneHangsFromTheStartOnlyAnUnconfirmedMatchWaits) {
  hang(east);
  join_with_ip("by-ip", west.add_instance("by-ip"));
  join_with_ip("loose.example", west.add_instance("loose"));
  join(NodeBuilder("by-id").provider_id(west.add_instance("by-id").identifier().provider_id()));
  west.add_instance("labelled");
  join(NodeBuilder("labelled").label(cloud_name_key, "west"));
  west.add_instance("bare");
  join(NodeBuilder("bare"));
  harness.run_for(5s);
  for (const auto* name : {"by-ip", "loose.example", "by-id", "labelled"}) {
    EXPECT_EQ(scope_of(name), "region-1/west") << name;
  }
  EXPECT_THAT(harness.manager().health(), IsOk());

  harness.run_for(5min);
  EXPECT_EQ(scope_of("bare"), "");
  EXPECT_THAT(harness.events_about("bare"),
              Contains(IsWarningEvent("InitializationFailed", "cloud 'east' may have another")));
  east.clear_faults();
  EXPECT_TRUE(harness.run_until([&] { return scope_of("bare") == "region-1/west"; }, 3min));
}

TEST_F(NodesOfTwoClouds, OneThatThrottlesDoesNotSlowTheOther) {
  east.inject({.error = {Code::throttled, "slow down", 10min}, .times = Fault::always});
  add_member(east, "a");
  const auto stopping = add_member(west, "b");
  harness.run_for(1min);
  west.edit_instance(stopping.identifier().id,
                     [](auto& fields) { fields.state = InstanceState::stopped; });
  harness.run_for(6s);
  EXPECT_THAT(stored("b"), HasTaint(node::shutdown_taint));
}

TEST_F(NodesOfTwoClouds, OnlyANodesOwnCloudIsAskedAndCanDeleteIt) {
  add_member(east, "a");
  add_member(east, "b");
  west.erase_instance(add_member(west, "gone").identifier().id);  // East has that id too.
  harness.run_for(10min);
  EXPECT_TRUE(exists("a") && exists("b"));
  EXPECT_FALSE(exists("gone"));
  west.clear_calls();
  harness.run_for(10min);
  EXPECT_THAT(west.calls(), IsEmpty());
}

TEST_F(NodesOfTwoClouds, ACloudThatIsDownOrDroppedKeepsItsNodes) {
  add_member(west, "a");
  hang(west);
  harness.run_for(10min);
  EXPECT_THAT(harness.events_about("a"), Contains(IsWarningEvent("CloudUnknown", "cloud 'west'")));

  flags.pop_back();
  harness.restart();
  harness.run_for(10min);
  EXPECT_TRUE(exists("a"));
  EXPECT_THAT(harness.events_about("a"),
              Contains(IsWarningEvent("InstanceNotMine", "region-1/west")));
  EXPECT_THAT(east.calls(), IsEmpty());
}

TEST_F(NodesOfTwoClouds, SwappedNamesChangeNothing) {
  server.add(
      NodeBuilder("a").bound_to(west.add_instance("a")).label(cloud_name_key, "west").build());
  west.erase_instance(add_member(west, "gone").identifier().id);
  flags = {{"west", shared_east}, {"east", shared_west}};
  harness.run_for(10min);
  EXPECT_TRUE(exists("a"));
  EXPECT_FALSE(exists("gone"));
}

TEST_F(NodesOfTwoClouds, TwoWithOneScopeServeNothing) {
  add_member(west, "a");
  east.set_scope({"region-1", "west"});
  harness.run_for(10min);
  EXPECT_TRUE(exists("a"));
  EXPECT_THAT(harness.events_about("a"), Contains(IsWarningEvent("CloudUnknown", "same scope")));
}

TEST_F(NodesOfTwoClouds, OneThatAnotherManagerInitializedGetsItsScopeOrIsKept) {
  const auto id = west.add_instance("old").identifier().provider_id();
  server.add(NodeBuilder("old").provider_id(id).ready().build());
  server.add(NodeBuilder("lost").provider_id("fake:///vm-00099").build());
  harness.run_for(10min);
  EXPECT_EQ(scope_of("old"), "region-1/west");
  EXPECT_TRUE(exists("lost"));
}

TEST_F(NodesOfTwoClouds, EachHasItsOwnLimitOnDeletions) {
  for (int at = 0; at < 5; ++at) add_member(east, fmt::format("east-{}", at));
  east.behaviour().false_absence = true;
  west.erase_instance(add_member(west, "gone").identifier().id);
  harness.run_for(3min);
  EXPECT_FALSE(exists("gone"));
  EXPECT_THAT(server.list<Node>(), SizeIs(5));
  EXPECT_THAT(harness.simulation().metrics(),
              AllOf(HasSubstr("davit_node_deletions_held{cloud=\"east\"} 1"),
                    HasSubstr("davit_node_deletions_held{cloud=\"west\"} 0")));
}

TEST_F(NodesOfTwoClouds, AnExplanationNamesTheCloud) {
  add_member(east, "a");
  west.add_instance("b");
  join(NodeBuilder("b"));
  auto& sim = harness.simulation();
  const auto clouds = open_clouds(sim.context());
  EXPECT_EQ(sim.run(node::explain(clouds, stored("a"), {}, {})).value().cloud, "east");
  const auto joining = sim.run(node::explain(clouds, stored("b"), {}, {})).value();
  EXPECT_EQ(joining.cloud, "west");
  EXPECT_EQ(joining.action, "initialize");
}

TEST_F(NodesOfTwoClouds, CloudsNeedDistinctAndValidNames) {
  const Cloud cloud(harness.simulation().context(), shared_east);
  const auto complaint = [](std::vector<NamedCloud> all) {
    const auto made = Clouds::make(std::move(all));
    return made ? "" : made.error().message;
  };
  EXPECT_THAT(complaint({}), HasSubstr("at least one"));
  EXPECT_THAT(complaint({{"a", cloud}, {"a", cloud}}), HasSubstr("two clouds are named 'a'"));
  EXPECT_THAT(complaint({{"", cloud}}), HasSubstr("cannot name a cloud"));
}

}  // namespace
}  // namespace davit::testing
