#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>

#include "reconciler.hpp"

namespace davit::service {
namespace {

/// Marks the Secret in a way that survives a restore, as an owner reference does not.
constexpr std::string_view binding_id_annotation = "davit.dev/binding-id";

constexpr std::size_t longest_secret_key = 253;

std::string as_secret_key(std::string_view name) {
  std::string key(name);
  std::ranges::replace_if(key, [](char c) { return !text::is_label_character(c); }, '_');
  if (key.empty() || key == "." || key.starts_with("..")) key.insert(0, "_");
  return key.substr(0, longest_secret_key);
}

/// A name that can be a Secret's key stays as it is, and no other takes its place.
broker::Credentials as_secret_data(const broker::Credentials& credentials) {
  broker::Credentials data;
  for (const auto& [name, value] : credentials) {
    if (as_secret_key(name) == name) data.emplace(name, value);
  }
  for (const auto& [name, value] : credentials) {
    const auto stem = as_secret_key(name);
    if (stem == name) continue;
    auto key = stem;
    for (int number = 2; data.contains(key); ++number) {
      const auto suffix = fmt::format("_{}", number);
      key = stem.substr(0, longest_secret_key - suffix.size()) + suffix;
    }
    data.emplace(key, value);
  }
  return data;
}

class BindingReconciliation final : public Reconciliation<ServiceBinding> {
 public:
  using Reconciliation::Reconciliation;

  static void add_watches(runtime::Controller& controller, const Dependencies& deps) {
    watch_dependency(controller, deps.instances, deps.bindings, by_instance);
  }

 private:
  [[nodiscard]] auto find_instance() const { return deps_.instances->find(object_.instance_key()); }

  Task<SpecDrift> observe_drift() override {
    secret_ = co_await read_secret(deps_.client, object_.metadata.ns, object_.secret_name());
    if (!secret_ && is_transient(secret_.error().code)) co_return fail(secret_.error());
    if (const auto instance = find_instance()) {
      const auto& known = deps_.instance_histories;
      const auto found = known.find(object_.instance_key());
      secrets_.add_sent(instance->status, found != known.end() ? found->second : History());
    }
    if (has_own_secret()) hide(secret_->data);
    // The API has no update of a binding, so once it is made its parameters no longer count.
    if (record_.established())
      co_return has_own_secret() ? SpecDrift::none : SpecDrift::credentials;
    if (!parameters_) co_return SpecDrift::unreadable;
    auto wanted = parameters_->config;
    wanted.plan = record_.attempted.plan;
    co_return record_.drift_to(wanted);
  }

  Task<ResolvedPlan> resolve_plan() override {
    // Credentials that cannot be stored are not asked for.
    DAVIT_CO_CHECK(check_secret_is_free());
    const auto recorded = ResolvedPlan::of(record_);
    if (record_.established()) co_return recorded;
    DAVIT_CO_TRY(const auto instance, ready_instance());
    if (record_.broker_may_hold_it()) {
      if (instance.owner == record_.placement.instance_owner &&
          instance.placement.broker == record_.placement.broker) {
        co_return recorded;
      }
      co_return fail(Code::failed_precondition,
                     "ServiceInstance {} has been replaced; delete this binding and make it again",
                     object_.spec.instance_name);
    }
    if (!instance.plan().bindable) {
      co_return fail(Code::failed_precondition, "plan '{}' is not bindable", instance.plan().name);
    }
    ResolvedPlan fresh{.placement = instance.placement, .plan = instance.plan()};
    fresh.placement.instance_owner = instance.owner;
    co_return fresh;
  }

  Task<ResolvedPlan> locate() override {
    const auto instance = find_instance();
    if (!instance) co_return fail(Code::not_found, "its ServiceInstance does not exist");
    const auto status = own_record(*instance);
    auto found = ResolvedPlan::of(status);
    if (status.owner.empty()) {
      DAVIT_CO_TRY(found, co_await look_up_plan(deps_, *instance, status));
    }
    found.placement.instance_owner =
        status.owner.empty() ? runtime::derive_owner_id(instance_resource, instance->metadata)
                             : status.owner;
    co_return found;
  }

  [[nodiscard]] bool broker_has_answered() const override {
    const auto instance = find_instance();
    return instance && has_catalog(deps_, *instance);
  }

  Task<bool> is_retrievable() override { co_return record_.placement.bindings_retrievable; }

  [[nodiscard]] broker::Subject subject() const override {
    broker::Subject subject{.instance_id = external_id(record_.placement.instance_owner),
                            .binding_id = external_id(record_.owner),
                            .service_id = record_.placement.service_id,
                            .plan_id = record_.plan().id};
    // A deletion names the instance's present plan. A bind must stay as it was first sent.
    const auto instance = find_instance();
    if (work_of(record_.phase) == Work::remove && instance && instance->status.established() &&
        instance->status.owner == record_.placement.instance_owner) {
      subject.plan_id = instance->status.plan().id;
    }
    return subject;
  }

  // A broker that cannot fetch a binding answers a repeat of the bind with the credentials.
  Task<Outcome> fetch_credentials() override {
    const bool retrievable = record_.placement.bindings_retrievable;
    if (!retrievable && record_.conditions.is_true(runtime::held_condition))
      co_return held(Work::create);
    if (!retrievable && !parameters_) co_return retry_blocked(Work::create, parameters_.error());
    const auto free = check_secret_is_free();
    if (!free) co_return retry_blocked(Work::create, free.error());
    const auto permit = co_await open_broker();
    if (!permit) co_return retry_blocked(Work::create, permit.error());
    transitions_.note_call();
    DAVIT_CO_CHECK(co_await writer_.commit_before_call());

    auto& broker = *permit->broker;
    const auto reply = reply_or_failure(
        co_await (retrievable ? broker.fetch_binding(subject()) : send(broker, Work::create)));
    if (const auto* done = std::get_if<broker::Done>(&reply)) {
      co_return co_await store_credentials(done->credentials);
    }
    broker::Failure failure{.error = {.message = "the broker is still working on the binding"}};
    if (const auto* refusal = std::get_if<broker::Failure>(&reply)) failure = *refusal;
    co_return conclude(transitions_.on_credentials_lost(failure.error, failure.words));
  }

  Task<Outcome> store_credentials(broker::Credentials given) override {
    if (given.empty() && record_.had_credentials && !has_own_secret()) {
      co_return conclude(transitions_.on_credentials_lost(
          {.message = "the broker does not hand them over again; make a new binding"}));
    }
    if (!given.empty()) record_.had_credentials = true;
    hide(given);
    const auto stored = co_await write_secret(std::move(given));
    if (stored) co_return conclude(transitions_.at_rest(SpecDrift::none));
    co_return conclude(transitions_.on_credentials_lost({.message = "the Secret was not written"},
                                                        stored.error().message));
  }

  // Both writes fail if the Secret has appeared or changed since it was found to be ours or free.
  Task<void> write_secret(broker::Credentials credentials) {
    DAVIT_CO_CHECK(check_secret_is_free());
    auto secret = secret_.value_or(kube::SecretObject());
    secret.metadata.name = object_.secret_name();
    secret.metadata.ns = object_.metadata.ns;
    secret.metadata.annotations[std::string(binding_id_annotation)] = external_id(record_.owner);
    secret.metadata.owner_references.clear();
    DAVIT_CO_CHECK(kube::set_owner(secret.metadata, object_, {.block_owner_deletion = false}));
    // A broker that is asked again may leave out what it handed over the first time.
    if (!credentials.empty()) secret.data = as_secret_data(credentials);
    DAVIT_CO_CHECK(co_await (secret_ ? api_.update(*secret_, secret) : api_.create(secret)));
    co_return ok();
  }

  Task<void> remove_credentials() override {
    if (!has_own_secret()) co_return ok();
    const auto removed = co_await api_.remove(*secret_);
    if (!removed && removed.error().code != Code::not_found) co_return removed;
    co_return ok();
  }

  void hide(const broker::Credentials& credentials) {
    for (const auto& entry : credentials) kit::add_json_secret(secrets_.values, entry.second);
  }

  [[nodiscard]] bool has_own_secret() const {
    if (!secret_ || record_.owner.empty()) return false;
    const auto& metadata = secret_->metadata;
    return kube::value_of(metadata.annotations, binding_id_annotation) ==
               external_id(record_.owner) ||
           kube::is_controlled_by(metadata, object_.metadata);
  }

  [[nodiscard]] Result<void> check_secret_is_free() const {
    if (!secret_) return secret_.error().code == Code::not_found ? ok() : fail(secret_.error());
    if (has_own_secret()) return ok();
    return fail(Code::already_exists, "Secret {} exists, and does not belong to this binding",
                object_.secret_name());
  }

  [[nodiscard]] Result<Record> ready_instance() const {
    const auto instance = find_instance();
    const auto refusal = [this](std::string_view why) {
      return fail(Code::failed_precondition, "ServiceInstance {} {}", object_.spec.instance_name,
                  why);
    };
    if (!instance) return refusal("does not exist");
    if (instance->metadata.deletion_timestamp) return refusal("is being deleted");
    auto status = own_record(*instance);
    if (status.unusable || status.lost || !status.established()) return refusal("is not ready");
    if (status.phase != Phase::ready) return refusal("is being updated");
    return status;
  }

  kube::Api<kube::SecretObject> api_{deps_.client};
  /// As `observe_drift` found it.
  Result<kube::SecretObject> secret_;
};

}  // namespace

std::shared_ptr<runtime::ObjectReconciler<ServiceBinding>> make_binding_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps) {
  return std::make_shared<ServiceReconciler<BindingReconciliation>>(manager, deps,
                                                                    deps->binding_histories);
}

}  // namespace davit::service
