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

Bastion bastion_of(const CloudCluster::Spec& spec, const InstanceRecord& record) {
  if (!record.has_mark()) return spec.bastion ? Bastion::missing : Bastion::unwanted;
  if (!spec.bastion || record.spec_hash == retired_hash) return Bastion::outdated;
  return record.spec_hash == bastion_hash(spec) || is_bastion_for(spec, record.mark.owner)
             ? Bastion::current
             : Bastion::outdated;
}

class ClusterReconciler final : public runtime::Reconciler {
 public:
  ClusterReconciler(runtime::Manager& manager, const Cloud& cloud, const Options& options)
      : client_(manager.client()),
        cloud_(cloud),
        clusters_(manager.cache<CloudCluster>()),
        machines_(manager.cache<Machine>()),
        events_(manager.events("cloud-cluster-controller")),
        guard_(client_, events_, std::string(cluster_finalizer)),
        lookout_(std::make_shared<Lookout>(cloud, manager.context().clock, options.retry_period)),
        provisioner_(client_, cloud, lookout_, options),
        remover_(cloud, manager.context().clock, lookout_, options) {}

  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    auto found = clusters_->find(key);
    if (found && (found->metadata.deletion_timestamp ||
                  next_action(*found, own_status(*found)) == ClusterAction::remove_bastion)) {
      DAVIT_CO_TRY(found, co_await read_again(client_, guard_, *found));
    }
    if (!found) co_return runtime::Requeue::never();
    const bool paused = is_paused(found->metadata);
    if (paused && own_status(*found).cluster_id.empty() && !found->metadata.deletion_timestamp) {
      co_return runtime::Requeue::never();
    }
    auto cluster = *found;
    DAVIT_CO_TRY(const auto clearance, co_await guard_.check(cluster));
    if (must_rest(clearance, paused)) co_return clearance.next;

    Draft draft(client_, cluster, events_);
    if (client_.options().dry_run) {
      if (clearance.access == Access::full) log_intention(draft);
      co_return runtime::Requeue::never();
    }
    if (clearance.access == Access::abandon) {
      DAVIT_CO_CHECK(co_await draft.release(cluster_finalizer));
      events_->normal(cluster, "Abandoned", "Its bastion and its Machines are left as they are");
      co_return runtime::Requeue::never();
    }
    if (clearance.access == Access::read_only) {
      co_return next_look(co_await observe(draft), clearance);
    }
    co_return co_await manage(draft);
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

  Task<runtime::Requeue> observe(Draft<CloudCluster>& draft) {
    auto verdict = held_verdict(hold_in(draft.stored().status.conditions));
    if (draft.status().bastion.has_mark()) {
      DAVIT_CO_TRY(verdict, co_await advance_bastion(draft));
    }
    co_return co_await conclude(draft, verdict);
  }

  Task<runtime::Requeue> manage(Draft<CloudCluster>& draft) {
    auto& status = draft.status();
    if (status.cluster_id.empty()) {
      status.cluster_id = derive_owner_id(cluster_resource, draft.stored().metadata);
    }
    // Machines wait for the id, which must not wait for the cloud.
    if (stored_cluster_id(draft.stored()).empty()) DAVIT_CO_CHECK(co_await draft.commit());
    DAVIT_CO_TRY(const auto bad_network, co_await check_network(draft.stored()));

    std::string removed;
    for (;;) {
      const auto looked = co_await recover_bastion(draft, removed);
      if (!looked) {
        co_return co_await conclude(draft, verdict_on_error(looked.error(), reasons::cloud_error));
      }
      if (next_action(draft) != ClusterAction::remove_bastion) break;
      // A working bastion is not given up for one that cannot be made.
      if (bad_network && draft.stored().spec.bastion) {
        co_return co_await conclude(draft, std::nullopt, bad_network);
      }
      removed = status.bastion.mark.owner;
      DAVIT_CO_TRY(const auto holdup, co_await remove_bastion(draft));
      if (holdup) co_return co_await conclude(draft, *holdup);
    }

    const auto action = next_action(draft);
    if (action == ClusterAction::release) {
      DAVIT_CO_CHECK(co_await draft.release(cluster_finalizer));
      co_return runtime::Requeue::never();
    }
    Verdict verdict{
        .kind = Verdict::Kind::ready, .reason = "Ready", .message = "It has no bastion"};
    if (action == ClusterAction::await_machines) verdict = await_machines(draft.stored());
    if (action == ClusterAction::provide_bastion) {
      auto& record = status.bastion;
      if (!record.has_mark()) {
        record.mark = {.cluster = status.cluster_id, .owner = new_bastion_id(draft.stored())};
      }
      record.spec_hash = bastion_hash(draft.stored().spec);
      DAVIT_CO_TRY(verdict, co_await advance_bastion(draft));
    }
    co_return co_await conclude(draft, verdict, bad_network);
  }

  /// What is wrong with the primary network, if anything.
  Task<std::optional<Verdict>> check_network(const CloudCluster& cluster) const {
    const auto& network = cluster.spec.primary_network;
    if (network.empty() || cluster.metadata.deletion_timestamp ||
        !cloud_.has(Capability::network_lookup)) {
      co_return std::nullopt;
    }
    const auto checked = co_await cloud_.check_network(network);
    if (checked) co_return std::nullopt;
    const auto code = checked.error().code;
    const bool invalid = code == Code::invalid_argument || code == Code::ambiguous;
    co_return verdict_on_error(checked.error().within("spec.primaryNetwork"),
                               invalid ? "InvalidSpec" : reasons::cloud_error);
  }

  /// After a restore of etcd the cloud may hold a later bastion than the status knows of. This
  /// looks for one before another is made, before the cluster goes, and while the recorded one is
  /// absent. `removed` is the owner id of one that lists may still show.
  Task<void> recover_bastion(Draft<CloudCluster>& draft, std::string removed) {
    const auto& cluster = draft.stored();
    auto& record = draft.status().bastion;
    const auto action = next_action(draft);
    const bool providing = action == ClusterAction::provide_bastion;
    const bool absent = providing && record.absent_since;
    if (!absent && (record.has_mark() || !(providing || action == ClusterAction::release))) {
      co_return ok();
    }
    const auto is_bastion = [&](const OwnedResource& resource) {
      const auto& owner = resource.owner.owner;
      return runtime::is_id_of(cluster_resource, cluster.metadata.key(), owner) &&
             owner != removed && owner != record.mark.owner &&
             (!absent || resource.kind == ResourceKind::instance);
    };
    DAVIT_CO_TRY(const auto found, co_await lookout_->find_unrecorded(
                                       {.cluster = draft.status().cluster_id}, is_bastion));
    if (!found) co_return ok();
    record = *found;
    // Nobody has asked for a change, so it stays whatever it was made from.
    if (absent) record.spec_hash = bastion_hash(cluster.spec);
    co_return ok();
  }

  Task<Verdict> advance_bastion(Draft<CloudCluster>& draft) {
    const auto& cluster = draft.stored();
    const auto key = cluster.metadata.key();
    const Order order{.key = {.name = key.name + "-bastion", .ns = key.ns},
                      .wanted = cluster.spec.bastion.value_or(InstanceTemplate()),
                      .primary_network = cluster.spec.primary_network,
                      .held_because = hold_in(cluster.status.conditions)};
    co_return co_await provisioner_.advance(order, draft.status().bastion, draft.committer());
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

  /// `bad_network` outranks `bastion` in the condition Ready. One of the two is set.
  Task<runtime::Requeue> conclude(Draft<CloudCluster>& draft, std::optional<Verdict> bastion,
                                  std::optional<Verdict> bad_network = std::nullopt) {
    const auto verdict = bad_network ? *bad_network : bastion.value_or(Verdict());
    const bool news = show(draft, "Ready", verdict);
    if (draft.stored().metadata.deletion_timestamp) {
      draft.set_condition(deleting_condition, true, verdict.reason, verdict.message);
    } else {
      draft.set_condition(deleting_condition, false, "NotDeleting", "");
      if (bastion) show(draft, bastion_condition, *bastion);
    }
    if (!draft.status().bastion.has_mark()) draft.status().conditions.remove(bastion_condition);
    DAVIT_CO_CHECK(co_await draft.report());
    if (news) announce(*events_, draft.stored(), verdict);
    co_return bastion && bastion->next && bastion->next->delay ? bastion->next : verdict.next;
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
  Cloud cloud_;
  std::shared_ptr<kube::Cache<CloudCluster>> clusters_;
  std::shared_ptr<kube::Cache<Machine>> machines_;
  std::shared_ptr<runtime::EventRecorder> events_;
  runtime::OwnerGuard guard_;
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
  runtime::add_finalizer_keeper<CloudCluster>(manager, std::string(cluster_finalizer));
}

}  // namespace davit::machine
