#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include <davit/core/sync.hpp>
#include <davit/runtime/on_change_recorder.hpp>

#include "modifiers.hpp"
#include "node_facts.hpp"

namespace davit::node {

using runtime::Requeue;

/// What the three controllers share: each looks a Node's instance up, and applies modifiers.
class NodeReconciler : public runtime::Reconciler {
 public:
  /// Whom its events come from.
  static constexpr const char* component = "cloud-node-controller";

  NodeReconciler(runtime::Manager& manager, Options options, const char* source = component)
      : client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        events_(manager.context(), manager.events(source)),
        options_(std::move(options)) {}

  /// Whether the change calls for a reconcile.
  virtual bool on_node_change(const kube::Node* before, const kube::Node* after) = 0;

 protected:
  struct Written {
    kube::Node node;
    /// False if admission control has dropped a change, which `write` warns of.
    bool kept = true;
  };

  /// Thousands of Nodes may wait here, so wait before calling a coroutine that holds a Node.
  Task<Semaphore::Permit> turn_to_write() { return writers_.acquire(); }

  /// Call it during a turn. Empty if the Node is gone, or no longer this controller's to write.
  Task<std::optional<Written>> write(const kube::Node& node, Writes writes) {
    // The Node may have moved on while we waited, and the newer version saves a conflict.
    const auto cached = nodes_->find(node.metadata.key());
    const auto& newest = cached && cached->metadata.uid == node.metadata.uid ? *cached : node;
    auto written = co_await runtime::retry_on_conflict(client_, newest, writes);
    if (!written) {
      const auto code = written.error().code;
      if (code == Code::not_found || code == no_longer_ours) co_return std::nullopt;
      co_return fail(written.error());
    }
    // A dry run leaves the Node as it was, and would say the same on every period.
    if (dry_run()) co_return Written{*std::move(written)};
    const auto kept = check_kept(*written, writes);
    if (kept) {
      events_.forget(node.metadata.uid);
    } else {
      events_.warning(node, "WriteAltered", kept.error().message);
    }
    co_return Written{*std::move(written), kept.has_value()};
  }

  void warn(const kube::Node& node, std::string reason, const std::string& effect,
            const Error& cause) {
    if (cause.code != Code::cancelled)
      events_.warning(node, std::move(reason), effect + cause.message);
  }

  [[nodiscard]] bool dry_run() const { return client_.options().dry_run; }

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  runtime::OnChangeRecorder events_;
  Options options_;

 private:
  Semaphore writers_{std::max<std::size_t>(options_.max_concurrent_writes, 1)};
};

inline void add_node_controller(runtime::Manager& manager, std::string name,
                                const std::shared_ptr<NodeReconciler>& reconciler,
                                runtime::ControllerOptions pace) {
  // Lookups share a batch if every Node has a worker, and those that failed are retried together.
  pace.max_concurrent_reconciles = std::numeric_limits<std::size_t>::max();
  pace.backoff.jitter = 0;
  runtime::Controller controller(manager.context(), std::move(name), reconciler, pace);
  controller.watch(manager.cache<kube::Node>(),
                   std::bind_front(&NodeReconciler::on_node_change, reconciler));
  manager.add(controller);
}

}  // namespace davit::node
