#include "lifecycle_decision.hpp"

#include <algorithm>

#include <davit/node/names.hpp>

namespace davit::node {
namespace {

/// Tells our out-of-service taint from an operator's, which is not ours to lift.
constexpr std::string_view our_taint_value = "davit";

bool is_our_out_of_service_taint(const kube::Taint& taint) {
  return taint.key == out_of_service_taint && taint.value == our_taint_value;
}

}  // namespace

Answer classify(const Result<Lookup>& lookup) {
  if (!lookup) return Answer::cannot_tell;
  if (std::holds_alternative<Absent>(*lookup)) return Answer::absent;
  const auto* instance = std::get_if<InstanceStatus>(&*lookup);
  if (instance == nullptr) return Answer::not_mine;
  if (instance->state() == InstanceState::running) return Answer::running;
  return instance->state() == InstanceState::stopped ? Answer::stopped : Answer::exists_otherwise;
}

bool has_power_taint(const kube::Node& node) {
  return node.has_taint(shutdown_taint) ||
         std::ranges::any_of(node.spec.taints, is_our_out_of_service_taint);
}

void apply_power_taints(kube::Node& node, LifecycleAction action, const Options& options) {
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
