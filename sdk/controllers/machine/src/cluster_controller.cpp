#include <algorithm>

#include <davit/core/text.hpp>

#include "instance_reconciler.hpp"

namespace davit::machine {
namespace {

/// Replaces the hash once a removal has begun, so that an undone edit cannot revive half a bastion.
constexpr std::string_view retired_hash = "retired";

enum class Bastion { unwanted, missing, current, outdated };

std::string bastion_hash(const CloudCluster::Spec& spec) {
  if (!spec.has_bastion()) return {};
  return runtime::digest_of(spec.bastion->wanted.canonical_text(spec.primary_network));
}

/// Starts its owner id, so that a bastion whose record is lost still shows what it was made from.
std::string id_prefix(const CloudCluster::Spec& spec) {
  return bastion_hash(spec).substr(0, 8) + ".";
}

Bastion bastion_of(const CloudCluster::Spec& spec, const InstanceRecord& record) {
  if (!record.has_mark()) return spec.has_bastion() ? Bastion::missing : Bastion::unwanted;
  if (!spec.has_bastion() || record.spec_hash == retired_hash) return Bastion::outdated;
  const bool same =
      record.spec_hash == bastion_hash(spec) || record.mark.owner.starts_with(id_prefix(spec));
  return same ? Bastion::current : Bastion::outdated;
}

class ClusterReconciler final : public InstanceReconciler<CloudCluster> {
 public:
  ClusterReconciler(runtime::Manager& manager, const Clouds& clouds, const Options& options)
      : InstanceReconciler(manager, clouds, options, "cloud-cluster", cluster_finalizer) {}

 private:
  [[nodiscard]] Placement placement_for(Writer& writer) const override {
    return placement_of(writer.object().spec, writer.status());
  }

  OwnedInstance instance_of(Dependencies& with, Writer& writer) override {
    const auto& spec = writer.object().spec;
    auto& record = writer.status().bastion;
    // Of an earlier spec only the name is known, and that it had a port.
    InstanceTemplate made_from{{{.name = writer.object().bastion_name(), .interfaces = {{}}}}};
    if (bastion_of(spec, record) == Bastion::current) made_from = writer.object().bastion();
    if (spec.groups) made_from.join(writer.status().groups.ids, "bastion");
    return {with, writer, record, std::move(made_from)};
  }

  Task<StatusUpdate> apply(Writer& writer) override {
    DAVIT_CO_CHECK(co_await store_cluster_id(writer));
    DAVIT_CO_TRY(auto* with, co_await dependencies_for(writer));
    const auto network = writer.object().spec.primary_network;
    Result<void> checked;
    if (!network.empty() && with->cloud.has(Capability::network_lookup)) {
      checked = co_await with->cloud.check_network(network);
    }
    DAVIT_CO_TRY(const auto groups, co_await advance_groups(*with, writer));
    const auto bastion = show_bastion(writer, co_await advance_bastion(*with, writer));
    auto update = writer.object().spec.groups && groups.status != true ? groups : bastion;
    if (!checked) update = with->describe_refusal(checked.error().within("spec.primaryNetwork"));
    if (const auto& asked = writer.object().spec.cloud;
        clouds_.are_named() && !asked.empty() && asked != with->cloud_name) {
      update = {false, "CloudChangeIgnored",
                fmt::format("spec.cloud is '{}', but its bastion or security groups are in cloud "
                            "'{}', where its Machines are made too",
                            asked, with->cloud_name),
                Severity::warning, update.next};
    }
    const auto next =
        Requeue::sooner(groups.next.value_or(Requeue()), bastion.next.value_or(Requeue()));
    if (next.delay) update.next = next;
    co_return update;
  }

  Task<StatusUpdate> observe(Writer& writer) override {
    co_return show_bastion(writer, co_await InstanceReconciler::observe(writer));
  }

  Task<Blocker> clean_up(Writer& writer) override {
    // The bastion may be the only way to reach them.
    std::vector<std::string> names;
    for (const auto& one : machines_->by_index(by_cluster, writer.metadata().key().to_string())) {
      names.push_back(one->metadata.name);
    }
    if (const auto count = names.size(); count > 0) {
      names.resize(std::min<std::size_t>(count, 10));
      const auto message =
          fmt::format("Delete its Machines first ({} left): {}", count, text::join(names, ", "));
      co_return StatusUpdate{.reason = "WaitingForMachines", .message = message};
    }
    DAVIT_CO_CHECK(co_await store_cluster_id(writer));
    DAVIT_CO_TRY(auto* with, co_await dependencies_for(writer));
    if (!writer.status().bastion.has_mark())
      DAVIT_CO_CHECK(co_await find_unrecorded(with->cloud, writer));
    if (writer.status().bastion.has_mark()) {
      co_return show_bastion(writer, co_await remove_bastion(*with, writer));
    }
    DAVIT_CO_TRY(const auto groups, co_await advance_groups(*with, writer));
    co_return groups.status == true ? Blocker() : groups;
  }

  Task<void> log_dry_run(Writer& writer) override {
    const auto& record = writer.status().bastion;
    const bool removing = may_remove(writer.object());
    const bool wanted = writer.object().spec.has_bastion() && !writer.metadata().deletion_timestamp;
    if (removing ? record.has_mark() : wanted && record.provider_id.empty()) {
      const auto* removal = wanted ? "dry run: would replace the bastion, if its new spec is valid"
                                   : "dry run: would delete the bastion";
      client().context().log->info(removing ? removal : "dry run: would create a bastion",
                                   {{"cluster", writer.metadata().key().to_string()}});
    }
    if (auto& id = writer.status().cluster_id; id.empty()) id = "unassigned";
    DAVIT_CO_TRY(auto* with, co_await dependencies_for(writer));
    std::ignore = co_await advance_groups(*with, writer);  // The engine logs what it would do.
    co_return ok();
  }

  [[nodiscard]] bool may_remove(const CloudCluster& cluster) const override {
    return cluster.metadata.deletion_timestamp ||
           bastion_of(cluster.spec, own_status(cluster).bastion) == Bastion::outdated;
  }

  [[nodiscard]] bool is_paused(const CloudCluster& cluster) const override {
    return has_pause(cluster.metadata);
  }

  void forget(const kube::ObjectKey& key) override { searched_.erase(key); }

  void add_watches(runtime::Controller& controller) override {
    controller.watch_related(machines_, [this](const Machine* before, const Machine* after) {
      const auto cluster = after == nullptr ? clusters_->find(before->cluster_key()) : nullptr;
      return cluster && cluster->metadata.deletion_timestamp ? Keys{before->cluster_key()} : Keys();
    });
  }

  /// Machines wait for the id, which must not wait for the cloud.
  static Task<void> store_cluster_id(Writer& writer) {
    auto& id = writer.status().cluster_id;
    if (id.empty()) id = runtime::derive_owner_id(cluster_resource, writer.metadata());
    if (id == writer.object().status.cluster_id) co_return ok();
    co_return co_await writer.commit_before_call();
  }

  Task<StatusUpdate> advance_bastion(Dependencies& with, Writer& writer) {
    const auto& [metadata, spec, stored] = writer.object();
    auto& record = writer.status().bastion;
    const auto before = bastion_of(spec, record);
    const bool absent = record.instance() != nullptr && record.instance()->absent_since;
    const Edit edit{metadata.uid, metadata.generation};
    const bool edited = metadata.generation > 1 && searched_[metadata.key()] != edit;
    if (before == Bastion::missing || (before == Bastion::current && absent) ||
        (before == Bastion::unwanted && edited)) {
      DAVIT_CO_CHECK(co_await find_unrecorded(with.cloud, writer));
      searched_[metadata.key()] = edit;
    }
    switch (bastion_of(spec, record)) {
      case Bastion::unwanted:
        record.scope.reset();
        co_return StatusUpdate{.status = true, .reason = "Ready", .message = "It has no bastion"};
      case Bastion::outdated:
        if (record.spec_hash != retired_hash) {
          DAVIT_CO_TRY(const auto blocker, co_await check_replacement(with, writer));
          if (blocker) co_return *blocker;
        }
        record.spec_hash = retired_hash;
        co_return co_await remove_bastion(with, writer);
      case Bastion::missing:
        record.mark.cluster = writer.status().cluster_id;
        record.mark.owner = id_prefix(spec) + runtime::derive_owner_id(cluster_resource, metadata,
                                                                       metadata.generation);
        [[fallthrough]];
      case Bastion::current:
        record.spec_hash = bastion_hash(spec);
        co_return co_await instance_of(with, writer).ensure();
    }
    std::unreachable();
  }

  /// A working bastion is not given up for one that cannot be made.
  Task<Blocker> check_replacement(Dependencies& with, Writer& writer) {
    DAVIT_CO_TRY(auto blocker, co_await instance_of(with, writer).check_removal());
    if (blocker || !writer.object().spec.has_bastion()) co_return blocker;
    InstanceRecord none;
    OwnedInstance next{with, writer, none, writer.object().bastion()};
    if (writer.object().spec.groups) next.wanted.join(writer.status().groups.ids, "bastion");
    DAVIT_CO_TRY(blocker, co_await next.prepare_create());
    if (blocker) co_return blocker;
    const auto checked = co_await with.cloud.check_spec(next.wanted.spec, next.wanted.floating_ip);
    co_return checked ? Blocker()
                      : with.describe_refusal(checked.error().within("the old bastion is kept"));
  }

  Task<StatusUpdate> remove_bastion(Dependencies& with, Writer& writer) {
    constexpr std::size_t most_remembered = 100;
    DAVIT_CO_TRY(const auto blocker, co_await instance_of(with, writer).remove("DeletingBastion"));
    if (blocker) co_return *blocker;
    auto& removed = writer.status().removed_bastions;
    if (removed.size() >= most_remembered) removed.erase(removed.begin());
    const auto gone = std::exchange(writer.status().bastion, {});
    removed.push_back(gone.mark.owner);
    writer.status().bastion.scope = gone.scope;  // The next one stays there.
    co_return StatusUpdate{false, "DeletingBastion", "It is gone", Severity::quiet,
                           Requeue::after({})};
  }

  /// After a restore of etcd the cloud may hold a later bastion than the status knows of. This
  /// looks for one before another is made, before the cluster goes, after an edit that leaves it
  /// none, and while the recorded one is absent.
  static Task<void> find_unrecorded(const Cloud& cloud, Writer& writer) {
    auto& status = writer.status();
    const auto recorded = status.bastion.mark.owner;
    DAVIT_CO_TRY(const auto listed, co_await cloud.list_owned({status.cluster_id}));
    const auto found = std::ranges::find_if(listed, [&](const OwnedResource& resource) {
      const auto& owner = resource.owner.owner;
      return is_own_id(writer.object(), owner) &&
             std::ranges::count(status.removed_bastions, owner) == 0 &&
             (recorded.empty() || (owner != recorded && resource.kind == ResourceKind::instance));
    });
    if (found != listed.end()) status.bastion = record_for(found->owner, found->scope);
    // Nobody has asked for a change, so it stays whatever it was made from.
    if (!recorded.empty()) status.bastion.spec_hash = bastion_hash(writer.object().spec);
    co_return ok();
  }

  StatusUpdate show_bastion(Writer& writer, const Result<StatusUpdate>& result) const {
    auto update = result ? *result : describe(result.error());
    writer.show("BastionReady", {update.status, update.reason, update.message, Severity::quiet});
    if (!writer.status().bastion.has_mark()) writer.status().conditions.remove("BastionReady");
    return update;
  }

  using Edit = std::pair<std::string, std::int64_t>;  // A UID and a generation.
  std::map<kube::ObjectKey, Edit> searched_;
};

}  // namespace

void add_cluster_controller(runtime::Manager& manager, Clouds clouds, Options options) {
  const auto checked = controller_options(options);
  add_controller(manager, std::make_shared<ClusterReconciler>(manager, clouds, options), checked);
}

}  // namespace davit::machine
