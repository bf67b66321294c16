#include <csignal>

#include "lifecycle.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::IsSupersetOf;

std::string phase_in(json::View object) { return object["status"]["phase"].text(); }

TEST_F(Lifecycle, EtcdGoesBackToEachPhaseUnderARunningManager) {
  const auto phases_become = [this](const Summary& wanted) {
    Summary phases;
    const bool reached = eventually([&] {
      phases = summarize(phase_in);
      return ::testing::Value(phases, IsSupersetOf(wanted));
    });
    return ::testing::AssertionResult(reached) << ::testing::PrintToString(phases);
  };
  const auto stop_stalling = [this] {
    for (auto& [name, broker] : brokers) broker.stalled.clear();
  };
  const auto restore = [this](const std::filesystem::path& snapshot) {
    // One failure, at the worst time, must not be taken for that of the provision.
    for (auto& [name, broker] : brokers) {
      broker.fake.clear_faults();
      broker.fake.inject({.verb = BrokerVerb::provision, .status = 500});
      broker.fake.inject({.verb = BrokerVerb::bind, .status = 500});
      broker.fake.inject({.verb = BrokerVerb::poll, .status = 503});
    }
    kube->restore(snapshot);
  };

  run_manager({"--leader-elect=true", "--leader-elect-lease-duration=2m",
               "--leader-elect-renew-deadline=100s", "--broker-max-polling-duration=10s",
               "--broker-request-timeout=20s"});
  // Its controllers must see the objects appear, but only after the first snapshot.
  apply(instance_yaml("first", "none"));
  ASSERT_TRUE(await_reason("serviceinstance/first", "Synced", "ProvisionBlocked"));
  kube->kubectl({"delete", "serviceinstance/first", "--timeout=60s"});
  manager->signal(SIGSTOP);
  apply(cluster_yaml() + machine_yaml("example-a") + machine_yaml("example-b") +
        service_yaml("creating") + service_yaml("polling") + service_yaml("mitigating") +
        service_yaml("binding") + service_yaml("ready"));
  const auto without_ids = kube->snapshot();

  brokers.at("creating").stalled = "PUT";
  brokers.at("polling").fake.options().operation_time = 100ms;
  brokers.at("polling").stalled = "last_operation";
  brokers.at("mitigating")
      .fake.inject({.verb = BrokerVerb::provision, .kind = BrokerFault::Kind::fail_after_effect});
  brokers.at("mitigating").stalled = "DELETE";
  brokers.at("binding").fake.options().operation_time = 100ms;
  brokers.at("binding").stalled = "service_bindings";
  manager->signal(SIGCONT);
  adopt_cluster("cloudcluster/example");
  ASSERT_TRUE(phases_become({{"ServiceInstance/creating", "Creating"},
                             {"ServiceInstance/polling", "AwaitingCreation"},
                             {"ServiceInstance/mitigating", "Mitigating"},
                             {"ServiceInstance/binding", "Ready"},
                             {"ServiceBinding/ready", "Ready"},
                             {"Machine/example-a", "Provisioning"}}));
  const auto under_way = kube->snapshot();
  stop_stalling();
  ASSERT_TRUE(all_become("Ready"));
  const auto before = outside();
  // Three security groups. The bastion has three parts, a Machine four and a service two.
  ASSERT_EQ(before.size(), 3 + 3 + 2 * 4 + 5 * 2U);
  const auto ids = summarize(id_of);
  const auto deletions = broker_deletions();

  for (const auto& snapshot : {under_way, without_ids}) {
    SCOPED_TRACE(snapshot.filename());
    restore(snapshot);
    ASSERT_TRUE(all_become("Ready"));
    EXPECT_EQ(summarize(id_of), ids);
    EXPECT_EQ(outside(), before);
    EXPECT_EQ(broker_deletions(), deletions);
  }

  // Only a manager whose watches work again sees these deletions.
  brokers.at("ready").stalled = "DELETE";
  kube->kubectl({"delete", "--wait=false", "machine/example-b", "servicebinding/ready",
                 "serviceinstance/ready"});
  ASSERT_TRUE(
      phases_become({{"ServiceBinding/ready", "Deleting"}, {"Machine/example-b", "Deleting"}}));
  // The other objects are ready in this one.
  const auto deleting = kube->snapshot();
  stop_stalling();
  ASSERT_TRUE(await_removal("serviceinstance/ready") && await_removal("machine/example-b"));
  const auto after = outside();
  EXPECT_EQ(after.size(), before.size() - 4 - 2);

  restore(deleting);
  ASSERT_TRUE(await_removal("serviceinstance/ready"));
  // The manager remembers the deletions that the cloud accepted, so it need not wait them out.
  ASSERT_TRUE(await_removal("machine/example-b"));
  EXPECT_EQ(outside(), after);
  delete_everything();
  // A server that is starting refuses requests until it has read the roles.
  manager.reset();
}

}  // namespace
}  // namespace davit::testing
