#include <random>
#include <ranges>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>
#include <davit/kube/cache.hpp>
#include <davit/kube/node.hpp>
#include <davit/runtime/conditions.hpp>
#include <davit/testing/matchers.hpp>

#include "real_site.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr const char* workers = "machinedeployment/example-workers";
constexpr const char* workers_check = "machinehealthcheck/example-workers";

struct PoolMember {
  static constexpr kube::Resource resource{"davit.dev", "v1alpha1", "machines", "Machine", true};
  kube::ObjectMeta metadata;
  std::string provider_id;
  std::string flavor;
  bool available = false;

  static Result<PoolMember> from_json(json::View view) {
    const auto conditions = runtime::Conditions::from_json(view["status"]["conditions"]);
    return PoolMember{
        kube::ObjectMeta::from_json(view["metadata"]), view["spec"]["providerID"].text(),
        view["spec"]["instance"]["flavor"].text(),
        conditions.is_true("Ready") && !view["metadata"]["deletionTimestamp"].exists()};
  }
  [[nodiscard]] json::Object to_json() const { return {}; }
};

/// The test plays the kubelets, and sees every change of a Machine.
class RealPools : public RealSite {
 protected:
  RealPools() {
    machines.on_change([this](const PoolMember* before, const PoolMember* after) {
      available += (after && after->available) - (before && before->available);
      created += before == nullptr;
      ++changes;
      most = std::max(most, machines.size());
      fewest_available = std::min(fewest_available, available);
    });
  }

  void run_manager(const std::string& provider) {
    manager.emplace(davit_command(
        {"manager", "--cloud-provider=" + provider, "--kubeconfig", kubeconfig, "--secure-port=0",
         "--controllers=machine,cloud-cluster,machine-deployment,machine-set,machine-health-check",
         "--leader-elect=false", "--machine-poll-period=1s", "--machine-retry-period=1s",
         "--cloud-request-timeout=5s", "--cloud-settle-time=10s"},
        openstack.environment()));
  }

  static std::string example_pool() {
    return read_file(source_path("tools/manifests/pools/examples/pool.yaml")).value();
  }

  void apply_example() {
    kube->kubectl({"apply", "-f", "-"}, example_pool() + R"(---
{apiVersion: davit.dev/v1alpha1, kind: CloudCluster, metadata: {name: example},
 spec: {primaryNetwork: private}})");
    adopt_cluster("cloudcluster/example");
  }

  static void set_flavor(std::string_view flavor) {
    patch(
        workers,
        fmt::format(R"({{"spec": {{"template": {{"spec": {{"instance": {{"flavor": "{}"}}}}}}}}}})",
                    flavor));
  }

  static void set_readiness(const std::string& node, std::string_view status) {
    patch_status("node/" + node,
                 fmt::format(R"({{"conditions": [{{"type": "Ready", "status": "{}"}}]}})", status));
  }

  /// Whether there are just so many Machines, all Ready and of that flavor.
  bool has(std::size_t count, std::string_view flavor) {
    for (const auto& one : machines.list()) {
      if (one->provider_id.empty() || one->flavor == "broken") continue;
      if (!joined.insert(one->provider_id).second) continue;
      EXPECT_THAT(loop.run(kube::Api<kube::Node>(admin).create(
                      {.metadata = {.name = one->metadata.name},
                       .spec = {.provider_id = one->provider_id},
                       .status = {.readiness = kube::Readiness::ready}})),
                  IsOk());
    }
    return machines.size() == count && std::ranges::all_of(machines.list(), [&](const auto& one) {
             return one->available && one->flavor == flavor;
           });
  }

  bool comes_to(std::size_t count, std::string_view flavor = "m1.tiny") {
    return eventually([&] { return has(count, flavor); });
  }

  void restart_counts() {
    created = 0;
    most = machines.size();
    fewest_available = available;
  }

  [[nodiscard]] std::string first_machine() const { return machines.list().at(0)->metadata.name; }

  kube::Client admin = kube->client(loop.context());
  kube::Cache<PoolMember> machines{admin};
  std::set<std::string> joined;
  int available = 0;
  int created = 0;
  std::size_t changes = 0;
  std::size_t most = 0;
  int fewest_available = 0;
  EventLoop::Background watching = loop.start(machines.run());
};

TEST_F(RealPools, ScaleRollAndHeal) {
  run_manager("fake");
  apply_example();
  ASSERT_TRUE(comes_to(3));
  for (const int size : {5, 4}) {
    kube->kubectl({"scale", workers, fmt::format("--replicas={}", size)});
    ASSERT_TRUE(comes_to(size));
  }
  EXPECT_EQ(created, 5);

  restart_counts();
  set_flavor("m1.small");
  ASSERT_TRUE(comes_to(4, "m1.small"));
  EXPECT_EQ(std::tuple(created, most, fewest_available), std::tuple(4, 5U, 4));

  restart_counts();
  const auto all = machines.list();
  for (const auto& one : all) set_readiness(one->metadata.name, "Unknown");
  patch(workers_check, R"({"spec": {"unhealthyConditions":
      [{"type": "Ready", "status": "Unknown", "timeout": "1s"}]}})");
  ASSERT_TRUE(await_reason(workers_check, "Ready", "TooManyUnhealthy"));
  EXPECT_EQ(get("machines", ".items[*].metadata.deletionTimestamp"), "");
  for (const auto& one : all | std::views::drop(1)) set_readiness(one->metadata.name, "True");
  ASSERT_TRUE(eventually([&] { return !machines.find(all.at(0)->metadata.key()); }));
  ASSERT_TRUE(comes_to(4, "m1.small"));
  EXPECT_EQ(created, 1);

  set_flavor("broken");
  patch(workers, R"({"spec": {"progressDeadlineSeconds": 2}})");
  ASSERT_TRUE(await_reason(workers, "Ready", "ProgressDeadlineExceeded"));
  ASSERT_TRUE(eventually([] {
    return condition(workers, "Ready", "message").ends_with("No Node has its providerID yet");
  }));
  const auto output_of = [](const std::string& command, const Words& flags = {}) {
    Words words{command, "--kubeconfig", kubeconfig};
    words.insert(words.end(), flags.begin(), flags.end());
    return run_to_end(davit_command(words)).output;
  };
  EXPECT_THAT(output_of("pools"),
              ContainsRegex("default/example-workers +4 +5 +1 +4 +ProgressDeadlineExceeded.*"
                            "MACHINE.* Provisioned +WaitingForNode"));
  EXPECT_THAT(output_of("doctor", {"--controllers=machine-deployment", "--leader-elect=false"}),
              AllOf(ContainsRegex("example-workers +PROBLEM: ProgressDeadlineExceeded"),
                    HasSubstr("found 1 problem")));
  kube->kubectl({"delete", "davit", "--all", "--timeout=60s"});
}

TEST_F(RealPools, OutlastARestoreUnderTheGarbageCollectorAndGoInTheForeground) {
  kube->kubectl({"create", "serviceaccount", "generic-garbage-collector", "-nkube-system"});
  const Process collector(
      {.command = {Environment::of_process().get("DAVIT_KUBE_BIN") + "/kube-controller-manager",
                   "--kubeconfig=" +
                       account_kubeconfig(*kube, *files, "generic-garbage-collector").string(),
                   "--controllers=garbagecollector", "--leader-elect=false", "--secure-port=0"}});
  run_manager("fake");
  apply_example();
  ASSERT_TRUE(comes_to(3));

  // What the cluster autoscaler sends to remove a Node, under the role that is shipped for it.
  kube->kubectl({"create", "clusterrolebinding", "autoscaler", "--user=autoscaler",
                 "--clusterrole=davit:cluster-autoscaler"});
  const auto drained = first_machine();
  ASSERT_TRUE(eventually([&] {
    const auto marked =
        kube->try_kubectl({"annotate", "--dry-run=client", "-oyaml", "machine", drained,
                           "davit.dev/delete-machine=now", "--as=autoscaler"});
    return kube->try_kubectl({"replace", "-f", "-", "--as=autoscaler"}, marked.output).exit_code ==
           0;
  }));
  kube->kubectl({"patch", workers, "--subresource=scale", "--type=merge", "--as=autoscaler", "-p",
                 R"({"spec": {"replicas": 2}})"});
  ASSERT_TRUE(comes_to(2));
  EXPECT_NE(first_machine(), drained);

  // To the collector, a restored Machine is one whose owner has another UID.
  restart_counts();
  patch(workers, R"({"metadata": {"annotations": {"davit.dev/paused": ""}}})");
  const auto restored = "machine/" + first_machine();
  const auto set = get(restored, ".metadata.ownerReferences[0].uid");
  kube->kubectl(
      {"patch", restored, "--type=json", "-p",
       R"([{"op": "replace", "path": "/metadata/ownerReferences/0/uid", "value": "old"}])"});
  ASSERT_TRUE(eventually([&] { return collector.output().contains("davit-pool-garbage"); }));
  patch(workers, R"({"metadata": {"annotations": {"davit.dev/paused": null}}})");
  EXPECT_TRUE(eventually([&] { return get(restored, ".metadata.ownerReferences[0].uid") == set; }));

  kube->kubectl({"delete", workers, "--cascade=orphan", "--timeout=60s"});
  kube->kubectl({"apply", "-f", "-"}, example_pool());
  ASSERT_TRUE(comes_to(3));
  EXPECT_EQ(std::tuple(created, fewest_available), std::tuple(1, 2));

  kube->kubectl({"delete", workers, "--cascade=foreground", "--timeout=60s"});
  EXPECT_EQ(kube->kubectl({"get", "machines,machinesets,nodes", "-oname"}), "");
  kube->kubectl({"delete", "davit", "--all", "--timeout=60s"});
}

TEST_F(RealPools, TheSchemaAndThePolicyRefuseWhatCouldNotWork) {
  kube->kubectl({"create", "role", "pools", "--verb=create", "--resource=machinedeployments"});
  kube->kubectl({"create", "rolebinding", "pools", "--role=pools", "--user=team"});
  const auto refusal = [](std::string_view from, std::string_view to) {
    const auto yaml = example_pool();
    return kube
        ->try_kubectl({"create", "--dry-run=server", "--as=team", "-f", "-"},
                      text::replace_all(yaml.substr(0, yaml.find("---")), from, to))
        .errors;
  };
  const auto* timeout = "nodeDrainTimeout: 10m";
  EXPECT_TRUE(eventually([&] {
    return refusal(timeout, "bootstrap: {dataSecretName: theirs}").contains("may not read");
  }));
  EXPECT_EQ(refusal("replicas: 3", "strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}"),
            "");
  EXPECT_THAT(refusal("replicas: 3", "strategy: {rollingUpdate: {maxSurge: many}}"),
              HasSubstr("maxSurge"));
  EXPECT_THAT(refusal(timeout, "failureDomain: az1"), HasSubstr("not both"));
  EXPECT_THAT(refusal(timeout, "clusterName: other"), HasSubstr("differs from clusterName"));
  EXPECT_THAT(refusal("example-workers", std::string(64, 'a')), HasSubstr("63 characters"));
}

TEST_F(RealPools, OnOpenStackAPoolIsMadeRolledAndDeletedThroughKills) {
  const auto before = inventory();
  const json::Object port{{"network_id", openstack.seed()["networks"]["private"].text()}};
  const auto own_port = openstack.create("network", "/v2.0/ports", {{"port", port}}).value();
  const json::Object server{
      {"name", "by-terraform"},
      {"imageRef", openstack.seed()["image"].text()},
      {"flavorRef", "1"},
      {"networks", json::Array{json::Value(json::Object{{"port", own_port}})}}};
  const auto own_server = openstack.create("compute", "/servers", {{"server", server}}).value();

  // Twice in each phase, at a random one of the next few changes of a Machine.
  std::minstd_rand dice(17);
  const auto through_kills = [&](const std::function<bool()>& holds) {
    for (int kills = 0; kills < 2; ++kills) {
      const auto fatal = changes + 1 + dice() % 6;
      if (!loop.run_until([&] { return changes >= fatal; }, 1min)) return false;
      run_manager("openstack");
    }
    return eventually(holds);
  };
  // A create that lands after the short settle time makes a duplicate, which is then removed.
  const auto has_three_servers_with_ports = [&] { return inventory().size() == before.size() + 6; };
  run_manager("openstack");
  apply_example();
  ASSERT_TRUE(through_kills([&] { return has(3, "m1.tiny"); }));
  EXPECT_TRUE(eventually(has_three_servers_with_ports));

  patch(workers, R"({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 3}}}})");
  // A Machine beside the pool adopts a server. The port that it came with must outlive it.
  kube->kubectl({"create", "-f", "-"}, fmt::format(R"(---
{{apiVersion: davit.dev/v1alpha1, kind: Machine, metadata: {{name: adopted}},
 spec: {{clusterName: example, providerID: "openstack:///{}",
        instance: {{image: tiny, flavor: m1.small}}}}}})",
                                                   own_server));
  set_flavor("m1.small");
  ASSERT_TRUE(through_kills([&] { return has(4, "m1.small"); }));
  EXPECT_EQ(created, 3 + 1 + 3);
  EXPECT_TRUE(eventually(has_three_servers_with_ports));

  kube->kubectl({"delete", "davit", "--all", "--wait=false"});
  ASSERT_TRUE(through_kills([&] { return kube->kubectl({"get", "davit", "-oname"}).empty(); }));
  EXPECT_EQ(inventory(), before);
  EXPECT_THAT(openstack.request("GET", "compute", "/servers/" + own_server),
              FailsWith(Code::not_found));
  EXPECT_THAT(openstack.request("GET", "network", "/v2.0/ports/" + own_port), IsOk());
}

}  // namespace
}  // namespace davit::testing
