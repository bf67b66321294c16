#include <davit/core/detail/text.hpp>

#include "controller_setup.hpp"
#include "provisioner.hpp"
#include "remover.hpp"

namespace davit::machine {
namespace {

constexpr std::string_view bastion_condition = "BastionReady";
/// Replaces the hash once a removal has begun, so that undoing the edit cannot revive half a
/// bastion.
constexpr std::string_view retired_hash = "retired";

enum class Life { alive, deleting_with_machines, deleting };
enum class Bastion { unwanted, missing, current, outdated };
enum class ClusterAction { nothing, await_machines, provide_bastion, remove_bastion, release };

constexpr ClusterAction decide(Life life, Bastion bastion) {
  const bool exists = bastion == Bastion::current || bastion == Bastion::outdated;
  switch (life) {
    case Life::alive:
      if (bastion == Bastion::unwanted) return ClusterAction::nothing;
      return bastion == Bastion::outdated ? ClusterAction::remove_bastion
                                          : ClusterAction::provide_bastion;
    case Life::deleting_with_machines:  // The bastion may be the only way to reach them.
      return ClusterAction::await_machines;
    case Life::deleting:
      return exists ? ClusterAction::remove_bastion : ClusterAction::release;
  }
  std::unreachable();
}

std::string hash_of(const std::optional<InstanceTemplate>& bastion) {
  return bastion ? digest_of(bastion->canonical_text) : std::string();
}

Bastion bastion_of(const CloudCluster::Spec& spec, const InstanceRecord& record) {
  if (!record.has_mark()) return spec.bastion ? Bastion::missing : Bastion::unwanted;
  return spec.bastion && record.spec_hash == hash_of(spec.bastion) ? Bastion::current
                                                                   : Bastion::outdated;
}

class ClusterReconciler final : public runtime::Reconciler {
 public:
  ClusterReconciler(runtime::Manager& manager, const Cloud& cloud, const Options& options)
      : client_(manager.client()),
        clusters_(manager.cache<CloudCluster>()),
        machines_(manager.cache<Machine>()),
        events_(manager.events("cloud-cluster-controller")),
        lookout_(std::make_shared<Lookout>(cloud, manager.context().clock, options.retry_period)),
        provisioner_(client_, cloud, lookout_, options),
        remover_(cloud, manager.context().clock, lookout_, options) {}

  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    auto cluster = clusters_->find(key);
    if (cluster && next_action(*cluster, own_status(*cluster)) == ClusterAction::remove_bastion) {
      // What a removal does on a stale copy cannot be recorded, and must then be waited out.
      DAVIT_CO_TRY(cluster, co_await kube::Api<CloudCluster>(client_).find(key));
    }
    if (!cluster || is_released(cluster->metadata, cluster_finalizer) ||
        is_paused(cluster->metadata)) {
      co_return runtime::Requeue::never();
    }
    Draft draft(client_, *cluster);
    if (client_.options().dry_run) {
      log_intention(draft);
      co_return runtime::Requeue::never();
    }
    auto& id = draft.status().cluster_id;
    if (id.empty()) id = new_id(cluster_resource, key, *client_.context().random);

    if (next_action(draft) == ClusterAction::remove_bastion) {
      DAVIT_CO_TRY(const auto holdup, co_await remove_bastion(draft));
      if (holdup) co_return co_await conclude(draft, *holdup);
    }
    co_return co_await carry_out(next_action(draft), draft);
  }

 private:
  [[nodiscard]] std::vector<kube::Cache<Machine>::Pointer> machines_of(
      const CloudCluster& cluster) const {
    return machines_->by_index(machines_by_cluster, cluster.metadata.key().to_string());
  }

  [[nodiscard]] ClusterAction next_action(Draft<CloudCluster>& draft) const {
    return next_action(draft.stored(), draft.status());
  }

  [[nodiscard]] ClusterAction next_action(const CloudCluster& cluster,
                                          const CloudCluster::Status& status) const {
    auto life = Life::alive;
    if (cluster.metadata.deletion_timestamp) {
      life = machines_of(cluster).empty() ? Life::deleting : Life::deleting_with_machines;
    }
    return decide(life, bastion_of(cluster.spec, status.bastion));
  }

  Task<runtime::Requeue> carry_out(ClusterAction action, Draft<CloudCluster>& draft) {
    if (action == ClusterAction::release) {
      DAVIT_CO_CHECK(co_await draft.release(cluster_finalizer));
      co_return runtime::Requeue::never();
    }
    Verdict verdict{
        .kind = Verdict::Kind::ready, .reason = "Ready", .message = "It has no bastion"};
    if (action == ClusterAction::await_machines) verdict = await_machines(draft.stored());
    if (action == ClusterAction::provide_bastion) {
      DAVIT_CO_TRY(verdict, co_await provide_bastion(draft));
    }
    co_return co_await conclude(draft, verdict);
  }

  Task<Verdict> provide_bastion(Draft<CloudCluster>& draft) {
    const auto& cluster = draft.stored();
    const auto key = cluster.metadata.key();
    auto& record = draft.status().bastion;
    if (!record.has_mark()) {
      record.mark = {.cluster = draft.status().cluster_id,
                     .owner = new_id(cluster_resource, key, *client_.context().random)};
      record.spec_hash = hash_of(cluster.spec.bastion);
    }
    const Order order{.key = {.name = key.name + "-bastion", .ns = key.ns},
                      .wanted = cluster.spec.bastion.value_or(InstanceTemplate()),
                      .primary_network = cluster.spec.primary_network};
    co_return co_await provisioner_.advance(order, record, draft.committer());
  }

  /// Empty once it is gone.
  Task<std::optional<Verdict>> remove_bastion(Draft<CloudCluster>& draft) {
    auto& record = draft.status().bastion;
    if (record.spec_hash != retired_hash) {
      const auto seen = co_await lookout_->observe_for_removal(record);
      if (auto obstacle = remover_.obstacle(seen)) co_return obstacle;
      record.spec_hash = retired_hash;
      draft.set_condition(bastion_condition, false, "DeletingBastion", "Deleting the bastion");
      DAVIT_CO_CHECK(co_await draft.commit());
    }
    DAVIT_CO_TRY(auto holdup, co_await remover_.advance(record, "DeletingBastion"));
    if (!holdup) record = InstanceRecord();
    co_return holdup;
  }

  [[nodiscard]] Verdict await_machines(const CloudCluster& cluster) const {
    constexpr std::size_t most_named = 10;
    const auto machines = machines_of(cluster);
    std::vector<std::string> names;
    for (const auto& machine : machines) {
      if (names.size() < most_named) names.push_back(machine->metadata.name);
    }
    return {.reason = "WaitingForMachines",
            .message = fmt::format("Delete its Machines first ({} left): {}", machines.size(),
                                   detail::join(names, ", "))};
  }

  Task<runtime::Requeue> conclude(Draft<CloudCluster>& draft, Verdict verdict) {
    const auto& cluster = draft.stored();
    const bool news = show(draft, "Ready", verdict);
    if (cluster.metadata.deletion_timestamp) {
      draft.set_condition(deleting_condition, true, verdict.reason, verdict.message);
    } else {
      draft.set_condition(deleting_condition, false, "NotDeleting", "");
      show(draft, bastion_condition, verdict);
    }
    if (!draft.status().bastion.has_mark()) draft.status().conditions.remove(bastion_condition);
    DAVIT_CO_CHECK(co_await draft.report());
    if (news) announce(*events_, draft.stored(), verdict);
    co_return verdict.next;
  }

  void log_intention(Draft<CloudCluster>& draft) const {
    const auto name = draft.stored().metadata.key().to_string();
    const auto action = next_action(draft);
    auto& log = *client_.context().log;
    if (action == ClusterAction::remove_bastion) {
      log.info("dry run: would delete the bastion", {{"cluster", name}});
    } else if (action == ClusterAction::provide_bastion && !draft.status().bastion.has_instance()) {
      log.info("dry run: would create a bastion", {{"cluster", name}});
    }
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<CloudCluster>> clusters_;
  std::shared_ptr<kube::Cache<Machine>> machines_;
  std::shared_ptr<runtime::EventRecorder> events_;
  std::shared_ptr<Lookout> lookout_;
  Provisioner provisioner_;
  Remover remover_;
};

}  // namespace

void add_cluster_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  const auto clusters = manager.cache<CloudCluster>();
  const auto machines = manager.cache<Machine>();
  index_by_cluster(*machines);

  runtime::Controller controller(
      manager.context(), "cloud-cluster",
      std::make_shared<ClusterReconciler>(manager, std::move(cloud), options),
      controller_options(options));
  controller.watch(clusters, intent_changed<CloudCluster>);
  controller.watch_related(machines, [clusters](const Machine* before, const Machine* after) {
    std::vector<kube::ObjectKey> keys;
    const auto cluster = after == nullptr ? clusters->find(before->cluster_key()) : nullptr;
    if (cluster && cluster->metadata.deletion_timestamp) keys.push_back(cluster->metadata.key());
    return keys;
  });
  manager.add(controller);
}

}  // namespace davit::machine
