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
  harness.run_for(6s);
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
  harness.run_for(6s);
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

}  // namespace
}  // namespace davit::testing
