#include <davit/kube/secret.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

class Creating : public SiteTest {
 protected:
  Creating() { start(); }

  void refuse(Operation operation, Code code, std::string words) {
    cloud->inject({.operation = operation,
                   .error = {.code = code, .message = std::move(words)},
                   .times = Fault::always});
  }

  Handle cluster = add_cluster();
};

TEST_F(Creating, GoesFromSpecToInstanceToNode) {
  cloud->behaviour().boot_time = 20s;
  const auto worker = add_machine("worker", full_instance);
  sim.run_for(1s);
  EXPECT_EQ(worker.text("/status/phase"), "Provisioning");
  EXPECT_THAT(worker.condition("InstanceReady").message, HasSubstr("is being prepared"));

  ASSERT_TRUE(await_ready(worker));
  ASSERT_THAT(cloud->instances(), SizeIs(1));
  const auto instance = cloud->instances().front();
  const OwnerMark mark{.cluster = cluster.text("/status/clusterID"),
                       .owner = worker.text("/status/ownerID")};
  EXPECT_EQ(instance.fields().owner, mark);
  EXPECT_THAT(cloud->resources(),
              AllOf(SizeIs(5), ::testing::Each(::testing::Field(&OwnedResource::owner, mark))));
  EXPECT_EQ(worker.text("/spec/providerID"), instance.identifier().provider_id());
  EXPECT_EQ(worker.text("/status/phase"), "Provisioned");
  EXPECT_EQ(worker.reason("Ready"), "WaitingForNode");
  // The primary network is that of the second port.
  EXPECT_EQ(worker.text("/status/addresses/0/address"), "10.64.0.2");
  EXPECT_EQ(worker.text("/status/addresses/2/address"), worker.text("/status/floatingIP"));
  EXPECT_EQ(worker.text("/status/addresses/3/address"), "worker");

  add_node("worker", "fake:///another");
  add_node("node-1", instance.identifier().provider_id());
  sim.run_for(1s);
  EXPECT_EQ(worker.text("/status/nodeRef/name"), "node-1");
  EXPECT_EQ(worker.text("/status/phase"), "Running");
  EXPECT_EQ(worker.condition("Ready").status, true);
  EXPECT_EQ(worker.condition("Ready").observed_generation,
            worker.object().at("metadata").at("generation").to_number<std::int64_t>());
}

TEST_F(Creating, WaitsForItsClusterAndItsUserData) {
  cluster.remove();
  ASSERT_TRUE(await_removal(cluster));
  const auto worker = add_machine("worker", R"({"bootstrap": {"dataSecretName": "boot"},
                                                "instance": {"image": "os", "flavor": "small"}})");
  ASSERT_TRUE(await_reason(worker, "Ready", "WaitingForCluster"));
  add_cluster();
  ASSERT_TRUE(await_reason(worker, "Ready", "WaitingForBootstrapData", 1s));
  const auto secret = server.add(kube::SecretObject{.metadata = {.name = "boot", .ns = "default"},
                                                    .data = {{"other", Secret("token-77")}}});
  sim.run_for(1min);
  EXPECT_THAT(worker.condition("Ready").message, HasSubstr("under the key 'value'"));
  EXPECT_EQ(cloud->count(Operation::create), 0);
  EXPECT_EQ(cloud->count(Operation::list), 1);

  server.edit<kube::SecretObject>(secret.metadata.key(), [](kube::SecretObject& edited) {
    edited.data["value"] = Secret("token-77");
  });
  EXPECT_TRUE(await_ready(worker));
  EXPECT_THAT(sim.logs() + json::write(worker.object()), Not(HasSubstr("token-77")));
  EXPECT_EQ(server.count({.verb = "list", .resource = "secrets"}), 0);
}

TEST_F(Creating, ShowsARefusalInTheCloudsWordsAndBacksOff) {
  refuse(Operation::create, Code::quota_exceeded, "Quota exceeded for cores");
  const auto worker = add_machine("worker");
  sim.run_for(10min);
  EXPECT_EQ(worker.reason("InstanceReady"), "QuotaExceeded");
  EXPECT_THAT(worker.condition("Ready").message, HasSubstr("Quota exceeded for cores"));
  EXPECT_THAT(cloud->count(Operation::create), AllOf(::testing::Gt(5), ::testing::Lt(16)));
  EXPECT_THAT(event_reasons(), Contains("QuotaExceeded"));

  cloud->clear_faults();
  refuse(Operation::create, Code::ambiguous, "two images are named 'os': 17, 18");
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "InvalidSpec"));
  EXPECT_THAT(worker.condition("InstanceReady").message, HasSubstr("17, 18"));
  cloud->clear_faults();
  EXPECT_TRUE(await_ready(worker));
}

TEST_F(Creating, KeepsAnErrorOfUnknownOutcomeOnShowWhileItSettles) {
  refuse(Operation::create, Code::unavailable, "insufficient capacity");
  const auto worker = add_machine("worker");
  sim.run_for(119s);
  EXPECT_THAT(worker.condition("InstanceReady").message, HasSubstr("insufficient capacity"));
  EXPECT_EQ(cloud->count(Operation::create), 1);
  sim.run_for(10s);
  EXPECT_EQ(cloud->count(Operation::create), 2);
}

TEST_F(Creating, RefusesMetadataThatWouldOverrideTheMark) {
  const auto worker = add_machine("worker", R"({"instance": {"image": "os", "flavor": "small",
                                                "serverMetadata": {"Davit_owner": "x"}}})");
  EXPECT_TRUE(await_reason(worker, "InstanceReady", "InvalidSpec"));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Creating, NeitherAdoptsNorDeletesUnmarkedServersOfItsName) {
  cloud->add_instance("pool-3");
  cloud->add_instance("pool-3");
  cloud->add_instance("pool-32");
  auto worker = add_machine("pool-3");
  ASSERT_TRUE(await_ready(worker));
  EXPECT_THAT(worker.text("/spec/providerID"), HasSubstr("vm-00004"));
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), ElementsAre("pool-3", "pool-3", "pool-32"));
}

TEST_F(Creating, FindsByItsMarkACreateThatCommittedAndThenFailed) {
  cloud->behaviour().lag = 10s;
  cloud->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
  const auto worker = add_machine("worker");
  ASSERT_TRUE(await_ready(worker));
  EXPECT_LT(sim.elapsed(), 30s);
  EXPECT_EQ(cloud->count(Operation::create), 1);
  EXPECT_THAT(cloud->instances(), SizeIs(1));
}

TEST_F(Creating, RemovesADuplicateThatShowsOnlyAfterTheRetry) {
  cloud->behaviour().lag = 4min;
  cloud->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
  const auto worker = add_machine("worker");
  sim.run_for(1s);
  cloud->behaviour().lag = 0s;
  ASSERT_TRUE(await_ready(worker));
  ASSERT_THAT(cloud->instances(), SizeIs(2));

  sim.run_for(5min);
  ASSERT_THAT(cloud->instances(), SizeIs(1));
  EXPECT_EQ(cloud->instances().front().identifier().provider_id(), worker.text("/spec/providerID"));
}

TEST_F(Creating, MakesOneInstanceThoughKilledThriceBeforeRecordingIt) {
  cloud->behaviour().lag = 10s;
  server.set_latency(10ms);
  const auto worker = add_machine("worker");
  ASSERT_TRUE(sim.run_until([&] { return !cloud->instances().empty(); }, 1min));
  for (int kills = 0; kills < 3; ++kills) {
    restart();
    ASSERT_EQ(worker.text("/status/providerID"), "");
    sim.run_for(2s);
  }
  ASSERT_TRUE(await_ready(worker));
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(Creating, AStaleCacheCausesNoSecondCreate) {
  cloud->behaviour().lag = 1min;
  server.set_watch_delay(30s);
  restart();
  const auto worker = add_machine("worker");
  ASSERT_TRUE(await_ready(worker));
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(Creating, KeepsTheOutcomeWhenAUserEditsDuringTheCall) {
  cloud->behaviour().latency = 2s;
  auto worker = add_machine("worker");
  ASSERT_TRUE(sim.run_until([&] { return cloud->count(Operation::create) == 1; }, 1min));
  worker.annotate("example.com/note");
  ASSERT_TRUE(await_ready(worker));
  EXPECT_THAT(json::write(worker.object()),
              AllOf(Not(HasSubstr("unsettled")), Not(HasSubstr("doubted"))));
}

TEST_F(Creating, DoesNotTakeANewUnlistedInstanceForLost) {
  cloud->behaviour().lag = 40s;
  const auto worker = add_machine("worker");
  ASSERT_TRUE(await_ready(worker));
  EXPECT_THAT(event_reasons(), Not(Contains("InstanceNotFound")));
}

TEST_F(Creating, FailsAtOnceIfTheCloudSaysWhyTheNewInstanceEnded) {
  cloud->behaviour().boot_time = 1h;
  cloud->behaviour().absence_reason = "VolumeLimitExceeded";
  auto worker = add_machine("worker");
  ASSERT_TRUE(sim.run_until([&] { return !cloud->instances().empty(); }, 1min));
  cloud->erase_instance("vm-00001");
  sim.run_for(30s);
  EXPECT_EQ(worker.text("/status/phase"), "Failed");
  EXPECT_THAT(worker.condition("InstanceReady").message, HasSubstr("VolumeLimitExceeded"));

  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Creating, ReportsAVanishedInstanceAndNeverReplacesIt) {
  auto worker = add_machine("worker");
  ASSERT_TRUE(await_ready(worker));
  cloud->erase_instance("vm-00001");
  sim.run_for(1h);
  EXPECT_EQ(worker.reason("InstanceReady"), "InstanceNotFound");
  EXPECT_EQ(worker.text("/status/phase"), "Failed");
  EXPECT_EQ(cloud->count(Operation::create), 1);

  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Creating, RecoversUnaidedFromOtherCredentialsAndFalseAbsence) {
  const auto worker = add_machine("worker");
  ASSERT_TRUE(await_ready(worker));
  cloud->set_scope({.region = "region-1", .project = "project-2"});
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "OtherScope"));
  EXPECT_EQ(worker.condition("InstanceReady").status, std::nullopt);
  EXPECT_EQ(worker.text("/status/phase"), "Provisioned");
  cloud->set_scope({.region = "region-1", .project = "project-1"});
  ASSERT_TRUE(await_ready(worker));

  cloud->behaviour().false_absence = true;
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceNotFound"));
  cloud->behaviour().false_absence = false;
  ASSERT_TRUE(await_ready(worker));
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(Creating, LeavesNoPortOrVolumeOfAServerThatFoundNoHost) {
  cloud->behaviour().boot_fault = "No valid host was found";
  for (int round = 0; round < 5; ++round) {
    auto worker = add_machine("worker", full_instance);
    ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceStateError"));
    EXPECT_THAT(worker.condition("Ready").message, HasSubstr("No valid host was found"));
    EXPECT_THAT(cloud_contents(), AllOf(Contains("worker-0"), Contains("worker-root")));
    worker.remove();
    ASSERT_TRUE(await_removal(worker));
    EXPECT_THAT(cloud_contents(), IsEmpty());
  }
}

TEST_F(Creating, AllocatesOneAddressHoweverOftenItsAttachFails) {
  cloud->inject({.operation = Operation::attach_floating_ip,
                 .kind = Fault::Kind::fail_after_effect,
                 .error = {.code = Code::failed_precondition, .message = "no router"},
                 .times = Fault::always});
  auto worker = add_machine("worker", full_instance);
  ASSERT_TRUE(sim.run_until([&] { return cloud->count(Operation::attach_floating_ip) > 5; }, 2min));
  EXPECT_EQ(worker.reason("InstanceReady"), "FloatingIPFailed");
  EXPECT_THAT(worker.condition("InstanceReady").message, HasSubstr("no router"));
  EXPECT_EQ(std::ranges::count(cloud->resources(), ResourceKind::floating_ip, &OwnedResource::kind),
            1);
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Creating, ACreateThatHangsHoldsUpNoOtherMachine) {
  cloud->inject({.operation = Operation::create, .subject = "slow", .kind = Fault::Kind::hang});
  const auto slow = add_machine("slow");
  ASSERT_TRUE(await_ready(add_machine("quick")));
  EXPECT_LT(sim.elapsed(), 10s);
  EXPECT_TRUE(await_ready(slow));
  EXPECT_THAT(cloud->instances(), SizeIs(2));
}

TEST_F(Creating, SettledMachinesShareOneCloudCallAndWriteNothing) {
  for (int index = 0; index < 50; ++index) add_machine(fmt::format("m{}", index), full_instance);
  sim.run_for(9min);  // The first sync searches once more, for what a resent request may have made.
  ASSERT_THAT(cloud->instances(), SizeIs(50));
  cloud->clear_calls();
  server.clear_calls();
  sim.run_for(30min);
  EXPECT_EQ(cloud->count(Operation::check_network), 6);
  EXPECT_THAT(cloud->calls(), SizeIs(12));
  EXPECT_EQ(server.calls().size(), server.count({.verb = "watch"}));
}

TEST_F(Creating, DoesNothingWhileItsClusterIsPaused) {
  sim.run_for(1s);
  cluster.annotate(machine::paused_annotation);
  sim.run_for(1s);
  cloud->clear_calls();
  const auto worker = add_machine("worker");
  sim.run_for(10min);
  EXPECT_THAT(cloud->calls(), IsEmpty());
  cluster.annotate(machine::paused_annotation, false);
  EXPECT_TRUE(await_reason(worker, "InstanceReady", "InstanceRunning", 10s));
}

TEST_F(Creating, ADryRunChangesNothing) {
  auto old = add_machine("old", full_instance);
  ASSERT_TRUE(await_ready(old));
  const auto before = cloud_contents();
  crash();
  start({.dry_run = true});
  old.remove();
  add_machine("new");
  add_cluster(fmt::format(R"({{"bastion": {}}})", plain_instance), "other");
  sim.run_for(10min);
  EXPECT_EQ(cloud_contents(), before);
  EXPECT_THAT(sim.logs(), AllOf(HasSubstr("would create an instance"), HasSubstr("would drain"),
                                HasSubstr("would create a bastion")));
}

TEST_F(Creating, ADryRunTellsABastionsReplacementFromItsDeletion) {
  auto other = add_cluster(fmt::format(R"({{"bastion": {}}})", plain_instance), "other");
  ASSERT_TRUE(await_ready(other));
  crash();
  start({.dry_run = true});
  other.patch(R"({"spec": {"bastion": {"instance": {"flavor": "another"}}}})");
  sim.run_for(1min);
  EXPECT_THAT(sim.logs(), HasSubstr("would replace the bastion"));
  EXPECT_FALSE(sim.logs().contains("would delete the bastion"));
  other.remove();
  sim.run_for(1min);
  EXPECT_THAT(sim.logs(), HasSubstr("would delete the bastion"));
}

TEST(MachineOptions, APeriodOfZeroIsRefused) {
  const Site site;
  runtime::Manager manager(site.server.client());
  const Cloud cloud(site.sim.context(), site.cloud);
  EXPECT_THROW(machine::add_machine_controller(manager, cloud, {.poll_period = 0s}),
               std::invalid_argument);
  EXPECT_THROW(machine::add_cluster_controller(manager, cloud, {.sync_period = 0s}),
               std::invalid_argument);
}

}  // namespace
}  // namespace davit::testing
