#include "users.hpp"

#include <algorithm>

#include <davit/kube/node.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/names.hpp>
#include <davit/node/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

#include "cloud_users.hpp"
#include "link.hpp"

namespace davit::simulation {
namespace {

constexpr std::size_t most_of_a_kind = 3;

kube::Node node_on(std::string name, std::string provider_id, std::string scope) {
  kube::Node node{.metadata = {.name = std::move(name)},
                  .spec = {.provider_id = std::move(provider_id)}};
  node.metadata.annotations.emplace(node::scope_annotation, std::move(scope));
  return node;
}

void remove_with_bindings(KubeWorld& world, const kube::Resource& resource,
                          const std::string& name) {
  world.remove(resource, name);
  for (const auto& binding : world.witness.all(service::binding_resource)) {
    if (binding["spec"]["instanceName"].text() != name) continue;
    world.remove(service::binding_resource, name_of(binding));
  }
}

bool is_mitigation_blocked(json::View object) {
  const auto withheld = [&](json::View condition) {
    return condition["reason"].as_string() == "OrphanMitigationBlocked" &&
           condition["observedGeneration"].as_int() == object["metadata"]["generation"].as_int();
  };
  return std::ranges::any_of(object["status"]["conditions"].items(), withheld);
}

}  // namespace

void Users::move_in() {
  auto& world = *world_;
  const auto scope = add_neighbours();
  const std::string anchor(anchor_node);
  auto node =
      node_on(anchor, world.cloud->names().provider_id_prefix + add_instance(world, anchor), scope);
  node.status.readiness = kube::Readiness::ready;
  world.server.add(node);
  const auto first = world.below(2);
  for (auto number = first; number < first + 2; ++number) {
    add_instance(world, fmt::format("static-{}", number));
  }

  world.add(update::rollout_resource, std::string(update::rollout_name),
            fmt::format(R"({{"spec": {{"maxConcurrent": {}, "maxFailures": 0, "backoff": "1s",
              "timeouts": {{"stage": "20s", "drain": "20s", "reboot": "25s", "monitor": "20s",
                            "settle": "10s"}}}}}})",
                        world.update_cap));
  world.add(service::broker_resource, "data", R"({"spec": {"url": "https://broker.invalid"}})");
  add_service();
  if (!world.has_machines) return;
  world.add(machine::cluster_resource, "prod",
            fmt::format(R"({{"spec": {{"primaryNetwork": "{}"}}}})", world.cloud->names().network));
  if (world.chance(0.4)) change_groups();
  if (world.chance(0.5)) change_bastion();
  add_machine();
  add_machine();
}

/// What they own looks as much like ours, or like something abandoned, as it can.
std::string Users::add_neighbours() {
  auto& world = *world_;
  const OwnerMark mark{.cluster = "foreign-cluster", .owner = "foreign-owner"};
  const auto& names = world.cloud->names();
  const InstanceSpec spec{.name = "prod-bastion",
                          .image = names.image,
                          .machine_type = CloudModel::flavors[0],
                          .interfaces = {{.network = names.network}}};
  const auto provider = world.cloud->connect(Link::make(world, "neighbour", false));
  const auto bastion =
      std::get<InstanceStatus>(world.loop.run(provider->create(spec, mark)).value());

  auto scope = bastion.scope().to_string();
  const auto unknown = names.provider_id_prefix + "i-0000000";
  world.server.add(node_on("foreign-provider", "other:///vm-90001", scope));
  world.server.add(node_on("foreign-project", unknown + "2", "region-1/project-2"));
  auto ignored = node_on("foreign-ignored", unknown + "3", scope);
  ignored.metadata.labels.emplace(node::ignore_label, "true");
  world.server.add(ignored);
  world.add(kube::SecretObject::resource, std::string(foreign_secret), "{}");

  http::Request provision{
      .method = "PUT",
      .url = "https://broker.invalid/v2/service_instances/foreign?accepts_incomplete=true",
      .body = R"({"service_id": "database-id", "plan_id": "small-id", "organization_guid": "o",
                  "space_guid": "s"})"};
  provision.headers.set("X-Broker-API-Version", "2.17");
  provision.headers.set("Content-Type", "application/json");
  std::ignore = world.loop.run(world.broker.handler()(provision)).value();
  return scope;
}

void Users::act() {
  auto& world = *world_;
  if (world.due(faults::copy)) copy_instance();
  if (!world.chance(0.3)) return;
  const auto choice = world.below(10);
  if (choice < 4) {
    change_services();
  } else if (choice < 7) {
    change_machines();
  } else if (choice < 8) {
    change_nodes();
  } else {
    change_instances();
  }
}

void Users::act_last() {
  for (const auto& one : world_->witness.all(machine::machine_resource)) {
    const auto id = instance_id_of(one);
    if (!id.empty() && world_->chance(0.6)) lose_instance(*world_, id);
  }
}

json::View Users::pick(const kube::Resource& resource) {
  auto objects = world_->witness.all(resource);
  std::erase_if(objects, [](json::View object) {
    const auto name = name_of(object);
    return is_deleting(object) || name.starts_with(foreign_prefix) || name == anchor_node;
  });
  return objects.empty() ? json::View() : objects[world_->below(objects.size())];
}

void Users::add_machine() {
  if (world_->changes_since_snapshot) return;
  std::string extras;
  if (world_->chance(0.5)) extras += R"(, "rootVolume": {"sizeGiB": 1})";
  if (world_->chance(0.5)) extras += R"(, "floatingIP": {})";
  world_->add(machine::machine_resource, fmt::format("worker-{}", ++serial_),
              fmt::format(R"({{"spec": {{"clusterName": "prod", "nodeDrainTimeout": "20s",
                "instance": {{"image": "{}", "flavor": "{}"{}}}}}}})",
                          world_->cloud->names().image, CloudModel::flavors[0], extras));
}

void Users::change_bastion() {
  if (world_->changes_since_snapshot) return;
  const bool enabled = world_->chance(0.8);
  world_->patch(machine::cluster_resource, "prod",
                fmt::format(R"({{"spec": {{"bastion": {{"enabled": {},
                  "instance": {{"image": "{}", "flavor": "{}", "floatingIP": {{}}}}}}}}}})",
                            enabled, world_->cloud->names().image,
                            CloudModel::flavors.at(++bastions_ % CloudModel::flavors.size())));
}

void Users::change_groups() {
  world_->patch(
      machine::cluster_resource, "prod",
      fmt::format(R"({{"spec": {{"managedSecurityGroups": {{"workerNodesSecurityGroupRules": [
                  {{"name": "app", "direction": "ingress", "protocol": "tcp", "portRangeMin": {}}}]}}}}}})",
                  first_user_port + ++serial_));
}

void Users::change_machines() {
  auto& world = *world_;
  if (!world.has_machines || cluster_deleted_) return;
  const auto machines = world.witness.all(machine::machine_resource);
  const auto wanted = machines.size() - std::ranges::count_if(machines, is_deleting);
  const auto choice = world.below(10);
  if (choice < 1 && world.chance(0.6)) {
    cluster_deleted_ = true;
    world.remove(machine::cluster_resource, "prod");
    for (const auto& one : machines) world.remove(machine::machine_resource, name_of(one));
  } else if (choice < 3) {
    const auto cluster = world.witness.find(machine::cluster_resource, "prod");
    if (cluster["spec"]["managedSecurityGroups"].exists()) change_groups();
    change_bastion();
  } else if (wanted < 2 || (choice < 5 && wanted < most_of_a_kind)) {
    add_machine();
  } else if (const auto one = pick(machine::machine_resource); one.exists()) {
    world.remove(machine::machine_resource, name_of(one));
  }
}

void Users::add_service() {
  if (world_->changes_since_snapshot) return;
  const auto name = fmt::format("db-{}", ++serial_);
  world_->add(service::instance_resource, name,
              R"({"spec": {"brokerName": "data", "className": "database", "planName": "small"}})");
  add_binding(name);
}

void Users::add_binding(const std::string& instance) {
  if (world_->changes_since_snapshot) return;
  const auto name = fmt::format("app-{}", ++serial_);
  const std::string_view secret = world_->chance(0.1) ? foreign_secret : name;
  world_->add(
      service::binding_resource, name,
      fmt::format(R"({{"spec": {{"instanceName": "{}", "secretName": "{}"}}}})", instance, secret));
}

void Users::change_services() {
  auto& world = *world_;
  const auto instance = pick(service::instance_resource);
  const auto name = name_of(instance);
  const auto bindings = world.witness.all(service::binding_resource);
  const auto choice = world.below(10);
  if (!instance.exists()) {
    add_service();
  } else if (choice < 3) {
    const bool small = instance["spec"]["planName"].as_string() == "small";
    world.patch(service::instance_resource, name,
                fmt::format(R"({{"spec": {{"planName": "{}"}}}})", small ? "large" : "small"));
  } else if (choice < 5) {
    remove_with_bindings(world, service::instance_resource, name);
  } else if (choice < 8 && bindings.size() < most_of_a_kind) {
    add_binding(name);
  } else if (const auto binding = pick(service::binding_resource); binding.exists()) {
    world.remove(service::binding_resource, name_of(binding));
  }
}

void Users::remove_node(json::View node) {
  world_->journal.note("user", "deletes Node {}", name_of(node));
  world_->node_uids_deleted_by_users.insert(node["metadata"]["uid"].text());
  world_->remove(kube::Node::resource, name_of(node));
}

void Users::change_nodes() {
  auto& world = *world_;
  const auto node = pick(kube::Node::resource);
  const auto choice = world.below(3);
  if (choice == 0) {
    world.patch(update::rollout_resource, std::string(update::rollout_name),
                fmt::format(R"({{"spec": {{"paused": {}}}}})", world.chance(0.5)));
  } else if (choice == 1 && node.exists()) {
    remove_node(node);
  } else if (is_opted_in(node)) {
    world.patch(kube::Node::resource, name_of(node),
                fmt::format(R"({{"metadata": {{"labels": {{"{}": null}}}}}})",
                            update::default_opt_in_label));
  }
}

/// Behind the controllers' backs.
void Users::change_instances() {
  auto& world = *world_;
  const auto id =
      instance_id_of(pick(world.chance(0.5) ? machine::machine_resource : kube::Node::resource));
  const auto instance = world.asset(id);
  if (!instance) return;
  if (instance->state == InstanceState::stopped) {
    set_power(world, id, true);
  } else if (instance->state == InstanceState::running && world.chance(0.45)) {
    set_power(world, id, false);
  } else {
    lose_instance(world, id);
  }
}

void Users::copy_instance() {
  auto& world = *world_;
  if (world.in_use.empty()) return;
  const auto id =
      std::next(world.in_use.begin(), static_cast<int>(world.below(world.in_use.size())))->first;
  copy_marked(world, id, fmt::format("copy-{}", ++serial_));
}

void Users::tidy_up() {
  auto& world = *world_;
  const std::string rollout(update::rollout_name);
  if (world.witness.find(update::rollout_resource, rollout)["spec"]["paused"].as_bool() == true) {
    world.patch(update::rollout_resource, rollout, R"({"spec": {"paused": false}})");
  }
  std::multiset<std::string> live_names;
  for (const auto& one : std::vector(world.assets())) {
    if (one.kind != ResourceKind::instance) continue;
    if (one.state != InstanceState::failed) live_names.insert(one.name);
    if (one.state == InstanceState::stopped) set_power(world, one.id, true);
  }
  // A copy keeps a new instance from being made under the same mark.
  for (const auto& resource : {machine::machine_resource, machine::cluster_resource}) {
    for (const auto& object : world.witness.all(resource)) {
      for (const auto condition : object["status"]["conditions"].items()) {
        if (condition["status"].as_string() == "True") continue;
        delete_copies_named_in(world, condition["message"].text());
      }
    }
  }
  // A Node that lost its instance before it was initialized is not known to be ours.
  for (const auto& node : world.witness.all(kube::Node::resource)) {
    if (node["metadata"]["annotations"][node::scope_annotation].exists()) continue;
    const auto id = instance_id_of(node);
    if (id.empty() ? !live_names.contains(name_of(node)) : !world.asset(id)) remove_node(node);
  }
  for (const auto& node : world.witness.all(kube::Node::resource)) {
    if (!opted_out_after_reboot(node)) continue;
    world.patch(kube::Node::resource, name_of(node), R"({"spec": {"unschedulable": false}})");
  }
  // A creation that the broker has failed waits for a new spec.
  for (const auto& resource : {service::instance_resource, service::binding_resource}) {
    for (const auto& object : world.witness.all(resource)) {
      const bool blocked = is_mitigation_blocked(object);
      if (is_deleting(object) || (!blocked && phase_of(object) != "Failed")) continue;
      // A broker that still holds the failed attempt refuses a new spec too.
      if (blocked && object["spec"]["parameters"].exists()) {
        remove_with_bindings(world, resource, name_of(object));
        continue;
      }
      world.patch(resource, name_of(object),
                  fmt::format(R"({{"spec": {{"parameters": {{"try": {}}}}}}})", ++serial_));
    }
  }
}

}  // namespace davit::simulation
