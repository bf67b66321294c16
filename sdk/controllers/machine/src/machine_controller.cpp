#include "machine_deletion.hpp"

namespace davit::machine {
namespace {

/// Why a Machine can get no instance in this cluster. Empty if it can.
std::string_view cluster_trouble(const CloudCluster* cluster) {
  if (cluster == nullptr) return "does not exist";
  if (cluster->metadata.deletion_timestamp) return "is being deleted";
  // What bore its id would be an orphan to the Kubernetes cluster that manages it.
  if (cluster->status.conditions.is_true(runtime::held_condition)) return "has the condition Held";
  return is_own_id(*cluster, cluster->status.cluster_id) ? "" : "has no id yet";
}

std::string phase_of(const Machine::Status& status, const runtime::Condition& instance) {
  if (instance.status == true) return status.node_ref.name.empty() ? "Provisioned" : "Running";
  if (status.instance.is_lost() || instance.reason == "InstanceStateError") return "Failed";
  // Trouble does not take a Machine back to the start of its life.
  if (status.phase == "Provisioned" || status.phase == "Running") return status.phase;
  return status.instance.scope ? "Provisioning" : "Pending";
}

class MachineReconciler final : public InstanceReconciler<Machine> {
 public:
  MachineReconciler(runtime::Manager& manager, const Clouds& clouds, const Options& options)
      : InstanceReconciler(manager, clouds, options, "machine", machine_finalizer),
        nodes_(manager.cache<kube::Node>()) {
    nodes_->add_index(by_instance, [clouds](const kube::Node& node) {
      return instance_ids_in(clouds, node.spec.provider_id);
    });
    machines_->add_index(by_instance, [clouds](const Machine& machine) {
      const auto& recorded = machine.status.instance.provider_id;
      return instance_ids_in(clouds, recorded.empty() ? machine.spec.provider_id : recorded);
    });
  }

 private:
  [[nodiscard]] Placement placement_for(Writer& writer) const override {
    const auto& record = writer.status().instance;
    const auto cluster = clusters_->find(writer.object().cluster_key());
    auto placement = cluster ? placement_of(cluster->spec, cluster->status) : Placement();
    if (record.scope) placement.scope = record.scope;
    placement.provider_id = record.provider_id;
    return placement;
  }

  OwnedInstance instance_of(Dependencies& with, Writer& writer) override {
    const auto cluster = clusters_->find(writer.object().cluster_key());
    auto wanted = writer.object().spec.wanted.resolve(writer.metadata().name,
                                                      cluster ? cluster->spec.primary_network : "");
    // Without its cluster the network is unknown, but the default port must still be removed.
    if (!cluster && wanted.spec.interfaces.empty()) wanted.spec.interfaces.emplace_back();
    wanted.unique_name = true;
    const bool control_plane = writer.metadata().labels.contains("cluster.x-k8s.io/control-plane");
    if (cluster && cluster->spec.groups) {
      wanted.join(cluster->status.groups.ids, control_plane ? "controlplane" : "worker");
    }
    return {with, writer, writer.status().instance, std::move(wanted)};
  }

  Task<StatusUpdate> apply(Writer& writer) override {
    const auto& machine = writer.object();
    auto& record = writer.status().instance;
    const auto cluster = clusters_->find(machine.cluster_key());
    const auto trouble = cluster_trouble(cluster.get());
    // An instance that exists needs its cluster no longer.
    if (!trouble.empty() && record.provider_id.empty()) {
      const auto message = fmt::format("CloudCluster {} {}", machine.spec.cluster_name, trouble);
      co_return StatusUpdate{.reason = "WaitingForCluster", .message = message};
    }
    DAVIT_CO_TRY(auto* with, co_await dependencies_for(writer));
    // Before a restore of etcd, it may have got an instance under an earlier cluster of that name.
    if (cluster && machine.metadata.creation_timestamp < cluster->metadata.creation_timestamp) {
      DAVIT_CO_CHECK(co_await find_unrecorded(with->cloud, writer));
    }
    if (cluster && !record.has_mark()) {
      record.mark = {cluster->status.cluster_id, new_owner_id(machine.metadata)};
    }
    if (const auto done = co_await adopt_if_asked(with->cloud, writer); !done) {
      co_return with->describe_refusal(done.error().within("spec.providerID"), "AdoptionFailed");
    }
    co_return co_await instance_of(*with, writer).ensure();
  }

  Task<void> adopt_if_asked(const Cloud& cloud, Writer& writer) const {
    auto& record = writer.status().instance;
    if (!has_users_provider_id(writer.object(), record) || record.is_adopted()) co_return ok();
    DAVIT_CO_TRY(const auto id, cloud.read_provider_id(writer.object().spec.provider_id));
    // A cache that shows this Machine's claim shows every earlier one too.
    if (machines_->keys_by_index(by_instance, id.id) != Keys{writer.metadata().key()}) {
      co_return fail(Code::already_exists, "another Machine names instance {} too", id.id);
    }
    DAVIT_CO_TRY(const auto lookup, co_await cloud.find(id));
    const auto* found = std::get_if<InstanceStatus>(&lookup);
    const auto mark = found ? found->fields().owner.value_or(OwnerMark()) : OwnerMark();
    if (!found || mark.cluster != record.mark.cluster || !record.parts.empty()) {
      DAVIT_CO_CHECK(co_await adopt_instance(cloud, id, record));
    } else if (is_own_id(writer.object(), mark.owner)) {  // The mark leads to its other parts too.
      record = record_for(mark, found->scope(), id.provider_id());
    } else {
      co_return fail(Code::already_exists, "only a Machine named {} may have it", found->name());
    }
    co_return co_await writer.commit_before_call();
  }

  Task<Blocker> clean_up(Writer& writer) override {
    writer.status().phase = "Deleting";
    DAVIT_CO_TRY(auto* with, co_await dependencies_for(writer));
    DAVIT_CO_CHECK(co_await find_unrecorded(with->cloud, writer));
    MachineDeletion deletion{writer, instance_of(*with, writer), *nodes_};
    const auto blocker = co_await deletion.run();
    co_return blocker ? *blocker : with->describe(blocker.error(), "InternalError");
  }

  Task<StatusUpdate> abandon(Writer& writer) override {
    MachineDeletion deletion{writer, instance_of(any_dependencies(), writer), *nodes_};
    DAVIT_CO_CHECK(co_await deletion.unmark_nodes());
    co_return co_await Base::abandon(writer);
  }

  /// Gives a Machine without a mark that of whatever bears its owner id, under any cluster's id.
  static Task<void> find_unrecorded(const Cloud& cloud, Writer& writer) {
    if (writer.status().instance.has_mark()) co_return ok();
    const OwnerFilter filter{.owner = new_owner_id(writer.metadata())};
    DAVIT_CO_TRY(const auto found, co_await cloud.list_owned(filter));
    if (!found.empty()) writer.status().instance = record_for(found[0].owner, found[0].scope);
    co_return ok();
  }

  Task<void> log_dry_run(Writer& writer) override {
    const bool deleting = writer.metadata().deletion_timestamp.has_value();
    if (!deleting && !writer.status().instance.provider_id.empty()) co_return ok();
    client().context().log->info(deleting ? "dry run: would drain the Node and delete the instance"
                                          : "dry run: would create an instance, or adopt one",
                                 {{"machine", writer.metadata().key().to_string()}});
    co_return ok();
  }

  void show_ready(Writer& writer, const StatusUpdate& update) override {
    auto& status = writer.status();
    writer.show("InstanceReady", update);
    const auto instance = *status.conditions.find("InstanceReady");
    const auto nodes = nodes_of(status.instance, clouds_, *nodes_);
    status.node_ref.name = nodes.empty() ? std::string() : nodes.front().metadata.name;
    status.phase = phase_of(status, instance);
    status.failure_message = status.phase == "Failed" ? instance.message : "";
    if (instance.status != true) {
      writer.set_condition("Ready", instance.status, instance.reason, instance.message);
    } else if (nodes.empty()) {
      writer.set_condition("Ready", false, "WaitingForNode", "No Node has its providerID yet");
    } else {
      const bool ready = nodes.front().is_ready();
      const auto message = "Node " + status.node_ref.name + (ready ? " is Ready" : " is not Ready");
      writer.set_condition("Ready", ready, ready ? "Ready" : "NodeNotReady", message);
    }
  }

  [[nodiscard]] bool is_paused(const Machine& machine) const override {
    const auto cluster = clusters_->find(machine.cluster_key());
    return has_pause(machine.metadata) || (cluster && has_pause(cluster->metadata));
  }

  void add_watches(runtime::Controller& controller) override {
    controller.watch_related(nodes_, std::bind_front(&MachineReconciler::on_node, this));
    controller.watch_related(clusters_, std::bind_front(&MachineReconciler::on_cluster, this));
  }

  Keys on_node(const kube::Node* before, const kube::Node* after) const {
    const bool relinked = !before || !after ||
                          before->spec.provider_id != after->spec.provider_id ||
                          before->status.readiness != after->status.readiness;
    const bool drained =
        !relinked && (before->spec.unschedulable != after->spec.unschedulable ||
                      before->status.volumes_attached != after->status.volumes_attached);
    Keys keys;
    for (const auto* node : {before, after}) {
      if (node == nullptr || !(relinked || drained)) continue;
      for (const auto& id : instance_ids_in(clouds_, node->spec.provider_id)) {
        for (const auto& one : machines_->by_index(by_instance, id)) {
          if (relinked || one->metadata.deletion_timestamp) keys.push_back(one->metadata.key());
        }
      }
    }
    return keys;
  }

  Keys on_cluster(const CloudCluster* before, const CloudCluster* after) const {
    const auto what_matters = [](const CloudCluster* cluster) {
      return std::tuple(cluster_trouble(cluster), has_pause(cluster->metadata), cluster->spec.cloud,
                        cluster->spec.primary_network, cluster->spec.groups.has_value(),
                        cluster->status.groups.ids);
    };
    if (before && after && what_matters(before) == what_matters(after)) return {};
    return machines_->keys_by_index(by_cluster,
                                    (after ? after : before)->metadata.key().to_string());
  }

  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
};

}  // namespace

void add_machine_controller(runtime::Manager& manager, Clouds clouds, Options options) {
  const auto checked = controller_options(options);
  add_controller(manager, std::make_shared<MachineReconciler>(manager, clouds, options), checked);
}

}  // namespace davit::machine
