#include <davit/cloud/cloud.hpp>
#include <davit/testing/matchers.hpp>

#include "real_site.hpp"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr const char* cluster = "cloudcluster/example";
constexpr const char* worker = "machine/example-worker";

constexpr std::string_view node_and_workloads = R"(
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: node-1}, spec: {providerID: PROVIDER_ID}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db, labels: {app: db}}
    spec: {nodeName: node-1, containers: [{name: main, image: db}]}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: keep-db}
    spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      selector: {matchLabels: {app: agent}}
      template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: main, image: agent}]}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: agent-1
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: a, controller: true}]
    spec:
      nodeName: node-1
      containers: [{name: main, image: agent}]
      volumes: [{name: logs, persistentVolumeClaim: {claimName: logs}}]
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: logs}
    spec: {volumeName: logs, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: logs}
    spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      csi: {driver: cinder, volumeHandle: logs}
)";

std::string instance_id(const std::string& provider_id) {
  return InstanceIdentifier::parse(provider_id).value().id;
}

std::string machine_yaml(std::string_view name, std::string_view more_spec,
                         std::string_view more_instance) {
  return fmt::format(R"(---
{{apiVersion: davit.dev/v1alpha1, kind: Machine, metadata: {{name: {}}},
      spec: {{clusterName: example, instance: {{image: tiny, flavor: m1.tiny, {}}}, {}}}}})",
                     name, more_instance, more_spec);
}

constexpr const char* bare_cluster = R"(
apiVersion: davit.dev/v1alpha1
kind: CloudCluster
metadata: {name: example}
spec: {primaryNetwork: private}
)";

TEST_F(RealSite, TheSchemaRefusesWhatCouldNotWork) {
  const auto refusal = [](std::string_view spec, std::string_view instance) {
    return kube->try_kubectl({"apply", "-f", "-"}, machine_yaml("checked", spec, instance)).errors;
  };
  EXPECT_THAT(refusal("nodeDrainTimeout: soon", ""), HasSubstr("must be a duration"));
  EXPECT_THAT(refusal("nodeVolumeDetachTimeout: -5m", ""), HasSubstr("must be a duration"));
  EXPECT_THAT(refusal("", "serverMetadata: {davit-owner: x}"), HasSubstr("reserved"));
  EXPECT_THAT(refusal("", "rootVolume: {sizeGiB: 0}"), HasSubstr("sizeGiB"));
  EXPECT_THAT(refusal("", "floatingIP: {address: near}"), HasSubstr("floatingIP.address"));
  EXPECT_THAT(refusal("", "flavour: big"), HasSubstr("unknown field"));

  ASSERT_EQ(refusal("nodeDrainTimeout: 1h30m", ""), "");
  EXPECT_EQ(refusal("nodeDrainTimeout: 0s", ""), "");
  EXPECT_THAT(refusal("", "sshKeyName: mine"), HasSubstr("instance cannot change"));
  EXPECT_THAT(refusal("failureDomain: az2", ""), HasSubstr("failureDomain cannot change"));
  kube->kubectl({"delete", "machine/checked"});

  const auto rule_refusal = [](std::string_view fields) {
    const auto yaml = fmt::format(R"({{apiVersion: davit.dev/v1alpha1, kind: CloudCluster,
        metadata: {{name: checked}}, spec: {{managedSecurityGroups: {{allNodesSecurityGroupRules:
        [{{name: a, direction: ingress, {}}}]}}}}}})",
                                  fields);
    return kube->try_kubectl({"create", "--dry-run=server", "-f", "-"}, "---\n" + yaml).errors;
  };
  EXPECT_EQ(rule_refusal("remoteIPPrefix: '2001:db8::/32'"), "");
  EXPECT_THAT(rule_refusal("remoteIPPrefix: ''"), HasSubstr("remoteIPPrefix"));
  EXPECT_THAT(rule_refusal("portRangeMin: 22"), HasSubstr("ports need a protocol"));
  EXPECT_THAT(rule_refusal("remoteGroupID: a, remoteManagedGroups: [worker]"),
              HasSubstr("only one kind of remote"));
}

TEST_F(RealSite, NobodyBootsAnInstanceWithASecretThatTheyMayNotRead) {
  kube->kubectl({"create", "role", "edit", "--verb=*", "--resource=machines,cloudclusters"});
  kube->kubectl(
      {"create", "role", "read", "--verb=get", "--resource=secrets", "--resource-name=own"});
  for (const auto* role : {"edit", "read"}) {
    kube->kubectl({"create", "rolebinding", role, "--role", role, "--user=dev"});
  }
  const auto with_secret = [](std::string_view kind, std::string_view secret) {
    const auto wanted = fmt::format(
        "instance: {{image: os, flavor: small}}, bootstrap: {{dataSecretName: {}}}", secret);
    return fmt::format(
               "{{apiVersion: davit.dev/v1alpha1, kind: {}, metadata: {{name: a}}, spec: {{{}}}}}",
               kind, kind == "Machine" ? "clusterName: a, " + wanted : "bastion: {" + wanted + "}")
        .insert(0, "---\n");
  };
  const auto as_dev = [&](Words words, const std::string& input = "") {
    words.emplace_back("--as=dev");
    return kube->try_kubectl(words, input);
  };
  const auto denied = [](const ProcessResult& result) {
    return result.exit_code != 0 && result.errors.contains("you may not read the Secret theirs");
  };
  const auto edit = [&](const std::string& object, const std::string& change) {
    return as_dev({"patch", object, "--type=merge", "-p", change});
  };
  const Words try_create{"create", "--dry-run=server", "-f", "-"};
  for (const auto* kind : {"Machine", "CloudCluster"}) {
    // A policy takes a moment to come into force.
    EXPECT_TRUE(
        eventually([&] { return denied(as_dev(try_create, with_secret(kind, "theirs"))); }));
    EXPECT_EQ(as_dev(try_create, with_secret(kind, "own")).errors, "");
    kube->kubectl({"create", "-f", "-"}, with_secret(kind, "theirs"));
  }
  EXPECT_TRUE(denied(
      edit("cloudcluster/a", R"({"spec": {"bastion": {"instance": {"sshKeyName": "dev"}}}})")));
  EXPECT_EQ(edit("cloudcluster/a", R"({"metadata": {"labels": {"a": "b"}}})").errors, "");
  EXPECT_EQ(edit("cloudcluster/a", R"({"spec": {"bastion": {"enabled": false}}})").errors, "");
  EXPECT_TRUE(denied(edit("cloudcluster/a", R"({"spec": {"bastion": {"enabled": true}}})")));
  const auto* adoption = R"({"spec": {"providerID": "x"}})";
  EXPECT_THAT(edit("machine/a", adoption).errors, HasSubstr("allowed to delete Nodes"));
  patch("machine/a", adoption);
  EXPECT_EQ(edit("machine/a", R"({"spec": {"nodeDrainTimeout": "1m"}})").errors, "");
  EXPECT_EQ(as_dev({"delete", "machine/a", "cloudcluster/a"}).errors, "");
}

TEST_F(RealSite, WhoeverDeletesACrdIsToldWhyItStays) {
  for (const auto* crd : {"crd/machines.davit.dev", "crd/serviceinstances.davit.dev"}) {
    EXPECT_TRUE(eventually([&] {
      const auto result = kube->try_kubectl({"delete", "--dry-run=server", crd});
      return result.exit_code == 0 && result.errors.contains("davit.dev/abandon=true");
    })) << crd;
  }
}

TEST_F(RealSite, NothingIsMadeWhileTheCrdCannotStoreTheAttempt) {
  const auto before = inventory();
  kube->kubectl({"patch", "crd/machines.davit.dev", "--type=json", "-p", R"([{"op": "remove",
      "path": "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/parts"}])"});
  start_manager();
  kube->kubectl({"apply", "-f", "-"}, bare_cluster + machine_yaml("example-worker", "", ""));
  adopt_cluster(cluster);
  EXPECT_TRUE(eventually([] { return kube->kubectl({"get", "events"}).contains("CRDOutdated"); }));
  EXPECT_EQ(inventory(), before);
  kube->kubectl({"delete", worker, cluster, "--timeout=230s"});
  apply_manifests(*kube);
}

TEST_F(RealSite, AMachineComesAndGoesLeavingTheProjectAsItWas) {
  const auto before = inventory();
  start_manager();
  kube->kubectl({"apply", "-f", "-"}, bare_cluster);
  kube->kubectl({"apply", "-f", example("machine")});
  adopt_cluster(cluster);
  const auto data_volume =
      openstack.create("volumev3", "/volumes", {{"volume", json::Object{{"size", 1}}}}).value();
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceRunning"));

  const auto provider_id = get(worker, ".spec.providerID");
  const auto server_path = "/servers/" + instance_id(provider_id);
  const auto reply = read("compute", server_path);
  const auto server = reply.root()["server"];
  EXPECT_EQ(server["status"].text(), "ACTIVE");
  EXPECT_THAT(server["addresses"].members(), SizeIs(2));
  EXPECT_THAT(server["os-extended-volumes:volumes_attached"].items(), SizeIs(1));
  EXPECT_THAT(inventory(), SizeIs(before.size() + 5));
  EXPECT_THAT(get(worker, ".status.floatingIP"), StartsWith("198.18."));
  // The primary network's address, although that is the second port.
  EXPECT_THAT(kube->kubectl({"get", worker}), AllOf(HasSubstr("Provisioned"), HasSubstr("10.10.")));

  // The test plays the kubelet, the disruption controller and the CSI driver.
  std::string workloads(node_and_workloads);
  workloads.replace(workloads.find("PROVIDER_ID"), 11, '"' + provider_id + '"');
  kube->kubectl({"apply", "-f", "-"}, workloads);
  const auto volume_is = [&](std::string_view status) {
    const auto volume = read("volumev3", "/volumes/" + data_volume);
    return volume.root()["volume"]["status"].text() == status;
  };
  ASSERT_TRUE(eventually([&] { return volume_is("available"); }));
  ASSERT_THAT(openstack.request("POST", "compute", server_path + "/os-volume_attachments",
                                {{"volumeAttachment", json::Object{{"volumeId", data_volume}}}}),
              IsOk());
  patch_status("node/node-1", R"({"conditions": [{"type": "Ready", "status": "True"}],
      "volumesAttached": [{"name": "kubernetes.io/csi/cinder^logs", "devicePath": ""},
                          {"name": "kubernetes.io/csi/cinder^data", "devicePath": ""}]})");
  patch_status("pod/db",
               R"({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})");
  patch_status("pdb/keep-db", R"({"observedGeneration": 1, "disruptionsAllowed": 0,
      "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1})");
  kube->kubectl({"wait", "--for=condition=Ready", worker});

  kube->kubectl({"delete", "--wait=false", "-f", example("machine")});
  ASSERT_TRUE(
      eventually([&] { return condition(worker, "Deleting", "message").contains("keep-db"); }));
  EXPECT_THAT(condition(worker, "Deleting", "message"),
              AllOf(HasSubstr("default/db"), HasSubstr("of 10m0s"), Not(HasSubstr("agent"))));
  EXPECT_THAT(kube->kubectl({"get", worker}), HasSubstr("DrainingNode"));
  EXPECT_EQ(get("node/node-1", ".spec.unschedulable"), "true");
  const auto drain_start = get(worker, ".status.deletion.nodeDrainStartTime");

  start_manager();  // Kills the first.
  patch_status("pdb/keep-db", R"({"disruptionsAllowed": 1})");
  ASSERT_TRUE(eventually([] { return !get("pod/db", ".metadata.deletionTimestamp").empty(); }));
  kube->kubectl({"delete", "pod/db", "--grace-period=0", "--force"});
  ASSERT_TRUE(
      eventually([] { return condition(worker, "Deleting", "message").contains("^data"); }));
  EXPECT_EQ(condition(worker, "Deleting", "reason"), "WaitingForVolumeDetach");
  EXPECT_EQ(get(worker, ".status.deletion.nodeDrainStartTime"), drain_start);

  ASSERT_TRUE(eventually([&] { return volume_is("in-use"); }));
  ASSERT_THAT(
      openstack.request("DELETE", "compute", server_path + "/os-volume_attachments/" + data_volume),
      IsOk());
  ASSERT_TRUE(eventually([&] { return volume_is("available"); }));
  patch_status("node/node-1", R"({"volumesAttached":
      [{"name": "kubernetes.io/csi/cinder^logs", "devicePath": ""}]})");
  const auto detached = loop.elapsed();
  ASSERT_TRUE(await_removal(worker));
  // The boot volume went with the server, which must not be taken for a false absence.
  EXPECT_LT(loop.elapsed() - detached, CloudOptions().settle_time);
  EXPECT_EQ(inventory(), before);
  EXPECT_TRUE(volume_is("available"));
  EXPECT_EQ(get("node/node-1", ".metadata.name"), "");
  EXPECT_EQ(get("pod/agent-1", ".metadata.deletionTimestamp"), "");
  kube->kubectl({"delete", cluster});
}

TEST_F(RealSite, AClusterWithGroupsABastionAndTwoMachinesComesAndGoes) {
  const auto before = inventory();
  start_manager();
  const auto machines =
      machine_yaml("example-worker", "", "") + "\n" +
      machine_yaml("example-master, labels: {cluster.x-k8s.io/control-plane: ''}", "", "");
  kube->kubectl({"apply", "-f", "-", "-f", example("cluster")}, machines);
  adopt_cluster(cluster);
  ASSERT_TRUE(await_reason(cluster, "BastionReady", "InstanceRunning"));
  const auto first = instance_id(get(cluster, ".status.bastion.providerID"));
  const auto server = read("compute", "/servers/" + first);
  EXPECT_EQ(server.root()["server"]["status"].text(), "ACTIVE");
  EXPECT_THAT(kube->kubectl({"get", cluster}), HasSubstr("198.18."));
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceRunning"));
  ASSERT_TRUE(await_reason("machine/example-master", "InstanceReady", "InstanceRunning"));
  // Three servers, each with a port and a group, and one floating IP.
  EXPECT_THAT(inventory(), SizeIs(before.size() + 10));

  const auto group = [](const std::string& role) {
    return get(cluster, ".status.securityGroups.ids." + role);
  };
  for (const auto& [name, role] : {std::pair("bastion", "bastion"), std::pair("worker", "worker"),
                                   std::pair("master", "controlplane")}) {
    const auto ports = read("network", fmt::format("/v2.0/ports?name=example-{}-0", name));
    EXPECT_EQ(ports.root()["ports"].items().at(0)["security_groups"].to_value(),
              json::Array{group(role)});
  }
  const auto worker_rules = [&] {
    const auto reply = read("network", "/v2.0/security-groups/" + group("worker"));
    return json::write(reply.root().to_value());
  };
  EXPECT_THAT(worker_rules(), HasSubstr("10.0.0.0/8"));
  patch(cluster, R"({"spec": {"managedSecurityGroups": {"workerNodesSecurityGroupRules": [
      {"name": "https", "direction": "ingress", "protocol": "6", "portRangeMin": 443, "remoteIPPrefix": "10.7.1.1/16"},
      {"name": "ping", "direction": "ingress", "protocol": "icmp", "etherType": "IPv6"}]}}})");
  ASSERT_TRUE(eventually([&] { return !worker_rules().contains("10.0.0.0/8"); }));
  const auto converged = worker_rules();
  EXPECT_THAT(converged, HasSubstr("10.7.0.0/16"));
  EXPECT_EQ(instance_id(get(cluster, ".status.bastion.providerID")), first);

  const auto working = inventory();
  patch(cluster, R"({"spec": {"bastion": {"instance": {"image": "tinny"}}}})");
  ASSERT_TRUE(await_reason(cluster, "Ready", "InvalidSpec"));
  EXPECT_THAT(condition(cluster, "Ready", "message"), HasSubstr("tinny"));
  EXPECT_EQ(inventory(), working);

  const json::Object request{
      {"floating_network_id", openstack.seed()["networks"]["public"].text()}};
  const auto own_path =
      "/v2.0/floatingips/" +
      openstack.create("network", "/v2.0/floatingips", {{"floatingip", request}}).value();
  const auto own = read("network", own_path);
  const auto address = own.root()["floatingip"]["floating_ip_address"].text();
  patch(cluster, fmt::format(R"({{"spec": {{"bastion": {{"instance":
                                 {{"image": "tiny", "floatingIP": {{"pool": null, "address": "{}"}}}}}}}}}})",
                             address));
  ASSERT_TRUE(eventually([&] { return get(cluster, ".status.bastion.floatingIP") == address; }));
  EXPECT_THAT(inventory(), AllOf(SizeIs(before.size() + 9), Not(Contains("servers " + first))));
  EXPECT_EQ(worker_rules(), converged);  // With its revision number, so nothing was written.

  kube->kubectl({"delete", "-f", example("cluster"), "-f", "-", "--timeout=230s"}, machines);
  EXPECT_EQ(inventory(), before);
  EXPECT_THAT(openstack.request("GET", "network", own_path), IsOk());
}

TEST_F(RealSite, OrphansFindsWhatAForcedDeletionLeftAndNoMore) {
  const auto before = inventory();
  const auto unmarked = openstack.create(
      "network", "/v2.0/ports",
      {{"port", json::Object{{"network_id", openstack.seed()["networks"]["private"].text()}}}});
  start_manager();
  kube->kubectl({"apply", "-f", "-"}, bare_cluster + machine_yaml("example-worker", "", ""));
  adopt_cluster(cluster);
  ASSERT_TRUE(await_reason(worker, "InstanceReady", "InstanceRunning"));
  const auto id = instance_id(get(worker, ".spec.providerID"));
  const auto orphans = [&](Words words) {
    words.insert(words.begin(), "orphans");
    const auto result = run_to_end(command(std::move(words)));
    EXPECT_EQ(result.exit_code, 0);
    return result.output + result.errors;
  };
  EXPECT_THAT(orphans({"--min-age=0", "--delete"}), HasSubstr("No orphans found"));

  manager.reset();
  patch(worker, R"({"metadata": {"finalizers": null}})");
  kube->kubectl({"delete", worker});
  EXPECT_THAT(orphans({"--delete"}), HasSubstr("younger than 1h"));
  EXPECT_THAT(orphans({"--min-age=0"}), AllOf(HasSubstr(id), HasSubstr("example-worker-0")));
  EXPECT_THAT(inventory(), SizeIs(before.size() + 2));
  EXPECT_THAT(orphans({"--min-age=0", "--delete", "-o", "json"}), HasSubstr(cluster_id));
  EXPECT_EQ(inventory(), before);
  EXPECT_THAT(openstack.request("GET", "network", "/v2.0/ports/" + unmarked.value()), IsOk());

  start_manager();
  kube->kubectl({"delete", cluster, "--timeout=230s"});
}

}  // namespace
}  // namespace davit::testing
