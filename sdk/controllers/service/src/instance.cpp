#include <algorithm>

#include "identity.hpp"
#include "managed.hpp"

namespace davit::service {
namespace {

class ManagedInstance final : public Managed {
 public:
  ManagedInstance(Dependencies& deps, const ServiceInstance& instance, const Record& record)
      : deps_(deps), instance_(instance), record_(record) {}

  // The binding controller reads the same two caches, so a binding that is not seen here will see
  // that the instance is being deleted, and will not bind.
  Task<Dependents> find_dependents(Redactor& /*redactor*/) override {
    const auto key = instance_.metadata.key();
    const auto depends = [&key](const ServiceBinding& binding) {
      return binding.instance_key() == key && !runtime::is_released(binding.metadata, finalizer);
    };
    Dependents found{.bindings = cached_dependents(*deps_.bindings, by_instance, key, depends)};
    const bool accepted = record_.phase == Phase::awaiting_deletion || record_.phase == Phase::gone;
    if (found.bindings.empty() && instance_.metadata.deletion_timestamp && !accepted) {
      DAVIT_CO_TRY(found.bindings,
                   co_await stored_dependents<ServiceBinding>(deps_.client, key.ns, depends));
    }
    co_return found;
  }

  [[nodiscard]] SpecDrift drift(const Result<Parameters>& parameters,
                                const Dependents& /*dependents*/) const override {
    if (!parameters) return SpecDrift::unreadable;
    auto wanted = parameters->config;
    wanted.plan.name = instance_.spec.plan_name;
    return record_.drift_to(wanted);
  }

  Task<ResolvedPlan> resolve_plan() override {
    const bool placed = record_.broker_may_hold_it();
    // The catalog may have dropped a plan that is still in use.
    if (placed && record_.plan().name == instance_.spec.plan_name) {
      co_return ResolvedPlan::of(record_);
    }
    const auto key = broker_key();
    const auto object = deps_.broker_objects->find(key);
    if (!placed && object && object->metadata.deletion_timestamp) {
      co_return fail(Code::failed_precondition, "ServiceBroker {} is being deleted", key.name);
    }
    DAVIT_CO_TRY(auto catalog, co_await deps_.brokers.catalog(key, deps_.options.sync_period));
    if (auto found = plan_in(*catalog, key.name)) co_return found;
    // The plan may be newer than our copy of the catalog.
    DAVIT_CO_TRY(catalog, co_await deps_.brokers.catalog(key, deps_.options.retry_period));
    co_return plan_in(*catalog, key.name);
  }

  Task<ResolvedPlan> locate() override {
    if (!record_.owner.empty()) co_return ResolvedPlan::of(record_);
    DAVIT_CO_TRY(const auto catalog,
                 co_await deps_.brokers.catalog(broker_key(), deps_.options.retry_period));
    co_return plan_in(*catalog, instance_.spec.broker_name);
  }

  [[nodiscard]] bool broker_has_answered() const override {
    const auto object = deps_.broker_objects->find(broker_key());
    return object && !object->status.classes.empty();
  }

  Task<bool> is_retrievable() override {
    DAVIT_CO_TRY(const auto catalog,
                 co_await deps_.brokers.catalog(broker_key(), deps_.options.sync_period));
    const auto service = service_in(*catalog);
    co_return service && service->instances_retrievable;
  }

  [[nodiscard]] broker::Subject subject() const override {
    return {.instance_id = external_id(record_.owner),
            .service_id = record_.placement.service_id,
            .plan_id = record_.plan().id};
  }

 private:
  [[nodiscard]] kube::ObjectKey broker_key() const {
    return {.name = instance_.spec.broker_name, .ns = instance_.metadata.ns};
  }

  [[nodiscard]] Result<broker::Service> service_in(const broker::Catalog& catalog) const {
    if (!record_.broker_may_hold_it()) return catalog.service_named(instance_.spec.class_name);
    const auto found =
        std::ranges::find(catalog.services, record_.placement.service_id, &broker::Service::id);
    if (found != catalog.services.end()) return *found;
    return fail(Code::not_found, "the catalog no longer has class '{}'", instance_.spec.class_name);
  }

  [[nodiscard]] Result<ResolvedPlan> plan_in(const broker::Catalog& catalog,
                                             const std::string& broker_name) const {
    DAVIT_TRY(const auto service, service_in(catalog));
    DAVIT_TRY(auto plan, service.plan_named(instance_.spec.plan_name));
    if (record_.established() && plan.id != record_.plan().id) {
      const auto listed = std::ranges::find(service.plans, record_.plan().id, &broker::Plan::id);
      if (!(listed != service.plans.end() ? *listed : record_.plan()).updatable) {
        return fail(Code::failed_precondition, "the broker allows no change from plan '{}'",
                    record_.plan().name);
      }
    }
    return ResolvedPlan{.placement = {.broker = broker_name,
                                      .service_id = service.id,
                                      .bindings_retrievable = service.bindings_retrievable},
                        .plan = std::move(plan)};
  }

  Dependencies& deps_;
  const ServiceInstance& instance_;
  const Record& record_;
};

}  // namespace

std::unique_ptr<Managed> manage(Dependencies& deps, const ServiceInstance& instance,
                                const Record& record) {
  return std::make_unique<ManagedInstance>(deps, instance, record);
}

}  // namespace davit::service
