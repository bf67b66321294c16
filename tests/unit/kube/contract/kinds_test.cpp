#include <davit/kube/resources.hpp>

#include "contract.hpp"

namespace davit::kube {
namespace {

TEST_F(Contract, ANewNodeKeepsItsStatusAndIsTaintedNotReady) {
  Node node{.metadata = {.name = ns, .labels = {{"a", "b"}}, .annotations = {{"c", "d \"é\"\n"}}},
            .spec = {.provider_id = "a://b", .taints = {{"e", "f", "NoSchedule"}}},
            .status = {.addresses = {{"InternalIP", "10.0.0.2"}, {"InternalIP", "10.0.0.1"}},
                       .readiness = Readiness::ready,
                       .volumes_attached = {"disk"}}};
  const auto made = loop.run(Api<Node>(client).create(node)).value();
  node.spec.taints.push_back({.key = "node.kubernetes.io/not-ready", .effect = "NoSchedule"});
  EXPECT_EQ(made.spec, node.spec);
  EXPECT_EQ(made.status, node.status);
  EXPECT_EQ(made.metadata.labels, node.metadata.labels);
  EXPECT_EQ(made.metadata.annotations, node.metadata.annotations);
}

TEST_F(Contract, ANodesStatusTakesLabelsAlongButNoSpec) {
  ASSERT_THAT(create(nodes, ns), IsOk());
  const auto status = patch(nodes, ns + "/status", R"({"metadata": {"labels": {"a": "b"}},
      "spec": {"providerID": "a://b"},
      "status": {"addresses": [{"type": "InternalIP", "address": "10.0.0.1"}]}})");
  EXPECT_EQ(at(status, "/metadata/labels/a"), "b");
  EXPECT_EQ(at(status, "/spec/providerID"), "");
  const auto main = patch(nodes, ns, R"({"spec": {"taints": []}, "status": {"addresses": null}})");
  EXPECT_EQ(at(main, "/spec/taints"), "");
  EXPECT_EQ(at(main, "/status/addresses/0/address"), "10.0.0.1");
}

TEST_F(Contract, AProviderIdIsSetOnce) {
  ASSERT_THAT(create(nodes, ns), IsOk());
  ASSERT_THAT(patch(nodes, ns, R"({"spec": {"providerID": "a://b"}})"), IsOk());
  for (const std::string value : {R"("a://c")", R"("")", "null"}) {
    EXPECT_THAT(patch(nodes, ns, R"({"spec": {"providerID": )" + value + "}}"),
                FailsWith(Code::invalid_argument, "spec.providerID"));
  }
}

TEST_F(Contract, RefusesBadTaintsAndRepeatedAddresses) {
  ASSERT_THAT(create(nodes, ns), IsOk());
  for (
      const std::string taints :
      {R"({"key": "a b", "effect": "NoSchedule"})", R"({"key": "a", "effect": "Soon"})",
       R"({"key": "a", "effect": "NoExecute"}, {"key": "a", "value": "b", "effect": "NoExecute"})"}) {
    EXPECT_THAT(patch(nodes, ns, R"({"spec": {"taints": [)" + taints + "]}}"),
                FailsWith(Code::invalid_argument, "taints"));
  }
  EXPECT_THAT(patch(nodes, ns + "/status", R"({"status": {"addresses": [
      {"type": "Hostname", "address": "a"}, {"type": "Hostname", "address": "a"}]}})"),
              FailsWith(Code::invalid_argument, "status.addresses"));
}

TEST_F(Contract, LeasesNeedMicrosecondsAndADuration) {
  const auto& leases = kube::lease_resource;
  for (const std::string bad :
       {R"("renewTime": "2030-01-01T00:00:00Z")", R"("acquireTime": "2030-01-01T00:00:00.000Z")",
        R"("leaseDurationSeconds": 0)", R"("leaseTransitions": -1)"}) {
    EXPECT_THAT(create(leases, "a", R"({"spec": {)" + bad + "}}"),
                FailsWith(Code::invalid_argument))
        << bad;
  }
  const auto lease = create(leases, "a", R"({"spec": {"holderIdentity": "one",
      "leaseDurationSeconds": 15, "renewTime": "2030-01-01T00:00:00.000001Z"}})");
  EXPECT_EQ(at(lease, "/spec/renewTime"), "2030-01-01T00:00:00.000001Z");
  const auto take = [&](const std::string& holder) {
    return patch(leases, "a",
                 R"({"metadata": {"resourceVersion": ")" + version_of(lease) +
                     R"("}, "spec": {"holderIdentity": ")" + holder + "\"}}");
  };
  EXPECT_THAT(take("two"), IsOk());
  EXPECT_THAT(take("three"), FailsWith(Code::conflict));
  EXPECT_THAT(patch(leases, "a/status", "{}"), FailsWith(Code::unsupported));
}

TEST_F(Contract, AReplaceNeedsTheLatestVersion) {
  const auto& leases = kube::lease_resource;
  auto read = create(leases, "a", R"({"spec": {"holderIdentity": "one"}})").value();
  read["spec"].as_object()["holderIdentity"] = "two";
  const auto replace = [&] { return loop.run(client.replace(target(leases, "a"), read)); };
  ASSERT_THAT(replace(), IsOk());
  EXPECT_EQ(at(get(leases, "a"), "/spec/holderIdentity"), "two");
  EXPECT_THAT(replace(), FailsWith(Code::conflict));

  // A Lease is one of the few kinds that a PUT can create.
  ASSERT_THAT(remove(leases, "a"), IsOk());
  EXPECT_FALSE(replace());
  read["metadata"].as_object().erase("resourceVersion");
  EXPECT_THAT(replace(), FailsWith(Code::invalid_argument, "resourceVersion"));
  EXPECT_THAT(get(leases, "a"), FailsWith(Code::not_found));
}

TEST_F(Contract, AnEventLivesInItsSubjectsNamespace) {
  const auto& core_events = kube::event_resource;
  const auto about = [](const std::string& subject_ns) {
    return R"({"reason": "Seen", "count": 1, "involvedObject": {"kind": "Pod", "name": "p",
        "namespace": ")" +
           subject_ns + "\"}}";
  };
  for (const char* elsewhere : {"", "default"}) {
    EXPECT_THAT(create(core_events, "p.1", about(elsewhere)),
                FailsWith(Code::invalid_argument, "involvedObject.namespace"));
  }
  ASSERT_THAT(create(core_events, "P:1", about(ns)), IsOk());
  EXPECT_EQ(at(patch(core_events, "P:1", R"({"count": 2})"), "/count"), "2");
  EXPECT_THAT(names(core_events, {.field_selector = "involvedObject.name=p,reason=Seen"}),
              IsOkAnd(ElementsAre("P:1")));
  EXPECT_THAT(names(core_events, {.field_selector = "reason=Other"}), IsOkAnd(IsEmpty()));

  const auto name = std::exchange(ns, "default");
  EXPECT_THAT(create(core_events, name, about("")), IsOk());
}

TEST_F(Contract, ASecretsTextIsStoredEncoded) {
  constexpr Resource secrets{"", "v1", "secrets", "Secret", true};
  const auto secret = create(secrets, "a", R"({"stringData": {"key": "text"}})");
  EXPECT_EQ(at(secret, "/data/key"), "dGV4dA==");
  EXPECT_EQ(at(secret, "/stringData"), "");
  EXPECT_THAT(names(secrets, {.field_selector = "type=Opaque"}), IsOkAnd(ElementsAre("a")));
}

}  // namespace
}  // namespace davit::kube
