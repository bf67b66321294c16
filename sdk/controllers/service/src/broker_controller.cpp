#include <set>

#include <davit/core/concurrency.hpp>

#include "dependencies.hpp"

namespace davit::service {
namespace {

/// Secrets are not watched, so only a read shows that a tool has dropped our finalizer from one.
constexpr Duration secret_check_period = std::chrono::seconds(5);

std::vector<ServiceBroker::Class> names_in(const broker::Catalog& catalog) {
  std::vector<ServiceBroker::Class> classes;
  for (const auto& service : catalog.services) {
    classes.push_back({service.name});
    for (const auto& plan : service.plans) classes.back().plans.push_back(plan.name);
  }
  return classes;
}

std::vector<std::string> with_kinds(std::vector<std::string> instances,
                                    const std::vector<std::string>& bindings) {
  for (auto& name : instances) name.insert(0, "ServiceInstance ");
  for (const auto& name : bindings) instances.push_back("ServiceBinding " + name);
  return instances;
}

auto is_user_of(const kube::ObjectKey& key) {
  return [key](const auto& object) { return uses_broker(object) && broker_of(object) == key; };
}

template <class T>
Keys broker_if_use_changed(const T* before, const T* after) {
  const auto uses = [](const T* object) { return object != nullptr && uses_broker(*object); };
  if (uses(before) == uses(after)) return {};
  return {broker_of(uses(after) ? *after : *before)};
}

/// Shows the catalog, and keeps the ServiceBroker and its Secret for as long as the broker may
/// hold anything of ours. Deleting a namespace would otherwise take them away first.
class BrokerReconciler final : public runtime::ObjectReconciler<ServiceBroker> {
 public:
  BrokerReconciler(runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps)
      : ObjectReconciler(manager, "service-broker", std::string(finalizer), deps->events),
        deps_(deps) {}

 private:
  using SharedCatalog = Result<std::shared_ptr<const broker::Catalog>>;

  struct Usage {
    std::vector<std::string> users;
    /// If there are none, this keeps a first one out.
    Semaphore::Permit lock;
    runtime::Requeue next;
  };

  Task<StatusUpdate> apply(Writer& writer) override {
    const auto key = writer.metadata().key();
    DAVIT_CO_TRY(auto usage, co_await follow_usage(writer));
    usage.lock.reset();
    SharedCatalog catalog;
    DAVIT_CO_CHECK(co_await run_first(read_catalog(key, catalog), keep_secret_held(key)));
    if (!catalog) {
      auto update = warning("CatalogUnavailable", catalog.error().message);
      update.next = runtime::Requeue::sooner(usage.next, {.delay = deps_->options.retry_period});
      co_return update;
    }
    writer.status().classes = names_in(**catalog);
    co_return StatusUpdate{.status = true,
                           .reason = "CatalogFetched",
                           .message = "The broker answers",
                           .next = usage.next};
  }

  Task<std::optional<StatusUpdate>> clean_up(Writer& writer) override {
    DAVIT_CO_TRY(const auto usage, co_await follow_usage(writer));
    if (usage.users.empty()) {
      // Here, since the lock must last until the finalizer is off.
      DAVIT_CO_CHECK(co_await writer.release(std::string(finalizer)));
      co_return std::nullopt;
    }
    auto update = warning("DeletionBlocked", "It is in use by " + list_names(usage.users));
    update.next = usage.next;
    co_return update;
  }

  Task<void> log_dry_run(Writer& writer) override {
    DAVIT_CO_CHECK(co_await deps_->brokers.catalog(writer.metadata().key(), Duration::zero()));
    co_return ok();
  }

  // It owns nothing outside the cluster, so it is never held.
  Task<runtime::Clearance> check_access(ServiceBroker& /*object*/) override {
    co_return runtime::Clearance{.access = runtime::Access::full};
  }

  void mirror_status(ServiceBroker& object) const override {
    std::ignore = runtime::add_finalizer(object.metadata, finalizer);
  }

  [[nodiscard]] StatusUpdate describe(const Error& /*error*/) const override { return {}; }

  void forget(const kube::ObjectKey& key) override {
    if (!cache()->find(key)) deps_->brokers.forget(key);
  }

  void add_watches(runtime::Controller& controller) override {
    controller.watch_related(deps_->instances, broker_if_use_changed<ServiceInstance>);
    controller.watch_related(deps_->bindings, broker_if_use_changed<ServiceBinding>);
  }

  /// Finds the users, and holds the Secret while there are any.
  Task<Usage> follow_usage(Writer& writer) {
    const auto key = writer.metadata().key();
    Usage usage{.users = users_of(key)};
    if (usage.users.empty()) {
      DAVIT_CO_TRY(usage.lock, co_await deps_->brokers.lock_users(key));
      DAVIT_CO_TRY(usage.users, co_await stored_users_of(key));
    }
    DAVIT_CO_TRY(usage.next, co_await hold_secret(writer, !usage.users.empty()));
    co_return usage;
  }

  [[nodiscard]] std::vector<std::string> users_of(const kube::ObjectKey& key) const {
    return with_kinds(cached_dependents(*deps_->instances, by_broker, key, is_user_of(key)),
                      cached_dependents(*deps_->bindings, by_broker, key, is_user_of(key)));
  }

  Task<std::vector<std::string>> stored_users_of(kube::ObjectKey key) {
    const auto uses = is_user_of(key);
    DAVIT_CO_TRY(auto instances,
                 co_await stored_dependents<ServiceInstance>(client(), key.ns, uses));
    DAVIT_CO_TRY(auto bindings, co_await stored_dependents<ServiceBinding>(client(), key.ns, uses));
    co_return with_kinds(std::move(instances), bindings);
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

  /// Says when to look at the Secret again.
  Task<runtime::Requeue> hold_secret(Writer& writer, bool in_use) {
    const auto key = writer.metadata().key();
    const auto named = writer.object().spec.auth.secret_name;
    const auto wanted = in_use ? named : std::string();
    // A restored Secret may bear the finalizer, although the restored status does not say so.
    std::set<std::string> unwanted{writer.status().held_secret, named};
    unwanted.erase(wanted);
    unwanted.erase("");
    for (const auto& name : unwanted) {
      const auto freed = co_await deps_->brokers.set_secret_finalizer(key, name, false);
      if (freed || freed.error().code == Code::not_found) continue;
      changes().warn_if_refused(broker_resource, writer.metadata(),
                                freed.error().within("remove the finalizer of Secret " + name));
      co_return fail(freed.error());
    }
    if (std::exchange(writer.status().held_secret, wanted) != wanted ||
        !runtime::has_finalizer(writer.metadata(), finalizer)) {
      DAVIT_CO_CHECK(co_await writer.commit_before_call());
    }
    if (wanted.empty()) co_return runtime::Requeue::never();
    const auto held = co_await deps_->brokers.set_secret_finalizer(key, wanted, true);
    if (held) co_return runtime::Requeue::after(secret_check_period);
    changes().warn_if_refused(broker_resource, writer.metadata(),
                              held.error().within("add a finalizer to Secret " + wanted));
    if (is_transient(held.error().code)) co_return fail(held.error());
    co_return runtime::Requeue::after(deps_->options.retry_period);
  }

  std::shared_ptr<Dependencies> deps_;
};

}  // namespace

std::shared_ptr<runtime::ObjectReconciler<ServiceBroker>> make_broker_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps) {
  return std::make_shared<BrokerReconciler>(manager, deps);
}

}  // namespace davit::service
