#pragma once

#include "reconciliation.hpp"

namespace davit::service {

/// Reconciles the `dependents` that `index` files under an object of `watched` that changes.
template <class Watched>
void watch_dependency(runtime::Controller& controller,
                      std::shared_ptr<kube::Cache<Watched>> watched,
                      const std::shared_ptr<kube::CacheBase>& dependents, std::string_view index) {
  const auto keys_for = [dependents, index](const Watched& object) {
    return dependents->keys_by_index(index, object.metadata.key().to_string());
  };
  controller.watch_mapped(std::move(watched), keys_for, [](const auto* before, const auto* after) {
    return runtime::intent_changed(before, after) ||
           before->status.conditions != after->status.conditions;
  });
}

/// The controller of instances or of bindings. `Kind` is their `Reconciliation`.
template <class Kind, class T = typename Kind::Object>
class ServiceReconciler final : public runtime::ObjectReconciler<T> {
 public:
  /// `histories` is a member of `deps`.
  ServiceReconciler(runtime::Manager& manager, const std::shared_ptr<Dependencies>& deps,
                    Histories& histories)
      : runtime::ObjectReconciler<T>(manager, fmt::format("service-{}", traits_of<T>.noun),
                                     std::string(finalizer), deps->events),
        deps_(deps),
        histories_(histories) {}

  void reset() override {
    histories_.clear();
    for (const auto& object : this->cache()->list()) {
      histories_[object->metadata.key()] = {.uid = object->metadata.uid};
    }
  }

 private:
  using Writer = runtime::StatusWriter<T>;

  Kind begin(Writer& writer) { return {*deps_, writer, histories_[writer.metadata().key()]}; }

  Task<StatusUpdate> apply(Writer& writer) override {
    DAVIT_CO_TRY(const auto outcome, co_await begin(writer).run());
    co_return outcome.value_or(StatusUpdate());
  }

  // One state machine serves all three: it sees a deletion and a hold for itself.
  Task<StatusUpdate> observe(Writer& writer) override { return apply(writer); }
  Task<Outcome> clean_up(Writer& writer) override { co_return co_await begin(writer).run(); }

  Task<void> log_dry_run(Writer& writer) override {
    DAVIT_CO_TRY(auto seen, co_await begin(writer).observe());
    seen.check_due = false;
    if (const auto action = decide(seen); calls_broker(action)) {
      deps_->client.context().log->info("dry run: would call the broker",
                                        {{"action", to_string(action)},
                                         {"kind", T::resource.kind},
                                         {"object", writer.metadata().key().to_string()}});
    }
    co_return ok();
  }

  Task<StatusUpdate> abandon(Writer& writer) override {
    const auto& record = writer.status();
    if (!record.broker_may_hold_it()) co_return StatusUpdate();
    co_return warning("Abandoned", fmt::format("ServiceBroker {} may still hold {}",
                                               record.placement.broker, external_id(record.owner)));
  }

  void show(Writer& writer, const StatusUpdate& update) override {
    // The broker's confirmation stays on show.
    if (update.severity == Severity::quiet && writer.status().phase == Phase::gone) return;
    set_conditions(writer, update);
  }

  // Such errors are the API server's, and say nothing of the resource.
  [[nodiscard]] StatusUpdate describe(const Error& /*error*/) const override { return {}; }
  [[nodiscard]] Record own_status(const T& object) const override { return own_record(object); }
  void mirror_status(T& object) const override { mirror_record(object.metadata, object.status); }

  void forget(const kube::ObjectKey& key) override {
    const auto found = histories_.find(key);
    if (found == histories_.end()) return;
    found->second.sent_secrets.clear();
    // One that left its resource behind is remembered: a restore may bring it back looking new.
    if (!found->second.may_be_in_use()) histories_.erase(found);
  }

  /// Waits are stored, so our own writes cannot cut one short.
  [[nodiscard]] bool needs_reconcile(const T* before, const T* after) const override {
    return runtime::intent_changed(before, after) || before->status.phase != after->status.phase ||
           before->status.lost != after->status.lost ||
           before->status.next_call != after->status.next_call;
  }

  void add_watches(runtime::Controller& controller) override {
    watch_dependency(controller, deps_->broker_objects, this->cache(), by_broker);
    Kind::add_watches(controller, *deps_);
  }

  std::shared_ptr<Dependencies> deps_;
  Histories& histories_;
};

}  // namespace davit::service
