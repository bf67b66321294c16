#include <davit/testing/node_builder.hpp>

#include "fleet.hpp"

namespace davit::testing {
namespace {

using CleanUp = Fleet;

class CleanUpInState : public Fleet, public ::testing::WithParamInterface<State> {};

TEST_P(CleanUpInState, AnOptOutRemovesTheShadowAndWhatWeDidToTheNode) {
  set_policy(R"({"loadBalancerWait": "5s"})");
  add_hosts(2);
  const auto before = node("n1");
  ASSERT_TRUE(run_until_in("n1", GetParam()));
  opt_out("n1");
  run(2s);
  EXPECT_FALSE(has_shadow("n1"));
  const bool has_rebooted = GetParam() >= State::rebooted;
  EXPECT_EQ(node("n1").spec.unschedulable, has_rebooted);
  if (has_rebooted) set_cordon("n1", false);
  run(1s);
  EXPECT_EQ(node("n1").spec, before.spec);
  EXPECT_THAT(node("n1").metadata.annotations, IsEmpty());
  EXPECT_THAT(node("n1").metadata.labels, IsEmpty());

  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_FALSE(has_shadow("n1"));
  EXPECT_EQ(hosts["n1"].reboots, has_rebooted ? 1 : 0);
  EXPECT_EQ(rollout().status.failures, 0);
  EXPECT_THAT(harness.events_about("n1"), Contains(IsNormalEvent("ShadowDeleted")));
}

TEST_P(CleanUpInState, ADeletedNodeLosesItsShadowAndItsSlot) {
  set_policy(R"({"loadBalancerWait": "5s"})");
  add_hosts(2);
  ASSERT_TRUE(run_until_in("n1", GetParam()));
  server().remove(kube::Node::resource, {.name = "n1"});
  run(2s);
  EXPECT_FALSE(has_shadow("n1"));
  EXPECT_EQ(shadow("n2").spec.state, State::staged);
}

INSTANTIATE_TEST_SUITE_P(InProgress, CleanUpInState,
                         ::testing::Values(State::staged, State::draining, State::rebooted,
                                           State::monitoring),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST_F(CleanUp, ANewNodeGetsAShadowThoughTheCacheMissedItsNamesakes) {
  run(1s);
  server().inject({.match = {.verb = "watch", .resource = "nodeshadows"},
                   .status = 410,
                   .times = ApiFault::always});
  server().inject(
      {.match = {.verb = "list", .resource = "nodeshadows"}, .times = ApiFault::always});
  server().close_watches();
  run(5s);
  add_node("n1");
  run(1s);
  ASSERT_TRUE(has_shadow("n1"));
  server().remove(kube::Node::resource, {.name = "n1"});
  add_node("n1");
  run(1s);
  server().clear_faults();
  run(2min);
  ASSERT_TRUE(has_shadow("n1"));
  EXPECT_TRUE(shadow("n1").belongs_to(node("n1")));
}

TEST_F(CleanUp, WorksOnWaitingAndCompleteNodesOutsideAWindowAndWhilePaused) {
  set_policy(R"({"paused": true, "windows": [{"start": "12:00", "end": "13:00"}]})");
  add_hosts(3);
  hosts["n2"].current = "2";
  run(5s);
  ASSERT_EQ(progress("n1").phase, "Waiting");
  ASSERT_EQ(progress("n2").phase, "UpToDate");
  opt_out("n1");
  opt_out("n2");
  server().clear_calls();
  run(5min);
  EXPECT_FALSE(has_shadow("n1") || has_shadow("n2"));
  EXPECT_TRUE(has_shadow("n3"));
  EXPECT_EQ(server().count({.verb = "delete"}), 2);
  EXPECT_EQ(server().count({.verb = "patch", .resource = "nodes"}), 0);
  EXPECT_EQ(server().count({.verb = "create", .user = "agent"}), 0);
}

TEST_F(CleanUp, LeavesACordonAndAnExclusionThatSomeoneElseMade) {
  set_policy(R"({"loadBalancerWait": "5s"})");
  add_hosts(1);
  add_pod("n1", true);
  edit_node("n1", [](kube::Node& theirs) {
    theirs.spec.unschedulable = true;
    theirs.metadata.labels[std::string(update::exclusion_label)] = "";
  });
  ASSERT_TRUE(run_until_in("n1", State::draining));
  opt_out("n1");
  run(2s);
  EXPECT_FALSE(has_shadow("n1"));
  EXPECT_TRUE(node("n1").spec.unschedulable);
  EXPECT_THAT(node("n1"), HasLabel(update::exclusion_label, ""));
}

TEST_F(CleanUp, LeavesAnExclusionThatSomeoneHasGivenAnotherValue) {
  set_policy(R"({"loadBalancerWait": "1m"})");
  add_hosts(1);
  ASSERT_TRUE(run_until([&] { return blocker("n1") == "LoadBalancerWait"; }));
  edit_node("n1", [](kube::Node& theirs) {
    theirs.metadata.labels[std::string(update::exclusion_label)] = "bad-cable";
  });
  opt_out("n1");
  run(2s);
  EXPECT_THAT(node("n1"), HasLabel(update::exclusion_label, "bad-cable"));
  EXPECT_THAT(node("n1").metadata.annotations, IsEmpty());
}

TEST_F(CleanUp, ANodeThatOptsOutAsItIsCordonedKeepsItsPods) {
  add_hosts(1);
  add_pod("n1");
  server().inject({.match = {.verb = "patch", .resource = "nodes"},
                   .kind = ApiFault::Kind::pass,
                   .before = [&](const ApiCall& /*call*/) { opt_out("n1"); }});
  run(1min);
  EXPECT_EQ(hosts["n1"].stages, 1);
  EXPECT_FALSE(has_shadow("n1"));
  EXPECT_EQ(server().count({.resource = "pods/eviction"}), 0);
}

TEST_F(CleanUp, AShadowThatAFinalizerKeepsHoldsNoSlot) {
  add_node("n1");
  run(2s);
  harness.restart();
  server().edit<NodeShadow>({.name = "n1"}, [](NodeShadow& kept) {
    kept.metadata.finalizers.emplace_back("example.test/keep");
    kept.spec.outcome = update::Outcome::failed;
  });
  const auto doomed = shadow("n1");
  ASSERT_THAT(harness.simulation().run(kube::Api<NodeShadow>(server().client()).remove(doomed)),
              IsOk());
  server().edit<NodeRollout>(NodeRollout::key(), [&](NodeRollout& held) {
    held.status.slots.push_back({.node = "n1", .shadow_uid = doomed.metadata.uid, .attempt = 1});
  });
  ASSERT_EQ(rollout().status.slots.size(), 1U);
  run(10s);
  EXPECT_TRUE(has_shadow("n1"));
  EXPECT_THAT(rollout().status.slots, IsEmpty());
  EXPECT_EQ(rollout().status.failures, 0);
}

TEST_F(CleanUp, DoesNotMakeAgainTheShadowOfANodeThatOnlyTheCacheHas) {
  add_node("n1");
  run(2s);
  server().set_watch_delay(10s);
  server().remove(update::shadow_resource, {.name = "n1"});
  run(5s);
  server().remove(kube::Node::resource, {.name = "n1"});
  run(1min);
  EXPECT_EQ(server().count({.verb = "create", .resource = "nodeshadows"}), 1);
}

TEST_F(CleanUp, ANodeThatOptsOutWhileRebootingHoldsTheNextOneBack) {
  add_hosts(2);
  hosts["n1"].shutdown_time = 40s;
  hosts["n1"].boot_time = 5min;
  ASSERT_TRUE(run_until([&] { return hosts["n1"].booting.has_value(); }));
  opt_out("n1");
  run(10s);
  EXPECT_EQ(blocker("n1"), "MayBeRebooting");
  run(4min);
  EXPECT_EQ(blocker("n1"), "NodeDown");
  EXPECT_EQ(hosts["n2"].stages, 0);
  EXPECT_TRUE(run_until_all_on("2"));
}

TEST_F(CleanUp, ButNoLongerThanARebootMayTake) {
  set_policy(R"({"timeouts": {"reboot": "2m"}})");
  add_hosts(2);
  hosts["n1"].boot_time = 100h;
  hosts["n2"].stage_time = 10min;
  ASSERT_TRUE(run_until([&] { return hosts["n1"].booting.has_value(); }));
  opt_out("n1");
  run(2min + 10s);
  EXPECT_EQ(shadow("n2").spec.state, State::staged);
}

TEST_F(CleanUp, ANodeMadeAgainUnderItsNameGetsANewShadow) {
  add_hosts(1);
  ASSERT_TRUE(run_until_in("n1", State::staged));
  const auto old_uid = shadow("n1").metadata.uid;
  harness.restart();
  server().remove(kube::Node::resource, {.name = "n1"});
  add_node("n1");
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_NE(shadow("n1").metadata.uid, old_uid);
  EXPECT_TRUE(shadow("n1").belongs_to(node("n1")));
  EXPECT_EQ(hosts["n1"].reboots, 1);
}

TEST_F(CleanUp, AShadowDeletedByHandLeavesNoCordonBehind) {
  add_hosts(1);
  add_pod("n1", true);
  ASSERT_TRUE(run_until([&] { return node("n1").spec.unschedulable; }));
  harness.restart();
  server().remove(update::shadow_resource, {.name = "n1"});
  opt_out("n1");
  run(2s);
  EXPECT_FALSE(node("n1").spec.unschedulable);
  EXPECT_THAT(rollout().status.slots, IsEmpty());
}

TEST_F(CleanUp, BelievesNoOptOutThatOnlyTheCacheShows) {
  add_node("n1");
  run(2s);
  server().set_watch_delay(10s);
  opt_out("n1");
  run(5s);
  edit_node("n1", [](kube::Node& back) {
    back.metadata.labels[std::string(update::default_opt_in_label)] = "1";
  });
  run(1min);
  EXPECT_GT(server().count({.verb = "get", .resource = "nodes"}), 0);
  EXPECT_EQ(server().count({.verb = "delete"}), 0);
}

TEST_F(CleanUp, NeverDeletesALaterShadowOfTheSameName) {
  add_node("n1");
  run(2s);
  server().inject({.match = {.verb = "delete"},
                   .kind = ApiFault::Kind::pass,
                   .before = [&](const ApiCall& /*call*/) {
                     server().remove(update::shadow_resource, {.name = "n1"});
                     add_node("n1");
                     server().add(NodeShadow::for_node(node("n1")));
                   }});
  server().remove(kube::Node::resource, {.name = "n1"});
  run(5s);
  EXPECT_EQ(server().count({.verb = "delete"}), 1);
  EXPECT_EQ(server().count({.verb = "create", .resource = "nodeshadows"}), 1);
  EXPECT_TRUE(has_shadow("n1"));
}

TEST_F(CleanUp, DeletesNothingWhileNodesCannotBeListedAndHealthSaysSo) {
  server().add(NodeShadow::for_node(server().add(NodeBuilder("n1").build())));
  server().inject({.match = {.verb = "list", .resource = "nodes"}, .times = ApiFault::always});
  run(5min);
  EXPECT_TRUE(has_shadow("n1"));
  EXPECT_THAT(harness.manager().health(), FailsWith(Code::unavailable, "nodes"));

  server().clear_faults();
  run(1min);
  EXPECT_FALSE(has_shadow("n1"));
}

TEST_F(CleanUp, ABrokenWatchIsAnErrorAndNoEmptyList) {
  add_node("n1");
  run(5s);
  server().inject({.match = {.resource = "nodes"}, .status = 403, .times = ApiFault::always});
  server().close_watches();
  run(5min);
  EXPECT_TRUE(has_shadow("n1"));
  EXPECT_THAT(harness.manager().health(), FailsWith(Code::permission_denied));
}

TEST_F(CleanUp, AnotherLabelAndValueCanBeChosen) {
  options.label = "example.test/updates";
  options.label_value = "2.0.0";
  add_node("n1");
  server().add(NodeBuilder("n2").label(options.label, "2.0.0").build());
  server().add(NodeBuilder("n3").label(options.label, "1.0.0").build());
  run(2s);
  EXPECT_TRUE(has_shadow("n2"));
  EXPECT_FALSE(has_shadow("n1") || has_shadow("n3"));
}

}  // namespace
}  // namespace davit::testing
