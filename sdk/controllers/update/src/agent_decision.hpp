#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <davit/update/updater.hpp>

#include "node_shadow.hpp"

// What an agent makes of its shadow. Nothing here does I/O.
namespace davit::update {

enum class AgentAction {
  wait,
  check,
  stage,
  recheck,
  claim_reboot,
  reboot,
  await_boot,
  check_health,
  give_up,
};

/// `unspent_claim` is the one that this process has written and not yet acted on.
inline AgentAction next_action(const NodeShadow& shadow, std::string_view unspent_claim) {
  const auto& status = shadow.status;
  if (!shadow.in_progress()) return AgentAction::check;
  if (status.attempt != shadow.spec.attempt) {
    return shadow.spec.state == State::staged ? AgentAction::stage : AgentAction::give_up;
  }
  if (status.failed || shadow.reached()) return AgentAction::wait;
  switch (shadow.spec.state) {
    case State::idle:
      return AgentAction::wait;
    case State::draining:
      return status.recheck == shadow.spec.recheck ? AgentAction::wait : AgentAction::recheck;
    case State::staged:
      return AgentAction::stage;
    case State::rebooted:
      if (status.reboot_claim.empty()) return AgentAction::claim_reboot;
      return status.reboot_claim == unspent_claim ? AgentAction::reboot : AgentAction::await_boot;
    case State::monitoring:
      return AgentAction::check_health;
  }
  std::unreachable();
}

/// The agent's own reports must not wake it: they would hurry its polls. Either may be null.
inline bool is_new_order(const NodeShadow* before, const NodeShadow* after) {
  return before == nullptr || after == nullptr || before->spec.state != after->spec.state ||
         before->spec.attempt != after->spec.attempt || before->spec.recheck != after->spec.recheck;
}

/// Why an order whose reboot has not begun was meant for the Node as it no longer is.
inline std::optional<std::string> why_outdated(const NodeShadow& shadow, const Versions& versions) {
  const auto& status = shadow.status;
  if (status.attempt == shadow.spec.attempt && !status.boot_id.empty() &&
      !versions.boot_id.empty()) {
    if (versions.boot_id == status.boot_id) return std::nullopt;
    return "the Node has booted since the version was staged, and runs " + versions.current;
  }
  const bool changed =
      !status.current_version.empty() && versions.current != status.current_version;
  if (!changed && versions.current != shadow.spec.version) return std::nullopt;
  return fmt::format("the Node already runs {}", versions.current);
}

}  // namespace davit::update
