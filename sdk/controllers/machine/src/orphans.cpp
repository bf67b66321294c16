#include <davit/cloud/security_group.hpp>
#include <davit/kube/api.hpp>
#include <davit/machine/orphans.hpp>
#include <davit/runtime/take_over.hpp>

#include "node_link.hpp"

namespace davit::machine {
namespace {

/// By cluster id.
using ClusterKeys = std::map<std::string, kube::ObjectKey>;

Task<void> read_claims(kube::Client client, Clouds cloud, ClusterKeys& keys, Claims& claims) {
  DAVIT_CO_TRY(const auto clusters, co_await kube::Api<CloudCluster>(client).list());
  DAVIT_CO_TRY(const auto machines, co_await kube::Api<Machine>(client).list());
  DAVIT_CO_TRY(const auto nodes, co_await kube::Api<kube::Node>(client).list());
  DAVIT_CO_TRY(const auto here, co_await runtime::read_cluster_uid(client));
  const auto add_instance = [&](std::string_view provider_id, const std::string& claimant) {
    for (auto& id : instance_ids_in(cloud, provider_id)) claims.instance_ids.emplace(id, claimant);
  };
  const auto add_owner = [&](const auto& object, const InstanceRecord& record) {
    const auto& annotations = object.metadata.annotations;
    auto claimant = fmt::format("{} {}", object.resource.kind, object.metadata.key().to_string());
    claims.hold({.owner = record.mark.owner}, record);
    // A restored object has its ids only in its annotations. Even a copy's count here.
    claims.marks.emplace("", std::string(kube::value_of(annotations, owner_id_annotation)));
    add_instance(record.provider_id, claimant);
    return claimant;
  };
  for (const auto& cluster : clusters) {
    // No other id counts: a copied object may carry that of a cluster which lives elsewhere.
    const auto id = own_status(cluster).cluster_id;
    keys[id] = cluster.metadata.key();
    auto& reason = claims.clusters[id];
    if (runtime::has_other_home(cluster_resource, cluster.metadata, cluster.status.conditions,
                                cluster.status != CloudCluster::Status(), here)) {
      reason = "its CloudCluster may be another Kubernetes cluster's";
    }
    add_owner(cluster, cluster.status.bastion);
    claims.hold({id, groups_owner}, cluster.status.groups.record);
  }
  for (const auto& machine : machines) {
    add_instance(machine.spec.provider_id, add_owner(machine, machine.status.instance));
    claims.marks.insert({.owner = new_owner_id(machine.metadata)});
  }
  for (const auto& node : nodes) {
    const auto& name = node.metadata.name;
    add_instance(node.spec.provider_id, "Node " + name);
    if (node.spec.provider_id.empty()) {
      claims.instance_names.emplace(short_name_of(name), "Node " + name);
    }
  }
  co_return ok();
}

bool is_of_a_machine_or_bastion(const OwnedResource& resource, const ClusterKeys& keys) {
  const auto& id = resource.owner.owner;
  if (!runtime::may_be_id_of(machine_resource, id) &&
      !runtime::may_be_id_of(cluster_resource, id)) {
    return false;
  }
  const auto cluster = keys.find(resource.owner.cluster);
  if (cluster == keys.end()) return true;  // An id is bound to its owner's namespace and name.
  const auto& key = cluster->second;
  return is_named_after_owner(resource, [&](const std::string& name) {
    return (name == key.name + "-bastion" && runtime::is_id_of(cluster_resource, key, id)) ||
           runtime::is_id_of(machine_resource, {.name = name, .ns = key.ns}, id);
  });
}

}  // namespace

std::vector<OwnerKind> owner_kinds(const kube::Client& client, const Cloud& cloud) {
  const auto keys = std::make_shared<ClusterKeys>();
  return {{.add_claims = [=](Claims& claims) { return read_claims(client, cloud, *keys, claims); },
           .can_have_made = [=](auto& one) { return is_of_a_machine_or_bastion(one, *keys); }},
          {.can_have_made = [](auto& one) { return one.owner.owner == groups_owner; },
           .list_parts = [=] { return SecurityGroupDriver::list_marked(cloud, groups_owner); },
           .make_driver =
               [=] { return std::make_shared<SecurityGroupDriver>(cloud, SecurityGroupsSpec()); }}};
}

Task<std::vector<Unowned>> find_unowned(kube::Client client, Cloud cloud, OrphanOptions options) {
  co_return co_await davit::find_unowned(cloud, owner_kinds(client, cloud), std::move(options));
}

}  // namespace davit::machine
