#pragma once

#include <memory>
#include <string>

#include <davit/kube/api.hpp>
#include <davit/update/controllers.hpp>

#include "shadow_decision.hpp"

// What the two controllers and the agent share.
namespace davit::update {

/// From the server, not from a cache. Null only on the server's word that there is none.
template <kube::Object T>
Task<std::shared_ptr<const T>> read_live(kube::Client client, std::string name) {
  const kube::ObjectKey key{.name = std::move(name)};
  auto found = co_await kube::Api<T>(std::move(client)).get(key);
  if (found) co_return std::make_shared<const T>(*std::move(found));
  if (found.error().code == Code::not_found) co_return nullptr;
  co_return fail(found.error());
}

inline Task<NodeAndShadow> read_node_and_shadow(kube::Client client, std::string name) {
  NodeAndShadow live;
  // The shadow first: the Node is then at least as new as what was last decided about it.
  DAVIT_CO_TRY(live.shadow, co_await read_live<NodeShadow>(client, name));
  DAVIT_CO_TRY(live.node, co_await read_live<kube::Node>(client, name));
  co_return live;
}

inline constexpr std::string_view event_source = "node-update-controller";

/// Creates, advances and removes each Node's shadow.
void add_shadow_controller(runtime::Manager& manager, const Options& options);
/// Gives out and frees slots.
void add_rollout_controller(runtime::Manager& manager, const Options& options);

}  // namespace davit::update
