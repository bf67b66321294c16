#include <davit/drain/removal.hpp>

#include "machine_deletion.hpp"

namespace davit::machine {
namespace {

constexpr std::string_view instance_condition = "InstanceReady";

/// Why a Machine can get no instance in this cluster.
std::optional<std::string_view> cluster_trouble(const CloudCluster* cluster) {
  if (cluster == nullptr) return "does not exist";
  if (cluster->metadata.deletion_timestamp) return "is being deleted";
  // What bore its id would be an orphan to the Kubernetes cluster that manages it.
  if (!runtime::why_held(cluster->status.conditions).empty())
    return "is held; see its condition Held";
  if (stored_cluster_id(*cluster).empty()) return "has no id yet";
  return std::nullopt;
}

std::string phase_of(const Machine::Status& status, const runtime::Condition& instance) {
  if (instance.status == true) return status.node_name.empty() ? "Provisioned" : "Running";
  if (status.instance.is_lost() || instance.reason == "InstanceStateError") return "Failed";
  // Trouble does not take a Machine back to the start of its life.
  if (status.phase == "Provisioned" || status.phase == "Running") return status.phase;
  return status.instance.scope ? "Provisioning" : "Pending";
}

class MachineReconciler final : public InstanceReconciler<Machine> {
 public:
  MachineReconciler(runtime::Manager& manager, const Cloud& cloud, const Options& options)
      : InstanceReconciler(manager, "machine", machine_finalizer, cloud, options),
        options_(options),
        nodes_(manager.cache<kube::Node>()) {
    nodes_->add_index(std::string(by_instance), [cloud](const kube::Node& node) {
      return instance_ids_in(cloud, node.spec.provider_id);
    });
    machines_->add_index(std::string(by_instance), [cloud](const Machine& machine) {
      return instance_ids_in(cloud, machine.status.instance.provider_id);
    });
  }

 private:
  Task<StatusUpdate> apply(Writer& writer) override {
    const auto& machine = writer.object();
    auto& record = writer.status().instance;
    if (has_users_provider_id(machine, record)) {
      co_return StatusUpdate{.reason = "InvalidSpec",
                             .message =
                                 "spec.providerID is set, but a Machine cannot adopt an "
                                 "instance; remove the field to get a new one",
                             .severity = Severity::warning};
    }
    const auto cluster = clusters_->find(machine.cluster_key());
    // An instance that exists needs its cluster no longer.
    if (const auto trouble = cluster_trouble(cluster.get());
        trouble && record.provider_id.empty()) {
      co_return StatusUpdate{
          .reason = "WaitingForCluster",
          .message = fmt::format("CloudCluster {} {}", machine.spec.cluster_name, *trouble)};
    }
    if (cluster && !record.has_mark()) {
      // Before a restore of etcd, it may have got an instance under an earlier cluster of that
      // name.
      if (machine.metadata.creation_timestamp < cluster->metadata.creation_timestamp) {
        DAVIT_CO_CHECK(co_await find_unrecorded(writer));
      }
      if (!record.has_mark()) {
        record.mark = {cluster->status.cluster_id,
                       derive_owner_id(machine_resource, machine.metadata)};
      }
    }
    co_return co_await instances_.ensure(writer, record, wanted_by(machine), /*unique_name=*/true);
  }

  Task<StatusUpdate> observe(Writer& writer) override {
    if (auto& record = writer.status().instance; record.has_mark()) {
      DAVIT_CO_TRY(const auto seen,
                   co_await instances_.observe(writer, record, wanted_by(writer.object())));
      if (seen) co_return *seen;
    }
    co_return co_await InstanceReconciler::observe(writer);
  }

  Task<Blocker> clean_up(Writer& writer) override {
    writer.status().phase = "Deleting";
    if (!writer.status().instance.has_mark()) DAVIT_CO_CHECK(co_await find_unrecorded(writer));
    const DeletionDependencies with{client(), cloud_, options_, &instances_, nodes_};
    co_return co_await delete_machine(with, writer, wanted_by(writer.object()));
  }

  Task<StatusUpdate> abandon(Writer& writer) override {
    // A Node that kept the annotation would never be updated again.
    const runtime::Modifier<kube::Node> unmark = [&](kube::Node& marked) {
      auto& annotations = marked.metadata.annotations;
      if (kube::value_of(annotations, drain::removing_annotation) ==
          remover_name(writer.object())) {
        annotations.erase(std::string(drain::removing_annotation));
      }
      return ok();
    };
    for (const auto& node : nodes_of(writer.status().instance, cloud_, *nodes_)) {
      const auto written =
          co_await runtime::retry_on_conflict(client(), node, kube::Part::main, unmark);
      // A refusal must not block the way out of a deletion that is stuck.
      if (!written && is_transient(written.error().code)) co_return fail(written.error());
    }
    co_return StatusUpdate{.reason = "Abandoned", .message = "Its instance and its Node are kept"};
  }

  Task<void> log_dry_run(Writer& writer) override {
    const bool deleting = writer.metadata().deletion_timestamp.has_value();
    if (!deleting && !writer.status().instance.provider_id.empty()) co_return ok();
    client().context().log->info(deleting ? "dry run: would drain the Node and delete the instance"
                                          : "dry run: would create an instance",
                                 {{"machine", writer.metadata().key().to_string()}});
    co_return ok();
  }

  void show_live(Writer& writer, const StatusUpdate& update) override {
    auto& status = writer.status();
    writer.show(instance_condition, update);
    const auto instance = *status.conditions.find(instance_condition);
    const auto nodes = nodes_of(status.instance, cloud_, *nodes_);
    status.node_name = nodes.empty() ? std::string() : nodes.front().metadata.name;
    status.phase = phase_of(status, instance);
    if (instance.status != true) {
      writer.set_condition("Ready", instance.status, instance.reason, instance.message);
    } else if (nodes.empty()) {
      writer.set_condition("Ready", false, "WaitingForNode",
                           "No Node has the providerID " + status.instance.provider_id);
    } else {
      const bool ready = nodes.front().is_ready();
      writer.set_condition(
          "Ready", ready, ready ? "Ready" : "NodeNotReady",
          fmt::format("Node {} is {}Ready", status.node_name, ready ? "" : "not "));
    }
  }

  [[nodiscard]] bool is_paused(const Machine& machine) const override {
    const auto cluster = clusters_->find(machine.cluster_key());
    return has_pause(machine.metadata) || (cluster && has_pause(cluster->metadata));
  }

  void add_watches(runtime::Controller& controller) override {
    controller.watch_related(nodes_, std::bind_front(&MachineReconciler::on_node_change, this));
    controller.watch_related(clusters_,
                             std::bind_front(&MachineReconciler::on_cluster_change, this));
  }

  std::vector<kube::ObjectKey> on_node_change(const kube::Node* before,
                                              const kube::Node* after) const {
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
      for (const auto& id : instance_ids_in(cloud_, changed->spec.provider_id)) {
        for (const auto& machine : machines_->by_index(by_instance, id)) {
          if (relinked || machine->metadata.deletion_timestamp)
            keys.push_back(machine->metadata.key());
        }
      }
    }
    return keys;
  }

  std::vector<kube::ObjectKey> on_cluster_change(const CloudCluster* before,
                                                 const CloudCluster* after) const {
    if (before != nullptr && after != nullptr &&
        cluster_trouble(before) == cluster_trouble(after) &&
        has_pause(before->metadata) == has_pause(after->metadata) &&
        before->spec.primary_network == after->spec.primary_network) {
      return {};
    }
    std::vector<kube::ObjectKey> keys;
    const auto cluster = (after != nullptr ? after : before)->metadata.key().to_string();
    for (const auto& machine : machines_->by_index(machines_by_cluster, cluster)) {
      keys.push_back(machine->metadata.key());
    }
    return keys;
  }

  [[nodiscard]] InstanceTemplate wanted_by(const Machine& machine) const {
    const auto cluster = clusters_->find(machine.cluster_key());
    return machine.spec.wanted.on_network(cluster ? cluster->spec.primary_network : "");
  }

  /// Takes the mark of whatever bears the Machine's owner id, under any cluster's id.
  Task<void> find_unrecorded(Writer& writer) {
    const OwnerFilter filter{.owner = derive_owner_id(machine_resource, writer.metadata())};
    DAVIT_CO_TRY(const auto found, co_await instances_.find_unrecorded(filter));
    if (found) writer.status().instance = *found;
    co_return ok();
  }

  Options options_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
};

}  // namespace

void add_machine_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  MachineReconciler::add<MachineReconciler>(manager, std::move(cloud), options);
}

}  // namespace davit::machine
