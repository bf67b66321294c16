#pragma once

#include <davit/cloud/cloud.hpp>
#include <davit/kube/cache.hpp>

#include "resources.hpp"

// Finds the Nodes of an instance by providerID, never by name.
namespace davit::machine {

/// An index of Nodes and of Machines, by `instance_ids_in` their providerID.
inline constexpr std::string_view by_instance = "davit.dev/by-instance";

/// The cloud's id in a providerID, if it has one. A kubelet may spell the rest differently.
std::vector<std::string> instance_ids_in(const Cloud& cloud, std::string_view provider_id);
/// The scope that an object's annotation names, if any.
std::optional<Scope> scope_in(const kube::ObjectMeta& metadata);
/// There are several if the instance has registered under more than one name. The one in use, by
/// readiness and then by age, is first.
std::vector<kube::Node> nodes_of(const InstanceRecord& record, const Cloud& cloud,
                                 const kube::Cache<kube::Node>& nodes);

}  // namespace davit::machine
