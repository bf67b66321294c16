#include "shadow_events.hpp"

namespace davit::update {
namespace {

constexpr Metric attempts_metric{"davit_update_attempts_total", "Node updates, by result."};

/// Whether a wait for this reason ends only if a person acts.
bool needs_a_person(std::string_view reason) {
  return reason == "AgentSilent" || reason == "CordonKept" || reason == "DrainFailed";
}

}  // namespace

void ShadowEvents::spec_written(const Step& step, const NodeAndShadow& seen) const {
  const auto& before = seen.shadow->spec;
  if (step.spec.state != before.state) return state_changed(step, seen);
  const auto& blocked = step.spec.blocked;
  if (blocked && needs_a_person(blocked->reason) &&
      (!before.blocked || before.blocked->reason != blocked->reason)) {
    tell(seen, runtime::EventType::warning, blocked->reason, "Updates wait: " + blocked->message);
  }
}

void ShadowEvents::shadow_deleted(const NodeAndShadow& seen) const {
  const bool node_remains =
      seen.node && seen.shadow->belongs_to(*seen.node) && !seen.node->metadata.deletion_timestamp;
  tell(seen, runtime::EventType::normal, "ShadowDeleted",
       node_remains ? "The Node has opted out of updates" : "The shadow's Node is gone");
}

void ShadowEvents::state_changed(const Step& step, const NodeAndShadow& seen) const {
  const auto& spec = step.spec;
  const auto update = "The update to " + spec.version;
  const auto ended = [&](std::string_view outcome) {
    metrics_->count(attempts_metric, {{"result", outcome}});
  };
  switch (spec.outcome) {
    case Outcome::none:
      tell(seen, runtime::EventType::normal, fmt::format("Update{}", activity(spec.state)),
           fmt::format("{} for the update to {}", activity(spec.state), spec.version));
      return;
    case Outcome::succeeded:
      tell(seen, runtime::EventType::normal, "UpdateCompleted", update + " is complete");
      return ended("succeeded");
    case Outcome::withdrawn:
      tell(seen, runtime::EventType::normal, "UpdateWithdrawn",
           "The update is called off: " + step.note);
      return ended("withdrawn");
    case Outcome::failed:
      tell(seen, runtime::EventType::warning, "UpdateFailed",
           fmt::format("{} failed: {}", update, spec.last_failure.value_or(Cause()).message));
      return ended("failed");
  }
}

void ShadowEvents::tell(const NodeAndShadow& seen, runtime::EventType type, std::string reason,
                        std::string message) const {
  const bool on_node = seen.node && seen.shadow->belongs_to(*seen.node);
  const auto& subject = on_node ? seen.node->metadata : seen.shadow->metadata;
  events_->record({.resource = on_node ? kube::Node::resource : NodeShadow::resource,
                   .key = subject.key(),
                   .uid = subject.uid,
                   .type = type,
                   .reason = std::move(reason),
                   .message = std::move(message)});
}

}  // namespace davit::update
