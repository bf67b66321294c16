#pragma once

#include <limits>

#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/object_reconciler.hpp>

#include "identity.hpp"
#include "instances.hpp"

namespace davit::machine {

inline constexpr std::string_view deleting_condition = "Deleting";
inline constexpr std::string_view machines_by_cluster = "by-cluster";

inline void show_deletion(runtime::StatusWriterBase& writer, const StatusUpdate& step) {
  writer.show("Ready", step);  // For `kubectl get`.
  writer.set_condition(deleting_condition, true, step.reason, step.message);
}

/// What the two controllers share.
template <class T>
class InstanceReconciler : public runtime::ObjectReconciler<T> {
 public:
  InstanceReconciler(runtime::Manager& manager, std::string name, std::string_view finalizer,
                     const Cloud& cloud, const Options& options)
      : runtime::ObjectReconciler<T>(manager, std::move(name), std::string(finalizer)),
        cloud_(cloud),
        machines_(manager.cache<Machine>()),
        clusters_(manager.cache<CloudCluster>()),
        instances_(manager.client(), cloud, options) {
    machines_->add_index(std::string(machines_by_cluster), [](const Machine& machine) {
      return std::vector{machine.cluster_key().to_string()};
    });
  }

  template <class Derived>
  static void add(runtime::Manager& manager, const Cloud& cloud, const Options& options) {
    runtime::detail::require_positive(options.poll_period, "poll_period");
    runtime::detail::require_positive(options.retry_period, "retry_period");
    runtime::detail::require_positive(options.sync_period, "sync_period");
    const auto reconciler = std::make_shared<Derived>(manager, cloud, options);
    // Lookups are cheapest all together. The engine bounds the creates.
    runtime::add_controller(
        manager, reconciler,
        {.max_concurrent_reconciles = std::numeric_limits<std::size_t>::max(),
         .backoff = {.first = std::chrono::seconds(1), .limit = options.sync_period},
         .resync_period = options.sync_period});
    manager.add([engine = reconciler->instances_.engine()] { return engine.sweep(); });
  }

 protected:
  [[nodiscard]] typename T::Status own_status(const T& object) const override {
    return machine::own_status(object);
  }
  void mirror_status(T& object) const override { machine::mirror_status(object); }
  [[nodiscard]] StatusUpdate describe(const Error& error) const override {
    return instances_.describe(error);
  }
  void show(runtime::StatusWriter<T>& writer, const StatusUpdate& update) override {
    if (writer.metadata().deletion_timestamp) return show_deletion(writer, update);
    show_live(writer, update);
    writer.set_condition(deleting_condition, false, "NotDeleting", "");
  }
  virtual void show_live(runtime::StatusWriter<T>& writer, const StatusUpdate& update) {
    writer.show("Ready", update);
  }
  static bool has_pause(const kube::ObjectMeta& metadata) {
    return metadata.annotations.contains(paused_annotation) ||
           metadata.annotations.contains(runtime::paused_annotation);
  }

  Cloud cloud_;
  std::shared_ptr<kube::Cache<Machine>> machines_;
  std::shared_ptr<kube::Cache<CloudCluster>> clusters_;
  Instances instances_;
};

}  // namespace davit::machine
