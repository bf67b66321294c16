#include <davit/drain/removal.hpp>

#include "fleet.hpp"

namespace davit::testing {
namespace {

class Cordons : public Fleet {
 protected:
  bool is_cordoned(const std::string& name) { return node(name).spec.unschedulable; }

  void start_blocked_drain() {
    add_hosts(2);
    add_pod("n1", true);
    ASSERT_TRUE(run_until([&] { return blocker("n1") == "DrainBlocked"; }));
  }

  void fail_health_of_first() {
    add_hosts(2);
    hosts["n1"].healthy = false;
    ASSERT_TRUE(run_until([&] { return progress("n2").phase == "UpToDate"; }));
    run(1min);
    ASSERT_TRUE(is_cordoned("n1"));
  }

  void run_stripping(std::string_view annotation, Duration span) {
    for (; span > 0s; span -= 1s) {
      run(1s);
      for (const auto& [name, host] : hosts) {
        edit_node(name, [&](kube::Node& edited) {
          edited.metadata.annotations.erase(std::string(annotation));
        });
      }
    }
  }
};

TEST_F(Cordons, ANodeThatAMachineRemovesIsSkippedAndStaysCordoned) {
  start_blocked_drain();
  edit_node("n1", [](kube::Node& going) {
    going.metadata.annotations[std::string(drain::removing_annotation)] = "Machine default/n1";
  });
  ASSERT_THAT(operate(update::pause_rollout), IsOk());
  EXPECT_FALSE(run_until([&] { return !is_cordoned("n1"); }, 1min));
  server().remove({.version = "v1", .plural = "pods", .kind = "Pod", .namespaced = true},
                  {"on-n1", "default"});
  ASSERT_THAT(operate(update::resume_rollout), IsOk());
  EXPECT_FALSE(run_until([&] { return !is_cordoned("n1"); }, 5min));

  EXPECT_THAT(reboot_order, ElementsAre("n2"));
  EXPECT_EQ(blocker("n1"), "NodeBeingRemoved");
  EXPECT_EQ(rollout().status.failures, 0);
}

TEST_F(Cordons, ANodeWithADeletionTimestampStaysCordoned) {
  start_blocked_drain();
  edit_node("n1", [](kube::Node& kept) { kept.metadata.finalizers = {"example.test/keep"}; });
  ASSERT_THAT(harness.simulation().run(kube::Api<kube::Node>(server().client()).remove(node("n1"))),
              IsOk());
  ASSERT_TRUE(run_until_all_on("2"));
  EXPECT_TRUE(is_cordoned("n1"));
}

TEST_F(Cordons, OursIsUndoneIfAnAutoscalerChangesItsMind) {
  start_blocked_drain();
  edit_node("n1", [](kube::Node& going) {
    going.spec.taints = {{.key = "ToBeDeletedByClusterAutoscaler", .effect = "NoSchedule"}};
  });
  opt_out("n1");
  run(1min);
  EXPECT_TRUE(is_cordoned("n1"));

  edit_node("n1", [](kube::Node& staying) { staying.spec.taints.clear(); });
  run(1s);
  EXPECT_FALSE(is_cordoned("n1"));
}

TEST_F(Cordons, AnUnhealthyNodeFreesItsSlotAndStaysCordonedUntilItIsHealthy) {
  fail_health_of_first();
  EXPECT_THAT(harness.events_about("n1"), Contains(IsWarningEvent("AwaitingHealth")));
  hosts["n1"].healthy = true;
  run(10s);
  EXPECT_FALSE(is_cordoned("n1"));
  EXPECT_THAT(node("n1").metadata.annotations, IsEmpty());
}

TEST_F(Cordons, APersonMayUncordonAnUnhealthyNode) {
  fail_health_of_first();
  set_cordon("n1", false);
  run(1min);
  EXPECT_FALSE(is_cordoned("n1"));
  EXPECT_THAT(node("n1").metadata.annotations, IsEmpty());
}

TEST_F(Cordons, AnUnhealthyNodeStaysCordonedWithoutItsShadow) {
  fail_health_of_first();
  server().remove(update::shadow_resource, {.name = "n1"});
  run(1min);
  EXPECT_EQ(blocker("n1"), "Unhealthy");
  opt_out("n1");
  run(1min);
  EXPECT_FALSE(has_shadow("n1"));
  EXPECT_TRUE(is_cordoned("n1"));
}

TEST_F(Cordons, ANodeThatOptsOutInMidRebootStaysCordonedUntilItIsChecked) {
  add_hosts(2);
  ASSERT_TRUE(run_until([&] { return hosts["n1"].booting.has_value(); }));
  opt_out("n1");
  EXPECT_FALSE(run_until([&] { return !is_cordoned("n1"); }, 5min));
  EXPECT_THAT(harness.events_about("n1"), Contains(IsWarningEvent("AwaitingHealth", "opted out")));
  EXPECT_THAT(reboot_order, ElementsAre("n1", "n2"));

  edit_node("n1", [](kube::Node& back) {
    back.metadata.labels[std::string(update::default_opt_in_label)] = "1";
  });
  run(10s);
  EXPECT_FALSE(is_cordoned("n1"));
}

TEST_F(Cordons, ANodeWhoseShadowIsDeletedAfterItsRebootIsCheckedBeforeItIsUncordoned) {
  add_hosts(2);
  hosts["n1"].healthy = false;
  ASSERT_TRUE(run_until_in("n1", State::monitoring));
  server().remove(update::shadow_resource, {.name = "n1"});
  EXPECT_FALSE(run_until([&] { return !is_cordoned("n1"); }, 5min));
  EXPECT_THAT(reboot_order, ElementsAre("n1", "n2"));
  hosts["n1"].healthy = true;
  run(10s);
  EXPECT_FALSE(is_cordoned("n1"));
}

TEST_F(Cordons, HealthThatPassesAsTheNodeGoesDownUncordonsNothing) {
  add_hosts(1);
  hosts["n1"].shutdown_time = 40s;
  ASSERT_TRUE(run_until([&] { return hosts["n1"].booting.has_value(); }));
  server().remove(update::shadow_resource, {.name = "n1"});
  ASSERT_TRUE(run_until([&] { return !is_cordoned("n1"); }, 5min));
  EXPECT_EQ(hosts["n1"].current, "2");
}

TEST_F(Cordons, AnUnhealthyNodeStaysCordonedWhenItsRemovalIsCalledOff) {
  add_hosts(1);
  hosts["n1"].healthy = false;
  ASSERT_TRUE(run_until_in("n1", State::monitoring));
  edit_node("n1", [](kube::Node& going) {
    going.spec.taints = {{.key = "karpenter.sh/disrupted", .effect = "NoSchedule"}};
  });
  opt_out("n1");
  run(10s);
  edit_node("n1", [](kube::Node& staying) { staying.spec.taints.clear(); });
  run(10s);
  EXPECT_TRUE(is_cordoned("n1"));
}

TEST_F(Cordons, AnUnhealthyNodeMayTakeAnotherVersionAndStaysCordonedMeanwhile) {
  fail_health_of_first();
  hosts["n1"].available = "3";
  EXPECT_FALSE(run_until([&] { return !is_cordoned("n1"); }, 2min));
  ASSERT_EQ(hosts["n1"].current, "3");
  hosts["n1"].healthy = true;
  run(10s);
  EXPECT_FALSE(is_cordoned("n1"));
}

TEST_F(Cordons, ANodeThatComesBackLateIsCheckedBeforeItIsUncordoned) {
  set_policy(R"({"timeouts": {"reboot": "1m"}})");
  add_hosts(1);
  hosts["n1"].boot_time = 3min;
  hosts["n1"].healthy = false;
  run(6min);
  EXPECT_EQ(last_failure("n1").reason, "RebootTimeout");
  EXPECT_TRUE(is_cordoned("n1"));
}

TEST_F(Cordons, OneWhoseAnnotationIsStrippedKeepsItsSlot) {
  add_hosts(3);
  run_stripping(update::cordoned_annotation, 5min);
  EXPECT_THAT(reboot_order, ElementsAre("n1"));
  EXPECT_THAT(harness.events_about("n1"), Contains(IsWarningEvent("CordonKept", "uncordon")));

  server().remove(update::rollout_resource, NodeRollout::key());
  ASSERT_THAT(operate(update::resume_rollout), IsOk());
  run(2min);
  EXPECT_EQ(blocker("n1"), "CordonKept");
  EXPECT_EQ(blocker("n2"), "AtCapacity");

  set_cordon("n1", false);
  EXPECT_TRUE(run_until_all_on("2"));
}

TEST_F(Cordons, SoDoesAnExclusionFromLoadBalancers) {
  set_policy(R"({"loadBalancerWait": "1m"})");
  add_hosts(2);
  run_stripping(update::excluded_annotation, 1min);
  EXPECT_EQ(blocker("n1"), "LoadBalancerWait");
  run_stripping(update::excluded_annotation, 4min);
  EXPECT_THAT(reboot_order, ElementsAre("n1"));
  EXPECT_EQ(blocker("n1"), "CordonKept");
}

}  // namespace
}  // namespace davit::testing
