#pragma once

#include <algorithm>
#include <tuple>

#include <davit/cloud/cloud.hpp>
#include <davit/kube/cache.hpp>

#include "identity.hpp"

// Finds the Nodes of an instance by providerID, never by name.
namespace davit::machine {

/// An index of Nodes and of Machines, by `instance_ids_in` their providerID.
inline constexpr const char* by_instance = "davit.dev/by-instance";

/// The cloud's id in a providerID, if it has one. A kubelet may spell the rest differently.
inline std::vector<std::string> instance_ids_in(const Cloud& cloud, std::string_view provider_id) {
  const auto parsed = cloud.read_provider_id(provider_id);
  return parsed ? std::vector{parsed->id} : std::vector<std::string>();
}

/// There are several if the instance has registered under more than one name. The one in use, by
/// readiness and then by age, is first.
inline std::vector<kube::Node> nodes_of(const InstanceRecord& record, const Cloud& cloud,
                                        const kube::Cache<kube::Node>& nodes) {
  auto instance = cloud.read_provider_id(record.provider_id);
  if (!instance) return {};
  instance->scope = record.scope;
  std::vector<kube::Node> linked;
  for (const auto& candidate : nodes.by_index(by_instance, instance->id)) {
    auto named = cloud.read_provider_id(candidate->spec.provider_id).value();
    named.scope = scope_in(candidate->metadata);
    if (named.names_same_instance(*instance)) linked.push_back(*candidate);
  }
  std::ranges::sort(linked, std::greater(), [](const kube::Node& one) {
    return std::tuple(one.is_ready(), one.metadata.creation_timestamp, one.metadata.name);
  });
  return linked;
}

}  // namespace davit::machine
