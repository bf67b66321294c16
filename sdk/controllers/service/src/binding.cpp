#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/kube/api.hpp>
#include <davit/runtime/owner_id.hpp>

#include "identity.hpp"
#include "managed.hpp"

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

class ManagedBinding final : public Managed {
 public:
  ManagedBinding(Dependencies& deps, const ServiceBinding& binding, const Record& record)
      : deps_(deps), binding_(binding), record_(record), secrets_(deps.client) {}

  Task<Dependents> find_dependents(Redactor& redactor) override {
    secret_ = co_await read_secret(deps_.client, binding_.metadata.ns, binding_.spec.secret_name);
    if (!secret_ && is_transient(secret_.error().code)) co_return fail(secret_.error());
    if (const auto instance = deps_.instances->find(binding_.instance_key())) {
      deps_.instance_secrets.hide_in(redactor, binding_.instance_key(), instance->status);
    }
    if (has_own_secret()) {
      for (const auto& entry : secret_->data) redactor.hide_credential(entry.second);
    }
    co_return Dependents{.has_credentials = has_own_secret()};
  }

  // The API has no update of a binding, so once it is made its parameters no longer count.
  [[nodiscard]] SpecDrift drift(const Result<Parameters>& parameters,
                                const Dependents& dependents) const override {
    if (record_.established())
      return dependents.has_credentials ? SpecDrift::none : SpecDrift::credentials;
    if (!parameters) return SpecDrift::unreadable;
    auto wanted = parameters->config;
    wanted.plan = record_.attempted.plan;
    return record_.drift_to(wanted);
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
                     binding_.spec.instance_name);
    }
    if (!instance.plan().bindable) {
      co_return fail(Code::failed_precondition, "plan '{}' is not bindable", instance.plan().name);
    }
    ResolvedPlan fresh{.placement = instance.placement, .plan = instance.plan()};
    fresh.placement.instance_owner = instance.owner;
    co_return fresh;
  }

  Task<ResolvedPlan> locate() override {
    if (!record_.owner.empty()) co_return ResolvedPlan::of(record_);
    const auto instance = deps_.instances->find(binding_.instance_key());
    if (!instance) co_return fail(Code::not_found, "its ServiceInstance does not exist");
    const auto status = own_record(*instance);
    const auto managed = manage(deps_, *instance, status);
    DAVIT_CO_TRY(auto found, co_await managed->locate());
    found.placement.instance_owner =
        status.owner.empty() ? runtime::derive_owner_id(instance_resource, instance->metadata)
                             : status.owner;
    co_return found;
  }

  [[nodiscard]] bool broker_has_answered() const override {
    const auto instance = deps_.instances->find(binding_.instance_key());
    return instance && manage(deps_, *instance, instance->status)->broker_has_answered();
  }

  Task<bool> is_retrievable() override { co_return record_.placement.bindings_retrievable; }

  [[nodiscard]] broker::Subject subject() const override {
    broker::Subject subject{.instance_id = external_id(record_.placement.instance_owner),
                            .binding_id = external_id(record_.owner),
                            .service_id = record_.placement.service_id,
                            .plan_id = record_.plan().id};
    // A deletion names the instance's present plan. A bind must stay as it was first sent.
    const auto instance = deps_.instances->find(binding_.instance_key());
    if (work_of(record_.phase) == Work::remove && instance && instance->status.established() &&
        instance->status.owner == record_.placement.instance_owner) {
      subject.plan_id = instance->status.plan().id;
    }
    return subject;
  }

  // Both writes fail if the Secret has appeared or changed since it was found to be ours or free.
  Task<void> store_credentials(broker::Credentials credentials) override {
    DAVIT_CO_CHECK(check_secret_is_free());
    auto secret = secret_.value_or(kube::SecretObject());
    secret.metadata.name = binding_.spec.secret_name;
    secret.metadata.ns = binding_.metadata.ns;
    secret.metadata.annotations[std::string(binding_id_annotation)] = external_id(record_.owner);
    secret.metadata.owner_references = {{.api_version = binding_resource.api_version(),
                                         .kind = std::string(binding_resource.kind),
                                         .name = binding_.metadata.name,
                                         .uid = binding_.metadata.uid,
                                         .controller = true}};
    // A broker that is asked again may leave out what it handed over the first time.
    if (!credentials.empty()) secret.data = as_secret_data(credentials);
    auto write = secret_ ? secrets_.update(*secret_, secret) : secrets_.create(secret);
    DAVIT_CO_CHECK(co_await std::move(write));
    co_return ok();
  }

  Task<void> clean_up() override {
    if (!has_own_secret()) co_return ok();
    const auto removed = co_await secrets_.remove(*secret_);
    if (!removed && removed.error().code != Code::not_found) co_return removed;
    co_return ok();
  }

 private:
  [[nodiscard]] bool has_own_secret() const {
    if (!secret_ || record_.owner.empty()) return false;
    const auto& metadata = secret_->metadata;
    return kube::value_of(metadata.annotations, binding_id_annotation) ==
               external_id(record_.owner) ||
           std::ranges::any_of(metadata.owner_references, [this](const auto& owner) {
             return owner.uid == binding_.metadata.uid && owner.controller.value_or(false);
           });
  }

  [[nodiscard]] Result<void> check_secret_is_free() const {
    if (!secret_) return secret_.error().code == Code::not_found ? ok() : fail(secret_.error());
    if (has_own_secret()) return ok();
    return fail(Code::already_exists, "Secret {} exists, and does not belong to this binding",
                binding_.spec.secret_name);
  }

  [[nodiscard]] Result<Record> ready_instance() const {
    const auto instance = deps_.instances->find(binding_.instance_key());
    const auto refusal = [this](std::string_view why) {
      return fail(Code::failed_precondition, "ServiceInstance {} {}", binding_.spec.instance_name,
                  why);
    };
    if (!instance) return refusal("does not exist");
    if (instance->metadata.deletion_timestamp) return refusal("is being deleted");
    auto status = own_record(*instance);
    if (status.unusable || status.lost || !status.established()) return refusal("is not ready");
    if (status.phase != Phase::ready) return refusal("is being updated");
    return status;
  }

  Dependencies& deps_;
  const ServiceBinding& binding_;
  const Record& record_;
  kube::Api<kube::SecretObject> secrets_;
  /// As `find_dependents` found it.
  Result<kube::SecretObject> secret_;
};

}  // namespace

std::unique_ptr<Managed> manage(Dependencies& deps, const ServiceBinding& binding,
                                const Record& record) {
  return std::make_unique<ManagedBinding>(deps, binding, record);
}

}  // namespace davit::service
