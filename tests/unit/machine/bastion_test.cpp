#include <davit/kube/secret.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

class Bastions : public SiteTest {
 protected:
  Bastions() {
    start();
    EXPECT_TRUE(await_ready(cluster));
  }

  void set_flavor(std::string_view flavor) {
    cluster.patch(
        fmt::format(R"({{"spec": {{"bastion": {{"instance": {{"flavor": "{}"}}}}}}}})", flavor));
  }

  Handle cluster = add_cluster(R"({"primaryNetwork": "main", "bastion": {"instance":
                                   {"image": "os", "flavor": "small", "floatingIP": {}}}})");
};

TEST_F(Bastions, IsCreatedOnThePrimaryNetworkWithAFloatingIp) {
  EXPECT_THAT(cloud_contents(), ElementsAre("prod-bastion", "prod-bastion-0",
                                            cluster.text("/status/bastion/floatingIP")));
  EXPECT_EQ(cloud->instances().front().fields().addresses.front().network, "main");
  EXPECT_EQ(cluster.condition("Ready").status, true);
}

TEST_F(Bastions, IsReplacedOnlyWhenItsSpecChanges) {
  cluster.patch(R"({"spec": {"bastion": {"enabled": true, "instance": {"ports": []}}}})");
  restart();
  sim.run_for(10min);
  EXPECT_EQ(cloud->count(Operation::create), 1);

  cloud->behaviour().deletion_time = 30s;
  set_flavor("large");
  EXPECT_FALSE(sim.run_until([&] { return cloud->instances().size() > 1; }, 2min));
  ASSERT_THAT(cloud_contents(), SizeIs(3));
  EXPECT_EQ(cloud->instances().front().fields().machine_type, "large");
  EXPECT_EQ(cluster.reason("BastionReady"), "InstanceRunning");
}

TEST_F(Bastions, IsNotReplacedForTheDefaultsOfNewFields) {
  cluster.patch(R"({"spec": {"bastion": {"instance": {"tenancy": "shared", "configDrive": false,
                                                      "floatingIP": {"count": 1}}}}})");
  sim.run_for(10min);
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(Bastions, IsNotGivenUpForANetworkThatDoesNotExist) {
  const auto before = cloud_contents();
  cloud->behaviour().networks = {"main"};
  cluster.patch(R"({"spec": {"primaryNetwork": "mian"}})");
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("Ready"), "InvalidSpec");
  cluster.patch(R"({"spec": {"primaryNetwork": "main"}})");
  ASSERT_TRUE(await_reason(cluster, "Ready", "InstanceRunning", 1s));
  EXPECT_EQ(cloud_contents(), before);
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(Bastions, IsNotGivenUpForATypoInItsImage) {
  const auto before = cloud_ids();
  cloud->behaviour().images = {"os", "os-2"};
  const auto set_image = [&](std::string_view image) {
    cluster.patch(
        fmt::format(R"({{"spec": {{"bastion": {{"instance": {{"image": "{}"}}}}}}}})", image));
    sim.run_for(10min);
  };
  set_image("so-2");
  EXPECT_EQ(cluster.reason("Ready"), "InvalidSpec");
  EXPECT_THAT(cluster.condition("Ready").message, AllOf(HasSubstr("so-2"), HasSubstr("kept")));
  EXPECT_NE(cluster.text("/status/bastion/floatingIP"), "");
  set_image("os");
  EXPECT_EQ(cluster.reason("Ready"), "InstanceRunning");
  EXPECT_EQ(cloud_ids(), before);

  set_image("os-2");
  ASSERT_THAT(cloud->instances(), SizeIs(1));
  EXPECT_EQ(cloud->instances().front().identifier().id, "vm-00002");
}

TEST_F(Bastions, IsNotGivenUpWhileItsNewSecretIsMissingOrTheCheckFails) {
  const auto before = cloud_ids();
  cloud->inject({.operation = Operation::check_spec, .times = Fault::always});
  cluster.patch(R"({"spec": {"bastion": {"bootstrap": {"dataSecretName": "boot"}}}})");
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("Ready"), "WaitingForBootstrapData");
  server.add(kube::SecretObject{.metadata = {.name = "boot", .ns = "default"},
                                .data = {{"value", Secret("join")}}});
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("Ready"), "CloudError");
  EXPECT_EQ(cloud_ids(), before);

  cloud->clear_faults();
  ASSERT_TRUE(await_ready(cluster));
  EXPECT_EQ(cloud->count(Operation::create), 2);
}

TEST_F(Bastions, AStaleCacheDoesNotMakeAReplacementWaitOutTheSettleTime) {
  cloud->behaviour().deletion_time = 3s;
  cloud->behaviour().latency = 100ms;
  set_flavor("large");
  // The cache sees the removal begin, but not what its first pass deleted.
  ASSERT_TRUE(await_reason(cluster, "BastionReady", "DeletingBastion"));
  sim.run_due();
  server.set_watch_delay(20s);
  EXPECT_TRUE(sim.run_until([&] { return cloud->count(Operation::create) == 2; }, 90s));
}

TEST_F(Bastions, AnEditUndoneHalfwayStillEndsWithAWholeBastion) {
  cloud->behaviour().deletion_time = 30s;
  set_flavor("large");
  sim.run_for(10s);
  set_flavor("small");
  sim.run_for(2min);
  EXPECT_THAT(cloud_contents(), SizeIs(3));
  EXPECT_EQ(cluster.reason("BastionReady"), "InstanceRunning");
}

TEST_F(Bastions, ReleasesItsFloatingIpBeforeDeletingTheServer) {
  cloud->inject({.operation = Operation::destroy, .kind = Fault::Kind::hang});
  cluster.remove();
  ASSERT_TRUE(sim.run_until([&] { return cloud->count(Operation::destroy) > 0; }, 1min));
  EXPECT_THAT(cloud_contents(), ElementsAre("prod-bastion", "prod-bastion-0"));
  ASSERT_TRUE(await_removal(cluster));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Bastions, MovesTheUsersOwnAddressToItsReplacement) {
  cluster.patch(
      R"({"spec": {"bastion": {"instance": {"floatingIP": {"address": "203.0.113.9"}}}}})");
  sim.run_for(1min);
  set_flavor("large");
  sim.run_for(1min);
  EXPECT_EQ(cluster.text("/status/bastion/floatingIP"), "203.0.113.9");
  EXPECT_THAT(cloud_contents(), ElementsAre("prod-bastion", "prod-bastion-0"));
}

TEST_F(Bastions, OneThatVanishedIsReportedAndDisablingItIsNoError) {
  cloud->erase_instance("vm-00001");
  sim.run_for(1h);
  EXPECT_EQ(cluster.reason("BastionReady"), "InstanceNotFound");
  EXPECT_EQ(cloud->count(Operation::create), 1);

  cluster.patch(R"({"spec": {"bastion": {"enabled": false}}})");
  ASSERT_TRUE(await_reason(cluster, "Ready", "Ready", 1s));
  EXPECT_THAT(cloud_contents(), IsEmpty());
  EXPECT_EQ(cluster.reason("BastionReady"), "");
  EXPECT_EQ(cluster.text("/status/bastion/providerID"), "");
}

TEST_F(Bastions, IsNeitherForgottenNorRemadeUnderOtherCredentials) {
  const auto before = cloud_contents();
  cloud->set_scope({.region = "region-1", .project = "project-2"});
  set_flavor("large");
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("BastionReady"), "OtherScope");
  cluster.remove();
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("Deleting"), "OtherScope");
  EXPECT_EQ(cloud_contents(), before);
}

}  // namespace
}  // namespace davit::testing
