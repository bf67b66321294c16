#include <optional>

#include <gmock/gmock.h>

#include "moto.hpp"
#include "support/davit_program.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

/// The real `davit manager`, between a real API server and moto.
class ManagerOnMoto : public ::testing::Test {
 protected:
  static KubeBed& kube() {
    static KubeBed shared;
    return shared;
  }

  ManagerOnMoto() { apply_manifests(kube()); }

  void TearDown() override {
    if (HasFailure() && manager) ADD_FAILURE() << manager->output();
  }

  void start_manager(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"manager", "--secure-port=0", "--leader-elect=false",
                                 "--kubeconfig", account_kubeconfig(kube(), files)});
    manager.emplace(davit_command(flags, moto.environment()));
  }

  static std::string get(const std::string& object, std::string_view template_text) {
    return kube().kubectl(
        {"get", object, "--ignore-not-found", "-o", fmt::format("jsonpath={}", template_text)});
  }

  /// As a kubelet does.
  static void register_node(std::string_view name) {
    kube().kubectl({"apply", "-f", "-"}, fmt::format(R"(
apiVersion: v1
kind: Node
metadata: {{name: {}}}
spec:
  taints: [{{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}}]
)",
                                                     name));
  }

  bool shows(const std::string& object, std::string_view template_text,
             const ::testing::Matcher<std::string>& matcher) {
    // Each look starts a program, so they are spaced out.
    for (const auto end = loop.elapsed() + 1min; loop.elapsed() < end;) {
      if (matcher.Matches(get(object, template_text))) return true;
      if (loop.run_until([&] { return manager && manager->exit_code(); }, 500ms)) break;
    }
    return false;
  }

  Moto& moto = Moto::shared();
  RealTimeLoop loop;
  TempDir files;
  std::optional<Process> manager;
};

TEST_F(ManagerOnMoto, ANodeIsInitializedGivenTrafficMarkedWhenStoppedAndDeletedWhenTerminated) {
  const auto reply = moto.call("RunInstances", {{"ImageId", moto.image_id},
                                                {"InstanceType", "t3.small"},
                                                {"Placement.AvailabilityZone", "us-east-1c"},
                                                {"MinCount", "1"},
                                                {"MaxCount", "1"}});
  const auto instance = reply.root()["instancesSet"]["item"];
  const auto id = instance["instanceId"].text();
  const auto name = instance["privateDnsName"].text();
  const auto node = "node/" + name;
  register_node(name);
  start_manager({"--cloud-provider=aws", "--node-monitor-period=1s", "--node-deletion-grace=1s"});

  ASSERT_TRUE(shows(node, "{.spec.taints}", Not(HasSubstr("uninitialized"))));
  EXPECT_EQ(get(node, "{.spec.providerID}"), "aws:///us-east-1c/" + id);
  EXPECT_EQ(get(node, "{range .status.addresses[*]}{.type}={.address} {end}"),
            fmt::format("InternalIP={} ExternalIP={} InternalDNS={} Hostname={} ExternalDNS={} ",
                        instance["privateIpAddress"].text(), instance["ipAddress"].text(), name,
                        name, instance["dnsName"].text()));
  EXPECT_THAT(get(node, "{.metadata.labels}"),
              AllOf(HasSubstr(R"("node.kubernetes.io/instance-type":"t3.small")"),
                    HasSubstr(R"("topology.kubernetes.io/region":"us-east-1")"),
                    HasSubstr(R"("topology.kubernetes.io/zone":"us-east-1c")")));

  const auto before = moto.inventory();
  kube().kubectl({"apply", "-f", "-"}, R"(
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: nlb
    service.beta.kubernetes.io/aws-load-balancer-internal: "true"
spec: {type: LoadBalancer, ports: [{port: 80}]}
)");
  ASSERT_TRUE(
      shows("service/web", "{.status.loadBalancer.ingress[0].hostname}", HasSubstr(".elb.")));
  // The balancer and its target group.
  EXPECT_THAT(moto.inventory(), SizeIs(before.size() + 2));
  kube().kubectl({"delete", "service/web", "--timeout=1m"});
  EXPECT_EQ(moto.inventory(), before);

  moto.call("StopInstances", {{"InstanceId.1", id}});
  EXPECT_TRUE(shows(node, "{.spec.taints}", HasSubstr("shutdown")));
  moto.call("TerminateInstances", {{"InstanceId.1", id}});
  EXPECT_TRUE(shows(node, "{.metadata.name}", ""));
}

TEST_F(ManagerOnMoto, AMachineComesAndGoesLeavingTheAccountAsItWas) {
  const auto before = moto.inventory();
  const std::vector<std::string> flags{"--cloud-provider=ec2", "--machine-poll-period=1s",
                                       "--machine-retry-period=1s"};
  start_manager(flags);
  kube().kubectl({"apply", "-f", "-"}, R"(
{apiVersion: davit.dev/v1alpha1, kind: CloudCluster, metadata: {name: site}, spec: {}}
---
{apiVersion: v1, kind: Secret, metadata: {name: user-data}, stringData: {value: "#cloud-config"}}
---
apiVersion: davit.dev/v1alpha1
kind: Machine
metadata: {name: worker}
spec:
  clusterName: site
  failureDomain: us-east-1b
  bootstrap: {dataSecretName: user-data}
  instance:
    image: linux
    flavor: m5.large
    ports: [{network: main, subnet: front}]
    securityGroups: [web]
    rootVolume: {sizeGiB: 20}
    floatingIP: {}
)");
  const std::string machine = "machine/worker";
  ASSERT_TRUE(shows(machine, R"({.status.conditions[?(@.type=="InstanceReady")].status})", "True"));
  const auto provider_id = get(machine, "{.spec.providerID}");
  ASSERT_THAT(provider_id, StartsWith("aws:///us-east-1b/i-"));
  const auto id = provider_id.substr(provider_id.rfind('/') + 1);
  const auto addresses = moto.call("DescribeAddresses");
  EXPECT_EQ(addresses.root()["addressesSet"]["item"]["instanceId"].text(), id);
  EXPECT_EQ(addresses.root()["addressesSet"]["item"]["publicIp"].text(),
            get(machine, "{.status.floatingIP}"));

  start_manager(flags);  // Kills the first.
  register_node(id);
  ASSERT_TRUE(shows("node/" + id, "{.spec.providerID}", provider_id));
  kube().kubectl({"patch", "node/" + id, "--subresource=status", "--type=merge", "-p",
                  R"({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})"});
  ASSERT_TRUE(shows(machine, R"({.status.conditions[?(@.type=="Ready")].status})", "True"));
  // The instance, its volume and its address.
  EXPECT_THAT(moto.inventory(), SizeIs(before.size() + 3));

  kube().kubectl({"delete", "--wait=false", machine});
  ASSERT_TRUE(shows(machine, "{.metadata.name}", ""));
  EXPECT_EQ(get("node/" + id, "{.metadata.name}"), "");
  EXPECT_EQ(moto.inventory(), before);
}

}  // namespace
}  // namespace davit::testing
