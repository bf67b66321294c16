#include "shadow_decision.hpp"

#include <algorithm>

#include "cordon_decision.hpp"

namespace davit::update {
namespace {

constexpr std::chrono::seconds drain_period(5);
/// How long an agent has for its first report, or to notice that an attempt has ended.
constexpr std::chrono::minutes agent_patience(1);
/// No attempt times out until it has been watched for so long, or for its whole timeout.
constexpr std::chrono::minutes least_watched(3);

WallTime state_began(const NodeShadow& shadow) {
  return shadow.spec.since.value_or(shadow.metadata.creation_timestamp.value_or(WallTime()));
}

Step enter(const NodeShadow& shadow, State state, WallTime now) {
  Step step{.action = Step::Action::write_spec, .spec = shadow.spec};
  step.spec.state = state;
  step.spec.since = now;
  step.spec.outcome = Outcome::none;
  step.spec.blocked.reset();
  return step;
}

Step succeed(const NodeShadow& shadow, WallTime now) {
  auto step = enter(shadow, State::idle, now);
  step.spec.outcome = Outcome::succeeded;
  step.spec.failures = 0;
  step.spec.last_failure.reset();
  step.spec.awaiting_health = false;
  return step;
}

/// A claim that comes before its order must not carry a drain past a pause.
bool reboot_has_begun(const NodeShadow& shadow) {
  return shadow.spec.state >= State::rebooted && shadow.status.attempt == shadow.spec.attempt &&
         !shadow.status.reboot_claim.empty();
}

Step withdraw(const NodeShadow& shadow, std::string why, WallTime now) {
  auto step = enter(shadow, State::idle, now);
  step.spec.outcome = Outcome::withdrawn;
  if (reboot_has_begun(shadow) || shadow.reports(outdated_reason)) {
    step.spec.awaiting_health = true;
  }
  step.note = std::move(why);
  return step;
}

Step give_up(const NodeShadow& shadow, std::string reason, std::string_view why, WallTime now) {
  auto step = enter(shadow, State::idle, now);
  step.spec.outcome = Outcome::failed;
  ++step.spec.failures;
  if (reboot_has_begun(shadow)) step.spec.awaiting_health = true;
  step.spec.last_failure = make_cause(std::move(reason), why, now);
  return step;
}

/// Stays in the state, and says why if there is news.
Step stay(const NodeShadow& shadow, std::optional<Cause> blocker, std::optional<WallTime> wake) {
  Step step{.spec = shadow.spec, .wake = wake};
  step.spec.blocked = continued(shadow.spec.blocked, std::move(blocker));
  if (step.spec != shadow.spec) step.action = Step::Action::write_spec;
  return step;
}

Step stay_within(Duration timeout, std::string reason, const NodeShadow& shadow,
                 const FirstSeen& first_seen, std::optional<Cause> blocker, WallTime now) {
  const auto deadline = std::max(state_began(shadow) + timeout,
                                 first_seen.time + std::min<Duration>(timeout, least_watched));
  if (now < deadline) return stay(shadow, std::move(blocker), deadline);
  const auto why =
      fmt::format("{} took more than {}: {}", activity(shadow.spec.state), format_duration(timeout),
                  blocker ? blocker->message : "the agent has not reported it done");
  return give_up(shadow, std::move(reason), why, now);
}

/// When a Node that failed may try again. Another version may be tried at once.
WallTime retry_time(const NodeShadow& shadow, const NodeRollout& rollout) {
  const auto& spec = shadow.spec;
  if (!spec.last_failure || shadow.target(rollout.spec.version) != spec.version) return {};
  const auto longest = std::max<Duration>(std::chrono::days(1), rollout.spec.backoff);
  auto wait = rollout.spec.backoff;
  for (std::int64_t failure = 1; failure < spec.failures && wait < longest; ++failure) wait *= 2;
  return spec.last_failure->since + std::min(wait, longest);
}

Cause agent_is_silent(WallTime since) {
  return make_cause("AgentSilent",
                    "the Node's agent does not run, or its reports are refused: see its log",
                    since);
}

Step wait_idle(const kube::Node& node, const NodeShadow& shadow, const NodeRollout& rollout,
               WallTime now) {
  if (drain::is_being_removed(node)) {
    return stay(shadow, make_cause("NodeBeingRemoved", removal_message, now), std::nullopt);
  }
  if (!shadow.agent_is_idle()) {
    const auto overdue = state_began(shadow) + agent_patience;
    if (now < overdue) return stay(shadow, std::nullopt, overdue);
    return stay(shadow, agent_is_silent(state_began(shadow)), std::nullopt);
  }
  if (shadow.status.problem) return stay(shadow, shadow.status.problem, std::nullopt);
  if (shadow.target(rollout.spec.version).empty()) return stay(shadow, std::nullopt, std::nullopt);
  const auto retry = retry_time(shadow, rollout);
  if (const auto& failure = shadow.spec.last_failure; failure && now < retry) {
    const auto why = fmt::format("until {}, after {}: {}", format_timestamp(retry), failure->reason,
                                 failure->message);
    return stay(shadow, make_cause("BackingOff", why, failure->since), retry);
  }
  return stay(shadow, why_not_ready(node, now), std::nullopt);
}

/// Even a slot that has come too late is answered: it is freed only once its attempt has ended.
Step take_slot(const kube::Node& node, const NodeShadow& shadow, const NodeRollout& rollout,
               std::int64_t attempt, WallTime now) {
  auto step = enter(shadow, State::staged, now);
  if (const auto closed = rollout.why_closed(now)) {
    step = withdraw(shadow, closed->message, now);
  } else if (!is_fit_to_start(node, shadow, rollout, now)) {
    step = withdraw(shadow, "the Node can no longer start", now);
  } else {
    step.spec.version = shadow.target(rollout.spec.version);
    step.spec.recheck = 1;
  }
  step.spec.attempt = attempt;
  return step;
}

/// Why an attempt whose reboot has not begun should go no further.
std::optional<std::string> why_called_off(const kube::Node& node, const NodeShadow& shadow,
                                          const NodeRollout& rollout, const Slot* slot,
                                          WallTime now) {
  if (drain::is_being_removed(node)) return std::string(removal_message);
  if (slot == nullptr || slot->attempt != shadow.spec.attempt) return "the Node holds no slot";
  if (auto stopped = rollout.why_stopped(now)) return std::move(stopped->message);
  if (shadow.target(rollout.spec.version) != shadow.spec.version) return "the target has changed";
  return std::nullopt;
}

/// A drain goes on only once the agent has looked at its Node since we first saw that drain.
Step drain_after_recheck(const NodeShadow& shadow, const FirstSeen& first_seen,
                         const NodeRollout& rollout, WallTime now) {
  const auto& status = shadow.status;
  if (status.recheck == 0 || status.recheck != first_seen.recheck) {
    return {.action = Step::Action::drain};
  }
  Step step{.action = Step::Action::write_spec, .spec = shadow.spec};
  step.spec.recheck = status.recheck + 1;
  if (step.spec != shadow.spec) return step;
  const auto timeout = rollout.spec.load_balancer_wait + rollout.spec.timeouts.drain;
  const auto overdue = first_seen.time + agent_patience;
  auto blocker = status.problem;
  if (!blocker && now >= overdue) blocker = agent_is_silent(first_seen.time);
  step = stay_within(timeout, "DrainTimeout", shadow, first_seen, std::move(blocker), now);
  if (step.wake && now < overdue) step.wake = std::min(*step.wake, overdue);
  return step;
}

Step advance(const kube::Node& node, const NodeShadow& shadow, const FirstSeen& first_seen,
             const NodeRollout& rollout, WallTime now) {
  const auto& timeouts = rollout.spec.timeouts;
  const auto& status = shadow.status;
  auto blocker = status.attempt == shadow.spec.attempt ? status.problem : std::nullopt;
  if (!blocker) blocker = why_not_ready(node, now);

  switch (shadow.spec.state) {
    case State::idle:
      return wait_idle(node, shadow, rollout, now);
    case State::staged:
      if (shadow.reached()) {
        auto step = enter(shadow, State::draining, now);
        record_cordon(step.spec, node, rollout);
        return step;
      }
      return stay_within(timeouts.stage, "StageTimeout", shadow, first_seen, blocker, now);
    case State::draining:
      return drain_after_recheck(shadow, first_seen, rollout, now);
    case State::rebooted:
      if (shadow.reached()) return enter(shadow, State::monitoring, now);
      if (status.reboot_claim.empty() && !node.spec.unschedulable) {
        return give_up(shadow, "Uncordoned", uncordoned_message, now);
      }
      return stay_within(timeouts.reboot, "RebootTimeout", shadow, first_seen, blocker, now);
    case State::monitoring:
      if (shadow.reached() && node.is_ready()) return succeed(shadow, now);
      return stay_within(timeouts.monitor, "MonitorTimeout", shadow, first_seen, blocker, now);
  }
  std::unreachable();
}

/// In this order: an agent must lose its leave to reboot before pods may return to its Node.
Step clean_up(const NodeAndShadow& seen, const Options& options, WallTime now) {
  const auto& [node, shadow] = seen;
  if (shadow && shadow->in_progress()) return withdraw(*shadow, "its shadow is going", now);
  if (const auto action = cordon_action(seen, options); action != Step::Action::rest) {
    return {.action = action};
  }
  if (shadow && !shadow->metadata.deletion_timestamp) return {.action = Step::Action::remove};
  if (!shadow && node && has_opted_in(*node, options)) return {.action = Step::Action::create};
  return {};
}

}  // namespace

bool NodeAndShadow::paired(const Options& options) const {
  return node && shadow && has_opted_in(*node, options) && shadow->belongs_to(*node) &&
         !shadow->metadata.deletion_timestamp;
}

std::optional<Cause> why_not_ready(const kube::Node& node, WallTime now) {
  if (node.is_ready()) return std::nullopt;
  return make_cause("NodeNotReady", "the Node is not Ready", now);
}

bool is_fit_to_start(const kube::Node& node, const NodeShadow& shadow, const NodeRollout& rollout,
                     WallTime now) {
  // Another version may be what cures an unhealthy Node.
  return !shadow.in_progress() && shadow.agent_is_idle() &&
         (!shadow.status.problem || shadow.reports(unhealthy_reason)) &&
         !shadow.target(rollout.spec.version).empty() && now >= retry_time(shadow, rollout) &&
         node.is_ready() && !drain::is_being_removed(node);
}

Step next_step(const NodeAndShadow& seen, const FirstSeen& first_seen, const NodeRollout& rollout,
               const Options& options, WallTime now) {
  if (!seen.paired(options)) return clean_up(seen, options, now);
  const auto& node = *seen.node;
  const auto& shadow = *seen.shadow;
  const auto* slot = rollout.slot_of(shadow.metadata.name);
  if (slot != nullptr && slot->shadow_uid != shadow.metadata.uid) {
    // A deleted shadow ordered a reboot, and a Node that is going down may still pass `health`.
    const auto settled = slot->reboot_ordered.value_or(WallTime()) + rollout.spec.timeouts.settle;
    if (shadow.spec.awaiting_health && now < settled) return {.wake = settled};
    slot = nullptr;
  }
  if (auto spec = without_ended_holds(node, shadow); spec != shadow.spec) {
    return {.action = Step::Action::write_spec, .spec = std::move(spec)};
  }

  if (!shadow.in_progress()) {
    if (const auto action = cordon_action(seen, options); action != Step::Action::rest) {
      return {.action = action};
    }
    if (slot != nullptr && slot->attempt > shadow.spec.attempt) {
      return take_slot(node, shadow, rollout, slot->attempt, now);
    }
    if (auto kept = why_kept_out(seen, options, now); kept && !shadow.spec.awaiting_health) {
      return stay(shadow, std::move(kept), std::nullopt);
    }
    return wait_idle(node, shadow, rollout, now);
  }

  if (without_void_marks(node) != node) return {.action = Step::Action::drop_void_marks};
  const auto& status = shadow.status;
  if (status.attempt == shadow.spec.attempt && status.failed) {
    const auto problem = status.problem.value_or(Cause{.reason = "AgentFailed"});
    if (problem.reason == outdated_reason) return withdraw(shadow, problem.message, now);
    return give_up(shadow, problem.reason, problem.message, now);
  }
  if (!reboot_has_begun(shadow)) {
    if (auto why = why_called_off(node, shadow, rollout, slot, now)) {
      return withdraw(shadow, *std::move(why), now);
    }
  }
  return advance(node, shadow, first_seen, rollout, now);
}

void record_cordon(NodeShadow::Spec& spec, const kube::Node& node, const NodeRollout& rollout) {
  if (!node.spec.unschedulable) spec.cordoned = true;
  if (rollout.spec.load_balancer_wait > Duration::zero() && !is_excluded(node))
    spec.excluded = true;
}

Step step_after_drain(const NodeShadow& shadow, const FirstSeen& first_seen,
                      const NodeRollout& rollout, std::optional<Cause> blocker, WallTime now) {
  if (!blocker) return enter(shadow, State::rebooted, now);
  const auto timeout = rollout.spec.load_balancer_wait + rollout.spec.timeouts.drain;
  auto step = stay_within(timeout, "DrainTimeout", shadow, first_seen, std::move(blocker), now);
  if (step.wake) step.wake = std::min(*step.wake, now + drain_period);
  return step;
}

}  // namespace davit::update
