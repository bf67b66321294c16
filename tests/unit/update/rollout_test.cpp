#include "fleet.hpp"

namespace davit::testing {
namespace {

using Rollout = Fleet;

TEST_F(Rollout, UpdatesEveryNodeOnceAndTwoAtATime) {
  set_policy(R"({"maxConcurrent": 2})");
  add_hosts(5);
  add_pod("n3");
  const auto before = node("n3");

  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_THAT(reboot_order, ::testing::UnorderedElementsAre("n1", "n2", "n3", "n4", "n5"));
  EXPECT_EQ(most_at_once, 2);
  EXPECT_EQ(node("n3").spec, before.spec);
  EXPECT_EQ(node("n3").metadata.annotations, before.metadata.annotations);
  EXPECT_EQ(progress("n3").phase, "UpToDate");
  run(10s);
  EXPECT_THAT(harness.events_about("n3"),
              ElementsAre(IsNormalEvent("ShadowCreated"), IsNormalEvent("UpdateStaging"),
                          IsNormalEvent("UpdateDraining"), IsNormalEvent("UpdateRebooting"),
                          IsNormalEvent("UpdateMonitoring"), IsNormalEvent("UpdateCompleted")));
}

TEST_F(Rollout, MakesNoRequestWhileNothingIsDue) {
  add_hosts(2);
  ASSERT_TRUE(run_until_all_on("2"));
  run(10s);
  server().clear_calls();
  run(10min);
  EXPECT_EQ(server().count({.user = "manager"}),
            server().count({.verb = "watch", .user = "manager"}));
  EXPECT_EQ(server().count({.verb = "patch"}), 0);
}

TEST_F(Rollout, TakesItsOwnNodeLastAndAlone) {
  options.own_node = "n1";
  set_policy(R"({"maxConcurrent": 3})");
  add_hosts(3);
  ASSERT_TRUE(run_until_in("n3", State::rebooted));
  EXPECT_EQ(blocker("n1"), "OwnNodeLast");
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_THAT(reboot_order, ElementsAre("n2", "n3", "n1"));
}

TEST_F(Rollout, ItsOwnNodeIsLastAlthoughItHearsOfTheVersionFirst) {
  options.own_node = "n1";
  add_hosts(2);
  hosts["n2"].available = "";
  run(1min);
  EXPECT_EQ(blocker("n1"), "OwnNodeLast");
  hosts["n2"].available = "2";
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_THAT(reboot_order, ElementsAre("n2", "n1"));
}

TEST_F(Rollout, ItsOwnNodeDoesNotWaitForEverAndThenGoesAlone) {
  options.own_node = "n1";
  set_policy(R"({"maxConcurrent": 2})");
  add_hosts(2);
  hosts["n1"].stage_time = 5min;
  hosts["n2"].available = "";
  ASSERT_TRUE(run_until([&] { return hosts["n1"].stages > 0; }, 6min));
  hosts["n2"].available = "2";
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_EQ(most_at_once, 1);
}

TEST_F(Rollout, APodThatAllowsNoDisruptionBlocksItsNodeUntilTheTimeout) {
  set_policy(R"({"timeouts": {"drain": "10m"}, "loadBalancerWait": "10s", "backoff": "1h"})");
  add_hosts(3);
  add_pod("n2", true);
  hosts["n3"].stage_time = 1min;
  set_cordon("n3", true);

  ASSERT_TRUE(run_until([&] { return blocker("n2") == "DrainBlocked"; }));
  const auto began = harness.simulation().clock().wall_now();
  run(5min);
  const auto blocked = progress("n2").blocked.value_or(update::Cause());
  EXPECT_THAT(blocked.message, AllOf(HasSubstr("default/on-n2"), HasSubstr("keep-n2")));
  EXPECT_LE(blocked.since, began);
  EXPECT_EQ(rollout().status.slots.at(0).blocked, blocked);
  EXPECT_EQ(blocker("n3"), "AtCapacity");
  EXPECT_TRUE(node("n2").spec.unschedulable);

  run(5min + 10s);
  EXPECT_EQ(last_failure("n2").reason, "DrainTimeout");
  EXPECT_FALSE(node("n2").spec.unschedulable);
  EXPECT_FALSE(node("n2").metadata.labels.contains(update::exclusion_label));
  EXPECT_THAT(harness.events_about("n2"), Contains(IsWarningEvent("UpdateFailed", "keep-n2")));
  ASSERT_TRUE(run_until([&] { return progress("n3").phase == "UpToDate"; }, 5min));
  EXPECT_THAT(reboot_order, ElementsAre("n1", "n3"));
  EXPECT_TRUE(node("n3").spec.unschedulable);
}

TEST_F(Rollout, ADrainThatKeepsFailingShowsAndTimesOut) {
  set_policy(R"({"timeouts": {"drain": "1m"}})");
  add_hosts(1);
  server().inject({.match = {.resource = "pods"}, .status = 403, .times = ApiFault::always});
  ASSERT_TRUE(run_until([&] { return blocker("n1") == "DrainFailed"; }));
  run(70s);
  EXPECT_EQ(last_failure("n1").reason, "DrainTimeout");
  EXPECT_THAT(reboot_order, IsEmpty());
}

TEST_F(Rollout, WaitsForLoadBalancersBeforeEvicting) {
  set_policy(R"({"loadBalancerWait": "1m"})");
  add_hosts(1);
  add_pod("n1");
  ASSERT_TRUE(run_until_in("n1", State::draining));
  run(55s);
  EXPECT_THAT(node("n1"), HasLabel(update::exclusion_label, "true"));
  EXPECT_EQ(blocker("n1"), "LoadBalancerWait");
  EXPECT_EQ(server().count({.resource = "pods/eviction"}), 0);
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_FALSE(node("n1").metadata.labels.contains(update::exclusion_label));
}

TEST_F(Rollout, AStageThatHangsTimesOutAndItsNodeWaitsForTheAgent) {
  set_policy(R"({"timeouts": {"stage": "1m"}, "backoff": "1s"})");
  add_hosts(2);
  hosts["n1"].stage_time = 10h;
  run(10min);
  EXPECT_EQ(last_failure("n1").reason, "StageTimeout");
  EXPECT_EQ(blocker("n1"), "AgentSilent");
  EXPECT_EQ(rollout().status.failures, 1);
  EXPECT_THAT(reboot_order, ElementsAre("n2"));
}

TEST_F(Rollout, ANodeThatStaysDownFailsAndCountsAgainstTheCapUntilItIsGone) {
  set_policy(R"({"timeouts": {"reboot": "2m"}})");
  add_hosts(2);
  hosts["n1"].boot_time = 100h;
  run(10min);
  EXPECT_EQ(last_failure("n1").reason, "RebootTimeout");
  EXPECT_EQ(blocker("n1"), "NodeDown");
  EXPECT_EQ(rollout().status.failures, 1);
  EXPECT_EQ(hosts["n2"].stages, 0);

  server().remove(kube::Node::resource, {.name = "n1"});
  EXPECT_TRUE(run_until_all_on("2"));
}

TEST_F(Rollout, AnUnhealthyNodeShowsWhyAndFails) {
  add_hosts(1);
  hosts["n1"].healthy = false;
  ASSERT_TRUE(run_until([&] { return blocker("n1") == "Unhealthy"; }));
  EXPECT_TRUE(node("n1").spec.unschedulable);
  run(6min);
  EXPECT_EQ(progress("n1").phase, "Failed");
  EXPECT_EQ(blocker("n1"), "Unhealthy");
  EXPECT_EQ(last_failure("n1").reason, "MonitorTimeout");
  EXPECT_THAT(last_failure("n1").message, HasSubstr("containerd is down"));
  EXPECT_EQ(rollout().status.failures, 1);
}

TEST_F(Rollout, BacksOffLongerAfterEachFailure) {
  set_policy(R"({"maxFailures": 0})");
  add_hosts(1);
  hosts["n1"].stage_fails = true;
  std::vector<int> stages;
  for (const auto span : {1min, 2min, 2min, 2min, 6min, 2min}) {
    run(span);
    stages.push_back(hosts["n1"].stages);
  }
  EXPECT_THAT(stages, ElementsAre(1, 2, 2, 3, 3, 4));
  EXPECT_EQ(blocker("n1"), "BackingOff");
  EXPECT_EQ(last_failure("n1").message, "the disk is full");

  hosts["n1"].stage_fails = false;
  hosts["n1"].available = "3";
  ASSERT_TRUE(run_until([&] { return hosts["n1"].current == "3"; }, 4min));
  run(1min);
  EXPECT_EQ(shadow("n1").spec.failures, 0);
  EXPECT_EQ(rollout().status.failures, 0);
}

TEST_F(Rollout, AHaltOutlastsARestartAndEndsWithResume) {
  set_policy(R"({"maxFailures": 2})");
  add_hosts(3);
  hosts["n1"].stage_fails = hosts["n2"].stage_fails = true;
  run(1min);
  harness.restart();
  run(10min);
  EXPECT_EQ(blocker("n3"), "Halted");
  EXPECT_EQ(hosts["n1"].stages + hosts["n2"].stages + hosts["n3"].stages, 2);
  EXPECT_THAT(harness.events_about("default"), Contains(IsWarningEvent("Halted")));

  hosts["n1"].stage_fails = hosts["n2"].stage_fails = false;
  ASSERT_THAT(operate(update::resume_rollout), IsOk());
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_THAT(reboot_order, ElementsAre("n3", "n1", "n2"));
}

TEST_F(Rollout, APauseCallsOffADrainButLetsARebootFinish) {
  set_policy(R"({"maxConcurrent": 2})");
  add_hosts(3);
  add_pod("n2", true);
  ASSERT_TRUE(run_until([&] { return hosts["n1"].booting.has_value(); }));
  ASSERT_THAT(operate(update::pause_rollout), IsOk());
  harness.restart();
  run(5min);
  EXPECT_EQ(progress("n1").phase, "UpToDate");
  EXPECT_FALSE(node("n2").spec.unschedulable);
  EXPECT_EQ(shadow("n2").spec.failures, 0);
  EXPECT_EQ(blocker("n3"), "Paused");
  EXPECT_EQ(hosts["n3"].stages, 0);

  ASSERT_THAT(operate(update::resume_rollout), IsOk());
  EXPECT_TRUE(run_until([&] { return hosts["n3"].current == "2"; }, 2min));
}

TEST_F(Rollout, AnAgentCannotOutrunAPauseByClaimingARebootEarly) {
  add_hosts(1);
  add_pod("n1", true);
  ASSERT_TRUE(run_until_in("n1", State::draining));
  server().edit<NodeShadow>({.name = "n1"},
                            [](NodeShadow& early) { early.status.reboot_claim = "early"; });
  ASSERT_EQ(shadow("n1").status.reboot_claim, "early");
  ASSERT_THAT(operate(update::pause_rollout), IsOk());
  run(5s);
  EXPECT_FALSE(node("n1").spec.unschedulable);
}

TEST_F(Rollout, CanBePausedBeforeAnyNodeOptsIn) {
  ASSERT_THAT(operate(update::pause_rollout), IsOk());
  const auto unseen = harness.simulation().run(update::read_progress(server().client())).value();
  EXPECT_EQ(unseen.blocked.value_or(update::Cause()).reason, "Paused");
  add_hosts(1);
  run(1min);
  EXPECT_EQ(blocker("n1"), "Paused");
}

TEST_F(Rollout, APinOverridesWhatIsOfferedAlsoInMidUpdate) {
  add_hosts(2);
  ASSERT_TRUE(run_until_in("n2", State::staged));
  ASSERT_THAT(harness.simulation().run(update::pin_version(server().client(), "1")), IsOk());
  ASSERT_TRUE(run_until_all_on("1"));
  run(5min);
  EXPECT_THAT(reboot_order, ElementsAre("n1", "n1"));
  EXPECT_THAT(harness.simulation().run(update::pin_version(server().client(), "--force")),
              FailsWith(Code::invalid_argument, "'--force' is no version"));
}

TEST_F(Rollout, StartsOnlyInsideAWindowAndFinishesOutsideIt) {
  set_policy(R"({"windows": [{"start": "00:10", "end": "00:11"}]})");
  add_hosts(2);
  hosts["n1"].stage_time = 2min;
  run(9min);
  EXPECT_EQ(blocker("n1"), "OutsideWindow");
  EXPECT_EQ(hosts["n1"].stages, 0);
  run(10min);
  EXPECT_THAT(reboot_order, ElementsAre("n1"));
  EXPECT_THAT(progress("n2").blocked.value_or(update::Cause()).message,
              HasSubstr("2030-01-02T00:10:00Z"));
}

TEST_F(Rollout, AnInvalidWindowIsNeverTakenForNoWindow) {
  set_policy(R"({"windows": [{"start": "25:00", "end": "03:00"}]})");
  add_hosts(1);
  run(1min);
  EXPECT_EQ(hosts["n1"].stages, 0);
  EXPECT_THAT(harness.events_about("default"),
              Contains(IsWarningEvent("InvalidPolicy", "spec.windows[0]: start is '25:00'")));
}

TEST_F(Rollout, PassesOverANodeThatIsNotReady) {
  add_hosts(2);
  edit_node("n1", [](kube::Node& down) { down.status.readiness = kube::Readiness::not_ready; });
  run(3min);
  EXPECT_EQ(blocker("n1"), "NodeNotReady");
  EXPECT_THAT(reboot_order, ElementsAre("n2"));
}

TEST_F(Rollout, CordonsAgainIfUncordonedDuringTheDrain) {
  add_hosts(1);
  add_pod("n1", true);
  set_cordon("n1", true);
  ASSERT_TRUE(run_until_in("n1", State::draining));
  EXPECT_THAT(node("n1").metadata.annotations, IsEmpty());
  set_cordon("n1", false);
  run(2s);
  EXPECT_TRUE(node("n1").spec.unschedulable);
  EXPECT_TRUE(node("n1").metadata.annotations.contains(update::cordoned_annotation));
}

TEST_F(Rollout, TakesBackTheOrderToRebootIfUncordonedBeforeTheAgentActs) {
  add_hosts(1);
  add_pod("n1");
  ASSERT_TRUE(run_until_in("n1", State::draining));
  hosts["n1"].agent.stop();
  ASSERT_TRUE(run_until_in("n1", State::rebooted));
  set_cordon("n1", false);
  run(1s);
  start_agent("n1");
  run(1min);
  EXPECT_EQ(last_failure("n1").reason, "Uncordoned");
  EXPECT_THAT(reboot_order, IsEmpty());
}

TEST_F(Rollout, KeepsACordonThatSomeoneMadeAfterUndoingOurs) {
  add_hosts(1);
  ASSERT_TRUE(run_until([&] { return hosts["n1"].booting.has_value(); }));
  set_cordon("n1", false);
  run(1s);
  set_cordon("n1", true);
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_TRUE(node("n1").spec.unschedulable);
}

}  // namespace
}  // namespace davit::testing
