#include <davit/pool/controllers.hpp>

#include "pool_reconciler.hpp"

namespace davit::pool {
namespace {

bool has_deployment(const MachineSet& set) {
  const auto* owner = kube::controller_of(set.metadata);
  return owner != nullptr && kube::refers_to(*owner, deployment_resource);
}

class SetReconciler final : public PoolReconciler<MachineSet, Machine> {
 public:
  explicit SetReconciler(runtime::Manager& manager)
      : PoolReconciler(manager, "machine-set"), nodes_(manager.cache<kube::Node>()) {}

 private:
  Task<StatusUpdate> apply(Writer& writer) override {
    const auto machines = machines_->controlled_by(writer.metadata());
    StatusUpdate update;
    if (has_deployment(writer.object())) {
      update = report_for_deployment(writer, machines);
    } else {
      DAVIT_CO_TRY(update, co_await PoolReconciler::apply(writer));
    }
    if (update.reason == "InvalidSpec") co_return update;
    const InPlaceFields fields(writer.object());
    for (const auto& machine : machines) {
      if (!fields.are_applied_to(*machine)) {
        DAVIT_CO_CHECK(co_await patch(Machine::resource, machine->metadata,
                                      fields.patch_for(machine->metadata), update));
      }
      const auto node = nodes_->find({machine->status.node_ref.name});
      if (!node || machine->is_deleting() ||
          kube::value_of(node->metadata.annotations, machine_annotation) ==
              machine->metadata.name) {
        continue;
      }
      json::Object names;
      names["metadata"].emplace_object()["annotations"] =
          json::Object{{machine_annotation, machine->metadata.name},
                       {namespace_annotation, machine->metadata.ns}};
      DAVIT_CO_CHECK(co_await patch(kube::Node::resource, node->metadata, names, update));
    }
    co_return update;
  }

  /// The deployment scales it, and reports what is stuck.
  StatusUpdate report_for_deployment(Writer& writer, std::vector<MachinePointer> machines) {
    auto pool = survey(writer.object(), {.machines = std::move(machines)}, {.now = now()});
    pool.goal.progress_deadline = {};
    writer.status().step = {};
    const auto restored = restore_wait(writer);
    auto update = report(writer, pool);
    update.severity = Severity::quiet;
    update.next = Requeue::sooner(restored, pool.next_change);
    return update;
  }

  /// An object that has changed meanwhile is left for a reconcile that `update` then asks for.
  Task<void> patch(kube::Resource kind, const kube::ObjectMeta& object, json::Object changes,
                   StatusUpdate& update) const {
    auto& metadata = changes["metadata"].as_object();
    metadata["uid"] = object.uid;
    metadata["resourceVersion"] = object.resource_version;
    const auto written =
        co_await client().merge_patch({.resource = kind, .key = object.key()}, std::move(changes));
    if (written || written.error().code == Code::not_found) co_return ok();
    if (written.error().code != Code::conflict) co_return fail(written.error());
    update.next = Requeue::after(std::chrono::seconds(1));
    co_return ok();
  }

  void add_watches(runtime::Controller& controller) override {
    ClusterReconciler::add_watches(controller);
    const auto for_machine = [this](const Machine& machine) { return sets_for(machine); };
    watch_many(controller, machines_, for_machine, matters_to_pools);
    watch_many(controller, nodes_, through_machine(for_machine),
               [](const kube::Node* before, const kube::Node* /*after*/) { return !before; });
  }

  /// Its owner, or else those that may adopt it.
  [[nodiscard]] Keys sets_for(const Machine& machine) const {
    const auto owner = controller_in(*sets_, machine.metadata);
    return owner ? Keys{owner->metadata.key()} : all_of_cluster(cluster_key(machine));
  }

  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
};

}  // namespace

void add_set_controller(runtime::Manager& manager) {
  runtime::add_controller(manager, std::make_shared<SetReconciler>(manager));
}

}  // namespace davit::pool
