#include <set>

#include <davit/core/concurrency.hpp>
#include <davit/runtime/detail/draft.hpp>

#include "dependencies.hpp"
#include "identity.hpp"

namespace davit::service {
namespace {

/// Secrets are not watched, so only a read shows that a tool has dropped our finalizer from one.
constexpr Duration secret_check_period = std::chrono::seconds(5);

json::Array names_in(const broker::Catalog& catalog) {
  json::Array classes;
  for (const auto& service : catalog.services) {
    json::Object item;
    item["name"] = service.name;
    auto& plans = item["plans"].emplace_array();
    for (const auto& plan : service.plans) plans.emplace_back(plan.name);
    classes.emplace_back(std::move(item));
  }
  return classes;
}

template <class T>
std::string label_of(const T& object) {
  return fmt::format("{} {}", T::resource.kind, object.metadata.name);
}

/// Shows the catalog, and keeps the ServiceBroker and its Secret for as long as the broker may
/// hold anything of ours. Deleting a namespace would otherwise take them away first.
class BrokerReconciler final : public runtime::Reconciler {
 public:
  explicit BrokerReconciler(std::shared_ptr<Dependencies> deps) : deps_(std::move(deps)) {}

  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    const auto object = deps_->broker_objects->find(key);
    if (!object) deps_->brokers.forget(key);
    if (!object || runtime::detail::is_released(object->metadata, finalizer)) {
      co_return runtime::Requeue::never();
    }
    BrokerDraft draft(deps_->client, *object, deps_->events);
    auto users = users_of(key);
    Semaphore::Permit lock;
    if (users.empty()) {
      DAVIT_CO_TRY(lock, co_await deps_->brokers.lock_users(key));
      DAVIT_CO_TRY(users, co_await newest_users_of(key));
    }
    DAVIT_CO_TRY(const bool held, co_await hold_secret(draft, !users.empty()));

    auto next = runtime::Requeue::never();
    if (!draft.status().held_secret.empty() && !deps_->client.options().dry_run) {
      next = runtime::Requeue::after(secret_check_period);
    }
    if (!held) next = runtime::Requeue::after(deps_->options.retry_period);
    if (object->metadata.deletion_timestamp) {
      if (users.empty()) {
        DAVIT_CO_CHECK(co_await draft.release(finalizer));
      } else {
        DAVIT_CO_CHECK(
            co_await show(draft, false, "DeletionBlocked", "It is in use by " + list_names(users)));
      }
      co_return next;
    }
    lock.reset();
    SharedCatalog catalog;
    DAVIT_CO_CHECK(co_await run_first(read_catalog(key, catalog), keep_secret_held(key)));
    if (!catalog) {
      DAVIT_CO_CHECK(co_await show(draft, false, "CatalogUnavailable", catalog.error().message));
      co_return runtime::Requeue::after(
          std::min(next.delay.value_or(Duration::max()), deps_->options.retry_period));
    }
    draft.status().classes = names_in(**catalog);
    DAVIT_CO_CHECK(co_await show(draft, true, "CatalogFetched", "The broker answers"));
    co_return next;
  }

 private:
  using BrokerDraft = runtime::detail::Draft<ServiceBroker>;
  using SharedCatalog = Result<std::shared_ptr<const broker::Catalog>>;

  [[nodiscard]] std::vector<std::string> users_of(const kube::ObjectKey& key) const {
    std::vector<std::string> users;
    const auto collect = [&]<class T>(const kube::Cache<T>& cache) {
      for (const auto& user : cache.by_index(by_broker, key.to_string())) {
        if (uses_broker(*user)) users.push_back(label_of(*user));
      }
      for (const auto& name : unreadable_in(cache, key.ns)) {
        users.push_back(fmt::format("{} {}", T::resource.kind, name));
      }
    };
    collect(*deps_->instances);
    collect(*deps_->bindings);
    return users;
  }

  Task<void> read_catalog(kube::ObjectKey key, SharedCatalog& catalog) {
    // Half the period, so that every sync finds the last one's copy too old.
    catalog = co_await deps_->brokers.catalog(key, deps_->options.sync_period / 2);
    co_return ok();
  }

  /// For as long as a slow broker holds up the reconcile.
  Task<void> keep_secret_held(kube::ObjectKey key) {
    for (;;) {
      DAVIT_CO_CHECK(co_await deps_->client.context().clock->sleep_for(secret_check_period));
      if (users_of(key).empty()) continue;
      const auto held = co_await deps_->brokers.hold(key);
      if (!held && held.error().code == Code::cancelled) co_return held;
    }
  }

  /// A first provision shows in the cache only after it is sent, so the server is asked. Bindings
  /// need no such care, since their instance is a user for longer.
  Task<std::vector<std::string>> newest_users_of(kube::ObjectKey key) {
    std::vector<std::string> users;
    kube::Api<ServiceInstance> api(deps_->client);
    const auto candidates = deps_->instances->by_index(by_broker, key.to_string());
    for (const auto& cached : candidates) {
      DAVIT_CO_TRY(const auto instance, co_await api.find(cached->metadata.key()));
      if (instance && uses_broker(*instance)) {
        users.push_back(label_of(*instance));
        break;
      }
    }
    co_return users;
  }

  /// False if there is a Secret to hold that cannot be held yet.
  Task<bool> hold_secret(BrokerDraft& draft, bool in_use) {
    const auto key = draft.stored().metadata.key();
    const auto named = draft.stored().spec.secret_name;
    const auto wanted = in_use ? named : std::string();
    // A restored Secret may bear the finalizer, although the restored status does not say so.
    std::set<std::string> unwanted{draft.status().held_secret, named};
    unwanted.erase(wanted);
    unwanted.erase("");
    for (const auto& name : unwanted) {
      const auto freed = co_await deps_->brokers.mark_secret(key, name, false);
      if (freed || freed.error().code == Code::not_found) continue;
      runtime::warn_if_refused(*deps_->events, broker_resource, draft.stored().metadata,
                               freed.error().within("remove the finalizer of Secret " + name));
      co_return fail(freed.error());
    }
    draft.status().held_secret = wanted;
    DAVIT_CO_CHECK(co_await draft.commit());
    if (wanted.empty()) co_return true;
    const auto held = co_await deps_->brokers.mark_secret(key, wanted, true);
    if (!held) {
      runtime::warn_if_refused(*deps_->events, broker_resource, draft.stored().metadata,
                               held.error().within("add a finalizer to Secret " + wanted));
    }
    if (!held && is_transient(held.error().code)) co_return fail(held.error());
    co_return held.has_value();
  }

  Task<void> show(BrokerDraft& draft, bool ready, std::string reason, std::string message) {
    const bool news = draft.set_condition("Ready", ready, reason, message);
    DAVIT_CO_CHECK(co_await draft.report());
    if (news && ready) deps_->events->normal(draft.stored(), reason, message);
    if (news && !ready) deps_->events->warning(draft.stored(), reason, message);
    co_return ok();
  }

  std::shared_ptr<Dependencies> deps_;
};

}  // namespace

std::shared_ptr<runtime::Reconciler> make_broker_reconciler(std::shared_ptr<Dependencies> deps) {
  return std::make_shared<BrokerReconciler>(std::move(deps));
}

}  // namespace davit::service
