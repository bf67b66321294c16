#pragma once

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/runtime/object_reconciler.hpp>
#include <davit/runtime/owner_id.hpp>

#include "resource.hpp"

namespace operator_template {

using namespace davit;
using runtime::Severity;
using runtime::StatusUpdate;

/// The base class looks after the finalizer, the status and the events. The engine sees to it that
/// no crash or lost reply makes a second instance, or leaves one behind.
class InstanceReconciler final : public runtime::ObjectReconciler<v1::Widget> {
 public:
  InstanceReconciler(runtime::Manager& manager, const Cloud& cloud)
      : ObjectReconciler(manager, "widgets", "example.com/instance"),
        cloud_(cloud),
        engine_(cloud, {.save_results = false}) {
    manager.add([engine = engine_] { return engine.sweep(); });
  }

 private:
  static constexpr const char* id_annotation = "example.com/owner-id";
  static constexpr const char* scope_annotation = "example.com/instance-scope";

  Task<StatusUpdate> apply(Writer& writer) override {
    auto& record = record_of(writer);
    DAVIT_CO_TRY(const auto progress,
                 co_await engine_.ensure(driver_for(writer), record, writer.saver(record)));
    const auto* instance = record.find("instance");
    writer.status().instance = instance != nullptr ? instance->handle : "";
    co_return update_for(progress, "Creating");
  }

  Task<std::optional<StatusUpdate>> clean_up(Writer& writer) override {
    auto& record = record_of(writer);
    DAVIT_CO_TRY(const auto progress,
                 co_await engine_.ensure_removed(driver_for(writer), record, writer.saver(record)));
    if (progress.done()) co_return std::nullopt;
    co_return update_for(progress, "Deleting");
  }

  [[nodiscard]] std::shared_ptr<InstanceDriver> driver_for(const Writer& writer) const {
    const auto& spec = writer.object().spec;
    InstanceSpec wanted{
        .name = writer.metadata().name, .image = spec.image, .machine_type = spec.flavor};
    if (!spec.network.empty()) wanted.interfaces = {{.network = spec.network}};
    return std::make_shared<InstanceDriver>(cloud_, InstanceRequest{.spec = std::move(wanted)});
  }

  static StatusUpdate update_for(const owned::Progress& progress, const char* activity) {
    using enum owned::Progress::State;
    const bool busy = progress.state == in_progress || progress.state == settling;
    const auto* reason = busy ? activity : "InstanceTrouble";
    const auto wait = progress.retry_after.value_or(std::chrono::minutes(5));
    return {.status = progress.done(),
            .reason = progress.done() ? "Running" : reason,
            .message = progress.message,
            .severity = progress.done() || busy ? Severity::normal : Severity::warning,
            .next = runtime::Requeue::after(wait)};
  }

  /// An id holds only under its object's name, so a copy of an object gets its own instance.
  static owned::Record& record_of(Writer& writer) {
    const auto& metadata = writer.metadata();
    const auto is_own = [&](std::string_view id) {
      return runtime::is_id_of(Object::resource, metadata.key(), id);
    };
    auto& record = writer.status().record;
    if (is_own(record.mark.owner)) return record;
    const std::string saved(kube::value_of(metadata.annotations, id_annotation));
    const auto id = is_own(saved) ? saved : runtime::derive_owner_id(Object::resource, metadata);
    // A restore may have dropped the status of an object that has an instance.
    record = {.mark = {"widgets", id}, .recovered = is_own(saved) || metadata.deletion_timestamp};
    const auto scope = Scope::parse(kube::value_of(metadata.annotations, scope_annotation));
    if (is_own(saved) && scope) record.scope = *scope;
    return record;
  }

  /// A backup keeps annotations, but neither the status nor the UID.
  void mirror_status(Object& object) const override {
    const auto& record = object.status.record;
    if (!record.mark.owner.empty()) object.metadata.annotations[id_annotation] = record.mark.owner;
    if (record.scope) object.metadata.annotations[scope_annotation] = record.scope->to_string();
  }

  Cloud cloud_;
  owned::Engine engine_;
};

inline void add_controllers(runtime::Manager& manager, const Cloud& cloud) {
  runtime::add_controller(manager, std::make_shared<InstanceReconciler>(manager, cloud));
}

}  // namespace operator_template
