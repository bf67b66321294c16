#pragma once

#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <davit/core/sync.hpp>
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
        clusters_(manager.cache<CloudCluster>()),
        manager_(&manager) {
    cache_by_cluster<T>(manager);
    machines_->add_index(by_node, [](const Machine& one) {
      const auto& node = one.status.node_ref.name;
      return node.empty() ? std::vector<std::string>() : std::vector{node};
    });
  }

 protected:
  [[nodiscard]] bool is_paused(const T& object) const override {
    const auto cluster = clusters_->find(cluster_key(object));
    return machine::has_pause(object.metadata) ||
           (cluster && machine::has_pause(cluster->metadata));
  }

  /// These controllers call no cloud, so a conflict is another's write, which the retry reads.
  [[nodiscard]] runtime::StatusUpdate describe(const Error& error) const override {
    if (error.code == Code::conflict) return {};
    return runtime::ObjectReconciler<T>::describe(error);
  }

  void add_watches(runtime::Controller& controller) override {
    controller.watch_mapped(
        clusters_, [this](const CloudCluster& one) { return all_of_cluster(one.metadata.key()); },
        runtime::intent_changed<CloudCluster>);
    manager_->add([this, controller] { return forward_changes(controller); });
  }

  /// `Controller::watch_mapped` for Machines and Nodes. A reconcile reads every Machine, so the
  /// more there are, the more of their changes it takes at once.
  template <class Watched, class KeysFor>
  void watch_many(runtime::Controller& controller, std::shared_ptr<kube::Cache<Watched>> cache,
                  KeysFor keys_for,
                  runtime::Controller::Filter<std::type_identity_t<Watched>> filter) {
    const auto note = [this, keys_for](const Watched& one) {
      for (auto& key : keys_for(one)) changed_.insert(std::move(key));
      change_noted_.notify_all();
      return Keys();
    };
    controller.watch_mapped(std::move(cache), note, std::move(filter));
  }

  /// Gives a Node the keys of its Machine.
  template <class KeysFor>
  [[nodiscard]] auto through_machine(KeysFor keys_for) const {
    return [this, keys_for](const kube::Node& node) {
      const auto machines = machines_->by_index(by_node, node.metadata.name);
      return machines.empty() ? Keys() : keys_for(*machines.front());
    };
  }

  [[nodiscard]] Keys all_of_cluster(const kube::ObjectKey& cluster) const {
    return this->cache()->keys_by_index(by_cluster, cluster.to_string());
  }

  [[nodiscard]] Clock& clock() const { return *this->client().context().clock; }

  std::shared_ptr<kube::Cache<Machine>> machines_;
  std::shared_ptr<kube::Cache<MachineSet>> sets_;
  std::shared_ptr<kube::Cache<CloudCluster>> clusters_;

 private:
  Task<void> forward_changes(runtime::Controller controller) {
    constexpr Duration pause_per_machine = std::chrono::milliseconds(3);
    constexpr Duration longest_pause = std::chrono::seconds(5);
    for (;;) {
      while (changed_.empty()) DAVIT_CO_CHECK(co_await change_noted_.wait());
      for (const auto& key : std::exchange(changed_, {})) controller.enqueue(key);
      const Duration pause = pause_per_machine * static_cast<Duration::rep>(machines_->size());
      DAVIT_CO_CHECK(co_await clock().sleep_for(std::min(pause, longest_pause)));
    }
  }

  runtime::Manager* manager_;
  std::set<kube::ObjectKey> changed_;
  Signal change_noted_;
};

}  // namespace davit::pool
