#pragma once

#include <davit/cloud/answers.hpp>
#include <davit/node/controllers.hpp>

namespace davit::node {

/// What the cloud said of a Node's instance.
enum class Answer { running, stopped, exists_otherwise, absent, not_mine, cannot_tell };

Answer classify(const Result<Lookup>& lookup);

/// All that is known about a Node that is not Ready.
struct LifecycleObservation {
  Answer answer = Answer::cannot_tell;
  /// Whether the Node records the scope in which its instance was looked up.
  bool has_scope = false;
  bool deletion_enabled = false;
  /// Whether the absence has lasted as long as the policy asks.
  bool absence_is_ripe = false;
};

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

constexpr LifecycleAction decide(const LifecycleObservation& seen) {
  switch (seen.answer) {
    case Answer::running:
      return LifecycleAction::mark_running;
    case Answer::stopped:
      return LifecycleAction::mark_stopped;
    case Answer::exists_otherwise:
      return LifecycleAction::mark_not_stopped;
    case Answer::not_mine:
      return LifecycleAction::report_not_mine;
    case Answer::cannot_tell:
      return LifecycleAction::report_lookup_failure;
    case Answer::absent:
      if (!seen.has_scope) return LifecycleAction::report_missing_scope;
      if (!seen.deletion_enabled) return LifecycleAction::report_deletion_off;
      return seen.absence_is_ripe ? LifecycleAction::delete_node : LifecycleAction::await_grace;
  }
  std::unreachable();
}

/// Whether the Node has a taint that is ours to lift once its instance runs.
bool has_power_taint(const kube::Node& node);
/// Sets the taints that one of the three `mark_` actions calls for.
void apply_power_taints(kube::Node& node, LifecycleAction action, const Options& options);

}  // namespace davit::node
