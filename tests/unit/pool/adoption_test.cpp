#include <davit/kube/resources.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class Owning : public PoolTest {
 protected:
  using Backup = std::vector<std::pair<kube::Resource, json::Object>>;

  void add_adopting_machine(const std::string& name, std::string_view labels) {
    add(machine_resource, name,
        fmt::format(R"({{"metadata": {{"labels": {}}}, "spec": {{"clusterName": "prod",
            "providerID": "{}", "instance": {{"image": "old", "flavor": "old"}}}}}})",
                    labels, cloud.add_instance(name).identifier().provider_id()));
  }

  /// Takes the objects away, as the loss of the cluster would.
  Backup lose(const kube::Resource& kind) {
    Backup backup;
    for (auto object : server.list_json(kind)) {
      auto& metadata = object["metadata"].as_object();
      const std::string name(metadata["name"].as_string());
      for (const auto* key : {"uid", "resourceVersion", "creationTimestamp"}) metadata.erase(key);
      object.erase("status");
      backup.emplace_back(kind, std::move(object));
      patch(kind, name, R"({"metadata": {"finalizers": null}})");
      remove(kind, name);
    }
    return backup;
  }

  void restore(const Backup& backup) {
    for (const auto& [kind, object] : backup) server.add_json(kind, object);
    harness.run_for(1min);
  }

  [[nodiscard]] bool pool_goes() {
    return harness.run_until([&] { return server.list_json(deployment_resource).empty(); });
  }
};

TEST_F(Owning, APoolTakesOverOwnerlessMachinesThatMatchWithoutRollingThem) {
  for (const auto* name : {"a", "b"}) add_adopting_machine(name, R"({"role": "worker"})");
  add_adopting_machine("c", R"({"role": "worker", "cluster.x-k8s.io/control-plane": ""})");
  add_adopting_machine("d", R"({"role": "other"})");
  add_pool(0, R"({"replicas": null, "selector": {"matchLabels": {"role": "worker"}},
      "template": {"metadata": {"labels": {"role": "worker"}}}})");
  ASSERT_TRUE(becomes("Ready")) << state();
  const auto deployment = read(deployment_resource, "web");
  EXPECT_EQ(deployment.root()["spec"]["replicas"].as_int(), 2);
  EXPECT_THAT(names(), ElementsAre("a", "b", "c", "d"));
  EXPECT_EQ(cloud.count(fake::Operation::create), 0);

  set_flavor("large");
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(names(), ElementsAre("c", "d", HasSubstr("web-"), HasSubstr("web-")));
  EXPECT_THAT(cloud.instances(), SizeIs(4));
}

TEST_F(Owning, APoolThatIsCreatedPausedStillCountsTheMachinesThatItAdoptsLater) {
  for (const auto* name : {"a", "b"}) add_adopting_machine(name, R"({"role": "worker"})");
  add_pool(0, R"({"paused": true, "replicas": null, "selector": {"matchLabels": {"role": "worker"}},
      "template": {"metadata": {"labels": {"role": "worker"}}}})");
  harness.run_for(1min);
  EXPECT_EQ(state().reason, "RolloutPaused");
  edit_pool(R"({"paused": false})");
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(names(), ElementsAre("a", "b"));
}

TEST_F(Owning, AFullPoolGivesUpItsOwnMachineForOneThatMovesIn) {
  add_ready_pool(2, R"({"failureDomains": ["a", "b"], "minReadySeconds": 60})");
  const auto instance = cloud.add_instance("old").identifier().provider_id();
  server.add(kube::Node{.metadata = {.name = "old"},
                        .spec = {.provider_id = instance},
                        .status = {.readiness = Readiness::ready}});
  // The pause draws out the moment in which it has no status.
  add(machine_resource, "old",
      fmt::format(R"({{"metadata": {{"annotations": {{"davit.dev/paused": ""}},
          "labels": {{"cluster.x-k8s.io/deployment-name": "web"}}}}, "spec": {{"clusterName": "prod",
          "providerID": "{}", "instance": {{"image": "old", "flavor": "old"}}}}}})",
                  instance));
  harness.run_for(30s);
  patch(machine_resource, "old", R"({"metadata": {"annotations": {"davit.dev/paused": null}}})");
  harness.run_for(10s);
  EXPECT_THAT(names(), ElementsAre("old", HasSubstr("web-")));

  scale(1);  // It has no zone, and is not yet available.
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(names(), ElementsAre("old"));
  EXPECT_EQ(counts.deleted, 2);
}

TEST_F(Owning, AnInstanceThatWasLetGoComesBackWholeToAMachineOfItsName) {
  add_ready_pool(1, R"({"template": {"spec": {"instance": {"floatingIP": {},
      "additionalBlockDevices": [{"name": "data", "sizeGiB": 1}]}}}})");
  const auto first = machines().at(0);
  const auto& name = first.metadata.name;
  annotate(name, "davit.dev/abandon");
  remove(deployment_resource, "web");
  ASSERT_TRUE(pool_goes());
  ASSERT_THAT(cloud.resources(), Not(IsEmpty()));

  const auto adopting = fmt::format(R"({{"spec": {{"clusterName": "prod", "providerID": "{}",
      "instance": {{"image": "any", "flavor": "any"}}}}}})",
                                    first.provider_id);
  add(machine_resource, "other", adopting);
  harness.run_for(1min);
  EXPECT_THAT(state(machine_resource, "other").message, HasSubstr("only a Machine named " + name));
  remove(machine_resource, "other");
  add(machine_resource, name, adopting);
  harness.run_for(1min);
  EXPECT_EQ(state(machine_resource, name).reason, "Ready");
  EXPECT_EQ(cloud.count(fake::Operation::create), 1);

  remove(machine_resource, name);
  ASSERT_TRUE(harness.run_until([&] { return total == 0; }));
  EXPECT_THAT(cloud.instances(), IsEmpty());
  EXPECT_THAT(cloud.resources(), IsEmpty());
}

TEST_F(Owning, ADeletedPoolTakesItsMachinesAlongWithNoGarbageCollector) {
  add_ready_pool(3);
  set_flavor("large");
  ASSERT_TRUE(harness.run_until([&] { return total == 4; }));
  remove(deployment_resource, "web");
  ASSERT_TRUE(pool_goes());
  EXPECT_THAT(sets(), IsEmpty());
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_THAT(cloud.instances(), IsEmpty());
}

TEST_F(Owning, AnOrphanedSetScalesByItselfAndANewPoolAdoptsIt) {
  server.collect_garbage();
  add_ready_pool(2);
  const auto set = machines().at(0).metadata.owner_references.at(0).name;
  patch(deployment_resource, "web",
        R"({"metadata": {"finalizers": ["davit.dev/pool", "orphan"]}})");
  remove(deployment_resource, "web");
  harness.run_for(10s);
  patch(deployment_resource, "web", R"({"metadata": {"finalizers": null}})");
  patch(set_resource, set, R"({"spec": {"replicas": 3}})");
  harness.run_for(1min);
  EXPECT_EQ(state(set_resource, set).reason, "Ready");

  add_pool(3);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(counts.created, 1);
  EXPECT_EQ(counts.deleted, 0);
  EXPECT_THAT(sets(), SizeIs(1));
}

TEST_F(Owning, ASetThatIsDeletedIsReplaced) {
  add_ready_pool(2);
  remove(set_resource, machines().at(0).metadata.owner_references.at(0).name);
  harness.run_for(10s);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(counts.created, 2);
  EXPECT_THAT(cloud.instances(), SizeIs(2));
}

TEST_F(Owning, DeletingTheCrdOfPoolsRemovesNothingAndAbandoningLetsGo) {
  server.collect_garbage();
  add_ready_pool(2);
  const auto* crd = "machinedeployments.davit.dev";
  patch(kube::crd_resource, crd, R"({"metadata": {"finalizers": ["example.com/cleanup"]}})");
  remove(kube::crd_resource, crd);
  remove(deployment_resource, "web");
  ASSERT_TRUE(becomes("CRDDeleted"));
  patch(deployment_resource, "web",
        R"({"metadata": {"annotations": {"davit.dev/abandon": "true"}}})");
  ASSERT_TRUE(pool_goes());
  harness.run_for(10min);
  EXPECT_EQ(counts.deleted, 0);
  EXPECT_THAT(sets(), SizeIs(1));
}

TEST_F(Owning, AnAbandonedPoolReplacesNoMachineThatIsLetGo) {
  add_ready_pool(1);
  patch(deployment_resource, "web",
        R"({"metadata": {"annotations": {"davit.dev/abandon": "true"}}})");
  annotate(names().at(0), "davit.dev/abandon");
  remove(machine_resource, names().at(0));
  harness.run_for(10min);
  EXPECT_EQ(state().reason, "Abandoned");
  EXPECT_THAT(names(), IsEmpty());
  EXPECT_THAT(cloud.instances(), SizeIs(1));
}

TEST_F(Owning, ABackupThatIsRestoredPoolFirstKeepsEveryInstance) {
  add_ready_pool(3);
  const auto before = count_by(&SeenMachine::provider_id);
  harness.restart();
  const auto backups = {lose(deployment_resource), lose(machine_resource), lose(set_resource)};
  for (const auto& backup : backups) restore(backup);
  EXPECT_EQ(state().reason, "WaitingForRestore");
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(count_by(&SeenMachine::provider_id), before);
  EXPECT_EQ(cloud.count(fake::Operation::create), 3);
  remove(deployment_resource, "web");
  ASSERT_TRUE(pool_goes());
  EXPECT_THAT(cloud.instances(), IsEmpty());
}

class OutrunByTheGarbageCollector : public Owning, public ::testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(WithTheSetOrWithout, OutrunByTheGarbageCollector, ::testing::Bool());

TEST_P(OutrunByTheGarbageCollector, ARestoredPoolReplacesNothingUntilItsMachineIsRestoredAgain) {
  add_ready_pool(1);
  const auto name = names().at(0);
  std::vector<std::pair<kube::Resource, std::string>> taken{{machine_resource, name}};
  if (GetParam()) {
    taken.emplace_back(set_resource, machines().at(0).metadata.owner_references.at(0).name);
  }
  harness.restart();
  const auto pool = lose(deployment_resource);
  const auto set = lose(set_resource);
  const auto machine = lose(machine_resource);
  restore(machine);
  restore(set);
  for (const auto& [kind, one] : taken) remove(kind, one);
  restore(pool);
  harness.run_for(1h);
  EXPECT_EQ(state().reason, "WaitingForRestore");
  EXPECT_THAT(state().message, HasSubstr("Machine " + name + " is held"));
  EXPECT_EQ(cloud.count(fake::Operation::create), 1);

  for (const auto& [kind, one] : taken) {
    patch(kind, one, R"({"metadata": {"annotations": {"davit.dev/abandon": "true"}}})");
  }
  harness.run_for(2min);
  ASSERT_THAT(names(), IsEmpty());
  if (GetParam()) restore(set);
  restore(machine);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(names(), ElementsAre(name));
  EXPECT_EQ(cloud.count(fake::Operation::create), 1);
}

TEST_F(Owning, APoolFromItsOriginalYamlAlsoWaitsForAHeldMachineToComeBack) {
  add_ready_pool(1);
  const auto name = names().at(0);
  harness.restart();
  lose(deployment_resource);
  lose(set_resource);
  const auto machine = lose(machine_resource);
  restore(machine);
  remove(machine_resource, name);
  harness.run_for(1min);
  add_pool(1);
  harness.run_for(10min);
  annotate(name, "davit.dev/abandon");
  harness.run_for(2min);
  ASSERT_THAT(names(), IsEmpty());
  restore(machine);
  harness.run_for(5min);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(names(), ElementsAre(name));
  EXPECT_EQ(cloud.count(fake::Operation::create), 1);
}

TEST_F(Owning, ARestoredPoolReplacesAHeldMachineOnceItsDeletionIsConfirmed) {
  add_ready_pool(1);
  const auto name = names().at(0);
  harness.restart();
  const auto owners = {lose(deployment_resource), lose(set_resource)};
  restore(lose(machine_resource));
  remove(machine_resource, name);
  for (const auto& backup : owners) restore(backup);
  harness.run_for(10min);
  annotate(name, "davit.dev/confirm-deletion");
  harness.run_for(10min);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(names(), ElementsAre(Not(name)));
  EXPECT_THAT(cloud.instances(), SizeIs(1));
}

TEST_F(Owning, AMachineThatTheGarbageCollectorTakesAfterARestoreKeepsItsInstance) {
  add_ready_pool(1);
  const auto name = names().at(0);
  harness.restart();
  lose(deployment_resource);
  lose(set_resource);
  restore(lose(machine_resource));
  remove(machine_resource, name);
  harness.run_for(1h);
  EXPECT_EQ(state(machine_resource, name).reason, "OwnerMissing");
  EXPECT_THAT(cloud.instances(), SizeIs(1));
  annotate(name, "davit.dev/confirm-deletion");
  EXPECT_TRUE(harness.run_until([&] { return cloud.instances().empty(); }));
}

}  // namespace
}  // namespace davit::testing
