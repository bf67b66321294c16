#pragma once

#include <algorithm>
#include <array>
#include <string>

#include <davit/kube/api.hpp>
#include <davit/runtime/on_change_recorder.hpp>
#include <davit/update/controllers.hpp>

#include "shadow_decision.hpp"

// What the two controllers and the agent share.
namespace davit::update {

inline Task<NodeAndShadow> read_node_and_shadow(kube::Client client, std::string name) {
  const kube::ObjectKey key{.name = std::move(name)};
  NodeAndShadow live;
  // The shadow first: the Node is then at least as new as what was last decided about it.
  DAVIT_CO_TRY(live.shadow, co_await kube::Api<NodeShadow>(client).find(key));
  DAVIT_CO_TRY(live.node, co_await kube::Api<kube::Node>(client).find(key));
  co_return live;
}

inline constexpr std::string_view event_source = "node-update-controller";

/// Warns of a wait that ends only if a person acts.
template <class T>
void warn_if_blocked(runtime::OnChangeRecorder& events, const T& object, std::string effect,
                     const std::optional<Cause>& blocked) {
  constexpr auto need_a_person = std::to_array<std::string_view>(
      {"AgentSilent", "CordonKept", "DrainFailed", "Halted", "InvalidPolicy"});
  if (blocked && std::ranges::count(need_a_person, blocked->reason) > 0) {
    events.warning(object, blocked->reason, std::move(effect), blocked->message);
  } else {
    events.forget(object.metadata.uid);
  }
}

/// Creates, advances and removes each Node's shadow.
void add_shadow_controller(runtime::Manager& manager, const Options& options);
/// Gives out and frees slots.
void add_rollout_controller(runtime::Manager& manager, const Options& options);

}  // namespace davit::update
