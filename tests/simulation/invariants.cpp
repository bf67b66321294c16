#include "invariants.hpp"

#include <algorithm>

#include <davit/kube/node.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/names.hpp>
#include <davit/node/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

namespace davit::simulation {
namespace {

/// Every instance too, with an empty mark if it has none.
std::vector<OwnedResource> cloud_contents(const World& world) {
  auto contents = world.cloud->resources();
  for (const auto& instance : world.cloud->instances()) {
    contents.push_back({.id = instance.identifier().id,
                        .name = instance.name(),
                        .owner = instance.fields().owner.value_or(OwnerMark())});
  }
  return contents;
}

void record_write(World& world, const kube::Resource& resource, json::View before,
                  json::View after) {
  auto& journal = world.journal;
  if (!after.exists()) {
    journal.note("object", "{} {} is gone", resource.kind, name_of(before));
    journal.reached(fmt::format("{} deleted", resource.kind));
    return;
  }
  if (journal.keeps_history()) {
    const auto old = before.exists() ? before.to_value().as_object() : json::Object();
    journal.note("object", "{} {} {}", resource.kind, name_of(after),
                 json::write(json::merge_patch_between(old, after.to_value().as_object())));
  }
  const auto phase_of = [&](json::View object) {
    const bool shadow = resource == update::shadow_resource;
    return (shadow ? object["spec"]["state"] : object["status"]["phase"]).text();
  };
  if (const auto phase = phase_of(after); !phase.empty() && phase != phase_of(before)) {
    journal.reached(fmt::format("{} {}", resource.kind, phase));
    if (phase == "Mitigating") journal.reached("orphan mitigated");
  }
}

void check_node(World& world, json::View before, json::View after) {
  auto& journal = world.journal;
  const auto name = name_of(before);
  if (!after.exists()) {
    if (world.node_uids_deleted_by_users.contains(before["metadata"]["uid"].text())) return;
    journal.reached("Node deleted by a manager");
    const auto id = instance_id_of(before);
    if (id.empty() || world.instance(id)) journal.violation("live Node {} was deleted", name);
    return;
  }
  if (has_taint(before, node::uninitialized_taint) &&
      !has_taint(after, node::uninitialized_taint)) {
    journal.reached("Node initialized");
    const auto instance = world.instance(instance_id_of(after));
    if (instance_id_of(after).empty() || (instance && instance->name() != name)) {
      journal.violation("Node {} was initialized without its own instance", name);
    }
  }
  if (!has_taint(before, node::shutdown_taint) && has_taint(after, node::shutdown_taint)) {
    journal.reached("Node tainted as shut down");
  }
  if (name == cordoned_node && after["spec"]["unschedulable"].as_bool() != true) {
    journal.violation("the administrator's cordon of Node {} was undone", name);
  }
}

void check_shadows(World& world) {
  const auto updating = static_cast<std::size_t>(
      std::ranges::count_if(world.witness.all(update::shadow_resource), is_updating));
  if (updating == world.update_cap) world.journal.reached("update cap reached");
  if (updating <= world.update_cap) return;
  world.journal.violation("{} Nodes are updating, and the cap is {}", updating, world.update_cap);
}

/// The id of something that the object owns and that still exists, or nothing.
std::string remains_of(const World& world, const kube::Resource& resource, json::View object) {
  const bool is_cluster = resource == machine::cluster_resource;
  if (is_cluster || resource == machine::machine_resource) {
    const auto id = is_cluster ? object["status"]["clusterID"].text() : owner_id_of(object);
    for (const auto& one : cloud_contents(world)) {
      if (!id.empty() && id == (is_cluster ? one.owner.cluster : one.owner.owner)) return one.id;
    }
  }
  auto id = object["status"]["id"].text();
  if (resource == service::instance_resource) {
    for (const auto& one : world.broker.instances()) {
      if (one.subject.instance_id == id) return id;
    }
  } else if (resource == service::binding_resource) {
    for (const auto& one : world.broker.bindings()) {
      if (one.subject.binding_id == id) return id;
    }
  }
  return {};
}

}  // namespace

void check_write(World& world, const kube::Resource& resource, json::View before,
                 json::View after) {
  record_write(world, resource, before, after);
  if (resource == update::shadow_resource) check_shadows(world);
  if (!before.exists()) return;

  auto& journal = world.journal;
  const auto name = name_of(before);
  if (name.starts_with(foreign_prefix)) {
    journal.violation("{} {} is someone else's, and was changed", resource.kind, name);
  }
  const auto provider_id = before["spec"]["providerID"].text();
  if (after.exists() && !provider_id.empty() && after["spec"]["providerID"].text() != provider_id) {
    journal.violation("the providerID of {} {} was overwritten", resource.kind, name);
  }
  if (resource == kube::Node::resource) check_node(world, before, after);

  const bool was_held = !before["metadata"]["finalizers"].items().empty();
  if (!after.exists() || (was_held && after["metadata"]["finalizers"].items().empty())) {
    if (const auto id = remains_of(world, resource, before); !id.empty()) {
      journal.violation("the finalizer of {} {} went before {}", resource.kind, name, id);
    }
  }
}

void check_cloud_deletion(World& world, const std::string& id) {
  auto& journal = world.journal;
  const auto contents = cloud_contents(world);
  const auto target = std::ranges::find(contents, id, &OwnedResource::id);
  if (target == contents.end()) return;
  if (target->owner.owner.empty() || target->owner.owner.starts_with(foreign_prefix)) {
    journal.violation("{} is someone else's, and its deletion was requested", id);
  }
  if (target->name == "prod-bastion") journal.reached("bastion destroyed");
  for (const auto& one : world.witness.all(machine::machine_resource)) {
    if (is_deleting(one) || owner_id_of(one) != target->owner.owner) continue;
    if (target->kind == ResourceKind::instance && instance_id_of(one) != id) {
      journal.reached("duplicate destroyed");
    } else {
      journal.violation("Machine {} needs {}, and its deletion was requested", name_of(one), id);
    }
  }
}

void check_attachment(World& world, const std::string& instance_id, const OwnerMark& owner) {
  const auto instance = world.instance(instance_id);
  if (!instance || instance->fields().owner == owner) return;
  world.journal.violation("{} is someone else's, and was given a floating IP", instance_id);
}

}  // namespace davit::simulation
