#pragma once

#include <memory>
#include <optional>

#include <davit/update/controllers.hpp>

#include "node_rollout.hpp"

// The state machine of one Node's update. Nothing here does I/O.
namespace davit::update {

inline constexpr std::string_view uncordoned_message =
    "someone uncordoned the Node before its reboot";
inline constexpr std::string_view removal_message = "the Node is being removed";

/// Each pointer is null if there is no such object.
struct NodeAndShadow {
  std::shared_ptr<const kube::Node> node;
  std::shared_ptr<const NodeShadow> shadow;

  /// Whether both exist, and the shadow is to stay.
  [[nodiscard]] bool paired(const Options& options) const;
};

struct Step {
  enum class Action {
    rest,
    create,
    write_spec,
    drain,
    drop_void_marks,
    mark_unhealthy,
    restore_node,
    remove
  };

  Action action = Action::rest;
  /// For `write_spec`.
  NodeShadow::Spec spec;
  /// Why an attempt is withdrawn.
  std::string note;
  /// When to decide again although nothing has changed.
  std::optional<WallTime> wake;
};

/// When this process first saw a shadow's attempt in its present state. What is stored may be
/// older than the world, as after a restore of etcd, so the agent gets a chance to correct it.
struct FirstSeen {
  WallTime time;
  /// The recheck that had been answered by then.
  std::int64_t recheck = 0;
};

Step next_step(const NodeAndShadow& seen, const FirstSeen& first_seen, const NodeRollout& rollout,
               const Options& options, WallTime now);

/// What follows a pass of the drain. `blocker` is empty if the Node may now reboot.
Step step_after_drain(const NodeShadow& shadow, const FirstSeen& first_seen,
                      const NodeRollout& rollout, std::optional<Cause> blocker, WallTime now);

/// Records in `spec` what a drain is about to do to the Node.
void record_cordon(NodeShadow::Spec& spec, const kube::Node& node, const NodeRollout& rollout);

/// Whether an idle Node has an update due, and nothing of its own keeps it from starting.
bool is_fit_to_start(const kube::Node& node, const NodeShadow& shadow, const NodeRollout& rollout,
                     WallTime now);

std::optional<Cause> why_not_ready(const kube::Node& node, WallTime now);

}  // namespace davit::update
