#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include <davit/kube/node.hpp>
#include <davit/runtime/object_reconciler.hpp>

#include "resources.hpp"

namespace davit::pool {

using Keys = std::vector<kube::ObjectKey>;

inline constexpr const char* by_cluster = "davit.dev/by-cluster";
inline constexpr const char* by_node = "davit.dev/by-node";

template <class T>
kube::ObjectKey cluster_key(const T& object) {
  return {object.spec.cluster_name, object.metadata.ns};
}

template <class T>
std::shared_ptr<kube::Cache<T>> cache_by_cluster(runtime::Manager& manager) {
  auto cache = manager.cache<T>();
  cache->add_index(by_cluster,
                   [](const T& one) { return std::vector{cluster_key(one).to_string()}; });
  return cache;
}

/// An abandoned pool rests too, or it would replace its Machines as they are let go.
inline bool is_resting(const kube::ObjectMeta& metadata) {
  return metadata.annotations.contains(machine::paused_annotation) ||
         metadata.annotations.contains(runtime::paused_annotation) ||
         runtime::is_abandoned(metadata) == true;
}

/// Null unless an object of the cache controls it.
template <class Owner>
std::shared_ptr<const Owner> controller_in(const kube::Cache<Owner>& owners,
                                           const kube::ObjectMeta& object) {
  const auto* reference = kube::controller_of(object);
  auto owner = reference != nullptr ? owners.find({reference->name, object.ns}) : nullptr;
  return owner && owner->metadata.uid == reference->uid ? owner : nullptr;
}

/// The watch filter for Machines. Most writes of their own controller do not pass.
inline bool matters_to_pools(const Machine* before, const Machine* after) {
  const auto facts = [](const Machine& one) {
    return std::tie(one.metadata.deletion_timestamp, one.metadata.labels,
                    one.metadata.owner_references, one.status.node_ref.name, one.ready_since,
                    one.marked_for_deletion);
  };
  return before == nullptr || after == nullptr || facts(*before) != facts(*after);
}

/// What the three controllers share: each object is about the Machines of one CloudCluster.
template <class T>
class ClusterReconciler : public runtime::ObjectReconciler<T> {
 public:
  ClusterReconciler(runtime::Manager& manager, std::string name)
      : runtime::ObjectReconciler<T>(manager, std::move(name), std::string(pool_finalizer)),
        machines_(cache_by_cluster<Machine>(manager)),
        sets_(cache_by_cluster<MachineSet>(manager)),
        clusters_(manager.cache<CloudCluster>()) {
    cache_by_cluster<T>(manager);
    machines_->add_index(by_node, [](const Machine& one) {
      const auto& node = one.status.node_ref.name;
      return node.empty() ? std::vector<std::string>() : std::vector{node};
    });
  }

 protected:
  [[nodiscard]] bool is_paused(const T& object) const override {
    const auto cluster = clusters_->find(cluster_key(object));
    return is_resting(object.metadata) || (cluster && is_resting(cluster->metadata));
  }

  void add_watches(runtime::Controller& controller) override {
    controller.watch_mapped(
        clusters_, [this](const CloudCluster& one) { return all_of_cluster(one.metadata.key()); },
        runtime::intent_changed<CloudCluster>);
  }

  [[nodiscard]] Keys all_of_cluster(const kube::ObjectKey& cluster) const {
    return this->cache()->keys_by_index(by_cluster, cluster.to_string());
  }

  [[nodiscard]] Clock& clock() const { return *this->client().context().clock; }

  std::shared_ptr<kube::Cache<Machine>> machines_;
  std::shared_ptr<kube::Cache<MachineSet>> sets_;
  std::shared_ptr<kube::Cache<CloudCluster>> clusters_;
};

}  // namespace davit::pool
