#pragma once

#include <memory>
#include <string>
#include <vector>

#include <davit/runtime/detail/draft.hpp>

#include "brokers.hpp"
#include "transitions.hpp"

namespace davit::service {

/// Indexes of the caches, by "namespace/name".
inline constexpr std::string_view by_broker = "by-broker";
inline constexpr std::string_view by_instance = "by-instance";

/// What the three controllers share.
struct Tools {
  /// Adds the indexes.
  Tools(runtime::Manager& manager, Options given);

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

struct Surroundings {
  /// The names of an instance's bindings.
  std::vector<std::string> bindings;
  /// Whether a binding's Secret is there.
  bool has_credentials = false;
};

struct Offer {
  Placement placement;
  broker::Plan plan;
};

/// All that differs between an instance and a binding, for one reconcile.
class Managed {
 public:
  virtual ~Managed() = default;

  [[nodiscard]] virtual const Traits& traits() const = 0;
  /// Also tells `redactor` of the further secrets that the broker knows.
  virtual Task<Surroundings> look_around(Redactor& redactor) = 0;
  [[nodiscard]] virtual Gap gap(const Result<Parameters>& parameters,
                                const Surroundings& surroundings) const = 0;
  /// Where to create it, or what to update it to. An error says what is missing.
  virtual Task<Offer> offer() = 0;
  [[nodiscard]] virtual broker::Subject subject() const = 0;

  virtual Task<broker::Reply> create(broker::Broker& broker, broker::Creation creation) = 0;
  virtual Task<broker::Reply> remove(broker::Broker& broker) = 0;

  virtual Task<void> store_credentials(broker::Credentials /*credentials*/) { co_return ok(); }
  /// Removes what it made in the cluster.
  virtual Task<void> clean_up() { co_return ok(); }
};

/// The result refers to its arguments. `record` is the object's status as the reconcile changes it.
std::unique_ptr<Managed> manage(Tools& tools, const ServiceInstance& instance,
                                const Record& record);
std::unique_ptr<Managed> manage(Tools& tools, const ServiceBinding& binding, const Record& record);

std::shared_ptr<runtime::Reconciler> make_broker_reconciler(std::shared_ptr<Tools> tools);
std::shared_ptr<runtime::Reconciler> make_instance_reconciler(const std::shared_ptr<Tools>& tools);
std::shared_ptr<runtime::Reconciler> make_binding_reconciler(const std::shared_ptr<Tools>& tools);

/// Whether an instance or a binding still needs its ServiceBroker.
template <class T>
bool uses_broker(const T& object) {
  return object.status.broker_may_hold_it() &&
         !runtime::detail::is_released(object.metadata, finalizer);
}

/// "a, b, c and 7 more".
std::string list_names(const std::vector<std::string>& names);

}  // namespace davit::service
