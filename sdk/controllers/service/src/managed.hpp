#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dependencies.hpp"

namespace davit::service {

struct Dependents {
  /// The names of an instance's bindings.
  std::vector<std::string> bindings;
  /// Whether a binding's Secret is there.
  bool has_credentials = false;
};

struct ResolvedPlan {
  Placement placement;
  broker::Plan plan;

  static ResolvedPlan of(const Record& record) {
    return {.placement = record.placement, .plan = record.plan()};
  }
};

/// All that differs between an instance and a binding, for one reconcile.
class Managed {
 public:
  virtual ~Managed() = default;

  /// Also tells `redactor` of the further secrets that the broker knows.
  virtual Task<Dependents> find_dependents(Redactor& redactor) = 0;
  [[nodiscard]] virtual SpecDrift drift(const Result<Parameters>& parameters,
                                        const Dependents& dependents) const = 0;
  /// Where to create it, or what to update it to. An error says what is missing.
  virtual Task<ResolvedPlan> resolve_plan() = 0;
  /// Where it would be if a creation had succeeded that the record does not show.
  virtual Task<ResolvedPlan> locate() = 0;
  /// Whether its ServiceBroker has ever shown a catalog.
  [[nodiscard]] virtual bool broker_has_answered() const = 0;
  [[nodiscard]] virtual broker::Subject subject() const = 0;
  /// Whether the broker can be asked whether it holds it.
  virtual Task<bool> is_retrievable() = 0;

  virtual Task<void> store_credentials(broker::Credentials /*credentials*/) { co_return ok(); }
  /// Removes what it made in the cluster.
  virtual Task<void> clean_up() { co_return ok(); }
};

/// The result refers to its arguments. `record` is the object's status as the reconcile changes it.
std::unique_ptr<Managed> manage(Dependencies& deps, const ServiceInstance& instance,
                                const Record& record);
std::unique_ptr<Managed> manage(Dependencies& deps, const ServiceBinding& binding,
                                const Record& record);

}  // namespace davit::service
