#include <davit/drain/removal.hpp>
#include <davit/kube/resources.hpp>
#include <davit/machine/orphans.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/take_over.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

/// A Machine with a Node and a pod, and a bastion.
class GuardedMachines : public SiteTest {
 protected:
  static constexpr auto crds = kube::crd_resource;

  GuardedMachines() {
    add_pod("db");
    cluster.patch(fmt::format(R"({{"spec": {{"bastion": {}}}}})", full_instance));
    EXPECT_TRUE(await_ready(cluster));
    sim.run_for(1min);
    contents = cloud_contents();
    node_before = node();
  }

  void uninstall() {
    server.remove(crds, {.name = "machines.davit.dev"});
    server.remove(crds, {.name = "cloudclusters.davit.dev"});
  }

  /// The objects stay, and the cluster around them becomes another.
  void move_to_another_cluster(bool names_its_home = true) {
    crash();
    server.add_json(kube::namespace_resource,
                    parse_object(R"({"metadata": {"name": "kube-system"}})"));
    for (auto* object : {&cluster, &worker}) {
      if (!names_its_home) object->annotate(runtime::home_cluster_annotation, false);
      const auto saved = object->object();
      object->lose();
      add_saved(object == &worker ? machine_resource : cluster_resource, saved);
    }
    start();
    sim.run_for(10s);
  }

  static void set_true(Handle& object, std::string_view annotation) {
    object.patch(fmt::format(R"({{"metadata": {{"annotations": {{"{}": "true"}}}}}})", annotation));
  }

  void expect_nothing_touched() {
    EXPECT_EQ(cloud_contents(), contents);
    EXPECT_EQ(node(), node_before);
    EXPECT_EQ(server.count({.resource = "pods/eviction"}), 0);
  }

  Handle worker = add_running_machine(full_instance);
  Handle cluster{server, cluster_resource, "prod"};
  std::vector<std::string> contents;
  std::optional<kube::Node> node_before;
};

TEST_F(GuardedMachines, AnUninstallRemovesNothingAndSavedObjectsGetItAllBack) {
  const auto saved_worker = worker.object();
  const auto saved_cluster = cluster.object();
  uninstall();
  sim.run_for(10min);
  restart();
  sim.run_for(10min);
  EXPECT_EQ(worker.reason("Held"), "CRDDeleted");
  EXPECT_EQ(cluster.reason("Ready"), "CRDDeleted");

  set_true(worker, "davit.dev/abandon");
  set_true(cluster, "davit.dev/abandon");
  ASSERT_TRUE(await_removal(worker, 5s) && await_removal(cluster, 5s));
  add_saved(cluster_resource, saved_cluster);
  add_saved(machine_resource, saved_worker);
  EXPECT_TRUE(await_ready(worker) && await_ready(cluster));
  expect_nothing_touched();
}

TEST_F(GuardedMachines, AnUninstallThatIsConfirmedRemovesEverything) {
  server.remove(kube::Pod::resource, {.name = "db", .ns = "default"});
  crash();
  uninstall();
  start();
  sim.run_for(10min);
  EXPECT_EQ(cloud_contents(), contents);
  set_true(worker, "davit.dev/confirm-deletion");
  set_true(cluster, "davit.dev/confirm-deletion");
  ASSERT_TRUE(await_removal(cluster));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(GuardedMachines, AnUninstallThatTakesTheRolesTooIsExplainedInTheLog) {
  for (const auto* verb : {"get", "patch", "create"}) {
    server.inject({.match = {.verb = verb}, .status = 403, .times = ApiFault::always});
  }
  uninstall();
  sim.run_for(10min);
  EXPECT_THAT(sim.logs(), HasSubstr("davit.dev/abandon=true"));
  expect_nothing_touched();
}

TEST_F(GuardedMachines, InAnotherClusterTheyShowTheirInstancesAndChangeNothing) {
  const auto provider_id = worker.text("/status/providerID");
  move_to_another_cluster();
  EXPECT_EQ(worker.text("/status/providerID"), provider_id);
  EXPECT_EQ(worker.reason("InstanceReady"), "InstanceRunning");
  EXPECT_EQ(worker.reason("Held"), "OtherCluster");

  auto added = add_machine("added");
  cluster.patch(R"({"spec": {"bastion": {"instance": {"flavor": "large"}}}})");
  sim.run_for(10min);
  EXPECT_EQ(added.reason("Ready"), "WaitingForCluster");
  for (auto* object : {&added, &worker, &cluster}) object->remove();
  sim.run_for(10min);
  EXPECT_THAT(worker.condition("Ready").message, HasSubstr("davit take-over"));
  expect_nothing_touched();

  server.remove(kube::Pod::resource, {.name = "db", .ns = "default"});
  for (const auto& kind : {cluster_resource, machine_resource}) {
    EXPECT_THAT(sim.run(runtime::take_over(server.client(), kind)), IsOkAnd(SizeIs(1)));
  }
  ASSERT_TRUE(await_removal(cluster));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(GuardedMachines, TheBastionOfABackupThatNamesNoClusterIsNotReplaced) {
  move_to_another_cluster(false);
  cluster.patch(R"({"spec": {"bastion": {"instance": {"flavor": "large"}}}})");
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("Held"), "OtherCluster");
  EXPECT_EQ(cloud->count(Operation::create), 2);
  expect_nothing_touched();
}

TEST_F(GuardedMachines, PausedOnesCanBeAbandoned) {
  cluster.annotate(machine::paused_annotation);
  uninstall();
  for (auto* object : {&worker, &cluster}) {
    set_true(*object, "davit.dev/abandon");
    EXPECT_TRUE(await_removal(*object, 5s));
  }
  expect_nothing_touched();
}

TEST_F(GuardedMachines, ADeletionThatIsAbandonedLeavesItsNodeUnmarked) {
  worker.annotate("pre-drain.delete.hook.machine.cluster.x-k8s.io/backup");
  worker.remove();
  ASSERT_TRUE(await_reason(worker, "Deleting", "WaitingForPreDrainHook"));
  ASSERT_TRUE(drain::is_being_removed(node().value()));
  set_true(worker, "davit.dev/abandon");
  ASSERT_TRUE(await_removal(worker, 5s));
  EXPECT_FALSE(drain::is_being_removed(node().value()));
  EXPECT_EQ(cloud_contents(), contents);
}

TEST_F(GuardedMachines, AnotherClustersMachinesAreNoOrphans) {
  move_to_another_cluster();
  worker.lose();
  server.remove(kube::Node::resource, {.name = "node-1"});
  const auto found =
      sim.run(machine::find_unowned(server.client(), Cloud(sim.context(), cloud), {.min_age = 0s}));
  ASSERT_THAT(found, IsOkAnd(SizeIs(1)));
  EXPECT_THAT(found->front().spared_because, HasSubstr("another Kubernetes cluster"));
}

TEST_F(GuardedMachines, TheFinalizerComesBackWhilePausedOrWaitingForTheCloud) {
  const auto replace = [](Handle& object) {
    object.patch(R"({"metadata": {"finalizers": null}})");
  };
  cloud->inject({.kind = Fault::Kind::hang, .times = Fault::always});
  restart();
  sim.run_for(5s);
  replace(worker);
  replace(cluster);
  sim.run_for(1s);
  EXPECT_EQ(worker.text("/metadata/finalizers/0"), machine::machine_finalizer);
  EXPECT_EQ(cluster.text("/metadata/finalizers/0"), machine::cluster_finalizer);

  crash();
  cluster.annotate(machine::paused_annotation);
  replace(worker);
  replace(cluster);
  start();
  sim.run_for(1s);
  EXPECT_EQ(worker.text("/metadata/finalizers/0"), machine::machine_finalizer);
  EXPECT_EQ(cluster.text("/metadata/finalizers/0"), machine::cluster_finalizer);
}

TEST_F(GuardedMachines, AMachineDoesNotWaitForItsClustersAnnotations) {
  server.inject({.match = {.verb = "patch", .resource = "cloudclusters"},
                 .status = 422,
                 .times = ApiFault::always});
  cluster.patch(R"({"metadata": {"annotations": null}})");
  EXPECT_TRUE(await_ready(add_machine("second")));
  sim.run_for(1s);
  EXPECT_THAT(event_reasons(), Contains("AnnotationRefused"));
}

TEST_F(GuardedMachines, ARefusedStatusOrFinalizerIsNamedAndNothingIsMade) {
  for (const auto& [resource, reason] :
       {std::pair("machines/status", "WriteRefused"), std::pair("machines", "FinalizerRefused")}) {
    server.inject({.match = {.verb = "patch", .resource = resource},
                   .status = 422,
                   .times = ApiFault::always});
    add_machine(fmt::format("refused-{}", std::string_view(resource).size()));
    sim.run_for(1min);
    EXPECT_THAT(event_reasons(), Contains(reason));
    EXPECT_EQ(cloud_contents(), contents);
  }
}

}  // namespace
}  // namespace davit::testing
