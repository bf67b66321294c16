#include <davit/kube/resources.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class NodeDeletion : public NodeControllers {
 protected:
  std::vector<std::string> add_members(int count) {
    std::vector<std::string> ids;
    ids.reserve(count);
    for (int number = 0; number < count; ++number) {
      ids.push_back(add_member(fmt::format("n-{}", number)));
    }
    return ids;
  }

  void add_lost(const std::string& name) { provider.erase_instance(add_member(name)); }
  int deletes() { return server.count({.verb = "delete", .resource = "nodes"}); }
};

TEST_F(NodeDeletion, ComesAfterTheGracePeriod) {
  add_member("witness", true);
  add_lost("web");
  harness.run_for(119s);
  EXPECT_TRUE(exists("web"));

  harness.run_for(7s);
  EXPECT_FALSE(exists("web"));
  EXPECT_THAT(harness.events_about("web"),
              ElementsAre(IsWarningEvent("InstanceAbsent"), IsNormalEvent("DeletingNode")));
  EXPECT_THAT(harness.simulation().metrics(), HasSubstr("davit_nodes_deleted_total 1"));
}

TEST_F(NodeDeletion, NinetySecondsOfFalseNotFoundDeleteNothing) {
  add_members(20);
  provider.behaviour().false_absence = true;
  harness.run_for(90s);
  provider.behaviour().false_absence = false;
  harness.run_for(5min);

  EXPECT_EQ(deletes(), 0);
  EXPECT_THAT(harness.events_about("n-7"), Contains(IsWarningEvent("NodeDeletionHeld")));
}

TEST_F(NodeDeletion, PastTheLimitItWaitsForTheHold) {
  for (const auto& id : add_members(4)) provider.erase_instance(id);
  harness.run_for(29min + 55s);
  EXPECT_EQ(deletes(), 0);
  EXPECT_THAT(harness.simulation().metrics(), HasSubstr("davit_node_deletions_held 1"));

  harness.run_for(15s);
  EXPECT_THAT(server.list<Node>(), IsEmpty());
  EXPECT_THAT(harness.simulation().metrics(), HasSubstr("davit_node_deletions_held 0"));
}

TEST_F(NodeDeletion, TheLimitGrowsWithTheCluster) {
  for (int number = 0; number < 45; ++number) add_member(fmt::format("ready-{}", number), true);
  for (const auto& id : add_members(5)) provider.erase_instance(id);
  harness.run_for(3min);
  EXPECT_EQ(deletes(), 5);
}

TEST_F(NodeDeletion, NodesThatAnAutoscalerRemovesDoNotCount) {
  for (const auto& id : add_members(10)) provider.erase_instance(id);
  for (int number = 0; number < 8; ++number) {
    server.edit<Node>({fmt::format("n-{}", number)}, [](Node& node) {
      node.spec.taints.push_back({"ToBeDeletedByClusterAutoscaler", "", "NoSchedule"});
    });
  }
  harness.run_for(3min);
  EXPECT_EQ(deletes(), 10);
}

TEST_F(NodeDeletion, NeedsTheInstanceOfAReadyNodeToBeVisible) {
  add_member("witness", true);
  add_member("web");
  provider.behaviour().false_absence = true;
  harness.run_for(1h);

  EXPECT_EQ(deletes(), 0);
  EXPECT_THAT(harness.events_about("web"),
              Contains(IsWarningEvent("NodeDeletionPostponed", "Ready Nodes")));
}

TEST_F(NodeDeletion, CredentialsOfAnotherProjectDeleteNothingAndTheSwapBackNeedsNoHelp) {
  const auto id = add_member("web");
  provider.set_scope({"region-1", "project-2"});
  harness.run_for(1h);
  EXPECT_THAT(harness.events_about("web"), ElementsAre(IsWarningEvent("InstanceNotMine")));
  EXPECT_THAT(stored("web").spec.taints, IsEmpty());

  provider.set_scope(default_scope());
  set_state(id, InstanceState::stopped);
  harness.run_for(6s);
  EXPECT_THAT(stored("web"), HasTaint(node::shutdown_taint));
}

TEST_F(NodeDeletion, NoFailureToSeeIsAbsence) {
  add_lost("web");
  for (const auto code : {Code::permission_denied, Code::throttled, Code::not_found,
                          Code::unauthenticated, Code::bad_reply, Code::unavailable}) {
    provider.clear_faults();
    provider.inject({.error = {code, "no"}, .times = Fault::always});
    harness.run_for(5min);
  }
  EXPECT_EQ(deletes(), 0);
}

TEST_F(NodeDeletion, NodesThatAreNotOursAreNeverDeleted) {
  const auto with_scope = [](const std::string& name) {
    return NodeBuilder(name).annotation(node::scope_annotation, "region-1/project-1");
  };
  server.add(with_scope("no-id").build());
  server.add(with_scope("metal").provider_id("metal://r2/7").build());
  server.add(with_scope("far").provider_id("fake://region-9/vm").build());
  server.add(
      with_scope("ignored").provider_id("fake:///vm").label(node::ignore_label, "true").build());
  server.add(NodeBuilder("no-scope").provider_id("fake:///vm").build());
  harness.run_for(35min);

  EXPECT_EQ(deletes(), 0);
  EXPECT_THAT(harness.events_about("far"), ElementsAre(IsWarningEvent("InstanceNotMine")));
  EXPECT_THAT(harness.events_about("no-scope"),
              ElementsAre(IsWarningEvent("InstanceAbsentScopeUnknown")));
  EXPECT_EQ(server.count({.verb = "patch", .resource = "nodes"}), 0);
}

TEST_F(NodeDeletion, AReadyNodeIsNeverDeleted) {
  provider.erase_instance(add_member("web", true));
  harness.run_for(1h);
  EXPECT_EQ(deletes(), 0);
}

TEST_F(NodeDeletion, CanBeTurnedOff) {
  options.deletion.enabled = false;
  add_lost("web");
  harness.run_for(35min);

  EXPECT_EQ(deletes(), 0);
  EXPECT_THAT(harness.events_about("web"), ElementsAre(IsWarningEvent("InstanceAbsent", "is off")));
}

TEST_F(NodeDeletion, AnyOtherAnswerReadinessOrANewLeaderRestartsTheWait) {
  add_lost("web");
  harness.run_for(100s);
  provider.inject({.error = {Code::permission_denied, "no"}});
  harness.run_for(100s);
  harness.restart();
  harness.run_for(100s);
  set_readiness("web", kube::Readiness::ready);
  set_readiness("web", kube::Readiness::unknown);
  harness.run_for(115s);
  EXPECT_TRUE(exists("web"));

  harness.run_for(20s);
  EXPECT_FALSE(exists("web"));
}

TEST_F(NodeDeletion, AKubeletThatStillPostsItsStatusKeepsItsNode) {
  add_lost("web");
  for (int minute = 0; minute < 10; ++minute) {
    server.edit<Node>({"web"}, [&](Node& node) {
      node.status.last_heartbeat = harness.simulation().clock().wall_now();
    });
    harness.run_for(1min);
  }
  EXPECT_EQ(deletes(), 0);
  harness.run_for(70s);
  EXPECT_FALSE(exists("web"));
}

TEST_F(NodeDeletion, AKubeletThatStillRenewsItsLeaseKeepsItsNodeWhateverItsClock) {
  constexpr auto leases = kube::lease_resource;
  const kube::ObjectMeta lease{.name = "web", .ns = "kube-node-lease"};
  add_lost("web");
  server.add_json(leases, {{"metadata", lease.to_json()}});
  for (int renewal = 0; renewal < 60; ++renewal) {
    const auto now = format_timestamp_micros(harness.simulation().clock().wall_now() - 1h);
    server.patch_json(leases, lease.key(), {{"spec", json::Object{{"renewTime", now}}}});
    harness.run_for(10s);
  }
  EXPECT_EQ(deletes(), 0);
  harness.run_for(5min);
  EXPECT_FALSE(exists("web"));
}

TEST_F(NodeDeletion, ThrottlingRestartsTheWait) {
  add_lost("web");
  harness.run_for(100s);
  provider.inject({.error = {Code::throttled, "slow down", 30s}});
  harness.run_for(140s);
  EXPECT_TRUE(exists("web"));
  harness.run_for(30s);
  EXPECT_FALSE(exists("web"));
}

TEST_F(NodeDeletion, TimeWithNoAnswerHardlyCounts) {
  options.deletion.grace = 40s;
  add_lost("web");
  harness.run_for(1s);
  provider.behaviour().latency = 50s;
  harness.run_for(150s);
  EXPECT_EQ(server.count({.verb = "get", .resource = "nodes"}), 0);
  harness.run_for(4min);
  EXPECT_FALSE(exists("web"));
}

TEST_F(NodeDeletion, NodesThatCanNeverGoHoldNoOtherBackAndAreAskedAboutRarely) {
  for (const auto* name : {"a", "b", "c", "d"}) {
    server.add(NodeBuilder(name).provider_id(fmt::format("fake:///{}", name)).build());
  }
  add_lost("web");
  harness.run_for(130s);
  EXPECT_FALSE(exists("web"));

  harness.run_for(9min);
  provider.clear_calls();
  harness.run_for(3min);
  EXPECT_EQ(provider.count(Operation::find), 4 * 6);
}

TEST_F(NodeDeletion, TheLastCheckSavesANodeWhoseInstanceIsBack) {
  add_member("web");
  provider.behaviour().false_absence = true;
  server.inject({.match = {.verb = "get", .resource = "nodes"},
                 .kind = ApiFault::Kind::pass,
                 .before = [&](const ApiCall&) { provider.behaviour().false_absence = false; }});
  harness.run_for(10min);

  EXPECT_FALSE(provider.behaviour().false_absence);
  EXPECT_EQ(deletes(), 0);
}

TEST_F(NodeDeletion, SparesASuccessorOfTheSameName) {
  add_lost("web");
  server.inject({.match = {.verb = "delete"},
                 .kind = ApiFault::Kind::pass,
                 .before = [&](const ApiCall& call) {
                   server.remove(Node::resource, call.key);
                   add_member("web");
                 }});
  harness.run_for(10min);

  EXPECT_EQ(deletes(), 1);
  EXPECT_TRUE(exists("web"));
}

TEST_F(NodeDeletion, ExplainSaysWhatWouldHappenAndChangesNothing) {
  add_lost("lost");
  set_state(add_member("stopped"), InstanceState::stopped);
  node::Running running;
  const auto explain = [&](const std::string& name) {
    return harness.simulation()
        .run(node::explain(harness.cloud(), stored(name), options, running))
        .value();
  };

  EXPECT_THAT(explain("lost").action, HasSubstr("delete after 2m0s"));
  EXPECT_TRUE(explain("lost").problem);
  EXPECT_THAT(explain("stopped").action, HasSubstr("taint as shut down"));
  running.lifecycle = false;
  EXPECT_THAT(explain("lost").action, HasSubstr("keep"));
  EXPECT_THAT(explain("stopped").action, Not(HasSubstr("taint")));
  EXPECT_THAT(server.calls(), IsEmpty());
}

TEST_F(NodeDeletion, NodesOfAnotherScopeOrProviderDoNotRaiseTheLimit) {
  for (int number = 0; number < 100; ++number) {
    const bool ours = number % 2 == 0;
    server.add(NodeBuilder(fmt::format("other-{}", number))
                   .ready()
                   .provider_id(fmt::format("{}:///{}", ours ? "fake" : "metal", number))
                   .annotation(node::scope_annotation, ours ? "region-2/p" : "region-1/project-1")
                   .build());
  }
  for (const auto& id : add_members(5)) provider.erase_instance(id);
  harness.run_for(10min);

  EXPECT_EQ(deletes(), 0);
  EXPECT_THAT(harness.events_about("n-4"), Contains(IsWarningEvent("NodeDeletionHeld")));
}

TEST_F(NodeDeletion, AReadyNodeWhoseInstanceIsReplacedByANamesakeIsKeptWithAWarning) {
  const auto id = add_member("web", true);
  provider.erase_instance(id);
  harness.run_for(1min);
  const auto namesake = provider.add_instance("web").identifier();
  harness.run_for(1h);

  EXPECT_EQ(stored("web").spec.provider_id, "fake:///" + id);
  EXPECT_THAT(harness.events_about("web"),
              ElementsAre(IsWarningEvent("InstanceAbsent", "is Ready"),
                          IsWarningEvent("InstanceReplaced", namesake.provider_id())));
}

}  // namespace
}  // namespace davit::testing
