#pragma once

#include <optional>
#include <string>
#include <vector>

#include "resources.hpp"

namespace davit::machine {

/// In order.
enum class Step {
  pre_drain_hooks,
  drain,
  volume_detach,
  pre_terminate_hooks,
  instance,
  node,
  done
};

/// Where a reconcile starts. The steps before the pre-terminate hooks are checked afresh each time,
/// since a pod may come back to a drained Node. From those hooks on, only a Node that is not
/// cordoned leads back.
Step first_step(const DeletionTimes& times);

/// A wait that a user may skip or limit.
struct TimedWait {
  bool excluded = false;
  /// Empty until it has begun.
  std::optional<WallTime> since;
  /// Zero for no limit.
  Duration timeout{};

  /// Empty if there is no limit, and zero once it is reached.
  [[nodiscard]] std::optional<Duration> time_left(WallTime now) const;
};

enum class NodeState {
  none,
  /// Its instance is gone, and its kubelet with it.
  dead,
  present,
};

struct DeletionFacts {
  NodeState node = NodeState::none;
  std::vector<std::string> pre_drain_hooks;
  std::vector<std::string> pre_terminate_hooks;
  TimedWait drain;
  TimedWait volume_detach;
  WallTime now;
};

DeletionFacts deletion_facts(const kube::ObjectMeta& metadata, const Machine::Spec& spec,
                             const DeletionTimes& times, NodeState node, WallTime now);

enum class StepAction {
  skip,
  /// Skip it because its time is up.
  give_up,
  /// Do its work, and go on if that finishes it.
  perform,
};

StepAction decide(Step step, const DeletionFacts& facts);

}  // namespace davit::machine
