#include "scenes.hpp"

#include <davit/kube/pod.hpp>

#include "releases.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

kube::ObjectKey scene_key(const kube::Resource& resource, const std::string& name) {
  return {.name = name, .ns = resource.namespaced ? "default" : ""};
}

void create(World& world, std::string_view kind, const std::string& name, std::string_view body) {
  const auto& resource = World::resource_of(kind);
  auto object = object_in(body);
  object["metadata"] = kube::ObjectMeta{.name = name, .ns = scene_key(resource, name).ns}.to_json();
  world.server.add_json(resource, std::move(object));
}

void change(World& world, std::string_view kind, const std::string& name, std::string_view patch) {
  const auto& resource = World::resource_of(kind);
  world.server.patch_json(resource, scene_key(resource, name), object_in(patch));
}

void discard(World& world, std::string_view kind, const std::string& name) {
  const auto& resource = World::resource_of(kind);
  world.server.remove(resource, scene_key(resource, name));
}

void add_pod_on(World& world, const std::string& node) {
  world.server.add(kube::Pod{.metadata = {.name = "on-" + node, .ns = "default"},
                             .spec = {.node_name = node},
                             .status = {.phase = "Running"}});
}

void set_unreachable(World& world, const std::string& name) {
  world.server.edit<kube::Node>(
      {.name = name}, [](kube::Node& node) { node.status.readiness = kube::Readiness::unknown; });
}

// Nodes

void nodes_stopped_and_absent(World& world) {
  world.elect = true;
  // For the metrics of failures.
  world.server.inject({.match = {.verb = "list", .resource = "nodes"}});
  world.server.inject({.match = {.resource = "events"}, .status = 403});
  world.restart();
  std::map<std::string, std::string> ids;
  for (const auto* name : {"running", "stopped", "absent"}) {
    ids[name] = world.cloud.add_server(name);
    world.join(NodeBuilder(name).uninitialized());
  }
  world.run_for(10s);
  world.cloud.set_status(ids["stopped"], "SHUTOFF");
  world.cloud.remove_server(ids["absent"]);
  for (const auto* name : {"stopped", "absent"}) set_unreachable(world, name);
  world.run_until_stored("out-of-service");
}

void node_started_again(World& world) {
  const auto id = world.cloud.add_server("web");
  world.join(NodeBuilder("web").uninitialized());
  world.run_for(5s);
  world.cloud.set_status(id, "SHUTOFF");
  set_unreachable(world, "web");
  world.run_until_stored("out-of-service");
  world.cloud.set_status(id, "ACTIVE");
}

// Machines

void order_machine(World& world) {
  // Every field counts towards the bastion's hash.
  create(world, "CloudCluster", "prod", R"({"spec": {"primaryNetwork": "private", "bastion": {
      "enabled": true, "failureDomain": "az1", "bootstrap": {"dataSecretName": "user-data"},
      "instance": {
        "image": "tiny", "flavor": "m1.small", "sshKeyName": "admin", "serverGroup": "spread",
        "ports": [{"network": "admin", "subnet": "admin-v4", "address": "10.9.0.5"}],
        "securityGroups": ["ssh"], "floatingIP": {"pool": "public", "network": "admin"},
        "rootVolume": {"sizeGiB": 10, "type": "ssd", "availabilityZone": "az1"},
        "additionalBlockDevices": [{"name": "logs", "sizeGiB": 5}],
        "serverMetadata": {"role": "bastion"}, "options": {"config_drive": "true"}}}}})");
  create(world, "Secret", "user-data", R"({"stringData": {"value": "#cloud-config"}})");
  world.run_for(40s);
  create(world, "Machine", "worker", R"({"spec": {
      "clusterName": "prod", "failureDomain": "az1", "bootstrap": {"dataSecretName": "user-data"},
      "nodeDrainTimeout": "10m", "nodeVolumeDetachTimeout": "1m",
      "instance": {"image": "tiny", "flavor": "m1.small", "ports": [{"network": "private"}],
                   "rootVolume": {"sizeGiB": 10}, "floatingIP": {},
                   "additionalBlockDevices": [{"name": "data", "sizeGiB": 5}]}}})");
}

void machine_building_volumes(World& world) {
  order_machine(world);
  world.run_until_stored("worker-data");
}

/// The request to create in `collection` has its effect, and its reply is lost.
void lose_creation_reply(World& world, std::string_view collection) {
  machine_building_volumes(world);
  const auto lost = std::make_shared<bool>(false);
  world.cloud.override_replies([&world, lost, collection](auto /*route*/, const auto& request) {
    std::optional<Result<http::Response>> reply;
    if (*lost || request.method != "POST" || !request.url.ends_with(collection)) return reply;
    *lost = world.cloud.serve(request).status < 300;
    reply = fail(Code::unavailable, "the connection was reset");
    return reply;
  });
  if (!world.sim.run_until([&] { return *lost; }, 1min)) throw std::runtime_error("none was lost");
  world.run_for(250ms);
}

void machine_settled(World& world) {
  order_machine(world);
  world.run_for(1min);
  world.join(NodeBuilder("worker").uninitialized());
  world.run_until_stored(R"("phase":"Running")");
  world.run_for(10s);
}

void machine_absent(World& world) {
  machine_settled(world);
  const auto node = world.server.find<kube::Node>({"worker"}).value();
  const auto id = InstanceIdentifier::parse(node.spec.provider_id).value();
  const auto provider = world.cloud.provider().value();
  if (!world.sim.run(provider->destroy(id))) throw std::runtime_error("it was not deleted");
  world.restart();
  world.run_until_stored("InstanceNotFound");
}

void machine_lost(World& world) {
  machine_absent(world);
  world.run_until_stored(R"("state":"Lost")");
}

void machine_draining(World& world) {
  machine_settled(world);
  add_pod_on(world, "worker");
  discard(world, "Machine", "worker");
  world.run_until_stored("DrainingNode");
}

void machine_past_its_hooks(World& world) {
  machine_settled(world);
  const auto set_hook = [&](std::string_view step, std::string_view value) {
    change(world, "Machine", "worker",
           fmt::format(R"({{"metadata": {{"annotations": {{
               "{}.delete.hook.machine.cluster.x-k8s.io/backup": {}}}}}}})",
                       step, value));
  };
  for (const auto* step : {"pre-drain", "pre-terminate"}) set_hook(step, R"("")");
  change(world, "Node", "worker",
         R"({"status": {"volumesAttached": [{"name": "disk", "devicePath": ""}]}})");
  discard(world, "Machine", "worker");
  world.run_until_stored("WaitingForPreDrainHook");
  set_hook("pre-drain", "null");
  world.run_until_stored("WaitingForPreTerminateHook");
  set_hook("pre-terminate", "null");
  world.cloud.override_replies([](auto /*route*/, const auto& request) {
    std::optional<Result<http::Response>> reply;
    if (request.method == "DELETE" && request.url.contains("/ports/")) {
      reply = fail(Code::unreachable, "Neutron is down");
    }
    return reply;
  });
  world.run_until_stored(R"("state":"Removed")");
  world.cloud.override_replies(nullptr);
}

void machine_of_unknown_fate(World& world) {
  lose_creation_reply(world, "servers");
  world.run_until_stored(R"("phase":"Provisioned")");
}

void machine_awaiting_empty_searches(World& world) {
  machine_absent(world);
  discard(world, "Machine", "worker");
  world.run_until_stored("emptySince");
}

void bastion_being_replaced(World& world) {
  machine_settled(world);
  change(world, "CloudCluster", "prod",
         R"({"spec": {"bastion": {"instance": {"serverMetadata": {"role": "jump"}}}}})");
  world.run_until_stored("DeletingBastion");
}

void order_small_machine(World& world, std::string_view cluster = R"({"spec": {}})") {
  create(world, "CloudCluster", "prod", cluster);
  create(world, "Machine", "worker", R"({"spec": {"clusterName": "prod",
      "instance": {"image": "tiny", "flavor": "m1.small", "ports": [{"network": "private"}]}}})");
}

void join_worker(World& world) {
  world.run_until_stored(R"("phase":"Provisioned")");
  world.join(NodeBuilder("worker").uninitialized());
  world.run_until_stored(R"("phase":"Running")");
}

void machine_adopted(World& world) {
  create(world, "CloudCluster", "prod", R"({"spec": {}})");
  create(world, "Machine", "worker",
         fmt::format(R"({{"spec": {{"clusterName": "prod", "providerID": "openstack:///{}",
             "instance": {{"image": "tiny", "flavor": "m1.small"}}}}}})",
                     world.cloud.add_server("worker")));
  join_worker(world);
}

// Security groups

void order_groups(World& world) {
  order_small_machine(world, R"({"spec": {"managedSecurityGroups": {
      "allowedCIDRs": ["192.0.2.0/24"]}}})");
}

void groups_settled(World& world) {
  order_groups(world);
  join_worker(world);
}

void groups_deleting(World& world) {
  groups_settled(world);
  discard(world, "Machine", "worker");
  world.run_for(1min);
  world.cloud.inject({.method = "DELETE",
                      .path = "/security-groups/",
                      .skip = 1,
                      .times = FakeOpenStack::Fault::always});
  discard(world, "CloudCluster", "prod");
  world.run_for(10s);
  world.cloud.clear_faults();
}

// Load balancers

void order_balancer(World& world) {
  order_small_machine(world);
  join_worker(world);
  create(world, "Service", "web", R"({"spec": {"type": "LoadBalancer", "ipFamilies": ["IPv4"],
      "ports": [{"name": "http", "protocol": "TCP", "port": 80, "nodePort": 30080}],
      "loadBalancerSourceRanges": ["192.0.2.0/24"]}})");
}

void balancer_reply_lost(World& world) {
  world.cloud.inject(
      {.method = "POST", .path = "/loadbalancers", .kind = FakeOpenStack::Fault::Kind::lose_reply});
  order_balancer(world);
  world.run_until_stored("PENDING_CREATE", 100ms);
}

void balancer_settled(World& world) {
  order_balancer(world);
  world.run_until_stored(R"("ingress":[)");
  world.run_for(10s);
}

void balancer_deleting(World& world) {
  balancer_settled(world);
  discard(world, "Service", "web");
  world.run_until_stored("PENDING_DELETE");
  world.run_for(1s);
}

void named_cloud_settled(World& world) {
  world.cloud_name = "west";
  world.restart();
  order_small_machine(world, R"({"spec": {"cloud": "west"}})");
  join_worker(world);
  change(world, "Node", "worker", R"({"metadata": {"labels": {"davit.dev/cloud": "west"}}})");
  create(world, "Service", "web", R"({"spec": {"type": "LoadBalancer", "ipFamilies": ["IPv4"],
      "ports": [{"name": "http", "protocol": "TCP", "port": 80, "nodePort": 30080}]}})");
  change(world, "Service", "web", R"({"metadata": {"annotations": {"davit.dev/cloud": "west"}}})");
  world.run_until_stored(R"("ingress":[)");
  world.run_for(10s);
}

// Routes

void routes_settled(World& world) {
  const auto router = world.cloud.add("routers", {{"name", "edge"}, {"routes", json::Array()}});
  world.cloud.call("PUT", fmt::format("/network/v2.0/routers/{}/add_router_interface", router),
                   {{"subnet_id", FakeOpenStack::private_subnet}});
  world.restart();
  for (const auto& [name, range] : {std::pair("first", 1), std::pair("second", 2)}) {
    world.cloud.add_server(name);
    world.join(NodeBuilder(name).uninitialized());
    change(world, "Node", name,
           fmt::format(R"({{"spec": {{"podCIDR": "172.16.{0}.0/24",
                                      "podCIDRs": ["172.16.{0}.0/24"]}}}})",
                       range));
  }
  world.run_until_stored("RouteCreated");
  world.run_for(30s);
}

// Pools

void order_pool(World& world) {
  create(world, "CloudCluster", "prod", R"({"spec": {"primaryNetwork": "private"}})");
  create(world, "MachineDeployment", "workers", R"({"spec": {
      "clusterName": "prod", "replicas": 2, "failureDomains": ["az1"], "template": {
        "metadata": {"labels": {"tier": "web"}},
        "spec": {"nodeDrainTimeout": "10m",
                 "instance": {"image": "tiny", "flavor": "m1.small"}}}}})");
  create(world, "MachineHealthCheck", "workers", R"({"spec": {
      "clusterName": "prod", "selector": {"matchLabels": {"tier": "web"}},
      "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "timeout": "30s"}]}})");
}

void pool_settled(World& world) {
  order_pool(world);
  world.run_until_stored(R"("availableReplicas":2)");
  world.run_for(10s);
}

void pool_rolling(World& world) {
  pool_settled(world);
  change(world, "MachineDeployment", "workers",
         R"({"spec": {"template": {"spec": {"instance": {"sshKeyName": "admin"}}}}})");
  world.run_until_stored(R"("deletions":[)", 100ms);
}

void pool_healing(World& world) {
  pool_settled(world);
  set_unreachable(world, world.server.list<kube::Node>().front().metadata.name);
  world.run_until_stored(R"("replacements":[)");
}

// Services

void order_service(World& world) {
  create(world, "Secret", "login", R"({"stringData": {"token": "sesame"}})");
  create(world, "Secret", "parameters", R"({"stringData": {"json": "{\"admin\": \"root\"}"}})");
  create(world, "ServiceBroker", "data", R"({"spec": {"url": "https://broker.test",
      "insecureSkipTLSVerify": true,
      "auth": {"type": "Bearer", "secretName": "login"}}})");
  create(world, "ServiceInstance", "orders", R"({"spec": {
      "brokerName": "data", "className": "database", "planName": "small",
      "parameters": {"storageGB": 20, "backup": {"daily": true}},
      "parametersFrom": [{"secretKeyRef": {"name": "parameters", "key": "json"}}]}})");
}

void order_binding(World& world) {
  order_service(world);
  create(world, "ServiceBinding", "app", R"({"spec": {
      "instanceName": "orders", "secretName": "credentials", "parameters": {"role": "writer"}}})");
}

void service_settled(World& world) {
  order_binding(world);
  world.run_until_stored(R"("reason":"Bound")");
  world.run_for(10s);
}

void order_failing_service(World& world, BrokerFault::Kind fault) {
  world.broker.inject({.verb = BrokerVerb::provision, .kind = fault});
  order_service(world);
}

void upgrade_plan(World& world) {
  change(world, "ServiceInstance", "orders", R"({"spec": {"planName": "large"}})");
}

// Updates

void start_rollout(World& world, std::string_view policy = R"({"spec": {
    "paused": false, "maxConcurrent": 1, "backoff": "1m", "loadBalancerWait": "10s",
    "timeouts": {"stage": "9m", "drain": "9m", "reboot": "9m", "monitor": "9m", "settle": "5s"},
    "windows": [{"days": ["Tue"], "start": "00:00", "end": "24:00"}]}})") {
  create(world, "NodeRollout", "default", policy);
  for (const auto* name : {"first", "second"}) {
    world.join(NodeBuilder(name).label("davit.dev/updater-interface-version", "1"));
    add_pod_on(world, name);
    world.add_host(name);
  }
}

void roll_until(World& world, std::string_view text) {
  start_rollout(world);
  world.run_until_stored(text);
}

}  // namespace

std::vector<Scene> all_scenes() {
  return {
      {"nodes-stopped-and-absent", nodes_stopped_and_absent},
      {"node-started-again", node_started_again},
      {"machine-building-volumes", machine_building_volumes},
      {"machine-create-reply-lost", [](World& world) { lose_creation_reply(world, "servers"); }},
      {"machine-attach-reply-lost",
       [](World& world) { lose_creation_reply(world, "floatingips"); }},
      {"machine-settled", machine_settled},
      {"machine-absent", machine_absent},
      {"machine-lost", machine_lost},
      {"machine-draining", machine_draining},
      {"machine-half-deleted", machine_past_its_hooks},
      {"machine-maybe-duplicated", machine_of_unknown_fate},
      {"machine-awaiting-empty-searches", machine_awaiting_empty_searches},
      {"bastion-being-replaced", bastion_being_replaced},
      {"machine-adopted", machine_adopted},
      {"groups-building",
       [](World& world) {
         order_groups(world);
         world.run_until_stored("security-group-rules", 100ms);
       }},
      {"groups-settled", groups_settled},
      {"groups-deleting", groups_deleting},
      {"balancer-create-reply-lost", balancer_reply_lost},
      {"balancer-settled", balancer_settled},
      {"balancer-deleting", balancer_deleting},
      {"named-cloud-settled", named_cloud_settled},
      {"routes-settled", routes_settled},
      {"route-of-deleted-node",
       [](World& world) {
         routes_settled(world);
         discard(world, "Node", "second");
       }},
      {"pool-scaling",
       [](World& world) {
         order_pool(world);
         world.run_until_stored(R"("creations":[)", 100ms);
       }},
      {"pool-settled", pool_settled},
      {"pool-rolling", pool_rolling},
      {"pool-healing", pool_healing},
      {"service-call-unanswered",
       [](World& world) {
         order_failing_service(world, BrokerFault::Kind::hang_after_effect);
         world.run_until_stored(R"("phase":"Creating")");
       }},
      {"service-provisioning",
       [](World& world) {
         order_service(world);
         world.run_until_stored("AwaitingCreation");
       }},
      {"service-mitigating",
       [](World& world) {
         order_failing_service(world, BrokerFault::Kind::fail_after_effect);
         world.run_until_stored("Mitigat");
       }},
      {"service-synchronous",
       [](World& world) {
         world.broker.options().operation_time.reset();
         order_service(world);
         world.run_until_stored("dashboardURL");
         world.run_for(15s);
       }},
      {"service-binding",
       [](World& world) {
         order_binding(world);
         world.run_until_stored(R"("reason":"Binding")");
       }},
      {"service-settled", service_settled},
      {"service-updating",
       [](World& world) {
         service_settled(world);
         upgrade_plan(world);
         world.run_until_stored("AwaitingUpdate");
       }},
      {"service-deleting",
       [](World& world) {
         service_settled(world);
         world.remove_users_objects();
         world.run_until_stored("AwaitingDeletion");
       }},
      {"update-staging", [](World& world) { roll_until(world, "Staged"); }},
      {"update-draining", [](World& world) { roll_until(world, "PodsTerminating"); }},
      {"update-rebooting", [](World& world) { roll_until(world, R"("booting":"2")"); }},
      {"update-monitoring", [](World& world) { roll_until(world, "Monitoring"); }},
      {"update-stage-failed",
       [](World& world) {
         start_rollout(world, R"({"spec": {"version": "broken", "maxFailures": 1}})");
         world.run_until_stored(R"("failed":true)", 50ms);
       }},
      {"update-halted",
       [](World& world) {
         start_rollout(world, R"({"spec": {"version": "broken", "maxFailures": 1}})");
         world.run_until_stored("Halted");
       }},
  };
}

}  // namespace davit::testing
