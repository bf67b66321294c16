#include "machine_deletion.hpp"

#include <davit/core/text.hpp>
#include <davit/drain/drain.hpp>
#include <davit/drain/removal.hpp>

namespace davit::machine {
namespace {

using Step = DeletionStep;

/// What the Machine says about one step.
struct StepFacts {
  std::string reason;
  std::vector<std::string> hooks;
  bool excluded = false;
  /// Zero for no limit.
  Duration timeout{};
  Duration waited{};
};

StepFacts facts_of(Step step, runtime::StatusWriter<Machine>& writer, WallTime now) {
  constexpr std::array<std::pair<const char*, std::string_view>, 6> steps{{
      {"WaitingForPreDrainHook", pre_drain_hook_prefix},
      {"DrainingNode", exclude_drain_annotation},
      {"WaitingForVolumeDetach", exclude_volume_wait_annotation},
      {"WaitingForPreTerminateHook", pre_terminate_hook_prefix},
      {"WaitingForInfrastructureDeletion", ""},
      {"DeletingNode", ""},
  }};
  const auto& [reason, annotation] = steps.at(std::to_underlying(step));
  const auto& [metadata, spec, stored] = writer.object();
  StepFacts facts{.reason = reason, .excluded = metadata.annotations.contains(annotation)};
  for (const auto& [key, owner] : metadata.annotations) {
    if (key.starts_with(annotation)) facts.hooks.push_back(key);
  }
  if (step == Step::drain) facts.timeout = spec.node_drain_timeout;
  if (step == Step::volumes) facts.timeout = spec.node_volume_detach_timeout;
  facts.waited = std::max<Duration>(now - writer.status().deletion[step].value_or(now), {});
  return facts;
}

/// A Node is not `alive` if its instance is gone, and its kubelet with it.
bool is_needed(Step step, const StepFacts& facts, bool has_node, bool alive) {
  if (step == Step::pre_drain_hooks) return has_node && !facts.hooks.empty();
  if (step == Step::pre_terminate_hooks) return !facts.hooks.empty();
  return step >= Step::instance || (alive && !facts.excluded);
}

/// The steps before the pre-terminate hooks are checked afresh each time, since a pod may come back
/// to a drained Node. From those hooks on, only a Node that is not cordoned leads back.
Step first_step(DeletionTimes began) {
  if (began[Step::instance]) return Step::instance;
  return began[Step::pre_terminate_hooks] ? Step::pre_terminate_hooks : Step::pre_drain_hooks;
}

}  // namespace

Task<Blocker> MachineDeletion::run() {
  auto step = first_step(status.deletion);
  Blocker blocker;
  // No Node is drained for an instance that could not be deleted. Later, the removal checks that.
  if (step != Step::instance) {
    DAVIT_CO_TRY(blocker, co_await instance.check_removal());
    if (blocker) co_return blocker;
  }
  nodes = nodes_of(status.instance, with.clouds, node_cache);
  // A stale cache may lack the Node, or call it unreachable, which would cut its drain short.
  const bool needs_cache = nodes.empty() || step != Step::instance;
  if (needs_cache && !status.instance.provider_id.empty()) DAVIT_CO_CHECK(node_cache.health());
  // A Ready Node outweighs the cloud's word that its instance is gone.
  const bool alive = !nodes.empty() && (nodes.front().is_ready() || !status.instance.is_lost());
  if (!nodes.empty()) status.node_ref.name = nodes.front().metadata.name;
  if (step == Step::pre_terminate_hooks && alive && !nodes.front().spec.unschedulable &&
      !facts_of(Step::drain, writer, now()).excluded) {
    // Stored before the cordon, which would hide that the drain is unfinished.
    status.deletion = {};
    DAVIT_CO_CHECK(co_await writer.commit_before_call());
    step = Step::pre_drain_hooks;
  }
  DAVIT_CO_CHECK(co_await mark_nodes());
  for (; !blocker && step <= Step::node; step = static_cast<Step>(std::to_underlying(step) + 1)) {
    const auto facts = facts_of(step, writer, now());
    if (!is_needed(step, facts, !nodes.empty(), alive)) continue;
    const auto* shown = status.conditions.find("Deleting");
    if (facts.timeout <= Duration::zero() || facts.waited < facts.timeout) {
      DAVIT_CO_TRY(blocker, co_await perform(step));
    } else if (shown && shown->reason == facts.reason) {
      writer.announce({false, step == Step::drain ? "FailedDrainNode" : "FailedWaitForVolumeDetach",
                       "The timeout has passed. " + shown->message, Severity::warning});
    }
  }
  co_return blocker;
}

// It tells other controllers to leave the Nodes alone, and renews a cordon that was lifted.
Task<void> MachineDeletion::mark_nodes() {
  bool cordon = status.deletion[Step::drain] && !facts_of(Step::drain, writer, now()).excluded;
  const runtime::Modifier<kube::Node> mark = [&](kube::Node& node) {
    node.metadata.annotations[std::string(drain::removing_annotation)] = remover;
    if (cordon) node.spec.unschedulable = true;
    return ok();
  };
  for (auto& node : nodes) {
    auto marked = co_await runtime::retry_on_conflict(with.client, node, kube::Part::main, mark);
    if (!marked && marked.error().code != Code::not_found) co_return fail(marked.error());
    if (marked) node = *std::move(marked);
    cordon = false;  // Only the first is drained.
  }
  co_return ok();
}

Task<void> MachineDeletion::unmark_nodes() {
  const runtime::Modifier<kube::Node> unmark = [&](kube::Node& node) {
    const std::string key(drain::removing_annotation);
    auto& annotations = node.metadata.annotations;
    if (kube::value_of(annotations, key) == remover) annotations.erase(key);
    return ok();
  };
  for (const auto& node : nodes_of(status.instance, with.clouds, node_cache)) {
    auto written = co_await runtime::retry_on_conflict(with.client, node, kube::Part::main, unmark);
    // A refusal must not block the way out of a deletion that is stuck.
    if (!written && is_transient(written.error().code)) co_return fail(written.error());
  }
  co_return ok();
}

Task<Blocker> MachineDeletion::perform(Step step) {
  const auto facts = facts_of(step, writer, now());
  if (step == Step::node) {
    // The removal may have found an instance that was never recorded.
    for (const auto& node : nodes_of(status.instance, with.clouds, node_cache)) {
      const auto removed = co_await kube::Api<kube::Node>(with.client).remove(node);
      if (removed || removed.error().code == Code::not_found) continue;
      co_return with.describe(removed.error(), facts.reason);
    }
    co_return std::nullopt;
  }
  const bool begins = !status.deletion[step];
  if (begins) status.deletion[step] = now();
  if (step == Step::pre_drain_hooks || step == Step::pre_terminate_hooks) {
    const auto message = "Waiting for the removal of " + text::join(facts.hooks, ", ");
    co_return StatusUpdate{.reason = facts.reason, .message = message};
  }
  if (begins) {
    const auto message = step == Step::instance ? "Deleting the instance"
                         : step == Step::drain  ? "Draining Node " + status.node_ref.name
                                                : "Waiting for volumes to detach";
    show_deletion(writer, {.reason = facts.reason, .message = message});
    DAVIT_CO_CHECK(co_await writer.commit_before_call());
  }
  if (step == Step::drain) co_return co_await drain_node();
  if (step == Step::volumes) co_return co_await await_volumes();
  co_return co_await instance.remove(facts.reason);
}

Task<Blocker> MachineDeletion::drain_node() {
  const auto report = co_await drain::drain_once(with.client, nodes.front());
  // An error waits like any other obstacle: a back-off would overshoot the timeout.
  if (!report) co_return keep_waiting(Step::drain, report.error().message);
  const bool soon = report->only_terminating();
  if (!report->done()) co_return keep_waiting(Step::drain, report->describe(), soon);
  if (writer.reason_of("Deleting") == "DrainingNode") {
    writer.announce({false, "SuccessfulDrainNode", "Drained " + status.node_ref.name});
  }
  co_return std::nullopt;
}

Task<Blocker> MachineDeletion::await_volumes() {
  const auto volumes = co_await drain::volumes_to_detach(with.client, nodes.front());
  if (!volumes) co_return keep_waiting(Step::volumes, volumes.error().message);
  const auto names = text::join(*volumes, ", ");
  if (!volumes->empty()) co_return keep_waiting(Step::volumes, "still attached are " + names);
  writer.announce({.reason = "NodeVolumesDetached", .message = "No volume is left to detach"});
  co_return std::nullopt;
}

StatusUpdate MachineDeletion::keep_waiting(Step step, std::string_view obstacle, bool soon) {
  const auto [reason, hooks, excluded, timeout, waited] = facts_of(step, writer, now());
  const bool limited = timeout > Duration::zero();
  const auto period = soon ? with.options.poll_period : with.options.retry_period;
  const auto message = fmt::format("Waited {} {} for Node {}: {}",
                                   format_duration(floor<std::chrono::seconds>(waited)),
                                   limited ? "of " + format_duration(timeout) : "with no timeout",
                                   status.node_ref.name, obstacle);
  const auto delay = limited ? std::clamp(timeout - waited, {}, period) : period;
  return {.reason = reason, .message = message, .next = Requeue::after(delay)};
}

WallTime MachineDeletion::now() const {
  return json::storable(with.client.context().clock->wall_now());
}

}  // namespace davit::machine
