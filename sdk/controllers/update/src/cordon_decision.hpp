#pragma once

#include <optional>

#include "shadow_decision.hpp"

// When an update's cordon goes, and when it counts against the cap. Nothing here does I/O.
namespace davit::update {

/// Whether the Node must stay cordoned until `health` passes.
bool awaits_health(const NodeAndShadow& seen, const Options& options);

/// What to do to a Node with no attempt in progress: `restore_node`, `mark_unhealthy` or `rest`.
Step::Action cordon_action(const NodeAndShadow& seen, const Options& options);

/// The shadow's spec, less what it says of a cordon, an exclusion or a wait that has ended.
NodeShadow::Spec without_ended_holds(const kube::Node& node, const NodeShadow& shadow);

/// Why a Node with no attempt in progress may be healthy and yet is out of service through an
/// update. One that is known to be unhealthy, or is being removed, does not count.
std::optional<Cause> why_kept_out(const NodeAndShadow& seen, const Options& options, WallTime now);

}  // namespace davit::update
