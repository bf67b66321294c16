#include <davit/drain/removal.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

class Waiting : public SiteTest {};

TEST_F(Waiting, EveryMachineBehindASilentCloudSaysWhy) {
  add_cluster();
  std::vector<Handle> machines;
  for (int number = 0; number < 40; ++number) {
    machines.push_back(add_machine(fmt::format("worker-{}", number)));
  }
  cloud->inject(
      {.operation = Operation::create, .kind = Fault::Kind::hang, .times = Fault::always});
  start();
  sim.run_for(100s);
  for (const auto& machine : machines) {
    EXPECT_THAT(machine.reason("Ready"),
                ::testing::AnyOf("CloudError", "InstanceCreateFailed", "InstanceCreating"));
  }
  EXPECT_THAT(event_reasons(), Contains("CloudError"));
}

TEST_F(Waiting, AThrottledMachineSaysSoAtOnce) {
  add_cluster();
  const auto worker = add_machine("worker");
  cloud->inject({.operation = Operation::create,
                 .error = {.code = Code::throttled, .message = "slow down", .retry_after = 1h}});
  start();
  sim.run_for(5s);
  EXPECT_THAT(event_reasons(), Contains("InstanceCreateFailed"));
  EXPECT_TRUE(await_reason(worker, "InstanceReady", "InstanceRunning", 2h));
}

TEST_F(Waiting, APortThatStaysInUseBecomesAnErrorWithBackOff) {
  auto worker = add_running_machine(full_instance);
  cloud->inject({.operation = Operation::remove_owned,
                 .error = {.code = Code::failed_precondition, .message = "it is in use"},
                 .times = Fault::always});
  worker.remove();
  ASSERT_TRUE(await_reason(worker, "Deleting", "InstanceDeleteFailed", 6min));
  cloud->clear_calls();
  sim.run_for(1h);
  EXPECT_LT(cloud->count(Operation::remove_owned), 60);
  EXPECT_THAT(event_reasons(), Contains("InstanceDeleteFailed"));
  cloud->clear_faults();
  EXPECT_TRUE(await_removal(worker));
}

TEST_F(Waiting, ANodeIsMarkedBeforeItIsCordonedAndStaysCordoned) {
  auto worker = add_running_machine();
  const auto hook = fmt::format("{}/backup", machine::pre_drain_hook_prefix);
  worker.annotate(hook);
  worker.remove();
  sim.run_for(1s);
  EXPECT_TRUE(node()->metadata.annotations.contains(drain::removing_annotation));
  EXPECT_FALSE(node()->spec.unschedulable);

  cloud->behaviour().deletion_time = 1min;
  worker.annotate(hook, false);
  ASSERT_TRUE(await_reason(worker, "Deleting", "WaitingForInfrastructureDeletion"));
  edit_node([](kube::Node& edited) { edited.spec.unschedulable = false; });
  sim.run_for(2s);
  EXPECT_TRUE(node()->spec.unschedulable);
}

TEST_F(Waiting, AClusterIsNotReadyUntilItsNetworkExists) {
  cloud->behaviour().networks = {"other"};
  const auto cluster = add_cluster();
  start();
  sim.run_for(1s);
  EXPECT_EQ(cluster.condition("Ready").status, false);
  EXPECT_THAT(cluster.condition("Ready").message,
              AllOf(HasSubstr("primaryNetwork"), HasSubstr("main")));
  cloud->behaviour().networks = {"main"};
  EXPECT_TRUE(await_reason(cluster, "Ready", "Ready", 10s));
}

}  // namespace
}  // namespace davit::testing
