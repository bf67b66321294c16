#pragma once

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/runtime/object_reconciler.hpp>
#include <davit/runtime/owner_id.hpp>

namespace example {

using namespace davit;
using runtime::StatusUpdate;

/// A custom resource that stands for one instance.
struct Runner {
  static constexpr kube::Resource resource{"example.com", "v1", "runners", "Runner", true};

  struct Status {
    owned::Record record;
    runtime::Conditions conditions;
    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Status status;

  static Result<Runner> from_json(json::View view) {
    DAVIT_TRY(auto record, owned::Record::from_json(view["status"]["record"]));
    return Runner{
        kube::ObjectMeta::from_json(view["metadata"]),
        {std::move(record), runtime::Conditions::from_json(view["status"]["conditions"])}};
  }

  [[nodiscard]] json::Object to_json() const {
    return {{"metadata", metadata.to_json()},
            {"status", json::Object{{"record", status.record.to_json()},
                                    {"conditions", status.conditions.to_json()}}}};
  }
};

class RunnerOperator final : public runtime::ObjectReconciler<Runner> {
 public:
  RunnerOperator(runtime::Manager& manager, const Cloud& cloud)
      : ObjectReconciler(manager, "runner", "example.com/instance"),
        cloud_(cloud),
        engine_(cloud, {.save_results = false}) {}

 private:
  Task<StatusUpdate> apply(Writer& writer) override {
    auto& record = record_of(writer);
    DAVIT_CO_TRY(const auto progress,
                 co_await engine_.ensure(driver_for(writer), record, writer.saver(record)));
    co_return update_for(progress);
  }

  Task<std::optional<StatusUpdate>> clean_up(Writer& writer) override {
    auto& record = record_of(writer);
    DAVIT_CO_TRY(const auto progress,
                 co_await engine_.ensure_removed(driver_for(writer), record, writer.saver(record)));
    if (progress.done()) co_return std::nullopt;
    co_return update_for(progress);
  }

  /// The mark follows from the object, so a record that was copied from another is dropped.
  static owned::Record& record_of(Writer& writer) {
    auto& record = writer.status().record;
    if (!runtime::is_id_of(Runner::resource, writer.metadata().key(), record.mark.owner)) {
      record = {.mark = {"runners", runtime::derive_owner_id(Runner::resource, writer.metadata())}};
    }
    return record;
  }

  [[nodiscard]] std::shared_ptr<InstanceDriver> driver_for(const Writer& writer) const {
    const InstanceSpec spec{
        .name = writer.metadata().name, .image = "debian-12", .machine_type = "m1.small"};
    return std::make_shared<InstanceDriver>(cloud_, InstanceRequest{.spec = spec});
  }

  static StatusUpdate update_for(const owned::Progress& progress) {
    return {
        .status = progress.done(),
        .reason = progress.done() ? "Running" : "NotRunning",
        .message = progress.message,
        .next = runtime::Requeue::after(progress.retry_after.value_or(std::chrono::minutes(5)))};
  }

  Cloud cloud_;
  owned::Engine engine_;
};

inline void add_runner_operator(runtime::Manager& manager, const Cloud& cloud) {
  runtime::add_controller(manager, std::make_shared<RunnerOperator>(manager, cloud));
}

}  // namespace example
