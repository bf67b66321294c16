#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <davit/runtime/object_reconciler.hpp>

#include "brokers.hpp"
#include "history.hpp"
#include "status_update.hpp"

namespace davit::service {

using Keys = std::vector<kube::ObjectKey>;

/// Indexes of the caches, by "namespace/name".
inline constexpr std::string_view by_broker = "by-broker";
inline constexpr std::string_view by_instance = "by-instance";

/// What the three controllers share.
struct Dependencies {
  /// Adds the indexes.
  Dependencies(runtime::Manager& manager, Options given);

  kube::Client client;
  Options options;
  std::shared_ptr<runtime::EventRecorder> events;
  std::shared_ptr<kube::Cache<ServiceBroker>> broker_objects;
  std::shared_ptr<kube::Cache<ServiceInstance>> instances;
  std::shared_ptr<kube::Cache<ServiceBinding>> bindings;
  Brokers brokers;
  Histories instance_histories;
  Histories binding_histories;
};

struct ResolvedPlan {
  Placement placement;
  broker::Plan plan;

  static ResolvedPlan of(const Record& record) { return {record.placement, record.plan()}; }
};

/// The plan that the instance asks for, in a recent catalog.
Task<ResolvedPlan> look_up_plan(Dependencies& deps, const ServiceInstance& instance,
                                const Record& record);
/// Whether the instance's ServiceBroker has ever shown a catalog.
bool has_catalog(const Dependencies& deps, const ServiceInstance& instance);

std::shared_ptr<runtime::ObjectReconciler<ServiceBroker>> make_broker_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps);
std::shared_ptr<runtime::ObjectReconciler<ServiceInstance>> make_instance_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps);
std::shared_ptr<runtime::ObjectReconciler<ServiceBinding>> make_binding_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps);

inline kube::ObjectKey broker_of(const ServiceInstance& instance) {
  const auto& status = instance.status;
  return {.name = status.broker_may_hold_it() ? status.placement.broker : instance.spec.broker_name,
          .ns = instance.metadata.ns};
}

inline kube::ObjectKey broker_of(const ServiceBinding& binding) {
  return {.name = binding.status.placement.broker, .ns = binding.metadata.ns};
}

/// Whether an instance or a binding still needs its ServiceBroker. One that was refused does too,
/// since its deletion may have leftovers to remove.
template <class T>
bool uses_broker(const T& object) {
  return !object.status.owner.empty() && object.status.phase != Phase::gone &&
         !runtime::is_released(object.metadata, finalizer);
}

/// The names of the cached objects that `index` files under `key` and `depends` accepts. Those of
/// the namespace that cannot be decoded may depend on anything in it.
template <class T>
std::vector<std::string> cached_dependents(const kube::Cache<T>& cache, std::string_view index,
                                           const kube::ObjectKey& key, const auto& depends) {
  std::vector<std::string> names;
  for (const auto& object : cache.by_index(index, key.to_string())) {
    if (depends(*object)) names.push_back(object->metadata.name);
  }
  for (const auto& [other, object] : cache.unreadable()) {
    if (other.ns == key.ns && runtime::has_finalizer(object.metadata, finalizer)) {
      names.push_back(other.name + " (unreadable)");
    }
  }
  return names;
}

/// The same from the server, for before anything is let go. A cache may lack an object for a while,
/// above all after a restore of etcd, which each cache notices at its own time.
template <class T>
Task<std::vector<std::string>> stored_dependents(kube::Client client, std::string ns,
                                                 std::function<bool(const T&)> depends) {
  const kube::ListOptions options{.ns = std::move(ns)};
  DAVIT_CO_TRY(const auto listing, co_await kube::Api<T>(client).list_if_installed(options));
  std::vector<std::string> names;
  for (const auto& object : listing.objects) {
    if (depends(object)) names.push_back(object.metadata.name);
  }
  for (const auto& object : listing.unreadable) {
    if (runtime::has_finalizer(object.metadata, finalizer)) {
      names.push_back(object.metadata.name + " (unreadable)");
    }
  }
  co_return names;
}

inline std::string list_names(const std::vector<std::string>& names) {
  return text::list(names, {}, 5);
}

}  // namespace davit::service
