#include "fixture.hpp"

namespace davit::testing {
namespace {

using NodeTaints = NodeControllers;

TEST_F(NodeTaints, AStoppedInstancesNodeIsTaintedUntilItRunsAgain) {
  const auto id = add_member("web");
  set_state(id, InstanceState::stopped);
  harness.run_for(1h);
  EXPECT_THAT(stored("web").spec.taints,
              ElementsAre(kube::Taint{std::string(node::shutdown_taint), "", "NoSchedule"}));

  set_state(id, InstanceState::running);
  harness.run_for(31s);
  EXPECT_THAT(stored("web").spec.taints, IsEmpty());
}

TEST_F(NodeTaints, AReadyNodeLosesTheTaintWithNoLookup) {
  set_state(add_member("web"), InstanceState::stopped);
  harness.run_for(1s);
  provider.clear_calls();
  set_readiness("web", kube::Readiness::ready);
  harness.run_for(1min);

  EXPECT_THAT(stored("web").spec.taints, IsEmpty());
  EXPECT_THAT(provider.calls(), IsEmpty());
}

TEST_F(NodeTaints, EveryOtherStateMeansThatTheInstanceExists) {
  for (const auto state : {InstanceState::pending, InstanceState::failed, InstanceState::deleting,
                           InstanceState::other}) {
    set_state(add_member(std::string(to_string(state))), state);
  }
  harness.run_for(35min);

  ASSERT_THAT(server.list<Node>(), SizeIs(4));
  for (const auto& node : server.list<Node>()) EXPECT_THAT(node.spec.taints, IsEmpty());
}

TEST_F(NodeTaints, OutOfServiceIsOptInAndAnOperatorsOwnStays) {
  options.out_of_service_taint = true;
  const auto ours = add_member("ours");
  const auto theirs = add_member("theirs");
  server.edit<Node>({"theirs"}, [](Node& node) {
    node.spec.taints.push_back({std::string(node::out_of_service_taint), "by-hand", "NoExecute"});
  });
  for (const auto& id : {ours, theirs}) set_state(id, InstanceState::stopped);
  harness.run_for(6s);
  EXPECT_THAT(stored("ours"), HasTaint(node::out_of_service_taint));

  for (const auto& id : {ours, theirs}) set_state(id, InstanceState::running);
  harness.run_for(31s);
  EXPECT_THAT(stored("ours").spec.taints, IsEmpty());
  EXPECT_THAT(stored("theirs"), HasTaint(node::out_of_service_taint));
}

TEST_F(NodeTaints, EachPassOverManyNodesIsOneCall) {
  for (int number = 0; number < 100; ++number) add_member(fmt::format("n-{}", number));
  harness.run_for(1s);
  provider.clear_calls();
  harness.run_for(20s);

  EXPECT_THAT(provider.calls(), SizeIs(4));
}

TEST_F(NodeControllers, ARefusedTaintDrawsAWarning) {
  set_state(add_member("web"), InstanceState::stopped);
  server.inject({.match = {.verb = "patch"}, .status = 403, .times = ApiFault::always});
  harness.run_for(20s);
  EXPECT_THAT(harness.events_about("web"), Contains(IsWarningEvent("TaintingFailed")));
}

class NodeEvents : public NodeControllers {
 protected:
  void refuse(const std::string& verb, const std::string& resource = "nodes") {
    server.inject(
        {.match = {.verb = verb, .resource = resource}, .status = 403, .times = ApiFault::always});
  }

  /// How many events are sent in `span`, repeats included.
  int sent_in(Duration span) {
    const int before = server.count({.resource = "events"});
    harness.run_for(span);
    return server.count({.resource = "events"}) - before;
  }
};

TEST_F(NodeEvents, ARefusedTaintIsReportedOnceAndAgainBeforeTheEventExpires) {
  set_state(add_member("web"), InstanceState::stopped);
  refuse("patch");
  EXPECT_EQ(sent_in(25min), 2);
  EXPECT_EQ(sent_in(25min), 2);
  EXPECT_THAT(harness.events_about("web"),
              ::testing::UnorderedElementsAre(IsWarningEvent("TaintingFailed"),
                                              IsWarningEvent("SyncFailed")));
}

TEST_F(NodeEvents, ARefusedDeletionIsReportedOnce) {
  provider.erase_instance(add_member("web"));
  refuse("delete");
  EXPECT_EQ(sent_in(25min), 3);
  EXPECT_THAT(harness.events_about("web"),
              ElementsAre(IsWarningEvent("InstanceAbsent"), IsNormalEvent("DeletingNode"),
                          IsWarningEvent("DeletingNodeFailed")));
}

TEST_F(NodeEvents, ARefusedSyncIsReportedOnce) {
  provider.edit_instance(add_member("web", true),
                         [](auto& fields) { fields.machine_type = "another"; });
  refuse("patch");
  EXPECT_EQ(sent_in(25min), 1);
  EXPECT_THAT(harness.events_about("web"), ElementsAre(IsWarningEvent("SyncFailed")));
}

TEST_F(NodeEvents, AFailedInitializationIsReportedOnceForEachCause) {
  server.add(NodeBuilder("web").uninitialized().build());
  for (const auto* cause : {"the cloud is down", "the login has failed"}) {
    provider.clear_faults();
    provider.inject({.error = {Code::permission_denied, cause}, .times = Fault::always});
    sent_in(1min);
    EXPECT_THAT(harness.events_about("web"),
                Contains(IsWarningEvent("InitializationFailed", cause)));
    EXPECT_EQ(sent_in(10min), 0);
  }
}

TEST_F(NodeEvents, AFailedLookupIsReportedOnceWhateverTheCloudSaysAndAgainAfterARecovery) {
  add_member("web");
  const auto fail_with = [&](const std::string& words) {
    provider.clear_faults();
    provider.inject({.error = {Code::permission_denied, words}, .times = Fault::always});
  };
  harness.run_for(1s);
  fail_with("request 1");
  EXPECT_EQ(sent_in(1min), 1);
  fail_with("request 2");
  EXPECT_EQ(sent_in(1min), 0);
  provider.clear_faults();
  EXPECT_EQ(sent_in(1min), 0);
  fail_with("request 3");
  EXPECT_EQ(sent_in(1min), 1);
}

}  // namespace
}  // namespace davit::testing
