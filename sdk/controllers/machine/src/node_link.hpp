#pragma once

#include <algorithm>
#include <functional>
#include <tuple>

#include <davit/cloud/clouds.hpp>
#include <davit/kube/cache.hpp>
#include <davit/node/placement.hpp>

#include "identity.hpp"

// Finds the Nodes of an instance by providerID, never by name.
namespace davit::machine {

/// An index of Nodes and of Machines, by `instance_ids_in` their providerID.
inline constexpr const char* by_instance = "davit.dev/by-instance";

/// The cloud's id in a providerID, if it has one. A kubelet may spell the rest differently.
inline std::vector<std::string> instance_ids_in(const Clouds& clouds,
                                                std::string_view provider_id) {
  const auto parsed = clouds.read_provider_id(provider_id);
  return parsed ? std::vector{parsed->id} : std::vector<std::string>();
}

/// There are several if the instance has registered under more than one name. The one in use, by
/// readiness and then by age, is first.
inline std::vector<kube::Node> nodes_of(const InstanceRecord& record, const Clouds& clouds,
                                        const kube::Cache<kube::Node>& nodes) {
  auto instance = clouds.read_provider_id(record.provider_id);
  if (!instance) return {};
  instance->scope = record.scope;
  std::vector<kube::Node> linked;
  for (const auto& candidate : nodes.by_index(by_instance, instance->id)) {
    auto named = clouds.read_provider_id(candidate->spec.provider_id).value();
    named.scope = node::recorded_scope(candidate->metadata);
    if (named.names_same_instance(*instance)) linked.push_back(*candidate);
  }
  // Two clouds may give one id, so a Node with no scope yet may be the other's.
  const auto has_scope = [](const kube::Node& one) {
    return node::recorded_scope(one.metadata).has_value();
  };
  if (clouds.all().size() > 1 && std::ranges::any_of(linked, has_scope)) {
    std::erase_if(linked, std::not_fn(has_scope));
  }
  std::ranges::sort(linked, std::greater(), [](const kube::Node& one) {
    return std::tuple(one.is_ready(), one.metadata.creation_timestamp, one.metadata.name);
  });
  return linked;
}

}  // namespace davit::machine
