#pragma once

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/instance_network_status.hpp>
#include <davit/core/json.hpp>
#include <davit/kube/api.hpp>
#include <davit/kube/cache.hpp>
#include <davit/runtime/conditions.hpp>
#include <davit/runtime/controller.hpp>
#include <davit/runtime/events.hpp>
#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/manager.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

namespace consumer {

using namespace davit;
using namespace std::chrono_literals;
using runtime::Requeue;

/// A custom resource that owns one instance.
struct Sandbox {
  static constexpr kube::Resource resource{.group = "example.com",
                                           .version = "v1",
                                           .plural = "sandboxes",
                                           .kind = "Sandbox",
                                           .namespaced = true};
  static constexpr std::string_view finalizer = "example.com/sandbox";

  kube::ObjectMeta metadata;
  std::string address;
  runtime::Conditions conditions;

  static Result<Sandbox> from_json(json::View view) {
    return Sandbox{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
                   .address = view["status"]["address"].text(),
                   .conditions = runtime::Conditions::from_json(view["status"]["conditions"])};
  }

  [[nodiscard]] json::Object to_json() const {
    json::Object object;
    object["metadata"] = metadata.to_json();
    object["status"] = json::Object{{"address", address}, {"conditions", conditions.to_json()}};
    return object;
  }
};

class SandboxReconciler : public runtime::Reconciler {
 public:
  SandboxReconciler(runtime::Manager& manager, Cloud cloud,
                    std::shared_ptr<runtime::EventRecorder> events)
      : client_(manager.client()),
        sandboxes_(manager.cache<Sandbox>()),
        events_(std::move(events)),
        cloud_(std::move(cloud)) {}

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto cached = sandboxes_->find(key);
    if (!cached) co_return Requeue::never();
    const Ownership ownership{.mark = {.cluster = "consumer", .owner = cached->metadata.uid}};
    if (cached->metadata.deletion_timestamp) co_return co_await release(*cached, ownership);

    const auto hold = [](Sandbox& one) {
      return runtime::add_finalizer(one.metadata, Sandbox::finalizer);
    };
    DAVIT_CO_TRY(const auto sandbox,
                 co_await runtime::retry_on_conflict(client_, *cached, kube::Part::main, hold));
    const InstanceSpec spec{.name = key.name, .image = "linux", .machine_type = "small"};
    DAVIT_CO_TRY(const auto creation, co_await cloud_.create(spec, ownership));
    const auto* instance = std::get_if<InstanceStatus>(&creation);
    if (instance == nullptr) co_return Requeue::after(5s);
    DAVIT_CO_TRY(const auto network,
                 InstanceNetworkStatus::of(*instance, cloud_.address_preference()));

    auto ready = sandbox;
    ready.address = network.primary().value_or(InstanceAddress()).address;
    ready.conditions.set({.type = "Ready", .status = true, .reason = "Created"},
                         client_.context().clock->wall_now());
    DAVIT_CO_CHECK(co_await kube::Api<Sandbox>(client_).update(sandbox, ready, kube::Part::status));
    events_->normal(sandbox, "Created", instance->identifier().provider_id());
    client_.context().metrics->count(reconciled, {{"namespace", key.ns}});
    co_return Requeue::never();
  }

  void reset() override { client_.context().log->info("sandboxes", {{"state", "starting"}}); }

 private:
  static constexpr Metric reconciled{.name = "consumer_sandboxes_total", .help = "Made ready."};

  Task<Requeue> release(Sandbox sandbox, Ownership ownership) {
    const std::optional<InstanceIdentifier> unknown;
    DAVIT_CO_TRY(const auto removal, co_await cloud_.remove_all_owned(ownership, unknown));
    if (!std::holds_alternative<Removed>(removal)) co_return Requeue::after(5s);
    const auto let_go = [](Sandbox& one) {
      runtime::remove_finalizer(one.metadata, Sandbox::finalizer);
      return ok();
    };
    DAVIT_CO_CHECK(co_await runtime::retry_on_conflict(client_, sandbox, kube::Part::main, let_go));
    co_return Requeue::never();
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<Sandbox>> sandboxes_;
  std::shared_ptr<runtime::EventRecorder> events_;
  Cloud cloud_;
};

inline void add_sandbox_controller(runtime::Manager& manager, const Cloud& cloud) {
  runtime::Controller controller(
      manager.context(), "sandbox",
      std::make_shared<SandboxReconciler>(manager, cloud, manager.events("sandbox")),
      {.max_concurrent_reconciles = 4,
       .backoff = {.first = 1s, .limit = 1min},
       .resync_period = 10min});
  controller.watch(manager.cache<Sandbox>());
  manager.add(controller);
}

}  // namespace consumer
