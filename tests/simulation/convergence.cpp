#include "convergence.hpp"

#include <algorithm>

#include <davit/kube/node.hpp>
#include <davit/kube/secret.hpp>
#include <davit/machine/names.hpp>
#include <davit/node/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

#include "cloud_checks.hpp"
#include "hosts.hpp"

namespace davit::simulation {
namespace {

constexpr Code unmet = Code::failed_precondition;

Result<void> deletions_are_done(const KubeWorld& world) {
  for (const auto& resource : {machine::machine_resource, machine::cluster_resource,
                               service::binding_resource, service::instance_resource}) {
    for (const auto& object : world.witness.all(resource)) {
      if (!is_deleting(object)) continue;
      return fail(unmet, "{} {} is still being deleted", resource.kind, name_of(object));
    }
  }
  return ok();
}

Result<void> nodes_match_instances(const KubeWorld& world) {
  for (const auto& node : world.witness.all(kube::Node::resource)) {
    const auto name = name_of(node);
    if (name.starts_with(foreign_prefix)) continue;
    if (!world.asset(instance_id_of(node))) return fail(unmet, "Node {} has no instance", name);
    if (!node["spec"]["taints"].items().empty()) return fail(unmet, "Node {} is tainted", name);
    if (node["status"]["addresses"].items().empty()) {
      return fail(unmet, "Node {} has no address", name);
    }
    if (name != cordoned_node && node["spec"]["unschedulable"].as_bool() == true) {
      return fail(unmet, "Node {} is cordoned", name);
    }
  }
  return ok();
}

Result<void> updates_are_done(const KubeWorld& world) {
  const auto& witness = world.witness;
  for (const auto& node : witness.all(kube::Node::resource)) {
    if (!is_opted_in(node)) continue;
    const auto shadow = witness.find(update::shadow_resource, name_of(node));
    if (is_updating(shadow) || shadow["status"]["currentVersion"].text() != newest_version) {
      return fail(unmet, "Node {} is not up to date", name_of(node));
    }
  }
  for (const auto& shadow : witness.all(update::shadow_resource)) {
    if (is_opted_in(witness.find(kube::Node::resource, name_of(shadow)))) continue;
    return fail(unmet, "NodeShadow {} has leaked", name_of(shadow));
  }
  const auto rollout = witness.find(update::rollout_resource, std::string(update::rollout_name));
  if (!rollout["status"]["slots"].items().empty()) return fail(unmet, "an update slot is held");
  return ok();
}

Holding holding_of(const KubeWorld& world, json::View owner, json::View wanted, std::string id) {
  const bool has_root = wanted["rootVolume"].exists() || world.cloud->names().always_has_volume;
  const auto instance = world.asset(id);
  // Of two servers that ask for one port, the recorded one may be the one that fails.
  const bool failed =
      instance && instance->state == InstanceState::failed && world.twins.contains(id);
  return {.owner = owner_id_of(owner),
          .name = name_of(owner),
          .instance = std::move(id),
          .volumes = has_root ? 1 : 0,
          .floating_ip = wanted["floatingIP"].exists(),
          .lost = !instance,
          .failed = failed};
}

/// Fails unless the workers' group has the spec's rule, and none of an earlier spec.
Result<Holding> holding_of_groups(const KubeWorld& world, json::View cluster) {
  const auto rules = cluster["spec"]["managedSecurityGroups"]["workerNodesSecurityGroupRules"];
  const std::set wanted{static_cast<int>(rules.items().at(0)["portRangeMin"].as_int().value_or(0))};
  for (const auto& one : world.assets()) {
    if (one.kind != ResourceKind::other || !one.name.ends_with("-worker")) continue;
    auto ports = world.cloud->open_ports(one.id);
    ports.erase(ports.begin(), ports.upper_bound(first_user_port));
    if (ports == wanted && has_condition(cluster, "SecurityGroupsReady")) {
      return Holding{.owner = one.owner.owner, .name = "the cluster"};
    }
  }
  return fail(unmet, "the security groups are not those of the spec");
}

Result<void> cloud_matches_machines(const KubeWorld& world) {
  std::vector<Holding> holdings;
  for (const auto& one : world.witness.all(machine::machine_resource)) {
    holdings.push_back(holding_of(world, one, one["spec"]["instance"], instance_id_of(one)));
    const auto phase = one["status"]["phase"].text();
    const auto& holding = holdings.back();
    if (holding.lost || holding.failed ? phase != "Failed"
                                       : phase != "Running" || !has_condition(one, "Ready")) {
      return fail(unmet, "Machine {} is not Ready, in the phase '{}'", name_of(one), phase);
    }
  }
  for (const auto& cluster : world.witness.all(machine::cluster_resource)) {
    const auto bastion = cluster["spec"]["bastion"];
    const bool has_bastion = bastion["enabled"].as_bool() == true;
    if (cluster["spec"]["managedSecurityGroups"].exists()) {
      DAVIT_TRY(auto groups, holding_of_groups(world, cluster));
      groups.security_groups = has_bastion ? 3 : 2;
      holdings.push_back(std::move(groups));
    }
    if (!has_bastion) continue;
    const auto instance = world.asset(instance_id_in(cluster["status"]["bastion"]["providerID"]));
    if (!instance || instance->flavor != bastion["instance"]["flavor"].text()) {
      return fail(unmet, "the bastion is not that of the spec");
    }
    holdings.push_back(holding_of(world, cluster, bastion["instance"], instance->id));
    if (!has_condition(cluster, "BastionReady") && !holdings.back().failed) {
      return fail(unmet, "the bastion is not ready");
    }
  }
  return check_holdings(world, holdings);
}

Result<void> broker_matches_instances(const KubeWorld& world) {
  std::map<std::string, std::string> held;
  for (const auto& one : world.broker.instances()) {
    held[one.subject.instance_id] = one.subject.plan_id;
  }
  if (held.erase(std::string(foreign_prefix)) == 0) {
    return fail(unmet, "someone else's service instance is gone");
  }
  for (const auto& one : world.witness.all(service::instance_resource)) {
    const auto plan = held.extract(one["status"]["id"].text());
    const bool on_plan = plan && (plan.mapped() == one["spec"]["planName"].text() + "-id" ||
                                  world.names_with_lost_edits.contains(name_of(one)));
    if (!on_plan || !has_condition(one, "Ready") || !has_condition(one, "Synced")) {
      return fail(unmet, "ServiceInstance {} is not what its spec asks for", name_of(one));
    }
  }
  if (!held.empty()) return fail(unmet, "service instance {} has leaked", held.begin()->first);
  return ok();
}

Result<void> broker_matches_bindings(const KubeWorld& world) {
  std::map<std::string, std::string> held;
  for (auto& one : world.broker.bindings()) {
    const auto* password = one.credentials["password"].if_string();
    held[one.subject.binding_id] = password != nullptr ? std::string(*password) : "";
  }
  for (const auto& one : world.witness.all(service::binding_resource)) {
    const auto secret_name = one["spec"]["secretName"].text();
    if (secret_name == foreign_secret) continue;
    const auto password = held.extract(one["status"]["id"].text());
    auto secret = world.server.find<kube::SecretObject>({secret_name, "default"});
    if (!password || !secret || secret->data["password"] != Secret(password.mapped()) ||
        !has_condition(one, "Ready")) {
      return fail(unmet, "ServiceBinding {} lacks the broker's credentials", name_of(one));
    }
  }
  if (!held.empty()) return fail(unmet, "service binding {} has leaked", held.begin()->first);
  return ok();
}

}  // namespace

Result<void> check_convergence(const KubeWorld& world) {
  DAVIT_CHECK(deletions_are_done(world));
  DAVIT_CHECK(nodes_match_instances(world));
  DAVIT_CHECK(updates_are_done(world));
  DAVIT_CHECK(cloud_matches_machines(world));
  DAVIT_CHECK(broker_matches_instances(world));
  return broker_matches_bindings(world);
}

}  // namespace davit::simulation
