#include <davit/pool/controllers.hpp>

#include "pool_reconciler.hpp"

namespace davit::pool {
namespace {

/// With what the deployment changes in place, also in the sets of earlier templates.
MachineSet in_line_with(MachineSet set, const MachineDeployment& deployment) {
  const auto& wanted = deployment.spec;
  auto& [metadata, spec] = set.spec.template_;
  metadata = {machine_labels(deployment), wanted.template_.metadata.annotations};
  for (const auto& [key, value] : metadata.labels) set.metadata.labels[key] = value;
  spec.fields = spec.instance_fields();
  if (!spec.fields.contains("failureDomain")) set.spec.failure_domains = wanted.failure_domains;
  for (const auto& [key, value] : wanted.template_.spec.timeouts()) spec.fields[key] = value;
  set.spec.min_ready_seconds = wanted.min_ready_seconds;
  return set;
}

/// Its name follows from what it is for, so a request that is repeated makes no second one.
MachineSet new_set(const MachineDeployment& deployment, int revision) {
  // The names of the set and of its Machines must fit a label.
  constexpr std::size_t longest_stem = 47;
  const auto& [name, ns] = deployment.metadata.key();
  const auto digest = runtime::digest_of(fmt::format(
      "{}/{}/{}", name, revision, json::write(deployment.spec.template_.spec.instance_fields())));
  MachineSet set{
      .metadata = {.name = fmt::format("{}-{:.8}",
                                       kube::to_label_value(name.substr(0, longest_stem)), digest),
                   .ns = ns},
      .spec = {.cluster_name = deployment.spec.cluster_name,
               .replicas = 0,
               .template_ = deployment.spec.template_}};
  set.metadata.finalizers.emplace_back(pool_finalizer);  // It may get Machines at once.
  set.spec.selector.match_labels.emplace(set_name_label, set.metadata.name);
  return in_line_with(std::move(set), deployment);
}

/// How many Machines the set has once `step` is done, beside those that are being deleted.
int size_after(const MachineSet& set, const Pool& pool, const Step& step) {
  const auto staying = std::ranges::count_if(pool.members, [&](const Member& member) {
    return member.set == &set && !member.machine->is_deleting() &&
           std::ranges::count(step.deletions, member.machine->metadata.uid, &Step::Deletion::uid) ==
               0;
  });
  return static_cast<int>(staying + std::ranges::count(step.creations, set.metadata.name,
                                                       &Step::Creation::machine_set));
}

class DeploymentReconciler final : public PoolReconciler<MachineDeployment, MachineSet> {
 public:
  explicit DeploymentReconciler(runtime::Manager& manager)
      : PoolReconciler(manager, "machine-deployment") {}

 private:
  Task<void> put_in_order(const MachineDeployment& deployment, const Pool& pool) override {
    if (!pool.sets_to_adopt.empty()) {
      co_return co_await adopt_sets(client(), pool, deployment.metadata);
    }
    if (pool.new_revision > 0) co_return co_await begin_revision(deployment, pool);
    if (!pool.machines_to_adopt.empty()) co_return co_await adopt_machines(client(), pool);
    for (const auto& set : pool.empty_sets) {
      DAVIT_CO_CHECK(co_await remove_if_unchanged(client(), set_resource, set->metadata));
    }
    co_return ok();
  }

  Task<void> begin_revision(const MachineDeployment& deployment, const Pool& pool) const {
    auto set = pool.target ? *pool.target : new_set(deployment, pool.new_revision);
    set.metadata.annotations[std::string(revision_annotation)] = std::to_string(pool.new_revision);
    DAVIT_CO_CHECK(take(set.metadata, deployment_resource, deployment.metadata));
    kube::Api<MachineSet> api(client());
    auto writing = pool.target ? api.update(*pool.target, set, kube::Part::main) : api.create(set);
    DAVIT_CO_CHECK(co_await std::move(writing));
    co_return ok();
  }

  /// Nothing is decided by a set's `replicas` while it has a deployment, so the writes need no
  /// version. The autoscaler reads them, and they hold once the set is let go.
  Task<void> update_sets(const MachineDeployment& deployment, const Pool& pool,
                         const Step& step) override {
    for (const auto& set : pool.sets) {
      if (set->metadata.deletion_timestamp) continue;
      auto wanted = in_line_with(*set, deployment);
      if (pool.wait.reason.empty()) wanted.spec.replicas = size_after(*set, pool, step);
      if (wanted == *set) continue;
      auto patch = json::merge_patch_between(set->to_json(), wanted.to_json());
      auto& metadata = patch.emplace("metadata", json::Object()).first->value().as_object();
      metadata["uid"] = set->metadata.uid;
      DAVIT_CO_CHECK(co_await client().merge_patch(
          {.resource = set_resource, .key = set->metadata.key()}, std::move(patch)));
    }
    co_return ok();
  }

  void add_watches(runtime::Controller& controller) override {
    ClusterReconciler::add_watches(controller);
    controller.watch_mapped(
        sets_, [this](const MachineSet& set) { return deployments_for(set); },
        [](const MachineSet* before, const MachineSet* after) {
          return runtime::intent_changed(before, after) || after->metadata.deletion_timestamp ||
                 before->metadata.owner_references != after->metadata.owner_references;
        });
    const auto for_machine = [this](const Machine& machine) {
      const auto set = controller_in(*sets_, machine.metadata);
      return set ? deployments_for(*set) : all_of_cluster(cluster_key(machine));
    };
    watch_many(controller, machines_, for_machine, matters_to_pools);
  }

  /// Its owner, or else those that may adopt it.
  [[nodiscard]] Keys deployments_for(const MachineSet& set) const {
    const auto owner = controller_in(*cache(), set.metadata);
    return owner ? Keys{owner->metadata.key()} : all_of_cluster(cluster_key(set));
  }
};

}  // namespace

void add_deployment_controller(runtime::Manager& manager) {
  runtime::add_controller(manager, std::make_shared<DeploymentReconciler>(manager));
}

}  // namespace davit::pool
