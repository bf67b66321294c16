#pragma once

#include <optional>

#include "node_marks.hpp"
#include "shadow_decision.hpp"

// When an update's cordon goes, and when it counts against the cap. Nothing here does I/O.
namespace davit::update {

/// Whether the Node must stay cordoned until `health` passes.
inline bool awaits_health(const NodeAndShadow& seen, const Options& options) {
  if (!seen.node || !seen.node->spec.unschedulable) return false;
  const auto& [node, shadow] = seen;
  if (shadow && shadow->spec.awaiting_health) return true;
  if (seen.paired(options)) return false;
  // Only a shadow that has been deleted could have told whether the Node rebooted.
  return is_marked_unhealthy(*node) ||
         (!shadow && has_opted_in(*node, options) && has_marks(*node));
}

/// What to do to a Node with no attempt in progress: `restore_node`, `mark_unhealthy` or `rest`.
inline Step::Action cordon_action(const NodeAndShadow& seen, const Options& options) {
  if (!seen.node || !has_marks(*seen.node)) return Step::Action::rest;
  if (awaits_health(seen, options)) {
    return is_marked_unhealthy(*seen.node) ? Step::Action::rest : Step::Action::mark_unhealthy;
  }
  // The marks stay on a Node that is being removed, in case its removal is called off.
  return drain::is_being_removed(*seen.node) ? Step::Action::rest : Step::Action::restore_node;
}

/// The shadow's spec, less what it says of a cordon, an exclusion or a wait that has ended.
inline NodeShadow::Spec without_ended_holds(const kube::Node& node, const NodeShadow& shadow) {
  auto spec = shadow.spec;
  // A drain records its cordon before it makes it.
  if (spec.state == State::draining) return spec;
  const bool healthy =
      !shadow.in_progress() && shadow.agent_is_idle() && !shadow.status.problem && node.is_ready();
  if (healthy || !node.spec.unschedulable) spec.awaiting_health = false;
  if (!node.spec.unschedulable) spec.cordoned = false;
  if (!has_our_exclusion(node)) spec.excluded = false;
  return spec;
}

/// Why a Node with no attempt in progress may be healthy and yet is out of service through an
/// update. One that is known to be unhealthy, or is being removed, does not count.
inline std::optional<Cause> why_kept_out(const NodeAndShadow& seen, const Options& options,
                                         WallTime now) {
  if (!seen.node || drain::is_being_removed(*seen.node)) return std::nullopt;
  const auto& node = *seen.node;
  const bool paired = seen.paired(options);
  const bool cordoned = paired && seen.shadow->spec.cordoned && node.spec.unschedulable;
  const bool excluded = paired && seen.shadow->spec.excluded && has_our_exclusion(node);
  if (!cordoned && !excluded && !has_marks(node)) return std::nullopt;

  if (awaits_health(seen, options)) {
    const bool is_unfit = !node.is_ready() || (paired && seen.shadow->status.problem);
    if (is_unfit || !has_opted_in(node, options)) return std::nullopt;
    return make_cause("AwaitingHealth", "the Node stays cordoned until its agent reports", now);
  }
  if (has_marks(node)) return make_cause("Uncordoning", "the cordon is being undone", now);
  const auto why = fmt::format(
      "the annotation {} is gone, so the update's {} is not undone and counts against "
      "maxConcurrent; {}, or opt the Node out",
      cordoned ? cordoned_annotation : excluded_annotation,
      cordoned ? "cordon" : "exclusion from load balancers",
      cordoned ? "uncordon the Node" : fmt::format("remove the label {}", exclusion_label));
  return make_cause("CordonKept", why, now);
}

}  // namespace davit::update
