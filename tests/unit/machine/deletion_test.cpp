#include <davit/drain/removal.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

constexpr std::string_view drain_hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup";
constexpr std::string_view terminate_hook =
    "pre-terminate.delete.hook.machine.cluster.x-k8s.io/etcd";

class Deleting : public SiteTest {
 protected:
  /// Lookups take no time, so that a timeout can be checked to the instant.
  Deleting() {
    harness.options().cloud.batch_window = 0s;
    restart();
    sim.run_for(1s);
  }

  void block_drain() {
    add_pod("db");
    add_budget("keep-two", "db");
  }

  void set_volumes(const std::vector<std::string>& names) {
    edit_node([&](kube::Node& edited) { edited.status.volumes_attached = names; });
  }

  std::string step_after(Duration span) {
    sim.run_for(span);
    return worker.reason("Deleting");
  }

  [[nodiscard]] kube::Node the_node() const { return node().value_or(kube::Node()); }

  Handle worker = add_running_machine(full_instance);
};

TEST_F(Deleting, TakesEachStepInTurnAndShowsIt) {
  cloud->behaviour().deletion_time = 1min;
  block_drain();
  set_volumes({"disk-1"});
  worker.annotate(drain_hook);
  worker.annotate(terminate_hook);
  worker.remove();
  EXPECT_EQ(step_after(1h), "WaitingForPreDrainHook");
  EXPECT_THAT(worker.condition("Deleting").message, HasSubstr(drain_hook));
  EXPECT_EQ(worker.text("/status/phase"), "Deleting");
  EXPECT_FALSE(the_node().spec.unschedulable);

  worker.annotate(drain_hook, false);
  EXPECT_EQ(step_after(1min), "DrainingNode");
  EXPECT_TRUE(the_node().spec.unschedulable);
  EXPECT_THAT(worker.condition("Deleting").message,
              AllOf(HasSubstr("default/db"), HasSubstr("keep-two"), HasSubstr("Waited 1m0s")));

  remove_budget("keep-two");
  EXPECT_EQ(step_after(1min), "DrainingNode");
  EXPECT_THAT(worker.condition("Deleting").message, HasSubstr("default/db is terminating"));
  finish_terminating_pods();
  EXPECT_EQ(step_after(11min), "WaitingForVolumeDetach");
  EXPECT_THAT(worker.condition("Deleting").message, HasSubstr("disk-1"));

  set_volumes({});
  EXPECT_EQ(step_after(1s), "WaitingForPreTerminateHook");
  EXPECT_THAT(cloud_contents(), SizeIs(6));

  worker.annotate(terminate_hook, false);
  EXPECT_EQ(step_after(1s), "WaitingForInfrastructureDeletion");
  EXPECT_EQ(kube::value_of(the_node().metadata.annotations, drain::removing_annotation),
            "Machine default/worker");

  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
  EXPECT_EQ(node(), std::nullopt);
  EXPECT_THAT(event_reasons(),
              AllOf(Contains("SuccessfulDrainNode"), Contains("NodeVolumesDetached")));
  EXPECT_EQ(server.count({.verb = "delete", .resource = "pods"}), 0);
}

TEST_F(Deleting, BothTimeoutsFireAtTheInstantAcrossRestartsAndConditionChanges) {
  cloud->behaviour().deletion_time = 1min;
  worker.patch(R"({"spec": {"nodeDrainTimeout": "7m13s", "nodeVolumeDetachTimeout": "3m7s"}})");
  block_drain();
  set_volumes({"disk-1"});
  // The condition turns true an hour before the drain begins, and not on a whole second.
  worker.annotate(drain_hook);
  worker.remove();
  sim.run_for(1h + 750ms);
  worker.annotate(drain_hook, false);
  const auto drain_start = sim.clock().wall_now();

  const auto disturb = [&] {
    sim.run_for(31s);
    crash();
    worker.patch(R"({"status": {"conditions": null}})");
    sim.run_for(11s);
    start();
    worker.annotate(drain_hook);
    EXPECT_EQ(step_after(13s), "WaitingForPreDrainHook");
    worker.annotate(drain_hook, false);
  };
  const auto step_at = [&](WallTime when) { return step_after(when - sim.clock().wall_now()); };
  const auto stored = [&](std::string_view field) {
    return parse_timestamp(worker.text(fmt::format("/status/deletion/{}", field)));
  };

  disturb();
  const auto drain_end = drain_start + 7min + 13s;
  EXPECT_EQ(step_at(drain_end - 1ns), "DrainingNode");
  EXPECT_EQ(step_at(drain_end), "WaitingForVolumeDetach");
  const auto wait_start = stored("waitForNodeVolumeDetachStartTime").value_or(WallTime());

  disturb();
  const auto wait_end = wait_start + 3min + 7s;
  EXPECT_EQ(step_at(wait_end - 1ns), "WaitingForVolumeDetach");
  EXPECT_EQ(step_at(wait_end), "WaitingForInfrastructureDeletion");
  EXPECT_EQ(stored("nodeDrainStartTime"), drain_start);
  EXPECT_EQ(stored("waitForNodeVolumeDetachStartTime"), drain_end);
  EXPECT_EQ(stored("instanceDeletionStartTime"), wait_end);
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(event_reasons(), Contains("FailedWaitForVolumeDetach"));
}

TEST_F(Deleting, AZeroTimeoutWaitsForEverAndALaterOneCountsFromTheStart) {
  worker.patch(R"({"spec": {"nodeDrainTimeout": "0s"}})");
  block_drain();
  worker.remove();
  EXPECT_EQ(step_after(20min), "DrainingNode");
  worker.patch(R"({"spec": {"nodeDrainTimeout": "19m"}})");
  EXPECT_TRUE(await_removal(worker, 1s));
}

TEST_F(Deleting, TheTimeoutEndsTheDrainOfAnUnreachableNodeWhoseInstanceIsOff) {
  worker.patch(R"({"spec": {"nodeDrainTimeout": "5m"}})");
  block_drain();
  set_volumes({"disk-1"});
  edit_node([](kube::Node& edited) { edited.status.readiness = kube::Readiness::unknown; });
  cloud->edit_instance(
      "vm-00001", [](InstanceStatus::Fields& fields) { fields.state = InstanceState::stopped; });
  worker.remove();
  EXPECT_EQ(step_after(299s), "DrainingNode");
  EXPECT_THAT(worker.condition("Deleting").message,
              AllOf(HasSubstr("default/db"), HasSubstr("keep-two"), HasSubstr("of 5m0s")));
  EXPECT_TRUE(await_removal(worker, 2s));
  sim.run_for(10s);
  EXPECT_THAT(event_reasons(), Contains("FailedDrainNode"));
}

TEST_F(Deleting, TheTimeoutAlsoEndsADrainThatCannotListPods) {
  worker.patch(R"({"spec": {"nodeDrainTimeout": "5m"}})");
  server.inject({.match = {.resource = "pods"}, .status = 403, .times = ApiFault::always});
  worker.remove();
  EXPECT_EQ(step_after(299s), "DrainingNode");
  EXPECT_TRUE(await_removal(worker, 2s));
}

TEST_F(Deleting, HonoursTheAnnotationsThatExcludeAStep) {
  block_drain();
  set_volumes({"disk-1"});
  worker.annotate(machine::exclude_drain_annotation);
  worker.remove();
  EXPECT_EQ(step_after(1min), "WaitingForVolumeDetach");
  EXPECT_EQ(server.count({.resource = "pods/eviction"}), 0);
  EXPECT_FALSE(the_node().spec.unschedulable);
  worker.annotate(machine::exclude_volume_wait_annotation);
  EXPECT_TRUE(await_removal(worker, 1s));
}

TEST_F(Deleting, AMachineThatNeverGotANodeIsNotDrained) {
  auto lonely = add_machine("lonely");
  ASSERT_TRUE(await_ready(lonely));
  add_node("lonely");
  lonely.annotate(drain_hook);
  lonely.remove();
  EXPECT_TRUE(await_removal(lonely, 1s));
  EXPECT_EQ(server.count({.resource = "pods"}), 0);
  EXPECT_TRUE(server.find<kube::Node>({"lonely"}));
}

TEST_F(Deleting, WaitsAndSaysWhyUnderCredentialsOfAnotherProject) {
  const Scope ours{.region = "region-1", .project = "project-1"};
  const Scope theirs{.region = "region-1", .project = "project-2"};
  cloud->behaviour().deletion_time = 1min;
  cloud->set_scope(theirs);
  worker.remove();
  EXPECT_EQ(step_after(11min), "OtherScope");
  EXPECT_THAT(worker.condition("Deleting").message, HasSubstr("project-2"));
  EXPECT_FALSE(the_node().spec.unschedulable);

  cloud->set_scope(ours);
  EXPECT_EQ(step_after(30s), "WaitingForInfrastructureDeletion");
  cloud->set_scope(theirs);
  EXPECT_EQ(step_after(11min), "OtherScope");
  EXPECT_TRUE(node());
  cloud->set_scope(ours);
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Deleting, SkipsTheDrainOfAGoneInstanceOnlyOnceItsNodeIsNotReady) {
  block_drain();
  cloud->erase_instance("vm-00001");
  worker.remove();
  EXPECT_EQ(step_after(3min), "DrainingNode");
  edit_node([](kube::Node& edited) { edited.status.readiness = kube::Readiness::unknown; });
  EXPECT_TRUE(await_removal(worker, 1s));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Deleting, DrainsAgainWhenAPodReturnsDuringTheVolumeWait) {
  set_volumes({"disk-1"});
  worker.remove();
  EXPECT_EQ(step_after(1min), "WaitingForVolumeDetach");
  block_drain();
  EXPECT_EQ(step_after(1min), "DrainingNode");
}

TEST_F(Deleting, DrainsANodeThatJoinsWhileAPreTerminateHookWaits) {
  auto late = add_machine("late");
  ASSERT_TRUE(await_ready(late));
  late.annotate(terminate_hook);
  late.remove();
  ASSERT_TRUE(await_reason(late, "Deleting", "WaitingForPreTerminateHook"));
  add_pod("db", [](kube::Pod& pod) { pod.spec.node_name = "node-2"; });
  add_budget("keep-two", "db");
  add_node("node-2", late.text("/status/providerID"));
  late.annotate(terminate_hook, false);
  sim.run_for(1h);
  EXPECT_EQ(late.reason("Deleting"), "DrainingNode");
  EXPECT_THAT(cloud->instances(), SizeIs(2));
}

TEST_F(Deleting, DrainsAgainIfTheNodeIsUncordonedWhileAPreTerminateHookWaits) {
  worker.patch(R"({"spec": {"nodeDrainTimeout": "10m"}})");
  worker.annotate(terminate_hook);
  worker.remove();
  ASSERT_EQ(step_after(1h + 1min), "WaitingForPreTerminateHook");
  block_drain();
  edit_node([](kube::Node& edited) { edited.spec.unschedulable = false; });
  EXPECT_EQ(step_after(1s), "DrainingNode");
  worker.annotate(terminate_hook, false);
  EXPECT_EQ(step_after(9min), "DrainingNode");
  EXPECT_THAT(cloud->instances(), SizeIs(1));
}

TEST_F(Deleting, DoesNotDrainByWhatABrokenCacheLastSaw) {
  edit_node([](kube::Node& edited) {
    edited.spec.unschedulable = true;
    edited.status.readiness = kube::Readiness::unknown;
  });
  sim.run_for(1s);
  for (const auto* verb : {"watch", "list"}) {
    server.inject({.match = {.verb = verb, .resource = "nodes"}, .times = ApiFault::always});
  }
  server.close_watches();
  sim.run_for(1min);
  edit_node([](kube::Node& edited) { edited.status.readiness = kube::Readiness::ready; });
  add_pod("web");
  worker.remove();
  EXPECT_EQ(step_after(1min), "InternalError");
  server.clear_faults();
  EXPECT_EQ(step_after(10min), "DrainingNode");
  EXPECT_THAT(cloud->instances(), SizeIs(1));
}

TEST_F(Deleting, DrainsTheNodeOfAnInstanceThatWasNeverRecorded) {
  server.set_latency(10ms);
  auto second = add_machine("second");
  ASSERT_TRUE(sim.run_until([&] { return cloud->instances().size() == 2; }, 1min));
  crash();
  ASSERT_EQ(second.text("/status/providerID"), "");
  add_node("node-2", cloud->instances().back().identifier().provider_id());
  add_pod("web", [](kube::Pod& pod) { pod.spec.node_name = "node-2"; });
  second.remove();
  start();
  EXPECT_TRUE(await_reason(second, "Deleting", "DrainingNode"));
}

TEST_F(Deleting, WaitsForANewInstanceThatIsNotListedYet) {
  const auto before = cloud_contents();
  cloud->behaviour().lag = 40s;
  auto second = add_machine("second");
  sim.run_for(1s);
  ASSERT_THAT(cloud->instances(), SizeIs(2));
  second.remove();
  ASSERT_TRUE(await_removal(second));
  EXPECT_EQ(cloud_contents(), before);
}

TEST_F(Deleting, WaitsForAnInterruptedCreateToSettle) {
  const auto before = cloud_contents();
  cloud->behaviour().lag = 90s;
  server.set_latency(10ms);
  auto second = add_machine("second");
  ASSERT_TRUE(sim.run_until([&] { return cloud->instances().size() == 2; }, 1min));
  restart();
  second.remove();
  ASSERT_TRUE(await_removal(second));
  EXPECT_EQ(cloud_contents(), before);
}

TEST_F(Deleting, KeepsItsFinalizerUntilTheNodeIsGoneAndLeavesOthers) {
  worker.patch(R"({"metadata": {"finalizers": ["davit.dev/machine", "example.com/audit"]}})");
  server.inject({.match = {.verb = "delete", .resource = "nodes"}, .times = ApiFault::always});
  worker.remove();
  EXPECT_EQ(step_after(1min), "DeletingNode");
  server.clear_faults();
  EXPECT_EQ(step_after(5min), "DeletionCompleted");
  EXPECT_EQ(worker.text("/metadata/finalizers/0"), "example.com/audit");
  EXPECT_EQ(node(), std::nullopt);
}

}  // namespace
}  // namespace davit::testing
