#include <davit/core/text.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

class Identity : public SiteTest {
 protected:
  /// As an editor's search and replace would.
  static json::Object renamed(const Handle& original, std::string_view from, std::string_view to) {
    return parse_object(text::replace_all(json::write(original.object()), from, to));
  }

  Handle worker = add_running_machine(full_instance);
  Handle cluster{server, cluster_resource, "prod"};
  std::string provider_id = worker.text("/spec/providerID");
};

TEST_F(Identity, ARestoredBackupKeepsItsMachinesAndItsBastion) {
  cluster.patch(fmt::format(R"({{"spec": {{"bastion": {}}}}})", full_instance));
  ASSERT_TRUE(await_ready(cluster));
  const auto contents = cloud_contents();
  const auto cluster_id = cluster.text("/status/clusterID");
  const auto saved_cluster = cluster.object();
  const auto saved_worker = worker.object();
  crash();
  worker.lose();
  cluster.lose();
  cloud->clear_calls();

  start();
  add_saved(machine_resource, saved_worker);
  sim.run_for(1min);
  add_saved(cluster_resource, saved_cluster);
  ASSERT_TRUE(await_ready(cluster) && await_ready(worker));
  EXPECT_EQ(cluster.text("/status/clusterID"), cluster_id);
  EXPECT_EQ(worker.text("/status/providerID"), provider_id);
  EXPECT_EQ(cloud_contents(), contents);
  EXPECT_EQ(cloud->count(Operation::create) + cloud->count(Operation::destroy), 0);

  worker.remove();
  cluster.remove();
  ASSERT_TRUE(await_removal(cluster));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Identity, ACopyUnderAnotherNameGetsAnInstanceOfItsOwn) {
  const auto contents = cloud_contents();
  auto copy = add_saved(machine_resource, renamed(worker, "worker", "second"));
  ASSERT_TRUE(await_ready(copy));
  EXPECT_NE(copy.text("/spec/providerID"), provider_id);
  EXPECT_EQ(copy.text("/status/nodeRef/name"), "");
  copy.remove();
  ASSERT_TRUE(await_removal(copy));
  EXPECT_EQ(cloud_contents(), contents);
}

TEST_F(Identity, ACopyDeletedAtOnceTouchesNothingOfTheOriginal) {
  const auto contents = cloud_contents();
  const auto node_before = node();
  crash();
  auto copy = add_saved(machine_resource, renamed(worker, "worker", "second"));
  copy.remove();
  start();
  ASSERT_TRUE(await_removal(copy));
  EXPECT_EQ(cloud_contents(), contents);
  EXPECT_EQ(node(), node_before);
}

TEST_F(Identity, ACopiedClusterGetsAnIdAndABastionOfItsOwn) {
  cluster.patch(fmt::format(R"({{"spec": {{"bastion": {}}}}})", plain_instance));
  ASSERT_TRUE(await_ready(cluster));
  const auto copy = add_saved(cluster_resource, renamed(cluster, "prod", "test"));
  ASSERT_TRUE(await_ready(copy));
  EXPECT_NE(copy.text("/status/clusterID"), cluster.text("/status/clusterID"));
  EXPECT_THAT(cloud_contents(), AllOf(Contains("prod-bastion"), Contains("test-bastion")));
}

TEST_F(Identity, EditsCannotChangeTheMarkOrTheInstance) {
  const auto before = worker.object().at("metadata").at("annotations").as_object();
  for (const auto* edit :
       {R"({"metadata": {"annotations": null, "finalizers": null}, "spec": {"providerID": null}})",
        R"({"metadata": {"annotations": {"davit.dev/owner-id": "mine"}}})",
        R"({"spec": {"providerID": "fake:///vm-9", "instance": {"flavor": "huge"}}})"}) {
    worker.patch(edit);
    sim.run_for(1s);
    EXPECT_EQ(worker.object().at("metadata").at("annotations"), before) << edit;
    EXPECT_EQ(worker.text("/spec/providerID"), provider_id) << edit;
    EXPECT_EQ(worker.text("/metadata/finalizers/0"), machine::machine_finalizer) << edit;
  }
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(Identity, AMachineThatNamesAnothersInstanceIsRefusedAndTouchesNothing) {
  const auto theirs = cloud->add_instance({.name = "second", .owner = OwnerMark{"other", "owner"}})
                          .identifier()
                          .provider_id();
  add_node("node-2", theirs);
  const auto contents = cloud_contents();
  for (const auto& given : {theirs, provider_id}) {
    auto second = add_machine("second", fmt::format(R"({{"providerID": "{}",
        "instance": {{"image": "os", "flavor": "small"}}}})",
                                                    given));
    sim.run_for(10min);
    EXPECT_EQ(second.reason("Ready"), "AdoptionFailed");
    EXPECT_THAT(second.condition("Ready").message, HasSubstr("spec.providerID"));
    EXPECT_EQ(second.text("/spec/providerID"), given);
    second.remove();
    ASSERT_TRUE(await_removal(second, 5s));
    EXPECT_EQ(cloud_contents(), contents);
    EXPECT_THAT(server.list<kube::Node>(), SizeIs(2));
  }
}

TEST_F(Identity, AProviderIdGivenToAWaitingMachineHoldsItBackUntilItIsRemoved) {
  cloud->behaviour().images = {"other"};
  auto second = add_machine("second");
  sim.run_for(10s);
  second.patch(R"({"spec": {"providerID": "fake:///vm-9"}})");
  cloud->behaviour().images.clear();
  sim.run_for(10min);
  EXPECT_EQ(second.text("/spec/providerID"), "fake:///vm-9");
  EXPECT_THAT(cloud->instances(), SizeIs(1));
  second.patch(R"({"spec": {"providerID": null}})");
  EXPECT_TRUE(await_ready(second));
}

TEST_F(Identity, ARestoredMachineWithoutItsClusterRemovesItsDefaultPort) {
  const auto contents = cloud_contents();
  auto second = add_machine("second");
  ASSERT_TRUE(await_ready(second));
  const auto saved = second.object();
  crash();
  second.lose();
  cluster.lose();
  add_saved(machine_resource, saved).remove();
  start();
  ASSERT_TRUE(await_removal(second));
  EXPECT_EQ(cloud_contents(), contents);
}

TEST_F(Identity, AnInstanceWithoutTheMarkIsNeitherDrainedNorDeleted) {
  const auto contents = cloud_contents();
  cloud->edit_instance("vm-00001", [](InstanceStatus::Fields& fields) { fields.owner.reset(); });
  worker.remove();
  sim.run_for(10min);
  EXPECT_EQ(worker.reason("Deleting"), "InstanceNotOwned");
  EXPECT_EQ(cloud_contents(), contents);
  EXPECT_FALSE(node().value_or(kube::Node()).spec.unschedulable);

  cloud->erase_instance("vm-00001");
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Identity, AClusterOutlivesItsMachinesAndTakesNoNewOnes) {
  cluster.remove();
  auto late = add_machine("late");
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("Deleting"), "WaitingForMachines");
  EXPECT_THAT(cluster.condition("Deleting").message, HasSubstr("late, worker"));
  EXPECT_EQ(late.reason("Ready"), "WaitingForCluster");
  EXPECT_EQ(worker.reason("Ready"), "Ready");
  worker.remove();
  late.remove();
  EXPECT_TRUE(await_removal(cluster, 10s));
}

TEST_F(Identity, AMachineIsDeletedCleanlyAfterItsClusterWasForcedAway) {
  crash();
  cluster.lose();
  start();
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

}  // namespace
}  // namespace davit::testing
