#include <davit/kube/secret.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

/// A cloud that does not show all that it holds.
class Absence : public SiteTest {
 protected:
  void deny_everything_for(Duration span) {
    cloud->behaviour().false_absence = true;
    sim.run_for(span);
    cloud->behaviour().false_absence = false;
  }

  Handle start_with_machine(std::string_view spec = full_instance) {
    add_cluster();
    start();
    return add_machine("worker", spec);
  }

  Handle start_with_machine_that_needs_a_secret() {
    return start_with_machine(R"({"bootstrap": {"dataSecretName": "boot"},
                                  "instance": {"image": "os", "flavor": "small"}})");
  }

  void add_secret() {
    server.add(kube::SecretObject{.metadata = {.name = "boot", .ns = "default"},
                                  .data = {{"value", Secret("join")}}});
  }

  void remove_secret() { server.remove(kube::SecretObject::resource, {"boot", "default"}); }

  void expect_clean_removal(const Handle& object, Duration limit = 10min) {
    ASSERT_TRUE(await_removal(object, limit)) << object.condition("Deleting").message;
    EXPECT_THAT(cloud_contents(), IsEmpty());
  }
};

TEST_F(Absence, AnOrdinaryDeletionDoesNotWait) {
  auto worker = add_running_machine(full_instance);
  worker.remove();
  expect_clean_removal(worker, 1s);
}

TEST_F(Absence, NorDoesOneWhoseVolumesGoWithTheInstance) {
  auto worker = add_running_machine(full_instance);
  const auto resources = cloud->resources();
  cloud->behaviour().deletion_time = 1min;
  worker.remove();
  sim.run_for(7s);
  cloud->erase_instance("vm-00001");
  for (const auto& resource : resources) {
    if (resource.kind != ResourceKind::volume) continue;
    ASSERT_THAT(sim.run(cloud->remove_owned(resource)), IsOk());
  }
  expect_clean_removal(worker, 5s);
}

TEST_F(Absence, AFalseOneCostsNeitherTheNodeNorTheFinalizerAcrossARestart) {
  auto worker = add_running_machine(full_instance);
  worker.remove();
  deny_everything_for(45s);
  restart();
  deny_everything_for(45s);
  EXPECT_TRUE(node());
  EXPECT_THAT(worker.condition("Deleting").message, HasSubstr("until 2030-01-01T00:02:56Z"));
  expect_clean_removal(worker, 6s);
}

TEST_F(Absence, TwoShortOnesDoNotAddUpWhileNoManagerRuns) {
  auto worker = add_running_machine(full_instance);
  worker.remove();
  deny_everything_for(10s);
  crash();
  sim.run_for(5min);
  start();
  deny_everything_for(10s);
  expect_clean_removal(worker, 6s);
}

TEST_F(Absence, NorDoTheyWhileTheCloudIsDown) {
  auto worker = add_running_machine(full_instance);
  worker.remove();
  deny_everything_for(10s);
  cloud->inject({.times = Fault::always});
  sim.run_for(130s);
  cloud->clear_faults();
  cloud->clear_calls();
  cloud->behaviour().false_absence = true;
  ASSERT_TRUE(sim.run_until([&] { return cloud->count(Operation::list_owned) > 0; }, 10min));
  deny_everything_for(10s);
  expect_clean_removal(worker, 6s);
}

TEST_F(Absence, AFalseOneDoesNotSkipTheDrainOfANodeThatIsNotReady) {
  auto worker = add_running_machine();
  add_pod("db");
  add_budget("keep-two", "db");
  edit_node([](kube::Node& edited) { edited.status.readiness = kube::Readiness::unknown; });
  worker.remove();
  deny_everything_for(90s);
  sim.run_for(5min);
  EXPECT_EQ(worker.reason("Deleting"), "DrainingNode");
}

TEST_F(Absence, AFalseOneThatBeginsAtAnyCallLeaksNothing) {
  for (std::size_t call = 0; !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    Site site;
    auto worker = site.add_running_machine(full_instance);
    auto& provider = *site.cloud;
    provider.behaviour() = {.latency = 10ms, .deletion_time = 4s};
    provider.clear_calls();
    worker.remove();
    const auto reached = [&] { return provider.calls().size() > call; };
    ASSERT_TRUE(site.sim.run_until(reached, 1min));
    if (site.cloud_contents().empty()) {
      EXPECT_GT(call, 15);
      break;
    }
    provider.behaviour().false_absence = true;
    site.sim.run_for(11s);
    EXPECT_TRUE(site.node());
    provider.behaviour().false_absence = false;
    ASSERT_TRUE(site.await_removal(worker));
    EXPECT_THAT(site.cloud_contents(), IsEmpty());
  }
}

TEST_F(Absence, NorDoesOneThatHidesThePortsOfAnInstanceJustFound) {
  auto worker = add_running_machine();
  cloud->behaviour().latency = 10ms;
  worker.remove();
  ASSERT_TRUE(sim.run_until([&] { return cloud->count(Operation::list_owned) > 0; }, 1min));
  deny_everything_for(90s);
  EXPECT_TRUE(node());
  expect_clean_removal(worker, 6s);
}

TEST_F(Absence, AFalseOneDoesNotLeakOrDoubleABastion) {
  auto cluster = add_cluster(fmt::format(R"({{"bastion": {}}})", full_instance));
  start();
  ASSERT_TRUE(await_ready(cluster));
  cluster.patch(R"({"spec": {"bastion": {"instance": {"flavor": "large"}}}})");
  deny_everything_for(90s);
  ASSERT_TRUE(await_ready(cluster));
  EXPECT_THAT(cloud_contents(), SizeIs(6));
  cluster.remove();
  deny_everything_for(90s);
  expect_clean_removal(cluster);
}

TEST_F(Absence, AFalseOneNeverFailsARunningMachine) {
  const auto worker = add_running_machine();
  cloud->behaviour().false_absence = true;
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceNotFound"));
  deny_everything_for(90s);
  EXPECT_EQ(worker.text("/status/phase"), "Running");
  EXPECT_NE(worker.text("/status/addresses/0/address"), "");
  EXPECT_TRUE(await_reason(worker, "Ready", "Ready", 20s));
  EXPECT_THAT(json::write(worker.object()), Not(HasSubstr("absentSince")));
}

TEST_F(Absence, TwoShortOnesAroundARestartDoNotFailAMachine) {
  const auto worker = add_running_machine();
  cloud->behaviour().false_absence = true;
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceNotFound"));
  crash();
  sim.run_for(5min);
  start();
  deny_everything_for(110s);
  EXPECT_EQ(worker.text("/status/phase"), "Running");
}

TEST_F(Absence, NorDoTwoAroundAnOutageSkipTheDrain) {
  auto worker = add_running_machine();
  add_pod("db");
  add_budget("keep-two", "db");
  edit_node([](kube::Node& edited) { edited.status.readiness = kube::Readiness::unknown; });
  worker.remove();
  deny_everything_for(10s);
  cloud->inject({.times = Fault::always});
  sim.run_for(5min);
  cloud->clear_faults();
  cloud->behaviour().false_absence = true;
  ASSERT_TRUE(sim.run_until([&] { return worker.reason("Deleting") != "CloudError"; }, 10min));
  deny_everything_for(10s);
  sim.run_for(5min);
  EXPECT_EQ(worker.reason("Deleting"), "DrainingNode");
}

TEST_F(Absence, ALostInstanceStaysLostAcrossARestart) {
  auto worker = add_running_machine();
  cloud->erase_instance("vm-00001");
  sim.run_for(10min);
  restart();
  sim.run_for(1s);
  EXPECT_EQ(worker.text("/status/phase"), "Failed");
  worker.remove();
  expect_clean_removal(worker, 1s);
}

TEST_F(Absence, ATrueOneIsBelievedAfterTwoMinutes) {
  auto worker = add_running_machine(full_instance);
  cloud->erase_instance("vm-00001");
  worker.remove();
  EXPECT_FALSE(await_removal(worker, 119s));
  expect_clean_removal(worker, 6s);
  EXPECT_EQ(node(), std::nullopt);
}

TEST_F(Absence, ALongLostInstanceDoesNotExcuseItsHiddenPorts) {
  auto worker = add_running_machine();
  cloud->erase_instance("vm-00001");
  sim.run_for(10min);
  worker.remove();
  deny_everything_for(90s);
  expect_clean_removal(worker, 6s);
}

TEST_F(Absence, ThePartsOfAPendingCreateAreAwaitedWhileListsLag) {
  cloud->behaviour() = {.lag = 40s, .boot_time = 20s};
  auto worker = start_with_machine();
  sim.run_for(1s);
  ASSERT_THAT(cloud_contents(), SizeIs(4));
  worker.remove();
  expect_clean_removal(worker, 45s);
}

TEST_F(Absence, ThePartsOfAnInstanceThatIsNotListedYetGoAfterIt) {
  cloud->behaviour().boot_time = 3s;
  auto worker = start_with_machine();
  sim.run_for(1s);
  cloud->behaviour().lag = 40s;
  ASSERT_TRUE(sim.run_until([&] { return !cloud->instances().empty(); }, 1min));
  worker.remove();
  sim.run_for(30s);
  EXPECT_THAT(cloud_contents(), SizeIs(5));
  expect_clean_removal(worker, 20s);
}

TEST_F(Absence, SoAreThoseOfARefusedCreate) {
  cloud->behaviour() = {.lag = 40s, .boot_time = 20s};
  cloud->inject({.operation = Operation::create,
                 .kind = Fault::Kind::fail_after_effect,
                 .error = {.code = Code::quota_exceeded, .message = "cores"},
                 .times = Fault::always});
  auto worker = start_with_machine();
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "QuotaExceeded"));
  worker.remove();
  expect_clean_removal(worker, 45s);
}

TEST_F(Absence, SoIsAFloatingIpThatWasJustAllocated) {
  cloud->behaviour().lag = 40s;
  auto worker = start_with_machine();
  ASSERT_TRUE(await_ready(worker));
  worker.remove();
  expect_clean_removal(worker, 45s);
}

TEST_F(Absence, SoIsWhatACreateMadeAfterTheBackupWasTaken) {
  cloud->behaviour().boot_time = 20s;
  auto worker = start_with_machine();
  sim.run_for(1s);
  const auto saved = worker.object();
  ASSERT_TRUE(await_ready(worker));
  crash();
  worker.lose();
  add_saved(machine_resource, saved).remove();
  start();
  deny_everything_for(90s);
  expect_clean_removal(worker, 6s);
}

TEST_F(Absence, AndWhatWasMadeAfterABackupOfAMachineThatStillWaited) {
  auto worker = start_with_machine_that_needs_a_secret();
  ASSERT_TRUE(await_reason(worker, "Ready", "WaitingForBootstrapData"));
  const auto saved = worker.object();
  add_secret();
  ASSERT_TRUE(await_ready(worker));
  crash();
  worker.lose();
  remove_secret();
  add_saved(machine_resource, saved).remove();
  start();
  expect_clean_removal(worker);
}

TEST_F(Absence, ACreateWhoseReplyWasLostIsFoundWithoutItsSecret) {
  cloud->behaviour().lag = 30s;
  cloud->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
  add_secret();
  const auto worker = start_with_machine_that_needs_a_secret();
  ASSERT_TRUE(sim.run_until([&] { return !cloud->instances().empty(); }, 1min));
  remove_secret();
  // A younger duplicate, which a list gives first.
  const auto first = cloud->instances().front();
  auto twin = first.fields();
  twin.identifier.id = "a-twin";
  twin.created = sim.clock().wall_now() + 1s;
  cloud->add_instance(twin);
  EXPECT_TRUE(await_ready(worker));
  EXPECT_EQ(worker.text("/status/providerID"), first.identifier().provider_id());
  sim.run_for(2min);  // Until the create has settled, another manager might keep the other one.
  EXPECT_THAT(cloud->instances(), SizeIs(1));
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(Absence, ThePartsStayWhileACreateMayStillLand) {
  cloud->behaviour().boot_time = 20s;
  cloud->inject({.operation = Operation::create, .skip = 1});
  auto worker = start_with_machine();
  ASSERT_TRUE(sim.run_until([&] { return cloud->count(Operation::create) == 2; }, 1min));
  const auto parts = cloud_contents();
  ASSERT_THAT(parts, Not(IsEmpty()));
  worker.remove();
  sim.run_for(119s);
  EXPECT_EQ(cloud_contents(), parts);
  expect_clean_removal(worker, 3min);
}

TEST_F(Absence, AMachineWithABadReferenceGoesAtOnce) {
  cloud->inject({.operation = Operation::create,
                 .error = {.code = Code::invalid_argument, .message = "no image 'os'"},
                 .times = Fault::always});
  auto worker = start_with_machine();
  sim.run_for(10s);
  worker.remove();
  expect_clean_removal(worker, 1s);
}

}  // namespace
}  // namespace davit::testing
