#include "machine_deletion.hpp"

#include <algorithm>

#include <davit/core/detail/json.hpp>
#include <davit/core/detail/text.hpp>
#include <davit/drain/drain.hpp>
#include <davit/drain/removal.hpp>

namespace davit::machine {
namespace {

using Step = DeletionStep;

/// A Node is `dead` if its instance is gone, and its kubelet with it.
enum class NodeState { none, dead, present };
enum class StepAction { skip, give_up, perform };

std::string reason_for(Step step) {
  constexpr std::array reasons{"WaitingForPreDrainHook",           "DrainingNode",
                               "WaitingForVolumeDetach",           "WaitingForPreTerminateHook",
                               "WaitingForInfrastructureDeletion", "DeletingNode"};
  return reasons.at(std::to_underlying(step));
}

std::vector<std::string> hooks_of(Step step, const Machine& machine) {
  const auto prefix =
      step == Step::pre_drain_hooks ? pre_drain_hook_prefix : pre_terminate_hook_prefix;
  std::vector<std::string> hooks;
  for (const auto& [key, owner] : machine.metadata.annotations) {
    if (key.starts_with(prefix)) hooks.push_back(key);
  }
  return hooks;
}

bool is_excluded(Step step, const Machine& machine) {
  return machine.metadata.annotations.contains(
      step == Step::drain ? exclude_drain_annotation : exclude_volume_wait_annotation);
}

/// Zero for no limit.
Duration timeout_of(Step step, const Machine::Spec& spec) {
  return step == Step::drain ? spec.node_drain_timeout : spec.node_volume_detach_timeout;
}

StepAction decide(Step step, const Machine& machine, NodeState node, Duration waited) {
  const auto perform_if = [](bool needed) {
    return needed ? StepAction::perform : StepAction::skip;
  };
  switch (step) {
    case Step::pre_drain_hooks:
      return perform_if(node != NodeState::none && !hooks_of(step, machine).empty());
    case Step::drain:
    case Step::volumes: {
      if (node != NodeState::present || is_excluded(step, machine)) return StepAction::skip;
      const auto timeout = timeout_of(step, machine.spec);
      return timeout > Duration::zero() && waited >= timeout ? StepAction::give_up
                                                             : StepAction::perform;
    }
    case Step::pre_terminate_hooks:
      return perform_if(!hooks_of(step, machine).empty());
    case Step::instance:
    case Step::node:
      return StepAction::perform;
  }
  std::unreachable();
}

/// The steps before the pre-terminate hooks are checked afresh each time, since a pod may come back
/// to a drained Node. From those hooks on, only a Node that is not cordoned leads back.
Step first_step(const Machine::Status& status) {
  if (status.deletion.contains(Step::instance)) return Step::instance;
  return status.deletion.contains(Step::pre_terminate_hooks) ? Step::pre_terminate_hooks
                                                             : Step::pre_drain_hooks;
}

/// One reconcile of a Machine that is being deleted.
class MachineDeletion {
 public:
  MachineDeletion(DeletionDependencies with, runtime::StatusWriter<Machine>& writer,
                  InstanceTemplate wanted)
      : with_(std::move(with)), writer_(&writer), wanted_(std::move(wanted)) {}

  Task<Blocker> run() {
    auto step = first_step(status());
    DAVIT_CO_TRY(auto blocker, co_await find_nodes(step));
    if (blocker) co_return blocker;
    if (step == Step::pre_terminate_hooks && node_state_ == NodeState::present &&
        !is_excluded(Step::drain, machine()) && !nodes_.front().spec.unschedulable) {
      // Stored before the cordon, which would hide that the drain is unfinished.
      status().deletion.clear();
      DAVIT_CO_CHECK(co_await writer_->commit_before_call());
      step = Step::pre_drain_hooks;
    }
    DAVIT_CO_TRY(blocker, co_await mark_nodes());
    for (; !blocker && step <= Step::node; step = static_cast<Step>(std::to_underlying(step) + 1)) {
      const auto action = decide(step, machine(), node_state_, waited(step));
      if (action == StepAction::give_up) report_timeout(step);
      if (action != StepAction::perform) continue;
      DAVIT_CO_TRY(blocker, co_await perform(step));
    }
    co_return blocker;
  }

 private:
  Task<Blocker> find_nodes(Step first) {
    auto& record = status().instance;
    // No Node is drained for an instance that could not be deleted. Later, the removal checks that.
    if (first != Step::instance && record.has_mark()) {
      DAVIT_CO_TRY(auto blocker,
                   co_await with_.instances->check_removal(*writer_, record, wanted_));
      if (blocker) co_return blocker;
    }
    nodes_ = nodes_of(record, with_.cloud, *with_.nodes);
    // A stale cache may lack the Node, or call it unreachable, which would cut its drain short.
    const auto health = with_.nodes->health();
    if (!health && !record.provider_id.empty() && (nodes_.empty() || first != Step::instance)) {
      co_return with_.instances->describe(health.error(), "InternalError");
    }
    if (nodes_.empty()) co_return std::nullopt;
    // A Ready Node outweighs the cloud's word that its instance is gone.
    node_state_ =
        record.is_lost() && !nodes_.front().is_ready() ? NodeState::dead : NodeState::present;
    status().node_name = nodes_.front().metadata.name;
    co_return std::nullopt;
  }

  /// Tells other controllers to leave the Nodes alone, and renews a cordon that was lifted.
  Task<Blocker> mark_nodes() {
    bool cordon = status().deletion.contains(Step::drain) && !is_excluded(Step::drain, machine());
    const runtime::Modifier<kube::Node> mark = [&](kube::Node& marked) {
      marked.metadata.annotations[std::string(drain::removing_annotation)] =
          remover_name(machine());
      if (cordon) marked.spec.unschedulable = true;
      return ok();
    };
    for (auto& linked : nodes_) {
      auto marked =
          co_await runtime::retry_on_conflict(with_.client, linked, kube::Part::main, mark);
      if (!marked && marked.error().code != Code::not_found) {
        co_return with_.instances->describe(marked.error(), "InternalError");
      }
      if (marked) linked = *std::move(marked);
      cordon = false;  // Only the first is drained.
    }
    co_return std::nullopt;
  }

  Task<Blocker> perform(Step step) {
    switch (step) {
      case Step::pre_drain_hooks:
      case Step::pre_terminate_hooks:
        status().deletion.try_emplace(step, now());
        co_return StatusUpdate{.reason = reason_for(step),
                               .message = "Waiting for the removal of " +
                                          detail::join(hooks_of(step, machine()), ", ")};
      case Step::drain:
        DAVIT_CO_CHECK(co_await begin(step, "Draining Node " + status().node_name));
        co_return co_await drain_node();
      case Step::volumes:
        DAVIT_CO_CHECK(
            co_await begin(step, "Waiting for the volumes of Node " + status().node_name));
        co_return co_await await_volumes();
      case Step::instance:
        if (!status().instance.has_mark()) co_return std::nullopt;
        DAVIT_CO_CHECK(co_await begin(step, "Deleting the instance"));
        co_return co_await with_.instances->remove(*writer_, status().instance, wanted_,
                                                   reason_for(step));
      case Step::node:
        co_return co_await delete_nodes();
    }
    std::unreachable();
  }

  /// Stores the step's start time, unless it has one.
  Task<void> begin(Step step, std::string message) {
    if (!status().deletion.try_emplace(step, now()).second) co_return ok();
    show_deletion(*writer_, {.reason = reason_for(step), .message = std::move(message)});
    co_return co_await writer_->commit_before_call();
  }

  Task<Blocker> drain_node() {
    const auto report = co_await drain::drain_once(with_.client, nodes_.front());
    // An error waits like any other obstacle: a back-off would overshoot the timeout.
    if (!report) co_return keep_waiting(Step::drain, report.error().message);
    if (!report->done())
      co_return keep_waiting(Step::drain, report->describe(), report->only_terminating());
    if (writer_->reason_of(deleting_condition) == reason_for(Step::drain)) {
      writer_->announce(
          {.reason = "SuccessfulDrainNode", .message = "Drained Node " + status().node_name});
    }
    co_return std::nullopt;
  }

  Task<Blocker> await_volumes() {
    const auto volumes = co_await drain::volumes_to_detach(with_.client, nodes_.front());
    if (!volumes) co_return keep_waiting(Step::volumes, volumes.error().message);
    if (!volumes->empty()) {
      co_return keep_waiting(Step::volumes,
                             "volumes are still attached: " + detail::join(*volumes, ", "));
    }
    writer_->announce({.reason = "NodeVolumesDetached",
                       .message = "No volume is left on Node " + status().node_name});
    co_return std::nullopt;
  }

  Task<Blocker> delete_nodes() {
    // The removal may have found an instance that was never recorded.
    for (const auto& linked : nodes_of(status().instance, with_.cloud, *with_.nodes)) {
      const auto removed = co_await kube::Api<kube::Node>(with_.client).remove(linked);
      if (!removed && removed.error().code != Code::not_found) {
        co_return with_.instances->describe(removed.error(), reason_for(Step::node));
      }
    }
    co_return std::nullopt;
  }

  void report_timeout(Step step) {
    const auto* shown = status().conditions.find(deleting_condition);
    if (shown == nullptr || shown->reason != reason_for(step)) return;
    writer_->announce(
        {.reason = step == Step::drain ? "FailedDrainNode" : "FailedWaitForVolumeDetach",
         .message = "The timeout has passed, so the deletion goes on. " + shown->message,
         .severity = Severity::warning});
  }

  StatusUpdate keep_waiting(Step step, std::string_view obstacle, bool soon = false) {
    const auto timeout = timeout_of(step, machine().spec);
    const bool limited = timeout > Duration::zero();
    const auto period = soon ? with_.options.poll_period : with_.options.retry_period;
    return {
        .reason = reason_for(step),
        .message =
            fmt::format("Waited {} {} for Node {}: {}",
                        format_duration(std::chrono::floor<std::chrono::seconds>(waited(step))),
                        limited ? "of " + format_duration(timeout) : "with no timeout",
                        status().node_name, obstacle),
        .next = Requeue::after(limited ? std::clamp(timeout - waited(step), {}, period) : period)};
  }

  Duration waited(Step step) {
    const auto start = status().deletion.find(step);
    if (start == status().deletion.end()) return {};
    return std::max<Duration>(now() - start->second, {});
  }
  [[nodiscard]] WallTime now() const {
    return detail::storable(with_.client.context().clock->wall_now());
  }
  [[nodiscard]] const Machine& machine() const { return writer_->object(); }
  Machine::Status& status() { return writer_->status(); }

  DeletionDependencies with_;
  runtime::StatusWriter<Machine>* writer_;
  InstanceTemplate wanted_;
  std::vector<kube::Node> nodes_;
  NodeState node_state_ = NodeState::none;
};

}  // namespace

Task<Blocker> delete_machine(DeletionDependencies with, runtime::StatusWriter<Machine>& writer,
                             InstanceTemplate wanted) {
  co_return co_await MachineDeletion(std::move(with), writer, std::move(wanted)).run();
}

std::string remover_name(const Machine& machine) {
  return "Machine " + machine.metadata.key().to_string();
}

}  // namespace davit::machine
