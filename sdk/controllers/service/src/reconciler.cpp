#include <davit/runtime/owner_guard.hpp>

#include "identity.hpp"
#include "step.hpp"

namespace davit::service {
namespace {

/// Runs a `Step`, stores what came of it and announces that.
template <class T>
class ServiceReconciler final : public runtime::Reconciler {
 public:
  ServiceReconciler(std::shared_ptr<Dependencies> deps, kube::Cache<T>& cache, SentSecrets& sent)
      : deps_(std::move(deps)),
        cache_(cache),
        sent_(sent),
        guard_(deps_->client, deps_->events, std::string(finalizer)) {}

  void reset() override {
    histories_.clear();
    for (const auto& object : cache_.list()) histories_.add_unknown(object->metadata);
  }

  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    const auto cached = cache_.find(key);
    if (!cached || runtime::detail::is_released(cached->metadata, finalizer)) {
      sent_.forget(key);
      histories_.forget(key);
      co_return runtime::Requeue::never();
    }
    auto object = *cached;
    DAVIT_CO_TRY(const auto clearance, co_await guard_.check(object));
    if (clearance.access == runtime::Access::none) co_return clearance.next;

    runtime::detail::Draft draft(deps_->client, object, deps_->events);
    const auto managed = manage(*deps_, object, draft.status());
    Step step(*deps_, *managed, sent_,
              {.resource = T::resource,
               .metadata = object.metadata,
               .parameters = object.spec.parameters,
               .record = draft.status(),
               .history = histories_.of(object.metadata, draft.status()),
               .commit = draft.committer(),
               .read_only = clearance.access == runtime::Access::read_only});
    DAVIT_CO_TRY(const auto outcome, co_await step.run());
    if (outcome.release) {
      DAVIT_CO_CHECK(co_await draft.release(finalizer));
    } else if (outcome.store) {
      DAVIT_CO_CHECK(co_await draft.report());
    }
    if (const auto& event = outcome.event; event && event->kind == StatusUpdate::Kind::warning) {
      deps_->events->warning(object, event->reason, event->message);
    } else if (event) {
      deps_->events->normal(object, event->reason, event->message);
    }
    const auto& hold = clearance.next.delay;
    co_return hold && *hold < outcome.next.delay.value_or(Duration::max()) ? clearance.next
                                                                           : outcome.next;
  }

 private:
  std::shared_ptr<Dependencies> deps_;
  kube::Cache<T>& cache_;
  SentSecrets& sent_;
  runtime::OwnerGuard guard_;
  Histories histories_;
};

}  // namespace

std::shared_ptr<runtime::Reconciler> make_instance_reconciler(
    const std::shared_ptr<Dependencies>& deps) {
  return std::make_shared<ServiceReconciler<ServiceInstance>>(deps, *deps->instances,
                                                              deps->instance_secrets);
}

std::shared_ptr<runtime::Reconciler> make_binding_reconciler(
    const std::shared_ptr<Dependencies>& deps) {
  return std::make_shared<ServiceReconciler<ServiceBinding>>(deps, *deps->bindings,
                                                             deps->binding_secrets);
}

}  // namespace davit::service
