#include "fixture.hpp"

namespace davit::testing {
namespace {

class Doctor : public OnRealKubernetes {
 protected:
  ProcessResult doctor(Words flags) {
    flags.insert(flags.begin(), {"--cloud-provider=fake", "--leader-elect-retry-period=50ms"});
    auto options = command("doctor", flags);
    options.separate_errors = true;
    return run_to_end(options);
  }

  /// The subject and detail of each problem in the JSON report.
  Words problems(Words flags = {}) {
    flags.emplace_back("-ojson");
    const auto result = doctor(flags);
    const auto report = json::Document::parse(result.output).value();
    Words found;
    for (const auto& [section, findings] : report.root().members()) {
      for (const auto finding : findings.items()) {
        if (finding["problem"].as_bool() != true) continue;
        found.push_back(finding["subject"].text() + ": " + finding["detail"].text());
      }
    }
    EXPECT_EQ(report.root()["problems"].as_int(), found.size());
    EXPECT_EQ(result.exit_code, found.empty() ? 0 : 1) << result.errors;
    return found;
  }

  void hold_lease_since(WallTime renewed) {
    bed().kubectl(
        {"apply", "-f", "-"},
        fmt::format("{{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {{name: "
                    "cloud-controller-manager, namespace: kube-system}}, spec: "
                    "{{holderIdentity: cp-0_1, leaseDurationSeconds: 600, renewTime: '{}'}}}}",
                    format_timestamp_micros(renewed))
            .insert(0, "---\n"));
  }

  static void add_object(const std::string& kind, const std::string& name, std::string_view spec) {
    bed().kubectl(
        {"apply", "-f", "-"},
        fmt::format("apiVersion: davit.dev/v1alpha1\nkind: {}\nmetadata: {{name: {}}}\nspec: {}\n",
                    kind, name, spec));
  }

  void set_ready(const std::string& object, const std::string& reason, Duration ago) {
    const json::Object condition{
        {"type", "Ready"},
        {"status", reason == "Ready" ? "True" : "False"},
        {"reason", reason},
        {"message", "words"},
        {"lastTransitionTime", format_timestamp(loop.clock().wall_now() - ago)}};
    bed().kubectl({"patch", object, "--subresource=status", "--type=merge", "-p",
                   fmt::format(R"({{"status": {{"conditions": [{}]}}}})", json::write(condition))});
  }

  void add_machine(const std::string& name, const std::string& reason, Duration ago) {
    add_object("Machine", name, "{clusterName: c, instance: {image: i, flavor: f}}");
    set_ready("machine/" + name, reason, ago);
  }

  void add_shadow(const std::string& name, std::string_view blocked_by, Duration ago) {
    add_object("NodeShadow", name,
               fmt::format("{{blocked: {{reason: {}, message: words, since: '{}'}}}}", blocked_by,
                           format_timestamp(loop.clock().wall_now() - ago)));
  }
};

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST_F(Doctor, ChecksTheAccountOfAs) {
  const Words admin{"--kubeconfig", bed().admin_kubeconfig(), "--secure-port=10258"};
  const auto as = [&](const std::string& account) {
    auto flags = admin;
    flags.push_back("--as=system:serviceaccount:kube-system:" + account);
    return problems(flags);
  };
  EXPECT_THAT(as("davit"), IsEmpty());
  EXPECT_THAT(as("other"), AllOf(::testing::Contains(HasSubstr("patch nodes/status: not allowed")),
                                 ::testing::Contains(HasSubstr("create tokenreviews"))));
}

TEST_F(Doctor, NamesAnotherManagerThatHoldsTheLeaseButNotOurOwn) {
  hold_lease_since(loop.clock().wall_now());
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr(
                  "kube-system/cloud-controller-manager: another manager holds it, cp-0_1")));
  hold_lease_since(loop.clock().wall_now() - 1h);
  EXPECT_THAT(problems(), IsEmpty());

  bed().kubectl({"delete", "lease", "cloud-controller-manager", "-nkube-system"});
  const Process manager(command("manager", {"--cloud-provider=fake"}));
  EXPECT_TRUE(eventually([&] { return doctor({}).output.contains("a davit manager holds it"); }));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Doctor, ANodeMustMatchEachSelector) {
  add(NodeBuilder("stray").label("a", "1").uninitialized());
  EXPECT_THAT(problems({"--node-selector=a=1"}), ElementsAre(HasSubstr("stray")));
  EXPECT_THAT(problems({"--node-selector=b=2", "--node-selector=a=1"}), IsEmpty());
}

TEST_F(Doctor, NamesEachObjectThatIsStuck) {
  apply_manifests(bed(), {"crds"});
  add_machine("booting", "InstanceCreating", 1min);
  add_machine("fine", "Ready", 1h);
  add_machine("never-joins", "WaitingForNode", 1h);
  add_machine("over-quota", "QuotaExceeded", 0s);
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr("Machine default/never-joins: WaitingForNode for 1h"),
                          HasSubstr("Machine default/over-quota: QuotaExceeded")));
  EXPECT_THAT(doctor({}).output, AllOf(ContainsRegex("machines +1 of 4 settled"),
                                       ContainsRegex("over-quota +PROBLEM: Quota.*words")));

  add_object("CloudCluster", "c", "{}");
  bed().kubectl({"annotate", "cloudcluster/c", "davit.dev/paused="});
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_THAT(doctor({}).output, ContainsRegex("never-joins +paused with its CloudCluster c"));

  add_object("ServiceInstance", "orders", "{brokerName: b, className: c, planName: p}");
  set_ready("serviceinstance/orders", "Provisioning", 1h);
  // Its controller does not heed this one.
  bed().kubectl({"annotate", "serviceinstance/orders", "cluster.x-k8s.io/paused="});
  add_object("ServiceBinding", "app", "{instanceName: orders}");
  set_ready("servicebinding/app", "Binding", 1min);
  EXPECT_THAT(problems({"--controllers=service-broker"}),
              ElementsAre(HasSubstr("ServiceInstance default/orders: Provisioning for 1h")));

  add_object("NodeRollout", "default", "{maxFailures: 1}");
  bed().kubectl({"patch", "noderollout/default", "--subresource=status", "--type=merge", "-p",
                 R"({"status": {"failures": 1}})"});
  add_shadow("checking", "AwaitingHealth", 5s);
  add_shadow("draining", "DrainBlocked", 1min);
  add_shadow("stuck", "DrainBlocked", 20min);
  add_shadow("unhealthy", "Unhealthy", 0s);
  EXPECT_THAT(problems({"--controllers=node-update"}),
              ElementsAre(HasSubstr("NodeRollout: Halted"),
                          HasSubstr("update of stuck: DrainBlocked for 20m"),
                          HasSubstr("update of unhealthy: Unhealthy")));
  bed().kubectl({"delete", "crd", "--all"});
}

}  // namespace
}  // namespace davit::testing
