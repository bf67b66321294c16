#include "invariants.hpp"

#include <algorithm>

#include <davit/http/url.hpp>
#include <davit/kube/node.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/names.hpp>
#include <davit/node/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

#include "cloud_checks.hpp"

namespace davit::simulation {
namespace {

void record_write(KubeWorld& world, const kube::Resource& resource, json::View before,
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
  if (const auto phase = phase_of(after); !phase.empty() && phase != phase_of(before)) {
    journal.reached(fmt::format("{} {}", resource.kind, phase));
    if (phase == "Mitigating") journal.reached("orphan mitigated");
  }
}

void check_node(KubeWorld& world, json::View before, json::View after) {
  auto& journal = world.journal;
  const auto name = name_of(before);
  if (!after.exists()) {
    if (world.node_uids_deleted_by_users.contains(before["metadata"]["uid"].text())) return;
    journal.reached("Node deleted by a manager");
    const auto id = instance_id_of(before);
    const bool excused = world.hidden_too_long.contains(id) || seems_deleted(world, id);
    if (id.empty() || (world.asset(id) && !excused)) {
      journal.violation("live Node {} was deleted", name);
    }
    return;
  }
  if (has_taint(before, node::uninitialized_taint) &&
      !has_taint(after, node::uninitialized_taint)) {
    journal.reached("Node initialized");
    const auto instance = world.asset(instance_id_of(after));
    if (instance_id_of(after).empty() || (instance && instance->name != name)) {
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

void check_shadows(KubeWorld& world) {
  const auto updating = static_cast<std::size_t>(
      std::ranges::count_if(world.witness.all(update::shadow_resource), is_updating));
  if (updating == world.update_cap) world.journal.reached("update cap reached");
  if (updating <= world.update_cap) return;
  world.journal.violation("{} Nodes are updating, and the cap is {}", updating, world.update_cap);
}

/// Keeps `KubeWorld::in_use` current.
void note_use(KubeWorld& world, const kube::Resource& resource, json::View object, bool deleted) {
  const auto name = name_of(object);
  const auto status = object["status"];
  std::string id;
  if (resource == machine::machine_resource) {
    id = instance_id_of(object);
  } else if (resource == machine::cluster_resource) {
    id = instance_id_in(status["bastion"]["providerID"]);
    const auto instance = world.asset(id);
    const auto wanted = object["spec"]["bastion"];
    const auto is_wanted = [&](const std::optional<Asset>& one) {
      return one && wanted["enabled"].as_bool() == true &&
             one->flavor == wanted["instance"]["flavor"].text();
    };
    if (!is_wanted(instance)) id.clear();
    std::erase_if(world.in_use, [&](const auto& entry) {
      return entry.second == name && !is_wanted(world.asset(entry.first));
    });
  } else if (resource == service::instance_resource || resource == service::binding_resource) {
    if (has_condition(object, "Ready")) id = status["id"].text();
  } else {
    return;
  }
  if (deleted || is_deleting(object)) {
    std::erase_if(world.in_use, [&](const auto& entry) { return entry.second == name; });
  } else if (!id.empty()) {
    world.in_use.emplace(id, name);
  }
}

void check_not_in_use(KubeWorld& world, const std::string& id) {
  const auto user = world.in_use.find(id);
  if (user == world.in_use.end()) return;
  world.journal.violation("{} has used {}, and its deletion was requested", user->second, id);
}

/// The id of what the broker still holds for the object, or nothing.
std::string remains_of(const KubeWorld& world, const kube::Resource& resource, json::View object) {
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

void check_write(KubeWorld& world, const kube::Resource& resource, json::View before,
                 json::View after) {
  record_write(world, resource, before, after);
  note_use(world, resource, after.exists() ? after : before, !after.exists());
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
  if (resource == machine::cluster_resource && owner_id_of(before) != owner_id_of(after)) {
    world.removed_at[owner_id_of(before)] = world.now();  // Its bastion has gone.
  }

  if (!after.exists() || (has_finalizer(before) && !has_finalizer(after))) {
    if (resource == machine::machine_resource || resource == machine::cluster_resource) {
      const auto owner = owner_id_of(before);
      if (!owner.empty()) check_removal(world, {.owner = owner}, name);
      const auto cluster = before["status"]["clusterID"].text();
      if (resource == machine::cluster_resource && !cluster.empty()) {
        check_removal(world, {.cluster = cluster}, name);
      }
    }
    if (const auto id = remains_of(world, resource, before); !id.empty()) {
      journal.violation("the finalizer of {} {} went before {}", resource.kind, name, id);
    }
  }
}

void check_broker_calls(KubeWorld& world) {
  const auto& calls = world.broker.calls();
  for (; world.broker_calls_checked < calls.size(); ++world.broker_calls_checked) {
    const auto& request = calls[world.broker_calls_checked].request;
    world.journal.note("broker", "{} {}", request.method, request.url);
    if (request.method != "DELETE") continue;
    check_not_in_use(world, http::Url::parse(request.url).value().segments.back());
  }
}

}  // namespace davit::simulation
