#include <davit/kube/secret.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

/// etcd goes back to a snapshot, and the cloud does not.
class EtcdRestore : public SiteTest {
 protected:
  using Snapshot = decltype(std::declval<ApiServer>().snapshot());

  /// One for each state that the objects pass through in that time.
  std::vector<Snapshot> snapshots_over(Duration span) {
    std::vector<Snapshot> snapshots;
    std::string last;
    std::ignore = sim.run_until(
        [&] {
          auto state = json::write(worker.object()) + json::write(cluster.object());
          if (state != std::exchange(last, state)) snapshots.push_back(server.snapshot());
          return false;
        },
        span);
    return snapshots;
  }

  void go_back_to(const Snapshot& snapshot) {
    crash();
    server.restore(snapshot);
  }

  void expect_each_to_keep_everything(const std::vector<Snapshot>& snapshots) {
    const auto before = cloud_ids();
    ASSERT_GT(snapshots.size(), 5);
    for (const auto& snapshot : snapshots) {
      go_back_to(snapshot);
      const auto state = json::write(cluster.object());
      start();
      sim.run_for(4min);
      ASSERT_EQ(cloud_ids(), before) << state;
      EXPECT_EQ(worker.reason("InstanceReady"), "InstanceRunning") << state;
      EXPECT_EQ(cluster.reason("BastionReady"), "InstanceRunning") << state;
    }
  }

  void expect_a_deletion_to_leave_nothing() {
    worker.remove();
    cluster.remove();
    start();
    ASSERT_TRUE(await_removal(worker) && await_removal(cluster));
    EXPECT_THAT(cloud_contents(), IsEmpty());
  }

  void enlarge_bastion() {
    cluster.patch(R"({"spec": {"bastion": {"instance": {"flavor": "large"}}}})");
  }

  void SetUp() override { server.set_latency(10ms); }

  Handle cluster = add_cluster(fmt::format(R"({{"bastion": {}}})", full_instance));
  Handle worker = add_machine("worker", full_instance);
};

TEST_F(EtcdRestore, ToAnyStepOfACreationMakesNothingTwice) {
  start();
  expect_each_to_keep_everything(snapshots_over(1min));
}

TEST_F(EtcdRestore, ToAnyStepOfAReplacementKeepsTheNewBastion) {
  start();
  sim.run_for(1min);
  std::vector snapshots{server.snapshot()};
  enlarge_bastion();
  std::ranges::copy(snapshots_over(1min), std::back_inserter(snapshots));
  expect_each_to_keep_everything(snapshots);

  // Git brings the edit back.
  const auto before = cloud_ids();
  go_back_to(snapshots.front());
  start();
  sim.run_for(1min);
  enlarge_bastion();
  sim.run_for(10min);
  EXPECT_EQ(cloud_ids(), before);

  go_back_to(snapshots.front());
  expect_a_deletion_to_leave_nothing();
}

TEST_F(EtcdRestore, ToNoIdsAndThenADeletionLeaksNothing) {
  start();
  const auto snapshots = snapshots_over(1min);
  go_back_to(snapshots.front());
  worker.patch(R"({"metadata": {"finalizers": ["davit.dev/machine"]}})");
  cluster.patch(R"({"metadata": {"finalizers": ["davit.dev/cloud-cluster"]}})");
  ASSERT_EQ(worker.text("/status/ownerID") + cluster.text("/status/clusterID"), "");
  expect_a_deletion_to_leave_nothing();
}

TEST_F(EtcdRestore, FindsAnInstanceWhoseSecretIsGone) {
  worker.patch(R"({"spec": {"bootstrap": {"dataSecretName": "join"}}})");
  const auto snapshot = server.snapshot();
  server.add_json(kube::SecretObject::resource, parse_object(R"({"stringData": {"value": "token"},
      "metadata": {"name": "join", "namespace": "default"}})"));
  start();
  ASSERT_TRUE(await_ready(worker));
  const auto provider_id = worker.text("/status/providerID");
  go_back_to(snapshot);
  start();
  ASSERT_TRUE(await_ready(worker));
  EXPECT_EQ(worker.text("/status/providerID"), provider_id);
}

TEST_F(EtcdRestore, ToBeforeTheClusterKeepsAMachinesInstance) {
  cluster.lose();
  const auto snapshot = server.snapshot();
  for (int time = 0; time < 2; ++time) {
    go_back_to(snapshot);
    sim.run_for(1min);
    add_cluster();
    start();
    ASSERT_TRUE(await_ready(worker));
    EXPECT_THAT(cloud->instances(), SizeIs(1));
  }
}

TEST_F(EtcdRestore, ToBeforeAMachineThatGitAppliesAgainMakesNoSecondServer) {
  worker.lose();
  start();
  ASSERT_TRUE(await_ready(cluster));
  const auto snapshot = server.snapshot();
  ASSERT_TRUE(await_ready(add_machine("worker", full_instance)));
  const auto before = cloud_ids();
  const auto first = cloud->instances().back().identifier().id;

  go_back_to(snapshot);
  start();
  add_machine("worker", full_instance);
  sim.run_for(1h);
  EXPECT_EQ(worker.reason("Ready"), "InstanceAlreadyExists");
  EXPECT_THAT(worker.condition("Ready").message, HasSubstr(first));
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_EQ(cloud_ids(), before);

  add_machine("worker");
  ASSERT_TRUE(await_reason(worker, "Ready", "InstanceAlreadyExists"));
  cloud->erase_instance(first);
  EXPECT_TRUE(await_ready(worker));
}

}  // namespace
}  // namespace davit::testing
