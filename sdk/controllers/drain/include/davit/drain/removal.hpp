#pragma once

#include <string_view>

#include <davit/kube/node.hpp>

namespace davit::drain {

/// Set by whoever is removing the Node's instance on purpose, to a name for itself.
inline constexpr std::string_view removing_annotation = "davit.dev/being-removed-by";

/// Whether an autoscaler, a Machine or an operator is removing the Node on purpose. Nothing should
/// uncordon or reboot such a Node.
inline bool is_being_removed(const kube::Node& node) {
  return node.metadata.deletion_timestamp ||
         node.metadata.annotations.contains(removing_annotation) ||
         node.has_taint("ToBeDeletedByClusterAutoscaler") ||
         node.has_taint("karpenter.sh/disrupted") || node.has_taint("karpenter.sh/disruption");
}

}  // namespace davit::drain
