#include <fmt/ostream.h>

#include <davit/kube/resources.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

using ::testing::IsSupersetOf;
using ::testing::UnorderedElementsAre;

constexpr std::string_view cluster_with_groups = R"({"primaryNetwork": "main",
    "managedSecurityGroups": {}, "bastion": {"instance": {"image": "os", "flavor": "small"}}})";

class ManagedGroups : public SiteTest {
 protected:
  void run_until_ready() {
    start();
    ASSERT_TRUE(await_ready(cluster));
    ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceRunning"));
  }

  void set_groups(std::string_view value) {
    cluster.patch(fmt::format(R"({{"spec": {{"managedSecurityGroups": {}}}}})", value));
    sim.run_for(5s);
  }

  [[nodiscard]] std::string id(const std::string& role) const {
    return cluster.text("/status/securityGroups/ids/" + role);
  }

  /// In words, with each group named by its role.
  [[nodiscard]] std::vector<std::string> rules(const std::string& role) const {
    std::vector<std::string> all;
    for (const auto& group : cloud->security_groups()) {
      for (auto rule : group.id == id(role) ? group.rules : std::vector<SecurityRule>()) {
        for (const auto* other : {"controlplane", "worker", "bastion"}) {
          if (!id(other).empty() && rule.remote_group == id(other)) rule.remote_group = other;
        }
        all.push_back(fmt::to_string(fmt::streamed(rule.canonical().value())));
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<std::string> groups_of(std::string_view name) const {
    for (const auto& instance : cloud->instances()) {
      if (instance.name() == name) return cloud->security_groups_of(instance.identifier().id);
    }
    return {"no such instance"};
  }

  Handle cluster = add_cluster(cluster_with_groups);
  Handle worker = add_machine("worker");
};

TEST_F(ManagedGroups, OpenOnlyTheApiAndTheBastionToTheOutside) {
  run_until_ready();
  EXPECT_THAT(rules("bastion"), UnorderedElementsAre("ingress tcp 22-22 0.0.0.0/0",
                                                     "egress any 0.0.0.0/0", "egress any ::/0"));
  EXPECT_THAT(
      rules("controlplane"),
      UnorderedElementsAre("ingress tcp 6443-6443 0.0.0.0/0", "ingress tcp 6443-6443 controlplane",
                           "ingress tcp 6443-6443 worker", "ingress tcp 2379-2380 controlplane",
                           "ingress tcp 10250-10250 controlplane", "ingress tcp 10250-10250 worker",
                           "ingress tcp 22-22 bastion", "egress any 0.0.0.0/0", "egress any ::/0"));
  EXPECT_THAT(
      rules("worker"),
      UnorderedElementsAre("ingress tcp 10250-10250 controlplane", "ingress tcp 10250-10250 worker",
                           "ingress tcp 30000-32767 controlplane", "ingress tcp 30000-32767 worker",
                           "ingress udp 30000-32767 controlplane", "ingress udp 30000-32767 worker",
                           "ingress tcp 22-22 bastion", "egress any 0.0.0.0/0", "egress any ::/0"));
}

TEST_F(ManagedGroups, AreWaitedForAndGivenByRole) {
  cloud->inject({.operation = Operation::add_security_rules, .times = Fault::always});
  auto master = add_machine(
      "master", R"({"instance": {"image": "os", "flavor": "small", "securityGroups": ["own"]}})");
  master.patch(R"({"metadata": {"labels": {"cluster.x-k8s.io/control-plane": ""}}})");
  start();
  sim.run_for(1min);
  EXPECT_EQ(cluster.reason("Ready"), "CloudError");
  EXPECT_EQ(cluster.reason("BastionReady"), "WaitingForSecurityGroups");
  EXPECT_EQ(worker.reason("Ready"), "WaitingForSecurityGroups");
  EXPECT_THAT(cloud_contents(), IsEmpty());

  cloud->clear_faults();
  ASSERT_TRUE(await_reason(cluster, "SecurityGroupsReady", "Ready"));
  sim.run_for(5s);
  EXPECT_THAT(groups_of("master"), ElementsAre("own", id("controlplane")));
  EXPECT_THAT(groups_of("worker"), ElementsAre(id("worker")));
  EXPECT_THAT(groups_of("prod-bastion"), ElementsAre(id("bastion")));
}

TEST_F(ManagedGroups, FollowEditsAndUndoDriftWithoutReplacingTheBastion) {
  run_until_ready();
  set_groups(R"({"allowAllInClusterTraffic": true, "allowedCIDRs": ["192.0.2.0/24"],
      "allNodesSecurityGroupRules": [{"name": "ping", "direction": "ingress", "protocol": "icmp",
                                      "remoteManagedGroups": ["bastion"]}],
      "workerNodesSecurityGroupRules": [{"name": "web", "direction": "ingress", "protocol": "tcp",
                                         "portRangeMin": 80}]})");
  EXPECT_THAT(rules("worker"),
              IsSupersetOf({"ingress any controlplane", "ingress any worker",
                            "ingress icmp bastion", "ingress tcp 80-80 0.0.0.0/0"}));
  EXPECT_THAT(rules("controlplane"),
              AllOf(IsSupersetOf({"ingress icmp bastion", "ingress tcp 6443-6443 192.0.2.0/24"}),
                    Not(Contains(AllOf(HasSubstr("ingress"), HasSubstr("0.0.0.0/0"))))));

  const auto wanted = rules("bastion");
  ASSERT_THAT(sim.run(cloud->add_security_rules(id("bastion"), {{.protocol = "udp"}})), IsOk());
  sim.run_for(6min);
  EXPECT_EQ(rules("bastion"), wanted);
  EXPECT_EQ(cloud->count(Operation::create), 2);
}

TEST_F(ManagedGroups, StayAsTheyAreWhileARuleIsBad) {
  run_until_ready();
  const auto before = rules("worker");
  set_groups(
      R"({"workerNodesSecurityGroupRules": [{"name": "web", "direction": "ingress", "protocol": "tpc"}]})");
  EXPECT_EQ(cluster.reason("Ready"), "InvalidSpec");
  EXPECT_THAT(cluster.condition("SecurityGroupsReady").message,
              HasSubstr("workerNodesSecurityGroupRules: rule 'web': 'tpc'"));
  EXPECT_EQ(rules("worker"), before);
  EXPECT_TRUE(await_reason(add_machine("another"), "InstanceReady", "InstanceRunning"));
}

TEST_F(ManagedGroups, TurnedOnLaterLeaveRunningInstancesAlone) {
  set_groups("null");
  run_until_ready();
  EXPECT_EQ(cloud->count(Operation::list_security_groups), 0);

  cloud->inject({.operation = Operation::create_security_group, .times = Fault::always});
  set_groups("{}");
  EXPECT_EQ(worker.reason("InstanceReady"), "InstanceRunning");
  // Nor is a bastion given up for one that would have to wait.
  cluster.patch(R"({"spec": {"bastion": {"instance": {"flavor": "large"}}}})");
  sim.run_for(5min);
  cluster.patch(R"({"spec": {"bastion": {"instance": {"flavor": "small"}}}})");
  cloud->clear_faults();

  ASSERT_TRUE(await_reason(cluster, "SecurityGroupsReady", "Ready"));
  sim.run_for(10min);
  EXPECT_EQ(cloud->count(Operation::create), 2);
  EXPECT_EQ(cloud->count(Operation::destroy), 0);
}

TEST_F(ManagedGroups, TurnedOffGoWithTheirLastMember) {
  run_until_ready();
  set_groups("null");
  EXPECT_THAT(cloud->security_groups(), SizeIs(2));
  EXPECT_EQ(cluster.condition("Ready").status, true);
  EXPECT_THAT(cluster.condition("SecurityGroupsReady").message, HasSubstr("in use"));

  sim.run_for(1h);
  worker.remove();
  cluster.patch(R"({"spec": {"bastion": {"enabled": false}}})");
  EXPECT_TRUE(await_reason(cluster, "SecurityGroupsReady", ""));
  EXPECT_THAT(cloud->security_groups(), IsEmpty());
}

TEST_F(ManagedGroups, HaveOneForTheBastionOnlyWhileItIsEnabled) {
  run_until_ready();
  cluster.patch(R"({"spec": {"bastion": {"enabled": false}}})");
  sim.run_for(1min);
  EXPECT_THAT(cloud->security_groups(), SizeIs(2));
  EXPECT_THAT(rules("worker"), Not(Contains(HasSubstr("22-22"))));

  cluster.patch(R"({"spec": {"bastion": {"enabled": true}}})");
  sim.run_for(1min);
  EXPECT_THAT(groups_of("prod-bastion"), ElementsAre(id("bastion")));
  EXPECT_THAT(rules("worker"), Contains("ingress tcp 22-22 bastion"));
}

TEST_F(ManagedGroups, GoWithABastionThatARestoreHasLeftUnrecordedAndThatIsThenDisabled) {
  const auto snapshot = server.snapshot();
  run_until_ready();
  crash();
  server.restore(snapshot);
  cluster.patch(R"({"spec": {"bastion": {"enabled": false}}})");
  start();
  sim.run_for(10min);
  EXPECT_THAT(cloud->instances(), SizeIs(1));
  EXPECT_THAT(cloud->security_groups(), SizeIs(2));
}

TEST_F(ManagedGroups, GoAfterTheLastMachineAndTheBastion) {
  run_until_ready();
  cluster.remove();
  sim.run_for(10min);
  EXPECT_EQ(cloud->count(Operation::delete_security_group), 0);

  worker.remove();
  ASSERT_TRUE(await_removal(cluster, 1min));
  EXPECT_THAT(cloud_contents(), IsEmpty());
  EXPECT_THAT(cloud->security_groups(), IsEmpty());
}

TEST_F(ManagedGroups, AreFoundAgainAfterARestore) {
  run_until_ready();
  const auto before = id("worker");
  const auto restore = [&] {
    const auto saved = cluster.object();
    crash();
    cluster.lose();
    cluster = add_saved(cluster_resource, saved);
  };
  restore();
  cloud->set_scope({"region-1", "another"});
  start();
  ASSERT_TRUE(await_reason(cluster, "SecurityGroupsReady", "OtherScope"));
  cloud->set_scope({"region-1", "project-1"});
  ASSERT_TRUE(await_reason(cluster, "SecurityGroupsReady", "Ready"));
  EXPECT_EQ(id("worker"), before);
  EXPECT_EQ(cloud->count(Operation::create_security_group), 3);

  restore();
  worker.remove();
  cluster.remove();
  start();
  ASSERT_TRUE(await_removal(cluster));
  EXPECT_THAT(cloud->security_groups(), IsEmpty());
}

TEST_F(ManagedGroups, AreLeftAloneWhenPausedOrAbandoned) {
  run_until_ready();
  const auto before = rules("worker");
  cluster.annotate(machine::paused_annotation);
  set_groups(R"({"allowAllInClusterTraffic": true})");
  EXPECT_EQ(rules("worker"), before);

  cluster.patch(R"({"metadata": {"annotations": {"davit.dev/abandon": "true"}}})");
  cluster.remove();
  ASSERT_TRUE(await_removal(cluster));
  EXPECT_THAT(cloud->security_groups(), SizeIs(3));
}

TEST_F(ManagedGroups, SurviveAnUninstall) {
  run_until_ready();
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  server.remove(kube::crd_resource, {.name = "cloudclusters.davit.dev"});
  sim.run_for(10min);
  EXPECT_EQ(cluster.reason("Held"), "CRDDeleted");
  EXPECT_EQ(cloud->count(Operation::delete_security_group), 0);
}

TEST_F(ManagedGroups, AreOnlyLoggedInADryRun) {
  start({.dry_run = true});
  sim.run_for(1min);
  EXPECT_THAT(sim.logs(), HasSubstr("dry run: would create security group 'davit-prod-"));
  EXPECT_THAT(cloud->security_groups(), IsEmpty());
}

}  // namespace
}  // namespace davit::testing
