#pragma once

#include <map>

#include "cloud_search.hpp"
#include "node_reconciler.hpp"

namespace davit::node {

/// Has a `Part` for each cloud, and gives each Node to that of its own. So limits and waits are
/// kept apart.
template <class Part>
class CloudDispatcher final : public NodeReconciler {
 public:
  CloudDispatcher(runtime::Manager& manager, Clouds clouds, const Options& options)
      : NodeReconciler(manager, options, Part::component), clouds_(std::move(clouds)) {
    for (const auto& one : clouds_.all()) parts_.try_emplace(one.name, manager, one, options);
  }

  bool on_node_change(const kube::Node* before, const kube::Node* after) override {
    bool wanted = false;
    for (auto& [name, part] : parts_) wanted = part.on_node_change(before, after) || wanted;
    return wanted;
  }

  void reset() override {
    for (auto& [name, part] : parts_) part.reset();
  }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    auto& first = parts_.at(clouds_.first().name);
    auto node = nodes_->find(key);
    if (!clouds_.are_named() || !node || !first.asks_cloud_about(*node)) {
      return first.reconcile(std::move(key));
    }
    return dispatch(std::move(node));
  }

 private:
  Task<Requeue> dispatch(std::shared_ptr<const kube::Node> node) {
    const auto cloud = co_await cloud_of(clouds_, *node);
    if (cloud) {
      events_.forget(node->metadata.uid);
      co_return co_await parts_.at((*cloud)->name).reconcile(node->metadata.key());
    }
    const auto& error = cloud.error();
    if (error.code == Code::cancelled) co_return fail(error);
    // The init controller reports on a Node that is still its own.
    if (is_initialized(*node)) {
      events_.warning(*node, error.code == Code::not_mine ? "InstanceNotMine" : "CloudUnknown",
                      "The Node is left alone: ", error.message);
    }
    // The next period asks again, and that is soon for a Node that is not Ready.
    if (node->is_ready() && is_transient(error.code)) co_return fail(error);
    co_return Requeue::never();
  }

  Clouds clouds_;
  std::map<std::string, Part> parts_;
};

}  // namespace davit::node
