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
AgentAction next_action(const NodeShadow& shadow, std::string_view unspent_claim);

/// The agent's own reports must not wake it: they would hurry its polls. Either may be null.
bool is_new_order(const NodeShadow* before, const NodeShadow* after);

/// Fails for what the shadow could not hold.
Result<Versions> validated(Versions versions);

/// Why an order whose reboot has not begun was meant for the Node as it no longer is.
std::optional<std::string> why_outdated(const NodeShadow& shadow, const Versions& versions);

}  // namespace davit::update
