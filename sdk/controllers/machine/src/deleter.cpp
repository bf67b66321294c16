#include "deleter.hpp"

#include <algorithm>

#include <davit/core/detail/text.hpp>
#include <davit/drain/drain.hpp>
#include <davit/node/names.hpp>
#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {
namespace {

using runtime::detail::storable_now;

constexpr std::string_view draining_reason = "DrainingNode";
constexpr std::string_view detaching_reason = "WaitingForVolumeDetach";
constexpr std::string_view terminating_reason = "WaitingForInfrastructureDeletion";

Verdict api_failure(std::string_view reason, const Error& error) {
  return {.kind = Verdict::Kind::hindered,
          .reason = reason,
          .message = error.message,
          .next = fail(error)};
}

std::string remover_name(const Machine& machine) {
  return "Machine " + machine.metadata.key().to_string();
}

}  // namespace

Task<runtime::Requeue> Deleter::run() {
  draft_->status().phase = "Deleting";
  DAVIT_CO_TRY(const auto holdup, co_await take_steps());
  if (!holdup) {
    show_step("DeletionCompleted", "Nothing is left");
    // Only another finalizer keeps the object long enough for anyone to read that.
    if (draft_->stored().metadata.finalizers.size() > 1) DAVIT_CO_CHECK(co_await draft_->commit());
    DAVIT_CO_CHECK(co_await draft_->release(machine_finalizer));
    co_return runtime::Requeue::never();
  }
  const auto& verdict = *holdup;
  const bool news = show_step(verdict.reason, verdict.message);
  DAVIT_CO_CHECK(co_await draft_->report());
  if (news) announce(*tools_->events, draft_->stored(), verdict);
  co_return verdict.next;
}

Task<runtime::Requeue> Deleter::abandon() {
  // A Node that kept the annotation would never be updated again.
  const auto remover = remover_name(draft_->stored());
  const runtime::Modifier<kube::Node> unmark = [&](kube::Node& marked) {
    auto& annotations = marked.metadata.annotations;
    if (kube::value_of(annotations, node::removing_annotation) == remover) {
      annotations.erase(std::string(node::removing_annotation));
    }
    return ok();
  };
  for (const auto& linked : tools_->nodes.nodes_of(draft_->status().instance)) {
    const auto written =
        co_await runtime::retry_on_conflict(tools_->client, linked, kube::Part::main, unmark);
    // A refusal must not block the way out of a deletion that is stuck.
    if (!written && is_transient(written.error().code)) co_return fail(written.error());
  }
  DAVIT_CO_CHECK(co_await draft_->release(machine_finalizer));
  tools_->events->normal(draft_->stored(), "Abandoned", "Its instance and its Node are kept");
  co_return runtime::Requeue::never();
}

Task<Deleter::Holdup> Deleter::take_steps() {
  auto step = first_step(draft_->status().deletion);
  DAVIT_CO_TRY(auto holdup, co_await observe_machine(step));
  if (!holdup && step == Step::pre_terminate_hooks && may_have_taken_pods()) {
    // Stored before the cordon, which would hide that the drain is unfinished.
    draft_->status().deletion = DeletionTimes();
    DAVIT_CO_CHECK(co_await draft_->commit());
    step = Step::pre_drain_hooks;
  }
  if (!holdup) {
    DAVIT_CO_TRY(holdup, co_await mark_nodes());
  }
  for (; !holdup && step != Step::done; step = static_cast<Step>(std::to_underlying(step) + 1)) {
    const auto seen = facts();
    const auto action = decide(step, seen);
    if (action == StepAction::give_up) report_timeout(step);
    if (action != StepAction::perform) continue;
    DAVIT_CO_TRY(holdup, co_await perform(step, seen));
  }
  co_return holdup;
}

bool Deleter::may_have_taken_pods() const {
  return node_state_ == NodeState::present && !facts().drain.excluded &&
         !nodes_.front().spec.unschedulable;
}

Task<Deleter::Holdup> Deleter::observe_machine(Step first) {
  auto& record = draft_->status().instance;
  if (!record.may_own_anything()) {
    const auto owner = record.has_mark()
                           ? record.mark.owner
                           : derive_owner_id(machine_resource, draft_->stored().metadata);
    const auto found = co_await tools_->lookout->find_unrecorded({.owner = owner});
    if (!found) co_return verdict_on_error(found.error(), reasons::cloud_error);
    record = found->value_or(record);
  }
  bool lost = false;
  // No Node is drained for an instance that could not be deleted. Later, the removal checks that.
  if (first != Step::instance) {
    const auto seen = co_await tools_->lookout->observe_for_removal(record);
    if (auto obstacle = tools_->remover.obstacle(seen)) co_return obstacle;
    lost = seen->presence == Presence::lost;
  }
  nodes_ = tools_->nodes.nodes_of(record);
  // A stale cache may lack the Node, or call it unreachable, which would cut its drain short.
  if (record.has_instance() && (nodes_.empty() || first != Step::instance)) {
    const auto health = tools_->nodes.health();
    if (!health) co_return api_failure("InternalError", health.error());
  }
  if (nodes_.empty()) co_return std::nullopt;
  // A Ready Node outweighs the cloud's word that its instance is gone.
  const bool dead = lost && !nodes_.front().is_ready();
  node_state_ = dead ? NodeState::dead : NodeState::present;
  draft_->status().node_name = nodes_.front().metadata.name;
  co_return std::nullopt;
}

Task<Deleter::Holdup> Deleter::mark_nodes() {
  const auto remover = remover_name(draft_->stored());
  const auto drain = facts().drain;
  bool cordon = drain.since && !drain.excluded;
  const runtime::Modifier<kube::Node> mark = [&](kube::Node& marked) {
    marked.metadata.annotations.insert_or_assign(std::string(node::removing_annotation), remover);
    if (cordon) marked.spec.unschedulable = true;
    return ok();
  };
  for (auto& linked : nodes_) {
    auto marked =
        co_await runtime::retry_on_conflict(tools_->client, linked, kube::Part::main, mark);
    if (marked) {
      linked = *std::move(marked);
    } else if (marked.error().code != Code::not_found) {
      co_return api_failure("InternalError", marked.error());
    }
    cordon = false;  // Only the first is drained.
  }
  co_return std::nullopt;
}

Task<Deleter::Holdup> Deleter::perform(Step step, DeletionFacts facts) {
  auto& times = draft_->status().deletion;
  switch (step) {
    case Step::pre_drain_hooks:
      co_return await_hooks(times.pre_drain_hooks, "WaitingForPreDrainHook", facts.pre_drain_hooks);
    case Step::drain:
      co_return co_await drain_node();
    case Step::volume_detach:
      co_return co_await await_volumes();
    case Step::pre_terminate_hooks:
      co_return await_hooks(times.pre_terminate_hooks, "WaitingForPreTerminateHook",
                            facts.pre_terminate_hooks);
    case Step::instance:
      co_return co_await delete_instance();
    case Step::node:
      co_return co_await delete_nodes();
    case Step::done:
      co_return std::nullopt;
  }
  std::unreachable();
}

Deleter::Holdup Deleter::await_hooks(std::optional<WallTime>& start, std::string_view reason,
                                     const std::vector<std::string>& hooks) {
  if (!start) start = storable_now(*tools_->client.context().clock);
  return Verdict{.reason = reason,
                 .message = "Waiting for the removal of " + detail::join(hooks, ", ")};
}

Task<Deleter::Holdup> Deleter::drain_node() {
  const auto& name = nodes_.front().metadata.name;
  const auto words = "Draining Node " + name;
  DAVIT_CO_CHECK(co_await begin(draft_->status().deletion.drain, draining_reason, words));
  const auto report = co_await drain::drain_once(tools_->client, nodes_.front());
  if (report && report->done()) {
    if (draft_->reason_of(deleting_condition) == draining_reason) {
      tools_->events->normal(draft_->stored(), "SuccessfulDrainNode", "Drained Node " + name);
    }
    co_return std::nullopt;
  }
  // An error waits like any other obstacle: a back-off would overshoot the timeout.
  const auto& options = tools_->options;
  const bool soon = report && report->only_terminating();
  co_return keep_waiting(facts().drain, soon ? options.poll_period : options.retry_period,
                         draining_reason, report ? report->describe() : report.error().message);
}

Task<Deleter::Holdup> Deleter::await_volumes() {
  const auto& name = nodes_.front().metadata.name;
  const auto words = "Waiting for volumes to detach from Node " + name;
  DAVIT_CO_CHECK(co_await begin(draft_->status().deletion.volume_detach, detaching_reason, words));
  const auto volumes = co_await drain::volumes_to_detach(tools_->client, nodes_.front());
  if (volumes && volumes->empty()) {
    tools_->events->normal(draft_->stored(), "NodeVolumesDetached",
                           "No volume is left to detach from Node " + name);
    co_return std::nullopt;
  }
  co_return keep_waiting(facts().volume_detach, tools_->options.retry_period, detaching_reason,
                         volumes ? "volumes are still attached: " + detail::join(*volumes, ", ")
                                 : volumes.error().message);
}

Task<Deleter::Holdup> Deleter::delete_instance() {
  DAVIT_CO_CHECK(co_await begin(draft_->status().deletion.instance, terminating_reason,
                                "Deleting the instance"));
  co_return co_await tools_->remover.advance(draft_->status().instance, terminating_reason);
}

Task<Deleter::Holdup> Deleter::delete_nodes() {
  for (const auto& linked : nodes_) {
    const auto removed = co_await kube::Api<kube::Node>(tools_->client).remove(linked);
    if (!removed && removed.error().code != Code::not_found) {
      co_return api_failure("DeletingNode", removed.error());
    }
  }
  co_return std::nullopt;
}

Task<void> Deleter::begin(std::optional<WallTime>& start, std::string_view reason,
                          std::string_view words) {
  if (start) co_return ok();
  start = storable_now(*tools_->client.context().clock);
  std::string message(words);
  show_step(reason, message);
  DAVIT_CO_CHECK(co_await draft_->commit());
  tools_->events->normal(draft_->stored(), std::string(reason), std::move(message));
  co_return ok();
}

bool Deleter::show_step(std::string_view reason, const std::string& message) {
  draft_->set_condition("Ready", false, reason, message);  // For `kubectl get`.
  return draft_->set_condition(deleting_condition, true, reason, message);
}

void Deleter::report_timeout(Step step) {
  const bool draining = step == Step::drain;
  const auto* shown = draft_->status().conditions.find(deleting_condition);
  if (shown == nullptr || shown->reason != (draining ? draining_reason : detaching_reason)) return;
  tools_->events->warning(draft_->stored(),
                          draining ? "FailedDrainNode" : "FailedWaitForVolumeDetach",
                          "The timeout has passed, so the deletion goes on. " + shown->message);
}

Verdict Deleter::keep_waiting(const TimedWait& wait, Duration period, std::string_view reason,
                              std::string_view obstacle) const {
  const auto now = tools_->client.context().clock->wall_now();
  const auto waited = std::chrono::floor<std::chrono::seconds>(now - wait.since.value_or(now));
  const auto left = wait.time_left(now);
  return {.reason = reason,
          .message = fmt::format("Waited {} {} for Node {}: {}", format_duration(waited),
                                 left ? "of " + format_duration(wait.timeout) : "with no timeout",
                                 nodes_.front().metadata.name, obstacle),
          .next = runtime::Requeue::after(std::min(period, left.value_or(period)))};
}

DeletionFacts Deleter::facts() const {
  const auto& machine = draft_->stored();
  return deletion_facts(machine.metadata, machine.spec, draft_->status().deletion, node_state_,
                        tools_->client.context().clock->wall_now());
}

}  // namespace davit::machine
