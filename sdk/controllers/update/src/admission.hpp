#pragma once

#include <algorithm>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "cordon_decision.hpp"

// Who gets a slot and when it is freed. Nothing here does I/O.
namespace davit::update {

inline bool is_slot_for(const Slot& slot, const NodeShadow* shadow) {
  return shadow != nullptr && shadow->metadata.uid == slot.shadow_uid;
}

/// Whether the slot's attempt has yet to start or to end. `shadow` may be null.
inline bool is_under_way(const Slot& slot, const NodeShadow* shadow) {
  if (!is_slot_for(slot, shadow)) return false;
  // A finalizer can keep a deleted shadow for ever, and such a shadow starts nothing.
  return shadow->in_progress() ||
         (shadow->spec.attempt < slot.attempt && !shadow->metadata.deletion_timestamp);
}

/// Why a Node whose attempt has ended is not back in service, and so still counts against the cap.
inline std::optional<Cause> why_still_out(const Slot& slot, const NodeAndShadow& seen,
                                          const Timeouts& timeouts, const Options& options,
                                          WallTime now) {
  if (!seen.node) return std::nullopt;
  if (auto kept = why_kept_out(seen, options, now)) return kept;
  if (!slot.reboot_ordered) return std::nullopt;

  if (seen.node->is_ready()) {
    const bool came_back = slot.state == State::monitoring;
    if (came_back || now >= slot.ended.value_or(now) + timeouts.settle) return std::nullopt;
    return make_cause("MayBeRebooting", "the Node was told to reboot and has not reported", now);
  }
  // A Node that has opted out is no longer ours to wait for, beyond the time that a reboot takes.
  const bool ours = is_slot_for(slot, seen.shadow.get());
  if (!ours && now >= *slot.reboot_ordered + timeouts.reboot) return std::nullopt;
  return make_cause("NodeDown", "the Node has not been Ready since it was told to reboot", now);
}

/// The slot as it is to be written, or nothing if it is free. Adds a failure to `failures` when it
/// first sees one. Unless the attempt is under way, `seen` must have been read live.
inline std::optional<Slot> review_slot(Slot slot, const NodeAndShadow& seen,
                                       const Timeouts& timeouts, const Options& options,
                                       std::int64_t& failures, WallTime now) {
  const auto* shadow = seen.shadow.get();
  if (is_under_way(slot, shadow)) {
    if (!slot.ended && shadow->spec.attempt == slot.attempt) {
      slot.state = shadow->spec.state;
      slot.blocked = shadow->spec.blocked;
    }
    return slot;
  }
  if (!slot.ended) {
    slot.ended = now;
    const bool attempted = is_slot_for(slot, shadow) && shadow->spec.attempt == slot.attempt;
    const auto outcome = attempted ? shadow->spec.outcome : Outcome::none;
    if (outcome == Outcome::failed) ++failures;
    if (outcome == Outcome::succeeded) slot.state = State::monitoring;
  }
  slot.blocked = continued(slot.blocked, why_still_out(slot, seen, timeouts, options, now));
  if (!slot.blocked) return std::nullopt;
  return slot;
}

struct Census {
  /// Fit to start, and without a slot.
  std::vector<std::shared_ptr<const NodeShadow>> waiting;
  /// Holders of a slot, and Nodes out of service whose slot was lost with a deleted NodeRollout.
  std::set<std::string_view> busy;
  bool complete = true;
};

inline Census take_census(const NodeRollout& rollout, std::span<const NodeAndShadow> fleet,
                          const Options& options, WallTime now) {
  Census census;
  for (const auto& slot : rollout.status.slots) census.busy.insert(slot.node);
  for (const auto& member : fleet) {
    const auto& shadow = *member.shadow;
    if (shadow.in_progress()) census.busy.insert(shadow.metadata.name);
    if (!member.paired(options) || drain::is_being_removed(*member.node)) continue;
    if ((shadow.spec.cordoned || shadow.spec.excluded) && why_kept_out(member, options, now)) {
      census.busy.insert(shadow.metadata.name);
    }
    if (shadow.spec.failures > 0 || !shadow.target(rollout.spec.version).empty()) {
      census.complete = false;
    }
    if (is_fit_to_start(*member.node, shadow, rollout, now) &&
        !census.busy.contains(shadow.metadata.name)) {
      census.waiting.push_back(member.shadow);
    }
  }
  census.complete = census.complete && census.busy.empty();
  return census;
}

/// Whether another Node is not on the version that our own is due for, and so may yet ask for it.
inline bool others_may_follow(const NodeShadow& own, const NodeRollout& rollout,
                              std::span<const NodeAndShadow> fleet, WallTime now) {
  // Agents hear of a version at different times, so the others get so long to catch up with ours.
  constexpr std::chrono::minutes own_node_patience(5);
  const auto& blocked = rollout.status.blocked;
  if (blocked && now >= blocked->since + own_node_patience) return false;
  const auto target = own.target(rollout.spec.version);
  return std::ranges::any_of(fleet, [&](const NodeAndShadow& member) {
    return member.shadow.get() != &own && member.shadow->status.current_version != target;
  });
}

/// Fills the free slots of `rollout` from `fleet`, says what blocks the rest, and forgets the
/// failures of a rollout that is complete. Gives the shadows that it has admitted.
inline std::vector<std::shared_ptr<const NodeShadow>> admit(NodeRollout& rollout,
                                                            std::span<const NodeAndShadow> fleet,
                                                            const Options& options, WallTime now) {
  auto [waiting, busy, complete] = take_census(rollout, fleet, options, now);
  auto& status = rollout.status;
  if (complete && !rollout.halted()) status.failures = 0;
  if (auto closed = rollout.why_closed(now)) {
    status.blocked = continued(status.blocked, std::move(closed));
    return {};
  }

  // Draining our own Node interrupts us, so it waits until it is the only one.
  const auto wanting = std::ssize(waiting);
  const auto own = std::ranges::find(
      waiting, options.own_node,
      [](const auto& shadow) -> const std::string& { return shadow->metadata.name; });
  if (busy.contains(options.own_node)) {
    waiting.clear();
  } else if (own != waiting.end() &&
             (wanting > 1 || !busy.empty() || others_may_follow(**own, rollout, fleet, now))) {
    waiting.erase(own);
  }
  const auto vacancies = rollout.spec.max_concurrent - std::ssize(busy);
  const auto count = std::clamp<std::int64_t>(vacancies, 0, std::ssize(waiting));
  std::ranges::partial_sort(waiting, waiting.begin() + count, {}, [](const auto& shadow) {
    return std::tie(shadow->spec.failures, shadow->metadata.name);
  });
  waiting.resize(count);
  for (const auto& shadow : waiting) {
    status.slots.push_back({.node = shadow->metadata.name,
                            .shadow_uid = shadow->metadata.uid,
                            .attempt = shadow->spec.attempt + 1});
  }

  std::optional<Cause> blocked;
  if (count < wanting) {
    blocked = count >= vacancies
                  ? make_cause("AtCapacity", "every slot is in use", now)
                  : make_cause("OwnNodeLast", "the controller's own Node goes last and alone", now);
  }
  status.blocked = continued(status.blocked, std::move(blocked));
  return std::move(waiting);
}

}  // namespace davit::update
