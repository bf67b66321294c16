#pragma once

#include <limits>
#include <map>

#include <davit/runtime/object_reconciler.hpp>

#include "identity.hpp"
#include "owned_instance.hpp"

namespace davit::machine {

using Keys = std::vector<kube::ObjectKey>;

inline constexpr const char* by_cluster = "by-cluster";

inline void show_deletion(runtime::StatusWriterBase& writer, const StatusUpdate& step) {
  writer.show("Ready", step);  // For `kubectl get`.
  writer.set_condition("Deleting", true, step.reason, step.message);
}

/// Security groups and a bastion tie a cluster to their cloud, whatever its spec says later.
inline Placement placement_of(const CloudCluster::Spec& spec, const CloudCluster::Status& status) {
  const auto& of_groups = status.groups.record.scope;
  return {.scope = of_groups ? of_groups : status.bastion.scope, .name = spec.cloud};
}

/// What the two controllers share.
template <class T>
class InstanceReconciler : public runtime::ObjectReconciler<T> {
 public:
  using Base = runtime::ObjectReconciler<T>;
  using Writer = runtime::StatusWriter<T>;

  InstanceReconciler(runtime::Manager& manager, Clouds clouds, const Options& options,
                     std::string name, std::string_view finalizer)
      : Base(manager, std::move(name), std::string(finalizer)),
        clouds_(std::move(clouds)),
        machines_(manager.cache<Machine>()),
        clusters_(manager.cache<CloudCluster>()) {
    machines_->add_index(by_cluster, [](const Machine& machine) {
      return std::vector{machine.cluster_key().to_string()};
    });
    for (const auto& one : clouds_.all()) {
      const owned::Engine engine(
          one.cloud, {options.poll_period, options.retry_period, options.max_concurrent_creates,
                      manager.client().options().dry_run, /*save_results=*/false});
      by_cloud_.emplace(
          one.name, Dependencies{manager.client(), clouds_, one.name, one.cloud, options, engine});
      manager.add([engine] { return engine.sweep(); });
    }
  }

 protected:
  [[nodiscard]] virtual Placement placement_for(Writer& writer) const = 0;
  virtual OwnedInstance instance_of(Dependencies& with, Writer& writer) = 0;

  /// Those of the cloud that serves the object.
  Task<Dependencies*> dependencies_for(Writer& writer) {
    DAVIT_CO_TRY(const auto* cloud, co_await clouds_.serving(placement_for(writer)));
    co_return &by_cloud_.at(cloud->name);
  }
  /// For what calls no cloud.
  Dependencies& any_dependencies() { return by_cloud_.begin()->second; }

  /// For an object that is not being deleted.
  virtual void show_ready(Writer& writer, const StatusUpdate& update) {
    writer.show("Ready", update);
  }

  Task<StatusUpdate> observe(Writer& writer) override {
    DAVIT_CO_TRY(auto* with, co_await dependencies_for(writer));
    DAVIT_CO_TRY(const auto seen, co_await instance_of(*with, writer).observe());
    if (seen) co_return *seen;
    co_return co_await Base::observe(writer);
  }

  void show(Writer& writer, const StatusUpdate& update) override {
    if (writer.metadata().deletion_timestamp) return show_deletion(writer, update);
    show_ready(writer, update);
    writer.set_condition("Deleting", false, "NotDeleting", "");
  }

  Base::Status own_status(const T& object) const override { return machine::own_status(object); }
  void mirror_status(T& object) const override { machine::mirror_status(object); }
  StatusUpdate describe(const Error& error) const override {
    return by_cloud_.begin()->second.describe(error);
  }

  Clouds clouds_;
  std::shared_ptr<kube::Cache<Machine>> machines_;
  std::shared_ptr<kube::Cache<CloudCluster>> clusters_;

 private:
  std::map<std::string, Dependencies> by_cloud_;
};

/// For what the cloud lists although a restore of etcd has undone its record.
inline InstanceRecord record_for(OwnerMark mark, Scope scope, std::string provider_id = "") {
  return {{.mark = std::move(mark), .scope = std::move(scope), .recovered = true},
          std::move(provider_id)};
}

inline runtime::ControllerOptions controller_options(const Options& options) {
  runtime::require_positive(options.poll_period, "poll_period");
  runtime::require_positive(options.retry_period, "retry_period");
  runtime::require_positive(options.sync_period, "sync_period");
  // Lookups are cheapest all together. The engine bounds the creates.
  return {.max_concurrent_reconciles = std::numeric_limits<std::size_t>::max(),
          .backoff = {.first = std::chrono::seconds(1), .limit = options.sync_period},
          .resync_period = options.sync_period};
}

}  // namespace davit::machine
