#include <algorithm>

#include "reconciler.hpp"

namespace davit::service {
namespace {

kube::ObjectKey broker_named_by(const ServiceInstance& instance) {
  return {.name = instance.spec.broker_name, .ns = instance.metadata.ns};
}

Result<broker::Service> service_in(const broker::Catalog& catalog, const ServiceInstance& instance,
                                   const Record& record) {
  if (!record.broker_may_hold_it()) return catalog.service_named(instance.spec.class_name);
  const auto found =
      std::ranges::find(catalog.services, record.placement.service_id, &broker::Service::id);
  if (found != catalog.services.end()) return *found;
  return fail(Code::not_found, "the catalog no longer has class '{}'", instance.spec.class_name);
}

Result<ResolvedPlan> plan_in(const broker::Catalog& catalog, const ServiceInstance& instance,
                             const Record& record) {
  DAVIT_TRY(const auto service, service_in(catalog, instance, record));
  DAVIT_TRY(auto plan, service.plan_named(instance.spec.plan_name));
  if (record.established() && plan.id != record.plan().id) {
    const auto listed = std::ranges::find(service.plans, record.plan().id, &broker::Plan::id);
    if (!(listed != service.plans.end() ? *listed : record.plan()).updatable) {
      return fail(Code::failed_precondition, "the broker allows no change from plan '{}'",
                  record.plan().name);
    }
  }
  return ResolvedPlan{.placement = {.broker = instance.spec.broker_name,
                                    .service_id = service.id,
                                    .bindings_retrievable = service.bindings_retrievable},
                      .plan = std::move(plan)};
}

class InstanceReconciliation final : public Reconciliation<ServiceInstance> {
 public:
  using Reconciliation::Reconciliation;

  static void add_watches(runtime::Controller& controller, const Dependencies& deps) {
    controller.watch_related(deps.bindings, [](const auto* before, const auto* after) -> Keys {
      if (after != nullptr && !runtime::is_released(after->metadata, finalizer)) return {};
      return {(after != nullptr ? after : before)->instance_key()};
    });
  }

 private:
  // The binding controller reads the same two caches, so a binding that is not seen here will see
  // that the instance is being deleted, and will not bind.
  Task<SpecDrift> observe_drift() override {
    const auto key = object_.metadata.key();
    const auto depends = [&key](const ServiceBinding& binding) {
      return binding.instance_key() == key && !runtime::is_released(binding.metadata, finalizer);
    };
    bindings_ = cached_dependents(*deps_.bindings, by_instance, key, depends);
    const bool accepted = record_.phase == Phase::awaiting_deletion || record_.phase == Phase::gone;
    if (bindings_.empty() && object_.metadata.deletion_timestamp && !accepted) {
      DAVIT_CO_TRY(bindings_,
                   co_await stored_dependents<ServiceBinding>(deps_.client, key.ns, depends));
    }
    if (!parameters_) co_return SpecDrift::unreadable;
    auto wanted = parameters_->config;
    wanted.plan.name = object_.spec.plan_name;
    co_return record_.drift_to(wanted);
  }

  Task<ResolvedPlan> resolve_plan() override {
    const bool placed = record_.broker_may_hold_it();
    // The catalog may have dropped a plan that is still in use.
    if (placed && record_.plan().name == object_.spec.plan_name)
      co_return ResolvedPlan::of(record_);
    const auto key = broker_named_by(object_);
    const auto broker = deps_.broker_objects->find(key);
    if (!placed && broker && broker->metadata.deletion_timestamp) {
      co_return fail(Code::failed_precondition, "ServiceBroker {} is being deleted", key.name);
    }
    DAVIT_CO_TRY(const auto catalog,
                 co_await deps_.brokers.catalog(key, deps_.options.sync_period));
    if (auto found = plan_in(*catalog, object_, record_)) co_return found;
    // The plan may be newer than our copy of the catalog.
    co_return co_await look_up_plan(deps_, object_, record_);
  }

  Task<ResolvedPlan> locate() override { return look_up_plan(deps_, object_, record_); }
  [[nodiscard]] bool broker_has_answered() const override { return has_catalog(deps_, object_); }

  Task<bool> is_retrievable() override {
    DAVIT_CO_TRY(const auto catalog, co_await deps_.brokers.catalog(broker_named_by(object_),
                                                                    deps_.options.sync_period));
    const auto service = service_in(*catalog, object_, record_);
    co_return service && service->instances_retrievable;
  }

  [[nodiscard]] broker::Subject subject() const override {
    return {.instance_id = external_id(record_.owner),
            .service_id = record_.placement.service_id,
            .plan_id = record_.plan().id};
  }
};

}  // namespace

Task<ResolvedPlan> look_up_plan(Dependencies& deps, const ServiceInstance& instance,
                                const Record& record) {
  DAVIT_CO_TRY(const auto catalog,
               co_await deps.brokers.catalog(broker_named_by(instance), deps.options.retry_period));
  co_return plan_in(*catalog, instance, record);
}

bool has_catalog(const Dependencies& deps, const ServiceInstance& instance) {
  const auto broker = deps.broker_objects->find(broker_named_by(instance));
  return broker && !broker->status.classes.empty();
}

std::shared_ptr<runtime::ObjectReconciler<ServiceInstance>> make_instance_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps) {
  return std::make_shared<ServiceReconciler<InstanceReconciliation>>(manager, deps,
                                                                     deps->instance_histories);
}

}  // namespace davit::service
