#include <algorithm>

#include <davit/core/detail/text.hpp>

#include "instance_reconciler.hpp"

namespace davit::machine {
namespace {

constexpr std::string_view bastion_condition = "BastionReady";
/// Replaces the hash once a removal has begun, so that undoing the edit cannot revive half a
/// bastion.
constexpr std::string_view retired_hash = "retired";

enum class Bastion { unwanted, missing, current, outdated };

Bastion bastion_of(const CloudCluster::Spec& spec, const InstanceRecord& record) {
  if (!record.has_mark()) return spec.bastion ? Bastion::missing : Bastion::unwanted;
  if (!spec.bastion || record.spec_hash == retired_hash) return Bastion::outdated;
  return record.spec_hash == bastion_hash(spec) || is_bastion_for(spec, record.mark.owner)
             ? Bastion::current
             : Bastion::outdated;
}

/// What the recorded bastion was made from. Of an earlier spec, only the name is known.
InstanceTemplate made_from(const CloudCluster& cluster, const InstanceRecord& record) {
  const auto& spec = cluster.spec;
  if (spec.bastion && bastion_of(spec, record) == Bastion::current) return *spec.bastion;
  return {.spec = {.name = cluster.bastion_name()}, .primary_network = spec.primary_network};
}

class ClusterReconciler final : public InstanceReconciler<CloudCluster> {
 public:
  ClusterReconciler(runtime::Manager& manager, const Cloud& cloud, const Options& options)
      : InstanceReconciler(manager, "cloud-cluster", cluster_finalizer, cloud, options) {}

 private:
  Task<StatusUpdate> apply(Writer& writer) override {
    derive_cluster_id(writer);
    // Machines wait for the id, which must not wait for the cloud.
    if (stored_cluster_id(writer.object()).empty())
      DAVIT_CO_CHECK(co_await writer.commit_before_call());
    DAVIT_CO_TRY(const auto bad_network,
                 co_await check_network(writer.object().spec.primary_network));
    DAVIT_CO_TRY(const auto bastion, co_await advance_bastion(writer));
    show_bastion(writer, bastion);
    auto ready = bad_network.value_or(bastion);
    if (bastion.next && bastion.next->delay) ready.next = bastion.next;
    co_return ready;
  }

  Task<StatusUpdate> observe(Writer& writer) override {
    if (auto& record = writer.status().bastion; record.has_mark()) {
      DAVIT_CO_TRY(const auto seen,
                   co_await instances_.observe(writer, record, made_from(writer.object(), record)));
      if (seen) co_return show_bastion(writer, *seen);
    }
    DAVIT_CO_TRY(const auto held, co_await InstanceReconciler::observe(writer));
    co_return show_bastion(writer, held);
  }

  Task<Blocker> clean_up(Writer& writer) override {
    // The bastion may be the only way to reach them.
    if (auto machines = await_machines(writer.metadata().key())) co_return machines;
    derive_cluster_id(writer);
    if (!writer.status().bastion.has_mark())
      DAVIT_CO_CHECK(co_await find_unrecorded_bastion(writer));
    if (!writer.status().bastion.has_mark()) co_return std::nullopt;
    DAVIT_CO_TRY(const auto removal, co_await remove_bastion(writer));
    co_return show_bastion(writer, removal);
  }

  Task<StatusUpdate> abandon(Writer& /*writer*/) override {
    co_return StatusUpdate{.reason = "Abandoned",
                           .message = "Its bastion and its Machines are kept"};
  }

  Task<void> log_dry_run(Writer& writer) override {
    const auto& record = writer.status().bastion;
    const bool removing = may_remove(writer.object());
    if (removing ? record.has_mark() : writer.object().spec.bastion && record.provider_id.empty()) {
      client().context().log->info(
          removing ? "dry run: would delete the bastion" : "dry run: would create a bastion",
          {{"cluster", writer.metadata().key().to_string()}});
    }
    co_return ok();
  }

  [[nodiscard]] bool may_remove(const CloudCluster& cluster) const override {
    return cluster.metadata.deletion_timestamp ||
           bastion_of(cluster.spec, own_status(cluster).bastion) == Bastion::outdated;
  }

  [[nodiscard]] bool is_paused(const CloudCluster& cluster) const override {
    return has_pause(cluster.metadata);
  }

  void add_watches(runtime::Controller& controller) override {
    controller.watch_related(machines_, [this](const Machine* before, const Machine* after) {
      std::vector<kube::ObjectKey> keys;
      const auto cluster = after == nullptr ? clusters_->find(before->cluster_key()) : nullptr;
      if (cluster && cluster->metadata.deletion_timestamp) keys.push_back(cluster->metadata.key());
      return keys;
    });
  }

  static void derive_cluster_id(Writer& writer) {
    auto& id = writer.status().cluster_id;
    if (id.empty()) id = derive_owner_id(cluster_resource, writer.metadata());
  }

  Task<Blocker> check_network(std::string network) const {
    if (network.empty() || !cloud_.has(Capability::network_lookup)) co_return std::nullopt;
    const auto checked = co_await cloud_.check_network(network);
    if (checked) co_return std::nullopt;
    co_return instances_.describe_refusal(checked.error().within("spec.primaryNetwork"),
                                          "CloudError");
  }

  Task<StatusUpdate> advance_bastion(Writer& writer) {
    const auto& spec = writer.object().spec;
    auto& record = writer.status().bastion;
    const auto before = bastion_of(spec, record);
    const bool absent = record.instance() != nullptr && record.instance()->absent_since;
    if (before == Bastion::missing || (before == Bastion::current && absent)) {
      DAVIT_CO_CHECK(co_await find_unrecorded_bastion(writer));
    }
    switch (bastion_of(spec, record)) {
      case Bastion::unwanted:
        co_return StatusUpdate{.status = true, .reason = "Ready", .message = "It has no bastion"};
      case Bastion::outdated:
        co_return co_await replace_bastion(writer);
      case Bastion::missing:
        record.mark = {writer.status().cluster_id, new_bastion_id(writer.object())};
        [[fallthrough]];
      case Bastion::current:
        record.spec_hash = bastion_hash(spec);
        co_return co_await instances_.ensure(writer, record, made_from(writer.object(), record),
                                             /*unique_name=*/false);
    }
    std::unreachable();
  }

  /// A working bastion is not given up for one that cannot be made.
  Task<StatusUpdate> replace_bastion(Writer& writer) {
    const auto& cluster = writer.object();
    auto& record = writer.status().bastion;
    if (record.spec_hash == retired_hash) co_return co_await remove_bastion(writer);
    DAVIT_CO_TRY(auto blocker,
                 co_await instances_.check_removal(writer, record, made_from(cluster, record)));
    if (!blocker && cluster.spec.bastion) {
      DAVIT_CO_TRY(blocker,
                   co_await instances_.check_spec(*cluster.spec.bastion, cluster.metadata.ns));
    }
    if (blocker) {
      blocker->message = "The old bastion is kept: " + blocker->message;
      co_return *blocker;
    }
    record.spec_hash = retired_hash;
    co_return co_await remove_bastion(writer);
  }

  Task<StatusUpdate> remove_bastion(Writer& writer) {
    constexpr std::size_t most_remembered = 100;
    const std::string reason = "DeletingBastion";
    auto& record = writer.status().bastion;
    DAVIT_CO_TRY(
        const auto blocker,
        co_await instances_.remove(writer, record, made_from(writer.object(), record), reason));
    if (blocker) co_return *blocker;
    auto& removed = writer.status().removed_bastions;
    if (removed.size() >= most_remembered) removed.erase(removed.begin());
    removed.push_back(std::exchange(record, {}).mark.owner);
    co_return StatusUpdate{
        .reason = reason, .message = "The bastion is deleted", .next = Requeue::after({})};
  }

  /// After a restore of etcd the cloud may hold a later bastion than the status knows of. This
  /// looks for one before another is made, before the cluster goes, and while the recorded one is
  /// absent.
  Task<void> find_unrecorded_bastion(Writer& writer) {
    auto& status = writer.status();
    const bool recorded = status.bastion.has_mark();
    const auto is_bastion = [&](const OwnedResource& resource) {
      const auto& owner = resource.owner.owner;
      return runtime::is_id_of(cluster_resource, writer.metadata().key(), owner) &&
             owner != status.bastion.mark.owner &&
             std::ranges::count(status.removed_bastions, owner) == 0 &&
             (!recorded || resource.kind == ResourceKind::instance);
    };
    const OwnerFilter filter{.cluster = status.cluster_id};
    DAVIT_CO_TRY(const auto found, co_await instances_.find_unrecorded(filter, is_bastion));
    if (found) status.bastion = *found;
    // Nobody has asked for a change, so it stays whatever it was made from.
    if (recorded) status.bastion.spec_hash = bastion_hash(writer.object().spec);
    co_return ok();
  }

  [[nodiscard]] Blocker await_machines(const kube::ObjectKey& cluster) const {
    constexpr std::size_t most_named = 10;
    const auto machines = machines_->by_index(machines_by_cluster, cluster.to_string());
    if (machines.empty()) return std::nullopt;
    std::vector<std::string> names;
    for (const auto& machine : machines) {
      if (names.size() < most_named) names.push_back(machine->metadata.name);
    }
    return StatusUpdate{.reason = "WaitingForMachines",
                        .message = fmt::format("Delete its Machines first ({} left): {}",
                                               machines.size(), detail::join(names, ", "))};
  }

  static StatusUpdate show_bastion(Writer& writer, StatusUpdate update) {
    if (!writer.status().bastion.has_mark()) {
      writer.status().conditions.remove(bastion_condition);
    } else if (!update.reason.empty()) {
      writer.set_condition(bastion_condition, update.status, update.reason, update.message);
    }
    return update;
  }
};

}  // namespace

void add_cluster_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  ClusterReconciler::add<ClusterReconciler>(manager, std::move(cloud), options);
}

}  // namespace davit::machine
