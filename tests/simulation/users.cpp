#include "users.hpp"

#include <algorithm>

#include <davit/kube/node.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/names.hpp>
#include <davit/node/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

namespace davit::simulation {
namespace {

constexpr std::size_t most_of_a_kind = 3;

kube::Node node_on(std::string name, std::string provider_id, std::string scope) {
  kube::Node node{.metadata = {.name = std::move(name)},
                  .spec = {.provider_id = std::move(provider_id)}};
  node.metadata.annotations.emplace(node::scope_annotation, std::move(scope));
  return node;
}

void set_power(World& world, const std::string& id, InstanceState state) {
  world.journal.note("user", "makes instance {} {}", id, to_string(state));
  world.cloud->edit_instance(id, [state](InstanceStatus::Fields& fields) { fields.state = state; });
}

void lose_instance(World& world, const std::string& id) {
  world.journal.note("user", "deletes instance {}", id);
  world.cloud->erase_instance(id);
}

void remove_with_bindings(World& world, const kube::Resource& resource, const std::string& name) {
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
  add_neighbours();
  const auto anchor = world.cloud->add_instance(std::string(anchor_node));
  auto node = node_on(anchor.name(), anchor.identifier().provider_id(), anchor.scope().to_string());
  node.status.readiness = kube::Readiness::ready;
  world.server.add(node);
  const auto first = world.below(2);
  for (auto number = first; number < first + 2; ++number) {
    world.cloud->add_instance(fmt::format("static-{}", number));
  }

  world.add(update::rollout_resource, std::string(update::rollout_name),
            fmt::format(R"({{"spec": {{"maxConcurrent": {}, "maxFailures": 0, "backoff": "1s",
              "timeouts": {{"stage": "20s", "drain": "20s", "reboot": "25s", "monitor": "20s",
                            "settle": "10s"}}}}}})",
                        world.update_cap));
  world.add(service::broker_resource, "data", R"({"spec": {"url": "https://broker.invalid"}})");
  add_service();
  if (!world.has_machines) return;
  world.add(machine::cluster_resource, "prod", R"({"spec": {"primaryNetwork": "private"}})");
  if (world.chance(0.5)) change_bastion();
  add_machine();
  add_machine();
}

/// What they own looks as much like ours, or like something abandoned, as it can.
void Users::add_neighbours() {
  auto& world = *world_;
  const OwnerMark mark{.cluster = "foreign-cluster", .owner = "foreign-owner"};
  InstanceSpec spec;
  spec.name = "prod-bastion";
  spec.machine_type = "small";
  spec.interfaces.push_back({.network = "private"});
  const auto bastion =
      std::get<InstanceStatus>(world.loop.run(world.cloud->create(spec, mark)).value());

  const auto scope = bastion.scope().to_string();
  world.server.add(node_on("foreign-provider", "other:///vm-90001", scope));
  world.server.add(node_on("foreign-project", "fake:///vm-90002", "region-1/project-2"));
  auto ignored = node_on("foreign-ignored", "fake:///vm-90003", scope);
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
}

void Users::act() {
  auto& world = *world_;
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
                "instance": {{"image": "tiny", "flavor": "small"{}}}}}}})",
                          extras));
}

void Users::change_bastion() {
  if (world_->changes_since_snapshot) return;
  const bool enabled = world_->chance(0.8);
  world_->patch(machine::cluster_resource, "prod",
                fmt::format(R"({{"spec": {{"bastion": {{"enabled": {},
                  "instance": {{"image": "tiny", "flavor": "size-{}", "floatingIP": {{}}}}}}}}}})",
                            enabled, ++serial_));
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
  const auto instance = world.instance(id);
  if (!instance) return;
  if (instance->state() == InstanceState::stopped) {
    set_power(world, id, InstanceState::running);
  } else if (instance->state() == InstanceState::running && world.chance(0.45)) {
    set_power(world, id, InstanceState::stopped);
  } else {
    lose_instance(world, id);
  }
}

void Users::tidy_up() {
  auto& world = *world_;
  const std::string rollout(update::rollout_name);
  if (world.witness.find(update::rollout_resource, rollout)["spec"]["paused"].as_bool() == true) {
    world.patch(update::rollout_resource, rollout, R"({"spec": {"paused": false}})");
  }
  std::multiset<std::string> live_names;
  for (const auto& instance : world.cloud->instances()) {
    live_names.insert(instance.name());
    if (instance.state() != InstanceState::stopped) continue;
    set_power(world, instance.identifier().id, InstanceState::running);
  }
  // A Node that lost its instance before it was initialized is not known to be ours.
  for (const auto& node : world.witness.all(kube::Node::resource)) {
    if (node["metadata"]["annotations"][node::scope_annotation].exists()) continue;
    const auto id = instance_id_of(node);
    if (id.empty() ? !live_names.contains(name_of(node)) : !world.instance(id)) remove_node(node);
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
