#pragma once

#include <algorithm>

#include "node_facts.hpp"

namespace davit::node {

enum class LifecycleAction {
  mark_stopped,
  mark_running,
  /// The instance is neither off nor known to run, so only the taint that evicts is lifted.
  mark_not_stopped,
  report_not_mine,
  report_lookup_failure,
  report_missing_scope,
  report_deletion_off,
  await_grace,
  delete_node,
};

/// For a Node that is not Ready. `ripe` says that an absence has lasted as long as the policy asks.
inline LifecycleAction decide(const kube::Node& node, const Result<Lookup>& lookup,
                              bool deletion_enabled, bool ripe) {
  using enum LifecycleAction;
  if (!lookup) return report_lookup_failure;
  if (const auto* instance = std::get_if<InstanceStatus>(&*lookup)) {
    if (instance->state() == InstanceState::running) return mark_running;
    return instance->state() == InstanceState::stopped ? mark_stopped : mark_not_stopped;
  }
  if (!std::holds_alternative<Absent>(*lookup)) return report_not_mine;
  if (!recorded_scope(node.metadata)) return report_missing_scope;
  if (!deletion_enabled) return report_deletion_off;
  return ripe ? delete_node : await_grace;
}

/// Tells our out-of-service taint from an operator's, which is not ours to lift.
inline constexpr std::string_view our_taint_value = "davit";

inline bool is_our_out_of_service_taint(const kube::Taint& taint) {
  return taint.key == out_of_service_taint && taint.value == our_taint_value;
}

/// Whether the Node has a taint that is ours to lift once its instance runs.
inline bool has_power_taint(const kube::Node& node) {
  return node.has_taint(shutdown_taint) ||
         std::ranges::any_of(node.spec.taints, is_our_out_of_service_taint);
}

/// Sets the taints that one of the three `mark_` actions calls for.
inline void apply_power_taints(kube::Node& node, LifecycleAction action, const Options& options) {
  auto& taints = node.spec.taints;
  const bool stopped = action == LifecycleAction::mark_stopped;
  if (stopped && !node.has_taint(shutdown_taint)) {
    taints.push_back({.key = std::string(shutdown_taint), .effect = "NoSchedule"});
  }
  if (action == LifecycleAction::mark_running) {
    std::erase_if(taints, [](const kube::Taint& taint) { return taint.key == shutdown_taint; });
  }
  if (!stopped || !options.out_of_service_taint) {
    std::erase_if(taints, is_our_out_of_service_taint);
  } else if (!node.has_taint(out_of_service_taint)) {
    taints.push_back({.key = std::string(out_of_service_taint),
                      .value = std::string(our_taint_value),
                      .effect = "NoExecute"});
  }
}

}  // namespace davit::node
