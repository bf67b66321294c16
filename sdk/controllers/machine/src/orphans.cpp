#include <algorithm>
#include <map>
#include <set>

#include <davit/core/detail/text.hpp>
#include <davit/kube/api.hpp>
#include <davit/machine/orphans.hpp>
#include <davit/runtime/take_over.hpp>

#include "identity.hpp"
#include "node_link.hpp"

namespace davit::machine {
namespace {

/// All that Kubernetes holds which could make a resource someone's.
struct Claims {
  Cloud cloud;
  std::set<std::string, std::less<>> cluster_ids;
  /// Of CloudClusters whose Machines another Kubernetes cluster may hold.
  std::set<std::string, std::less<>> foreign_cluster_ids;
  std::set<std::string, std::less<>> owner_ids;
  /// Who names each instance, by its id.
  std::map<std::string, std::string> instances;
  /// The short names of Nodes that have no providerID yet, in lower case.
  std::set<std::string> node_names;

  void add_instance(std::string_view provider_id, const std::string& claimant) {
    for (const auto& id : instance_ids_in(cloud, provider_id)) instances.emplace(id, claimant);
  }

  /// A restored object has its ids only in its annotations. Even a copy's count here.
  void add_owner(const kube::ObjectMeta& metadata, const InstanceRecord& record,
                 const std::string& claimant) {
    owner_ids.insert(record.mark.owner);
    owner_ids.emplace(kube::value_of(metadata.annotations, owner_id_annotation));
    add_instance(record.provider_id, claimant);
  }
};

Task<Claims> read_claims(kube::Client client, Cloud cloud) {
  DAVIT_CO_TRY(const auto clusters, co_await kube::Api<CloudCluster>(client).list());
  DAVIT_CO_TRY(const auto machines, co_await kube::Api<Machine>(client).list());
  DAVIT_CO_TRY(const auto nodes, co_await kube::Api<kube::Node>(client).list());
  DAVIT_CO_TRY(const auto here, co_await runtime::read_cluster_uid(client));
  Claims claims{.cloud = std::move(cloud)};
  for (const auto& cluster : clusters) {
    // No other id counts: a copied object may carry that of a cluster which lives elsewhere.
    const bool foreign =
        runtime::has_other_home(cluster_resource, cluster.metadata, cluster.status.conditions,
                                cluster.status != CloudCluster::Status(), here);
    (foreign ? claims.foreign_cluster_ids : claims.cluster_ids)
        .insert(own_status(cluster).cluster_id);
    claims.add_owner(cluster.metadata, cluster.status.bastion,
                     "CloudCluster " + cluster.metadata.key().to_string());
  }
  for (const auto& machine : machines) {
    const auto claimant = "Machine " + machine.metadata.key().to_string();
    claims.add_owner(machine.metadata, machine.status.instance, claimant);
    claims.owner_ids.insert(runtime::derive_owner_id(machine_resource, machine.metadata));
    claims.add_instance(machine.spec.provider_id, claimant);
  }
  for (const auto& node : nodes) {
    claims.add_instance(node.spec.provider_id, "Node " + node.metadata.name);
    if (node.spec.provider_id.empty()) claims.node_names.emplace(short_name_of(node.metadata.name));
  }
  co_return claims;
}

/// Empty if this resource gives no reason to spare its group.
std::string reason_to_spare(const OwnedResource& resource, const Unowned& group,
                            const Claims& claims, Duration min_age, WallTime now) {
  const bool is_instance = resource.kind == ResourceKind::instance;
  const auto& instance = is_instance ? resource.id : resource.attached_to;
  if (const auto named = claims.instances.find(instance); named != claims.instances.end()) {
    return fmt::format("{} names instance {}", named->second, instance);
  }
  if (const auto name = detail::to_lower(short_name_of(resource.name));
      is_instance && claims.node_names.contains(name)) {
    return fmt::format("Node {} has the name of instance {}", name, instance);
  }
  const auto kind = to_string(resource.kind);
  if (!instance.empty() && std::ranges::count(group.resources, instance, &OwnedResource::id) == 0) {
    return fmt::format("{} {} is attached to instance {}, which is not listed with this mark", kind,
                       resource.id, instance);
  }
  if (min_age <= Duration::zero()) return {};
  if (!resource.created) return fmt::format("the age of {} {} is unknown", kind, resource.id);
  if (now - *resource.created < min_age) {
    return fmt::format("{} {} is younger than {}", kind, resource.id, format_duration(min_age));
  }
  return {};
}

std::string reason_to_spare(const Unowned& group, const Claims& claims, Duration min_age,
                            WallTime now) {
  if (!claims.cluster_ids.contains(group.mark.cluster)) {
    if (claims.foreign_cluster_ids.contains(group.mark.cluster)) {
      return "its CloudCluster may be another Kubernetes cluster's";
    }
    return fmt::format("no CloudCluster here has the cluster id {}", group.mark.cluster);
  }
  for (const auto& resource : group.resources) {
    auto reason = reason_to_spare(resource, group, claims, min_age, now);
    if (!reason.empty()) return reason;
  }
  return {};
}

}  // namespace

Task<std::vector<Unowned>> find_unowned(kube::Client client, Cloud cloud, OrphanOptions options) {
  // The cloud goes first: an owner stores its id before it creates, so the later list has it.
  const OwnerFilter any_mark;
  DAVIT_CO_TRY(auto resources, co_await cloud.list_owned(any_mark));
  auto claims = co_await read_claims(client, cloud);
  if (!claims) {
    co_return fail(
        claims.error().within("the owners cannot be read, so nothing counts as orphaned"));
  }
  claims->cluster_ids.insert(options.cluster_ids.begin(), options.cluster_ids.end());

  std::map<OwnerMark, std::vector<OwnedResource>> by_mark;
  for (auto& resource : resources) {
    if (claims->owner_ids.contains(resource.owner.owner)) continue;
    auto& group = by_mark[resource.owner];
    group.push_back(std::move(resource));
  }
  const auto now = client.context().clock->wall_now();
  std::vector<Unowned> groups;
  for (auto& [mark, marked] : by_mark) {
    Unowned group{.mark = mark, .resources = std::move(marked)};
    group.spared_because = reason_to_spare(group, *claims, options.min_age, now);
    groups.push_back(std::move(group));
  }
  co_return groups;
}

Task<void> remove_orphans(kube::Client client, Cloud cloud, std::vector<Unowned> unowned,
                          Duration patience) {
  constexpr Duration pause = std::chrono::seconds(2);
  if (client.options().dry_run) co_return ok();
  std::erase_if(unowned, [](const Unowned& group) {
    return !group.is_orphaned() || group.resources.empty();
  });
  auto& clock = *client.context().clock;
  const auto deadline = clock.after(patience);
  std::optional<Error> failure;
  while (!unowned.empty()) {
    std::vector<Unowned> unfinished;
    for (auto& group : unowned) {
      const Ownership ownership{.mark = group.mark, .scope = group.resources.front().scope};
      const auto removal = co_await cloud.remove_all_owned(ownership, std::nullopt);
      if (!removal) {
        failure = removal.error();
      } else if (const auto* pending = std::get_if<Pending>(&*removal)) {
        if (clock.now() < deadline) {
          unfinished.push_back(std::move(group));
          continue;
        }
        failure = Error{.code = Code::deadline_exceeded,
                        .message = fmt::format("orphans are left after {}: {}",
                                               format_duration(patience), pending->reason)};
      }
    }
    unowned = std::move(unfinished);
    if (!unowned.empty()) DAVIT_CO_CHECK(co_await clock.sleep_for(pause));
  }
  if (failure) co_return fail(*failure);
  co_return ok();
}

}  // namespace davit::machine
