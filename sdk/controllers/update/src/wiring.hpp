#pragma once

#include <string>

#include <davit/kube/api.hpp>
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

/// Creates, advances and removes each Node's shadow.
void add_shadow_controller(runtime::Manager& manager, const Options& options);
/// Gives out and frees slots.
void add_rollout_controller(runtime::Manager& manager, const Options& options);

}  // namespace davit::update
