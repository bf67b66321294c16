#include "controller_setup.hpp"
#include "deleter.hpp"

namespace davit::machine {
namespace {

constexpr std::string_view instance_condition = "InstanceReady";
constexpr std::string_view machines_by_instance = "by-instance";

/// Why a Machine that has no mark yet cannot get one from its cluster.
std::optional<std::string_view> cluster_trouble(const CloudCluster* cluster) {
  if (cluster == nullptr) return "does not exist";
  if (cluster->metadata.deletion_timestamp) return "is being deleted";
  // What bore its id would be an orphan to the Kubernetes cluster that manages it.
  if (!hold_in(cluster->status.conditions).empty()) return "is held; see its condition Held";
  if (stored_cluster_id(*cluster).empty()) return "has no id yet";
  return std::nullopt;
}

std::string phase_after(const Verdict& verdict, const Machine::Status& status) {
  switch (verdict.kind) {
    case Verdict::Kind::ready:
      return status.node_name.empty() ? "Provisioned" : "Running";
    case Verdict::Kind::failed:
      return "Failed";
    case Verdict::Kind::in_progress:
    case Verdict::Kind::settling:
    case Verdict::Kind::hindered:
    case Verdict::Kind::unknown:
      break;
  }
  // Trouble does not take a Machine back to the start of its life.
  if (status.phase == "Provisioned" || status.phase == "Running") return status.phase;
  return status.instance.scope ? "Provisioning" : "Pending";
}

void summarize(Draft<Machine>& draft, const std::vector<kube::Node>& nodes) {
  const auto instance = *draft.status().conditions.find(instance_condition);
  if (instance.status != true) {
    draft.set_condition("Ready", instance.status, instance.reason, instance.message);
  } else if (nodes.empty()) {
    draft.set_condition("Ready", false, "WaitingForNode",
                        "No Node has the providerID " + draft.status().instance.provider_id);
  } else {
    const bool ready = nodes.front().is_ready();
    draft.set_condition(
        "Ready", ready, ready ? "Ready" : "NodeNotReady",
        fmt::format("Node {} is {}Ready", nodes.front().metadata.name, ready ? "" : "not "));
  }
  draft.set_condition(deleting_condition, false, "NotDeleting", "");
}

class MachineReconciler final : public runtime::Reconciler {
 public:
  MachineReconciler(runtime::Manager& manager, const Cloud& cloud,
                    const std::shared_ptr<Lookout>& lookout, const Options& options)
      : machines_(manager.cache<Machine>()),
        clusters_(manager.cache<CloudCluster>()),
        tools_{.client = manager.client(),
               .options = options,
               .events = manager.events("machine-controller"),
               .nodes = NodeLink(manager.cache<kube::Node>(), cloud),
               .lookout = lookout,
               .provisioner = Provisioner(manager.client(), cloud, lookout, options),
               .remover = Remover(cloud, manager.context().clock, lookout, options)},
        guard_(tools_.client, tools_.events, std::string(machine_finalizer)) {}

  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    auto found = machines_->find(key);
    if (found && found->metadata.deletion_timestamp) {
      DAVIT_CO_TRY(found, co_await read_again(tools_.client, guard_, *found));
    }
    if (!found) co_return runtime::Requeue::never();
    const auto cluster = clusters_->find(found->cluster_key());
    const bool paused = is_paused(found->metadata) || (cluster && is_paused(cluster->metadata));
    if (paused && !own_status(*found).instance.has_mark() && !found->metadata.deletion_timestamp) {
      co_return runtime::Requeue::never();
    }
    auto machine = *found;
    DAVIT_CO_TRY(const auto clearance, co_await guard_.check(machine));
    if (must_rest(clearance, paused)) co_return clearance.next;

    Draft draft(tools_.client, machine, tools_.events);
    if (tools_.client.options().dry_run) {
      if (clearance.access == Access::full) log_intention(draft);
      co_return runtime::Requeue::never();
    }
    if (!machine.metadata.deletion_timestamp) {
      co_return next_look(co_await provide(draft, cluster.get()), clearance);
    }
    Deleter deleter(tools_, draft);
    if (clearance.access == Access::abandon) co_return co_await deleter.abandon();
    co_return co_await deleter.run();
  }

 private:
  Task<runtime::Requeue> provide(Draft<Machine>& draft, const CloudCluster* cluster) {
    DAVIT_CO_TRY(const auto verdict, co_await advance_instance(draft, cluster));
    auto& status = draft.status();
    const auto nodes = tools_.nodes.nodes_of(status.instance);
    status.node_name = nodes.empty() ? std::string() : nodes.front().metadata.name;
    status.phase = phase_after(verdict, status);
    const bool news = show(draft, instance_condition, verdict);
    summarize(draft, nodes);
    DAVIT_CO_CHECK(co_await draft.report());
    if (news) announce(*tools_.events, draft.stored(), verdict);
    co_return verdict.next;
  }

  Task<Verdict> advance_instance(Draft<Machine>& draft, const CloudCluster* cluster) {
    const auto& machine = draft.stored();
    auto& record = draft.status().instance;
    const auto hold = hold_in(machine.status.conditions);
    if (!hold.empty() && !record.has_mark()) co_return held_verdict(hold);
    // An instance that exists needs its cluster no longer, and a held Machine only looks for one.
    const auto trouble = cluster_trouble(cluster);
    if (trouble && !record.has_instance() && hold.empty()) {
      co_return Verdict{
          .reason = "WaitingForCluster",
          .message = fmt::format("CloudCluster {} {}", machine.spec.cluster_name, *trouble)};
    }
    if (cluster != nullptr && !record.has_mark()) {
      const auto first = co_await first_record(machine, *cluster);
      if (!first) co_return verdict_on_error(first.error(), reasons::cloud_error);
      record = *first;
    }
    const auto network = cluster != nullptr ? cluster->spec.primary_network : std::string();
    const Order order{.key = machine.metadata.key(),
                      .wanted = machine.spec.wanted.on_network(network),
                      .primary_network = network,
                      .held_because = hold};
    co_return co_await tools_.provisioner.advance(order, record, draft.committer());
  }

  Task<InstanceRecord> first_record(const Machine& machine, const CloudCluster& cluster) const {
    const InstanceRecord record{
        .mark = {.cluster = cluster.status.cluster_id,
                 .owner = derive_owner_id(machine_resource, machine.metadata)}};
    if (machine.metadata.creation_timestamp >= cluster.metadata.creation_timestamp) {
      co_return record;
    }
    // Before a restore of etcd, it may have got an instance under an earlier cluster of that name.
    DAVIT_CO_TRY(const auto found,
                 co_await tools_.lookout->find_unrecorded({.owner = record.mark.owner}));
    co_return found.value_or(record);
  }

  void log_intention(Draft<Machine>& draft) const {
    const auto name = draft.stored().metadata.key().to_string();
    auto& log = *tools_.client.context().log;
    if (draft.stored().metadata.deletion_timestamp) {
      log.info("dry run: would drain the Node and delete the instance", {{"machine", name}});
    } else if (!draft.status().instance.has_instance()) {
      log.info("dry run: would create an instance", {{"machine", name}});
    }
  }

  std::shared_ptr<kube::Cache<Machine>> machines_;
  std::shared_ptr<kube::Cache<CloudCluster>> clusters_;
  MachineTools tools_;
  runtime::OwnerGuard guard_;
};

using MachineCache = std::shared_ptr<kube::Cache<Machine>>;

std::vector<kube::ObjectKey> machines_minding_node(const MachineCache& machines, const Cloud& cloud,
                                                   const kube::Node* before,
                                                   const kube::Node* after) {
  const bool relinked = before == nullptr || after == nullptr ||
                        before->spec.provider_id != after->spec.provider_id ||
                        before->status.readiness != after->status.readiness;
  if (!relinked && before->status.volumes_attached == after->status.volumes_attached &&
      before->spec.unschedulable == after->spec.unschedulable) {
    return {};
  }
  std::vector<kube::ObjectKey> keys;
  for (const auto* changed : {before, after}) {
    if (changed == nullptr) continue;
    for (const auto& id : instance_ids_in(cloud, changed->spec.provider_id)) {
      for (const auto& machine : machines->by_index(machines_by_instance, id)) {
        const auto& metadata = machine->metadata;
        if (relinked || metadata.deletion_timestamp) keys.push_back(metadata.key());
      }
    }
  }
  return keys;
}

std::vector<kube::ObjectKey> machines_minding_cluster(const MachineCache& machines,
                                                      const CloudCluster* before,
                                                      const CloudCluster* after) {
  if (before != nullptr && after != nullptr && cluster_trouble(before) == cluster_trouble(after) &&
      is_paused(before->metadata) == is_paused(after->metadata) &&
      before->spec.primary_network == after->spec.primary_network) {
    return {};
  }
  std::vector<kube::ObjectKey> keys;
  const auto cluster = (after != nullptr ? after : before)->metadata.key().to_string();
  for (const auto& machine : machines->by_index(machines_by_cluster, cluster)) {
    keys.push_back(machine->metadata.key());
  }
  return keys;
}

}  // namespace

void add_machine_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  const auto machines = manager.cache<Machine>();
  machines->add_index(std::string(machines_by_instance), [cloud](const Machine& machine) {
    return instance_ids_in(cloud, machine.status.instance.provider_id);
  });
  index_by_cluster(*machines);

  const auto lookout =
      std::make_shared<Lookout>(cloud, manager.context().clock, options.retry_period);
  runtime::Controller controller(
      manager.context(), "machine",
      std::make_shared<MachineReconciler>(manager, cloud, lookout, options),
      controller_options(options));
  controller.watch(machines, intent_changed<Machine>);
  controller.watch_related(manager.cache<kube::Node>(),
                           std::bind_front(machines_minding_node, machines, std::move(cloud)));
  controller.watch_related(manager.cache<CloudCluster>(),
                           std::bind_front(machines_minding_cluster, machines));
  manager.add(controller);
  runtime::add_finalizer_keeper<Machine>(manager, std::string(machine_finalizer));
}

}  // namespace davit::machine
