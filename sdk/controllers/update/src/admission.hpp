#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "shadow_decision.hpp"

// Who gets a slot and when it is freed. Nothing here does I/O.
namespace davit::update {

/// Whether the slot's attempt has yet to start or to end. `shadow` may be null.
bool is_under_way(const Slot& slot, const NodeShadow* shadow);

/// The slot as it is to be written, or nothing if it is free. Adds a failure to `failures` when it
/// first sees one. Unless the attempt is under way, `seen` must have been read live.
std::optional<Slot> review_slot(Slot slot, const NodeAndShadow& seen, const Timeouts& timeouts,
                                const Options& options, std::int64_t& failures, WallTime now);

/// Fills the free slots of `rollout` from `fleet`, says what blocks the rest, and forgets the
/// failures of a rollout that is complete. Gives the shadows that it has admitted.
std::vector<std::shared_ptr<const NodeShadow>> admit(NodeRollout& rollout,
                                                     std::span<const NodeAndShadow> fleet,
                                                     const Options& options, WallTime now);

}  // namespace davit::update
