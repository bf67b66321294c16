#pragma once

#include <algorithm>
#include <array>
#include <string>

#include <davit/runtime/on_change_recorder.hpp>

#include "rollout_creation.hpp"
#include "shadow_decision.hpp"

namespace davit::update {

using runtime::Requeue;

/// What the controller of shadows and that of the rollout share.
class UpdateReconciler : public runtime::Reconciler {
 public:
  UpdateReconciler(runtime::Manager& manager, Options options)
      : client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        shadows_(manager.cache<NodeShadow>()),
        rollouts_(manager.cache<NodeRollout>()),
        events_(manager.context(), manager.events("node-update-controller")),
        options_(std::move(options)) {}

 protected:
  [[nodiscard]] WallTime now() const { return client_.context().clock->wall_now(); }

  Task<NodeAndShadow> read_node_and_shadow(kube::ObjectKey key) {
    NodeAndShadow live;
    // The shadow first: the Node is then at least as new as what was last decided about it.
    DAVIT_CO_TRY(live.shadow, co_await kube::Api<NodeShadow>(client_).find(key));
    DAVIT_CO_TRY(live.node, co_await kube::Api<kube::Node>(client_).find(key));
    co_return live;
  }

  /// A conflict is not retried, since the change may no longer be the right one.
  template <class T>
  Task<void> write(const T& before, const T& after, kube::Part part = kube::Part::main) {
    return without_value(kube::Api<T>(client_).update(before, after, part));
  }

  /// Creates `new_rollout`, unless one exists, and warns if it is paused.
  Task<void> create_rollout() {
    DAVIT_CO_TRY(const auto rollout, co_await new_rollout(client_, shadows_->size() > 0));
    const auto created = co_await kube::Api<NodeRollout>(client_).create(rollout);
    if (!created && created.error().code == Code::already_exists) co_return ok();
    DAVIT_CO_CHECK(created);
    if (const auto stopped = rollout.why_stopped(now())) {
      events_.warning(*created, "CreatedPaused", "No update starts: " + stopped->message);
    }
    co_return ok();
  }

  /// Warns of a wait that ends only if a person acts.
  void warn_if_blocked(const auto& object, const std::string& effect,
                       const std::optional<Cause>& blocked) {
    constexpr auto need_a_person = std::to_array<std::string_view>(
        {"AgentSilent", "CordonKept", "DrainFailed", "Halted", "InvalidPolicy"});
    if (blocked && std::ranges::count(need_a_person, blocked->reason) > 0) {
      events_.warning(object, blocked->reason, effect, blocked->message);
    } else {
      events_.forget(object.metadata.uid);
    }
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  std::shared_ptr<kube::Cache<NodeShadow>> shadows_;
  std::shared_ptr<kube::Cache<NodeRollout>> rollouts_;
  runtime::OnChangeRecorder events_;
  Options options_;
};

/// Gives out and frees slots.
void add_rollout_controller(runtime::Manager& manager, const Options& options);

}  // namespace davit::update
