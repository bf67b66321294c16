#include "fixture.hpp"

namespace davit::testing {
namespace {

class NodeInit : public NodeControllers {
 protected:
  static NodeBuilder joining(const std::string& name = "web") {
    return NodeBuilder(name).uninitialized().ready();
  }

  /// Lets another writer in just before each of our next writes.
  void interfere(const std::function<void(Node&)>& change, int times = 1,
                 const std::string& resource = "nodes") {
    server.inject({.match = {.verb = "patch", .resource = resource},
                   .kind = ApiFault::Kind::pass,
                   .before = [this, change](const ApiCall& call) { server.edit(call.key, change); },
                   .times = times});
  }
};

TEST(NodeOptions, APeriodOfZeroIsRefused) {
  Simulation sim;
  runtime::Manager manager(ApiServer(sim.context()).client());
  const Cloud cloud(sim.context(), std::make_shared<fake::FakeProvider>(sim.context()));
  const node::Options options{.sync_period = 0s, .monitor_period = 0s};
  EXPECT_THROW(node::add_sync_controller(manager, cloud, options), std::invalid_argument);
  EXPECT_THROW(node::add_lifecycle_controller(manager, cloud, options), std::invalid_argument);
}

TEST_F(NodeInit, WritesAddressesFirstAndRemovesTheTaintLast) {
  add_instance(InstanceBuilder("vm-1").named("web").internal_ip("10.0.0.1"));
  server.add(joining().taint("other").address("Hostname", "web").build());
  std::vector<std::string> before_the_taint_went;
  interfere([&](Node& /*node*/) { before_the_taint_went = addresses_of("web"); });
  harness.run_until_idle();

  const auto node = stored("web");
  EXPECT_THAT(before_the_taint_went, ElementsAre("10.0.0.1", "web"));
  EXPECT_EQ(node.spec.provider_id, "fake:///vm-1");
  EXPECT_THAT(node.spec.taints, ElementsAre(::testing::Field(&kube::Taint::key, "other")));
  EXPECT_THAT(node, HasLabel(node::instance_type_label, "small"));
  EXPECT_THAT(node, HasLabel(node::zone_label, "zone-a"));
  EXPECT_THAT(node, HasLabel(node::region_label, "region-1"));
  EXPECT_THAT(node, HasAnnotation(node::scope_annotation, "region-1/project-1"));
  EXPECT_THAT(harness.events_about("web"), ElementsAre(IsNormalEvent("Synced")));
  EXPECT_EQ(server.count({.verb = "patch"}), 2);
}

TEST_F(NodeInit, FiveConflictsCostOneCloudCallAndLoseNothing) {
  provider.add_instance("web");
  server.add(joining().build());
  interfere(
      [](Node& node) {
        node.spec.taints.push_back({fmt::format("t{}", node.spec.taints.size()), "", "NoSchedule"});
      },
      5);
  harness.run_for(1min);

  EXPECT_EQ(std::ranges::count(server.calls(), 409, &ApiCall::status), 5);
  EXPECT_THAT(provider.calls(), SizeIs(1));
  EXPECT_TRUE(is_initialized("web"));
  EXPECT_THAT(stored("web").spec.taints, SizeIs(5));
}

TEST_F(NodeInit, AProviderIdSetBetweenAttemptsIsKept) {
  const auto id = provider.add_instance("web").identifier().id;
  server.add(joining().build());
  interfere([&](Node& node) { node.spec.provider_id = "fake://region-1/" + id; });
  harness.run_until_idle();

  EXPECT_EQ(stored("web").spec.provider_id, "fake://region-1/" + id);
  EXPECT_TRUE(is_initialized("web"));
}

TEST_F(NodeInit, NothingIsWrittenOnceTheNodeNamesAnotherInstance) {
  provider.add_instance("web");
  server.add(joining().build());
  interfere([](Node& node) { node.spec.provider_id = "metal://r2/7"; }, 1, "nodes/status");
  harness.run_for(10min);

  EXPECT_FALSE(is_initialized("web"));
  EXPECT_THAT(addresses_of("web"), IsEmpty());
  EXPECT_THAT(stored("web").metadata.labels, IsEmpty());
}

TEST_F(NodeInit, NothingIsWrittenOnASuccessorOfTheSameName) {
  provider.add_instance("web");
  server.add(joining().build());
  server.inject({.match = {.verb = "patch"},
                 .kind = ApiFault::Kind::pass,
                 .before = [&](const ApiCall& call) {
                   server.remove(Node::resource, call.key);
                   server.add(joining().provider_id("metal://r2/7").build());
                 }});
  harness.run_for(1min);

  EXPECT_FALSE(is_initialized("web"));
  EXPECT_THAT(addresses_of("web"), IsEmpty());
}

TEST_F(NodeInit, StopsIfAnotherWriterRemovesTheTaint) {
  provider.add_instance("web");
  server.add(joining().build());
  interfere([](Node& node) { node.spec.taints.clear(); }, 1, "nodes/status");
  harness.run_for(1min);

  EXPECT_EQ(stored("web").spec.provider_id, "");
  EXPECT_EQ(server.count({.verb = "patch"}), 1);
}

TEST_F(NodeInit, TheTaintStaysThroughFailuresOfEitherSideAndAnEventSaysWhy) {
  provider.add_instance("web");
  server.add(joining().build());
  provider.inject({.error = {Code::unavailable, "500 from the cloud"}, .times = Fault::always});
  harness.run_for(1min);
  EXPECT_FALSE(is_initialized("web"));
  EXPECT_THAT(harness.events_about("web"),
              ElementsAre(IsWarningEvent("InitializationFailed", "500 from the cloud")));

  provider.clear_faults();
  server.inject({.match = {.resource = "nodes/status"}, .times = ApiFault::always});
  harness.run_for(1min);
  EXPECT_FALSE(is_initialized("web"));

  server.clear_faults();
  harness.run_for(1min);
  EXPECT_TRUE(is_initialized("web"));
  EXPECT_THAT(addresses_of("web"), SizeIs(1));
}

TEST_F(NodeInit, AnInstanceThatShowsLateIsWaitedFor) {
  provider.behaviour().lag = 45s;
  const auto instance = provider.add_instance("web");
  harness.simulation().run_for(5s);
  server.add(
      NodeBuilder("web").uninitialized().provider_id(instance.identifier().provider_id()).build());
  harness.run_for(39s);
  EXPECT_FALSE(is_initialized("web"));

  harness.run_for(31s);
  EXPECT_TRUE(is_initialized("web"));
}

TEST_F(NodeInit, AnInstanceWithNoAddressYetKeepsTheTaint) {
  add_instance(InstanceBuilder("web").state(InstanceState::pending));
  server.add(joining().build());
  harness.run_for(10s);

  EXPECT_FALSE(is_initialized("web"));
  EXPECT_THAT(harness.events_about("web"),
              Contains(IsWarningEvent("InitializationFailed", "no IP address")));
}

TEST_F(NodeInit, NeitherANearNameNorAnAmbiguousOneIsAdopted) {
  for (const auto* name : {"pool-12", "dbxa", "pool-3", "pool-3"}) provider.add_instance(name);
  for (const auto* name : {"pool-1", "db.a", "pool-3"}) {
    server.add(NodeBuilder(name).uninitialized().build());
  }
  harness.run_for(1h);

  for (const auto* name : {"pool-1", "db.a", "pool-3"}) EXPECT_FALSE(is_initialized(name));
  EXPECT_THAT(harness.events_about("pool-3"),
              ElementsAre(IsWarningEvent("InitializationFailed", "vm-00003, vm-00004")));
}

TEST_F(NodeInit, AValueThatIsNoLabelBlocksNoNode) {
  add_instance(InstanceBuilder("web")
                   .internal_ip("10.0.0.1")
                   .of_type("4 vCPU / 8 GB")
                   .in_zone("-Zürich (1)-")
                   .label("bad key!", "x")
                   .label("node-role.kubernetes.io/master", "")
                   .label("example.com/rack", "r 7"));
  server.add(joining().build());
  harness.run_until_idle();

  ASSERT_TRUE(is_initialized("web"));
  EXPECT_THAT(stored("web"), HasLabel(node::instance_type_label, "4-vCPU-8-GB"));
  EXPECT_THAT(stored("web"), HasLabel(node::zone_label, "Z-rich-1"));
  EXPECT_THAT(stored("web"), HasLabel("example.com/rack", "r-7"));
  EXPECT_THAT(stored("web").metadata.labels, SizeIs(7));
}

TEST_F(NodeInit, AWrongProvidedIpBlocksUntilItIsCorrected) {
  add_instance(InstanceBuilder("web").internal_ip("10.0.0.1").internal_ip("10.0.0.2"));
  server.add(joining().annotation(node::provided_ip_annotation, "10.0.0.1,10.0.0.2").build());
  harness.run_for(5min);
  EXPECT_FALSE(is_initialized("web"));

  server.edit<Node>({"web"}, [](Node& node) {
    node.metadata.annotations[std::string(node::provided_ip_annotation)] = "10.0.0.2";
  });
  harness.run_for(1s);
  EXPECT_THAT(addresses_of("web"), ElementsAre("10.0.0.2"));
}

TEST_F(NodeInit, ALookupThatHangsHoldsUpNoOtherNode) {
  for (const auto* name : {"stuck", "web"}) {
    provider.add_instance(name);
    server.add(joining(name).build());
  }
  provider.inject({.subject = "stuck", .kind = Fault::Kind::hang});
  harness.run_for(1s);
  EXPECT_TRUE(is_initialized("web"));
  EXPECT_FALSE(is_initialized("stuck"));

  harness.run_for(61s);
  EXPECT_TRUE(is_initialized("stuck"));
}

TEST_F(NodeInit, ManyPeriodicLookupsThatHangHoldUpNoNewNode) {
  provider.behaviour().batch_cost = 500;
  for (int number = 0; number < 40; ++number) {
    const auto id = add_member(fmt::format("stuck-{}", number));
    provider.inject({.subject = id, .kind = Fault::Kind::hang, .times = Fault::always});
  }
  harness.run_for(10s);
  provider.add_instance("web");
  server.add(joining().build());
  harness.run_for(1s);
  EXPECT_TRUE(is_initialized("web"));
}

TEST_F(NodeInit, ExcludedNodesAreLeftAlone) {
  options.selector = kube::LabelSelector::parse("pool!=metal").value();
  server.add(joining("a").label("pool", "metal").build());
  server.add(joining("b").label(node::ignore_label, "").build());
  harness.run_for(1h);

  EXPECT_THAT(provider.calls(), IsEmpty());
  EXPECT_THAT(harness.events_about("b"), IsEmpty());
}

TEST_F(NodeInit, AThousandNodesUnderAThrottleAreBatchedAndNoneIsLost) {
  provider.behaviour().calls_per_second = 10;
  provider.inject({.error = {Code::throttled, "slow down", 5s}, .times = 4});
  for (int number = 0; number < 1000; ++number) {
    const auto instance = provider.add_instance(fmt::format("n-{}", number));
    server.add(NodeBuilder(instance.name()).uninitialized().bound_to(instance).build());
  }
  harness.run_for(24s);

  EXPECT_THAT(
      server.list<Node>(),
      ::testing::AllOf(SizeIs(1000), ::testing::Each(Not(HasTaint(node::uninitialized_taint)))));
  EXPECT_LE(provider.calls().size(), 10);
  EXPECT_GE(server.count({.verb = "create", .resource = "events"}), 1000);
}

TEST_F(NodeInit, ASilentCloudDrawsAnEventAfterTheFirstDeadline) {
  add_member("synced", true);
  for (const auto* name : {"a", "b", "c", "d"}) server.add(joining(name).build());
  provider.inject({.kind = Fault::Kind::hang, .times = Fault::always});
  harness.run_for(70s);

  EXPECT_THAT(harness.events_about("d"), Contains(IsWarningEvent("InitializationFailed")));
  EXPECT_THAT(harness.events_about("synced"), Contains(IsWarningEvent("InstanceLookupFailed")));
}

TEST_F(NodeInit, TheKubeletMayChooseAnUnlistedAddressUnlessASettingExcludesIt) {
  for (const auto* name : {"open", "closed"}) {
    auto fields = InstanceBuilder(name).of_provider("fake").internal_ip("10.0.0.1").fields();
    fields.unlisted_addresses = {{.address = {.address = "fd00:0::1"},
                                  .excluded_by = fields.name == "open" ? "" : "NodeIPFamilies"}};
    provider.add_instance(fields);
    server.add(joining(name).annotation(node::provided_ip_annotation, "10.0.0.1,fd00::1").build());
  }
  harness.run_for(10s);

  EXPECT_THAT(addresses_of("open"), ElementsAre("10.0.0.1", "fd00::1"));
  EXPECT_FALSE(is_initialized("closed"));
  EXPECT_THAT(harness.events_about("closed"),
              ElementsAre(IsWarningEvent("InitializationFailed", "NodeIPFamilies excludes")));
}

TEST_F(NodeInit, ASettingThatExcludesEveryAddressIsNamed) {
  auto fields = InstanceBuilder("web").of_provider("fake").fields();
  fields.unlisted_addresses = {{{.address = "10.0.0.1"}, "internal-network-name"}};
  provider.add_instance(fields);
  server.add(joining().build());
  harness.run_for(10s);

  EXPECT_THAT(harness.events_about("web"),
              ElementsAre(IsWarningEvent("InitializationFailed", "internal-network-name")));
}

}  // namespace
}  // namespace davit::testing
