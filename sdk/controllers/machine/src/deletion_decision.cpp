#include "deletion_decision.hpp"

#include <algorithm>
#include <utility>

namespace davit::machine {
namespace {

std::vector<std::string> hooks_in(const kube::ObjectMeta& metadata, std::string_view prefix) {
  std::vector<std::string> hooks;
  for (const auto& [key, owner] : metadata.annotations) {
    if (key.starts_with(prefix)) hooks.push_back(key);
  }
  return hooks;
}

StepAction perform_if(bool needed) { return needed ? StepAction::perform : StepAction::skip; }

StepAction decide_wait(const TimedWait& wait, const DeletionFacts& facts) {
  if (facts.node != NodeState::present || wait.excluded) return StepAction::skip;
  return wait.time_left(facts.now) == Duration::zero() ? StepAction::give_up : StepAction::perform;
}

}  // namespace

Step first_step(const DeletionTimes& times) {
  if (times.instance) return Step::instance;
  return times.pre_terminate_hooks ? Step::pre_terminate_hooks : Step::pre_drain_hooks;
}

std::optional<Duration> TimedWait::time_left(WallTime now) const {
  if (timeout <= Duration::zero()) return std::nullopt;
  return timeout - std::clamp(now - since.value_or(now), Duration::zero(), timeout);
}

DeletionFacts deletion_facts(const kube::ObjectMeta& metadata, const Machine::Spec& spec,
                             const DeletionTimes& times, NodeState node, WallTime now) {
  return {
      .node = node,
      .pre_drain_hooks = hooks_in(metadata, pre_drain_hook_prefix),
      .pre_terminate_hooks = hooks_in(metadata, pre_terminate_hook_prefix),
      .drain = {.excluded = metadata.annotations.contains(exclude_drain_annotation),
                .since = times.drain,
                .timeout = spec.node_drain_timeout},
      .volume_detach = {.excluded = metadata.annotations.contains(exclude_volume_wait_annotation),
                        .since = times.volume_detach,
                        .timeout = spec.node_volume_detach_timeout},
      .now = now};
}

StepAction decide(Step step, const DeletionFacts& facts) {
  switch (step) {
    case Step::pre_drain_hooks:
      return perform_if(facts.node != NodeState::none && !facts.pre_drain_hooks.empty());
    case Step::drain:
      return decide_wait(facts.drain, facts);
    case Step::volume_detach:
      return decide_wait(facts.volume_detach, facts);
    case Step::pre_terminate_hooks:
      return perform_if(!facts.pre_terminate_hooks.empty());
    case Step::instance:
      return StepAction::perform;
    case Step::node:
      return perform_if(facts.node != NodeState::none);
    case Step::done:
      return StepAction::skip;
  }
  std::unreachable();
}

}  // namespace davit::machine
