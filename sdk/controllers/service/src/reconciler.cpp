#include <map>

#include "identity.hpp"
#include "reconciliation.hpp"

namespace davit::service {
namespace {

/// Maps a changed object to those that `index` files under it.
template <class Changed, class T>
runtime::Controller::Mapper<Changed> dependents(std::shared_ptr<kube::Cache<T>> cache,
                                                std::string_view index) {
  return [cache = std::move(cache), index](const Changed* before, const Changed* after) {
    Keys keys;
    if (before != nullptr && after != nullptr && !runtime::intent_changed(before, after) &&
        before->status.conditions == after->status.conditions) {
      return keys;
    }
    const auto changed = (after != nullptr ? after : before)->metadata.key().to_string();
    for (const auto& one : cache->by_index(index, changed)) keys.push_back(one->metadata.key());
    return keys;
  };
}

Keys instance_if_unblocked(const ServiceBinding* before, const ServiceBinding* after) {
  if (after != nullptr && !runtime::is_released(after->metadata, finalizer)) return {};
  return {(after != nullptr ? after : before)->instance_key()};
}

/// The controller of instances or of bindings.
template <class T>
class ServiceReconciler final : public runtime::ObjectReconciler<T> {
 public:
  ServiceReconciler(runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps)
      : runtime::ObjectReconciler<T>(manager, fmt::format("service-{}", traits.noun()),
                                     std::string(finalizer), deps->events),
        deps_(deps) {}

  void reset() override {
    histories_.clear();
    for (const auto& object : this->cache()->list()) {
      histories_[object->metadata.key()] = {.uid = object->metadata.uid};
    }
  }

 private:
  using Writer = runtime::StatusWriter<T>;
  static constexpr const Traits& traits =
      std::same_as<T, ServiceBinding> ? binding_traits : instance_traits;

  Task<StatusUpdate> apply(Writer& writer) override {
    DAVIT_CO_TRY(const auto outcome, co_await begin(writer).run());
    co_return outcome.value_or(StatusUpdate());
  }

  // One state machine serves all three: it sees a deletion and a hold for itself.
  Task<StatusUpdate> observe(Writer& writer) override { return apply(writer); }
  Task<Outcome> clean_up(Writer& writer) override { co_return co_await begin(writer).run(); }
  Task<void> log_dry_run(Writer& writer) override { co_return co_await begin(writer).log_action(); }

  Task<StatusUpdate> abandon(Writer& writer) override { co_return abandoned(writer.status()); }

  void show(Writer& writer, const StatusUpdate& update) override {
    // The broker's confirmation stays on show.
    if (update.severity == Severity::quiet && writer.status().phase == Phase::gone) return;
    set_conditions(writer, writer.status(), traits, update);
  }

  // Such errors are the API server's, and say nothing of the resource.
  [[nodiscard]] StatusUpdate describe(const Error& /*error*/) const override { return {}; }
  [[nodiscard]] Record own_status(const T& object) const override { return own_record(object); }
  void mirror_status(T& object) const override { mirror_record(object.metadata, object.status); }

  void forget(const kube::ObjectKey& key) override {
    deps_->sent_secrets(traits).forget(key);
    // One that left its resource behind is remembered: a restore may bring it back looking new.
    const auto found = histories_.find(key);
    if (found != histories_.end() && !found->second.may_be_in_use()) histories_.erase(found);
  }

  /// Waits are stored, so our own writes cannot cut one short.
  [[nodiscard]] bool needs_reconcile(const T* before, const T* after) const override {
    return runtime::intent_changed(before, after) || before->status.phase != after->status.phase ||
           before->status.lost != after->status.lost ||
           before->status.next_call != after->status.next_call;
  }

  void add_watches(runtime::Controller& controller) override {
    const auto& own = this->cache();
    controller.watch_related(deps_->broker_objects, dependents<ServiceBroker>(own, by_broker));
    if constexpr (traits.is_binding) {
      controller.watch_related(deps_->instances, dependents<ServiceInstance>(own, by_instance));
    } else {
      controller.watch_related(deps_->bindings, instance_if_unblocked);
    }
  }

  Reconciliation begin(Writer& writer) {
    const auto& object = writer.object();
    auto& record = writer.status();
    auto& history = histories_[writer.metadata().key()];
    history.catch_up(writer.metadata().uid, record);
    return {*deps_, traits, manage(*deps_, object, record), object.spec.parameters, writer,
            record, history};
  }

  std::shared_ptr<Dependencies> deps_;
  std::map<kube::ObjectKey, History> histories_;
};

}  // namespace

std::shared_ptr<runtime::ObjectReconciler<ServiceInstance>> make_instance_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps) {
  return std::make_shared<ServiceReconciler<ServiceInstance>>(manager, deps);
}

std::shared_ptr<runtime::ObjectReconciler<ServiceBinding>> make_binding_reconciler(
    runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps) {
  return std::make_shared<ServiceReconciler<ServiceBinding>>(manager, deps);
}

}  // namespace davit::service
