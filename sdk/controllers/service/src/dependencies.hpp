#pragma once

#include <memory>
#include <string>
#include <vector>

#include <davit/runtime/object_reconciler.hpp>

#include "brokers.hpp"
#include "redactor.hpp"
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

  SentSecrets& sent_secrets(const Traits& traits) {
    return traits.is_binding ? binding_secrets : instance_secrets;
  }

  kube::Client client;
  Options options;
  std::shared_ptr<runtime::EventRecorder> events;
  std::shared_ptr<kube::Cache<ServiceBroker>> broker_objects;
  std::shared_ptr<kube::Cache<ServiceInstance>> instances;
  std::shared_ptr<kube::Cache<ServiceBinding>> bindings;
  Brokers brokers;
  SentSecrets instance_secrets;
  SentSecrets binding_secrets;
};

std::shared_ptr<runtime::ObjectReconciler<ServiceBroker>> make_broker_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps);
std::shared_ptr<runtime::ObjectReconciler<ServiceInstance>> make_instance_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps);
std::shared_ptr<runtime::ObjectReconciler<ServiceBinding>> make_binding_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps);

kube::ObjectKey broker_of(const ServiceInstance& instance);
kube::ObjectKey broker_of(const ServiceBinding& binding);

/// Whether an instance or a binding still needs its ServiceBroker. One that was refused does too,
/// since its deletion may have leftovers to remove.
template <class T>
bool uses_broker(const T& object) {
  return !object.status.owner.empty() && object.status.phase != Phase::gone &&
         !runtime::is_released(object.metadata, finalizer);
}

/// The objects of the namespace that cannot be decoded, and so may depend on anything in it.
inline std::vector<std::string> unreadable_in(const kube::CacheBase& cache, std::string_view ns) {
  std::vector<std::string> names;
  for (const auto& [key, object] : cache.unreadable()) {
    if (key.ns == ns && runtime::has_finalizer(object.metadata, finalizer)) {
      names.push_back(key.name + " (unreadable)");
    }
  }
  return names;
}

/// "a, b, c and 7 more".
std::string list_names(const std::vector<std::string>& names);

}  // namespace davit::service
