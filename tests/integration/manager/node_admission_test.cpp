#include "fixture.hpp"

namespace davit::testing {
namespace {

constexpr std::string_view node_policies = R"(
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: drop-annotations}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: '[JSONPatch{op: "add", path: "/metadata/annotations", value: {}}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: drop-annotations}
spec: {policyName: drop-annotations}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: deny-status}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes/status]}
  validations: [{expression: "object.metadata.name != 'denied'", message: its status is frozen}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: deny-status}
spec: {policyName: deny-status, validationActions: [Deny]}
)";

TEST(NodeAdmission, ADroppedAnnotationAndADeniedStatusEachDrawAWarning) {
  KubeBed bed(Words{"--feature-gates=MutatingAdmissionPolicy=true",
                    "--runtime-config=admissionregistration.k8s.io/v1beta1=true"});
  RealTimeLoop loop;
  TempDir files;
  apply_manifests(bed, {"rbac"});
  bed.kubectl({"apply", "-f", "-"}, std::string(node_policies));
  kube::Api<Node> nodes(bed.client(loop.context()));
  for (const auto* name : {"stripped", "denied"}) {
    ASSERT_THAT(loop.run(nodes.create(NodeBuilder(name).uninitialized().ready().build())), IsOk());
  }
  const auto are_in_force = [&] {
    return !bed.kubectl({"annotate", "node", "stripped", "a=dropped", "--dry-run=server", "-oyaml"})
                .contains("dropped") &&
           bed.try_kubectl({"patch", "node", "denied", "--subresource=status", "--dry-run=server",
                            R"(--patch={"status": {"phase": "Running"}})"})
               .errors.contains("frozen");
  };
  ASSERT_TRUE(loop.run_until(are_in_force, Process::patience));

  const Process manager(
      davit_command({"manager", "--cloud-provider=fake", "--secure-port=0", "--leader-elect=false",
                     "--cloud-config=" + files.write("instances", "stripped\ndenied\n").string(),
                     "--kubeconfig=" + account_kubeconfig(bed, files).string()}));
  const auto has_warned = [&] {
    const auto events = bed.kubectl({"get", "events", "-A", "--field-selector=type=Warning"});
    return events.contains("did not keep the annotation davit.dev/instance-scope") &&
           events.contains("its status is frozen");
  };
  EXPECT_TRUE(loop.run_until(has_warned, Process::patience)) << manager.output();
  EXPECT_THAT(loop.run(nodes.get({"stripped"})), IsOkAnd(Not(HasTaint(node::uninitialized_taint))));
}

}  // namespace
}  // namespace davit::testing
