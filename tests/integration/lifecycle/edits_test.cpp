#include "lifecycle.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* frozen_status_policy = R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen-status}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [davit.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [machines/status, serviceinstances/status]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen-status}
spec: {policyName: frozen-status, validationActions: [Deny]}
)";

TEST_F(Lifecycle, ReplacedObjectsAndRefusedWritesLeakNothing) {
  const std::string cluster = R"(---
{apiVersion: davit.dev/v1alpha1, kind: CloudCluster, metadata: {name: example},
 spec: {primaryNetwork: private}}
)";
  const auto objects = machine_yaml("example-a") + service_yaml("orders");
  ASSERT_TRUE(bring_up(cluster + objects));

  // Neither a pause nor a long wait between polls keeps a finalizer from coming back.
  kube->kubectl({"annotate", "cloudcluster/example", "cluster.x-k8s.io/paused=true"});
  auto& broker = brokers.at("orders").fake;
  const auto slow = service_yaml("slow");
  brokers.at("slow").fake.options() = {.operation_time = 1h, .retry_after = 1h};
  apply(slow);
  ASSERT_TRUE(eventually(
      [] { return get("serviceinstance/slow", ".status.phase") == "AwaitingCreation"; }));
  const auto before = outside();
  kube->kubectl({"replace", "-f", "-"}, objects + slow);
  for (const std::string object :
       {"machine/example-a", "serviceinstance/orders", "serviceinstance/slow",
        "servicebinding/orders", "servicebroker/orders", "secret/orders-login"}) {
    EXPECT_TRUE(eventually([&] { return !get(object, ".metadata.finalizers").empty(); })) << object;
  }
  kube->kubectl({"annotate", "cloudcluster/example", "cluster.x-k8s.io/paused-"});

  apply(frozen_status_policy);
  ASSERT_TRUE(eventually([] {
    return kube
        ->try_kubectl({"patch", "machine/example-a", "--subresource=status", "--type=merge",
                       "--dry-run=server", "-p", R"({"status": {"phase": "Failed"}})"})
        .errors.contains("frozen-status");
  }));
  apply(machine_yaml("example-refused") + instance_yaml("refused", "orders"));
  for (const std::string name : {"example-refused", "refused"}) {
    EXPECT_TRUE(eventually([&] {
      return kube
          ->kubectl({"get", "events", "--field-selector=type=Warning,involvedObject.name=" + name})
          .contains("frozen-status");
    })) << name;
  }
  // What cannot be recorded is not made.
  EXPECT_EQ(outside(), before);
  EXPECT_EQ(broker.count(BrokerVerb::provision), 1);

  kube->kubectl(
      {"annotate", "serviceinstance/slow", "machine/example-refused", "davit.dev/abandon=true"});
  // What is abandoned is no leak, so that broker starts afresh.
  brokers.at("slow").fake = FakeBroker(loop.context());
  kube->kubectl({"delete", "--wait=false", "machine/example-refused", "serviceinstance/refused"});
  kube->kubectl({"delete", "-f", "-"}, frozen_status_policy);
  delete_everything();
  // The refusals in its log are meant.
  manager.reset();
}

}  // namespace
}  // namespace davit::testing
