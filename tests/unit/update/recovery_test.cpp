#include <random>

#include "fleet.hpp"

namespace davit::testing {
namespace {

class Recovery : public Fleet {
 protected:
  void expect_each_rebooted_once_and_restored() {
    for (const auto& [name, host] : hosts) {
      EXPECT_EQ(host.reboots, 1) << name;
      EXPECT_FALSE(node(name).spec.unschedulable) << name;
      EXPECT_THAT(node(name).metadata.annotations, IsEmpty()) << name;
    }
  }

  /// A manager beside the harness's, as a deposed leader is for a moment.
  EventLoop::Background start_rival(kube::ClientOptions client_options = {}) {
    rival_.emplace(server().client("rival", client_options));
    update::add_controllers(*rival_);
    return harness.simulation().start(rival_->run());
  }

 private:
  std::optional<runtime::Manager> rival_;
};

TEST_F(Recovery, SurvivesACrashAfterEveryWrite) {
  set_policy(R"({"maxConcurrent": 2, "loadBalancerWait": "2s"})");
  add_hosts(3);
  add_pod("n2");
  int crashes = 0;
  ASSERT_TRUE(run_until([&] {
    // Most managers get one patch through. The rest hang, as if it had died there. Drains need
    // more, since each manager first asks their agents to recheck.
    harness.restart();
    server().clear_faults();
    server().inject({.match = {.verb = "patch", .user = "manager"},
                     .kind = ApiFault::Kind::hang,
                     .skip = crashes % 3 == 0 ? 3 : 1,
                     .times = ApiFault::always});
    ++crashes;
    return reboot_order.size() == 3 && rollout().status.slots.empty();
  }));
  EXPECT_GT(crashes, 30);
  expect_each_rebooted_once_and_restored();
}

TEST_F(Recovery, SurvivesTheLossOfEveryReplyToAPatch) {
  set_policy(R"({"maxConcurrent": 2})");
  add_hosts(4);
  server().inject(
      {.match = {.verb = "patch"}, .kind = ApiFault::Kind::lose_reply, .times = ApiFault::always});
  ASSERT_TRUE(run_until_all_on("2"));
  expect_each_rebooted_once_and_restored();
}

TEST_F(Recovery, ANotFoundThatNoChangeFollowsStallsNothing) {
  add_hosts(1);
  server().inject(
      {.match = {.verb = "patch", .resource = "nodeshadows", .user = "manager"}, .status = 404});
  ASSERT_TRUE(run_until_all_on("2"));
  expect_each_rebooted_once_and_restored();
}

TEST_F(Recovery, TheCapHoldsWithTwoManagersAndStaleCaches) {
  set_policy(R"({"maxConcurrent": 2})");
  add_hosts(5);
  options.own_node = "n1";
  server().set_watch_delay(7s);
  server().set_latency(30ms);
  const auto rival = start_rival();
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_EQ(most_at_once, 2);
  expect_each_rebooted_once_and_restored();
}

TEST_F(Recovery, AFailureCountsOnceWithTwoManagersAndStaleCaches) {
  set_policy(R"({"backoff": "1h"})");
  add_hosts(2);
  hosts["n1"].stage_fails = true;
  server().set_watch_delay(7s);
  const auto rival = start_rival();
  run(6min);
  EXPECT_EQ(hosts["n1"].stages, 1);
  EXPECT_EQ(rollout().status.failures, 1);
  EXPECT_THAT(reboot_order, ElementsAre("n2"));
}

TEST_F(Recovery, TheCapOutlastsTheDeletionOfTheRollout) {
  add_hosts(2);
  ASSERT_TRUE(run_until([&] { return hosts["n1"].booting.has_value(); }));
  server().remove(update::rollout_resource, NodeRollout::key());
  ASSERT_THAT(operate(update::resume_rollout), IsOk());
  ASSERT_TRUE(run_until_all_on("2"));
  expect_each_rebooted_once_and_restored();
}

TEST_F(Recovery, ADeletedRolloutComesBackPausedAndSaysWhy) {
  set_policy(R"({"version": "1"})");
  add_hosts(2);
  run(10s);
  server().remove(update::rollout_resource, NodeRollout::key());
  run(10min);
  EXPECT_THAT(reboot_order, IsEmpty());
  EXPECT_THAT(progress("n1").blocked.value_or(update::Cause()).message, HasSubstr("was deleted"));
  EXPECT_THAT(harness.events_about("default"), Contains(IsWarningEvent("CreatedPaused")));

  ASSERT_THAT(operate(update::resume_rollout), IsOk());
  EXPECT_THAT(rollout().metadata.annotations, IsEmpty());
  EXPECT_TRUE(run_until_all_on("2"));
}

TEST_F(Recovery, AnOlderShadowAlonePausesARolloutThatAPinCreates) {
  add_node("n1");
  server().add(NodeShadow::for_node(node("n1")));
  ASSERT_THAT(harness.simulation().run(update::pin_version(server().client(), "2")), IsOk());
  EXPECT_TRUE(rollout().spec.paused);
}

TEST_F(Recovery, AnUninstallAndANewInstallRebootNothing) {
  set_policy(R"({"paused": true})");
  add_hosts(1);
  run(10s);
  harness.restart();
  server().remove(update::shadow_resource, {.name = "n1"});
  server().remove(update::rollout_resource, NodeRollout::key());
  run(10min);
  EXPECT_EQ(blocker("n1"), "Paused");
  EXPECT_EQ(hosts["n1"].stages, 0);
}

TEST_F(Recovery, ARefusedWriteDrawsAWarning) {
  add_hosts(1);
  const auto refuse = [&](const std::string& resource) {
    server().clear_faults();
    server().inject({.match = {.verb = "patch", .resource = resource},
                     .status = 403,
                     .times = ApiFault::always});
    run(2min);
  };
  refuse("nodeshadows/status");
  EXPECT_THAT(harness.events_about("n1"), Contains(IsWarningEvent("AgentSilent", "refused")));
  refuse("noderollouts/status");
  EXPECT_THAT(harness.events_about("default"), Contains(IsWarningEvent("WriteRefused")));
  const auto expect_no_repeat = [&] {
    const auto sent = server().count({.resource = "events"});
    run(2min);
    EXPECT_EQ(server().count({.resource = "events"}), sent);
  };
  expect_no_repeat();
  refuse("nodeshadows");
  EXPECT_THAT(harness.events_about("n1"), Contains(IsWarningEvent("WriteRefused")));
  expect_no_repeat();
  refuse("nodes");
  EXPECT_THAT(harness.events_about("n1"), Contains(IsWarningEvent("DrainFailed")));
}

TEST_F(Recovery, ADryRunChangesNothingAndSaysWhatItWouldDo) {
  add_hosts(2);
  add_pod("n1", true);
  ASSERT_TRUE(run_until_in("n1", State::draining));
  harness.restart();
  opt_out("n2");
  set_cordon("n1", false);
  const auto stored = [&] {
    return std::vector{server().list_json(kube::Node::resource),
                       server().list_json(update::shadow_resource),
                       server().list_json(update::rollout_resource)};
  };
  const auto before = stored();
  const auto rival = start_rival({.dry_run = true});
  harness.simulation().run_for(10min);
  EXPECT_EQ(stored(), before);
  EXPECT_THAT(harness.simulation().logs(), HasSubstr("ShadowDeleted"));
  EXPECT_LT(server().count({.user = "rival"}), 100);
}

class Turmoil : public Recovery, public ::testing::WithParamInterface<unsigned> {};

TEST_P(Turmoil, NeverExceedsTheCapNorRebootsTwice) {
  set_policy(R"({"maxConcurrent": 2, "maxFailures": 0})");
  add_hosts(5);
  for (const auto& [name, host] : hosts) add_pod(name);
  std::mt19937 random(GetParam());
  server().set_latency(std::chrono::milliseconds(random() % 200));
  server().set_watch_delay(std::chrono::seconds(random() % 4));
  for (int round = 0; round < 100; ++round) {
    const auto name = fmt::format("n{}", 1 + random() % hosts.size());
    const auto choice = random() % 8;
    if (choice == 0) harness.restart();
    if (choice == 1 && !hosts[name].booting) start_agent(name);
    if (choice == 2) server().inject({.kind = ApiFault::Kind::lose_reply, .times = 3});
    if (choice == 3) server().inject({.match = {.verb = "patch"}, .times = 3});
    if (choice == 4) server().close_watches();
    if (choice == 5) set_policy(random() % 4 == 0 ? R"({"paused": true})" : R"({"paused": false})");
    run(std::chrono::seconds(1 + random() % 5));
  }
  set_policy(R"({"paused": false})");
  ASSERT_TRUE(run_until_all_on("2"));
  expect_each_rebooted_once_and_restored();
}

INSTANTIATE_TEST_SUITE_P(Seeds, Turmoil, ::testing::Range(1U, 7U));

}  // namespace
}  // namespace davit::testing
