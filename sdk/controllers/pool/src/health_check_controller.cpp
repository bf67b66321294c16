#include <map>
#include <set>

#include <davit/pool/controllers.hpp>
#include <davit/update/names.hpp>

#include "cluster_reconciler.hpp"
#include "health.hpp"
#include "requests.hpp"

namespace davit::pool {
namespace {

constexpr const char* too_many_unhealthy = "TooManyUnhealthy";

/// When this process first saw each fault, by the Machine's UID and the fault. A condition's own
/// time is by another's clock, and may stem from before an outage of the API server.
using FaultTimers = std::map<std::pair<std::string, std::string>, TimePoint>;

struct CheckMemory {
  FaultTimers timers;
  /// The UIDs of the Machines that have had a Node. A Machine's status forgets one that is deleted.
  std::set<std::string> joined;
};

bool is_resting(const kube::ObjectMeta& metadata) {
  return machine::has_pause(metadata) || runtime::is_abandoned(metadata) == true;
}

bool is_exempt(const Machine& machine) {
  return machine.metadata.annotations.contains(skip_remediation_annotation) ||
         is_resting(machine.metadata) || machine.status.conditions.is_true(runtime::held_condition);
}

bool machine_matters_to_health(const Machine* before, const Machine* after) {
  return matters_to_pools(before, after) || is_exempt(*before) != is_exempt(*after) ||
         (before->status.phase == "Failed") != (after->status.phase == "Failed");
}

bool node_matters_to_health(const kube::Node* before, const kube::Node* after) {
  return before == nullptr || after == nullptr ||
         before->status.readiness != after->status.readiness ||
         before->status.other_conditions != after->status.other_conditions ||
         is_being_updated(*before) != is_being_updated(*after);
}

StatusUpdate describe_assessment(const Assessment& assessment, std::size_t machines) {
  const auto count = fmt::format("{} of {} Machines are unhealthy", assessment.unhealthy, machines);
  if (assessment.held_back) {
    const auto message =
        fmt::format("{}, and the limit is {}, so none is replaced", count, assessment.limit);
    return {false, too_many_unhealthy, message, Severity::warning};
  }
  if (assessment.given_up.empty()) return {true, "RemediationAllowed", count};
  const auto& machine = *assessment.given_up.front()->machine;
  const auto message = fmt::format(
      "No replacement has become healthy, so this one is left for you to mend or delete. {}",
      describe_readiness("Machine", machine.metadata, machine.status.conditions));
  return {false, "ReplacementsFailed", message, Severity::warning};
}

class HealthCheckReconciler final : public ClusterReconciler<MachineHealthCheck> {
 public:
  explicit HealthCheckReconciler(runtime::Manager& manager)
      : ClusterReconciler(manager, "machine-health-check"),
        nodes_(manager.cache<kube::Node>()),
        deployments_(manager.cache<MachineDeployment>()) {}

  void reset() override { memories_.clear(); }

 private:
  Task<StatusUpdate> apply(Writer& writer) override {
    const auto check = writer.object();
    auto& status = writer.status();
    const auto selector = check.spec.selector.compile();
    if (!selector) {
      const auto message = selector.error().within("spec.selector").message;
      co_return StatusUpdate{false, "InvalidSpec", message, Severity::warning};
    }
    std::erase_if(status.replacements, [&](const auto& one) {
      return !sets_->find({one.machine_set, check.metadata.ns});
    });
    Requeue next;
    auto targets = examine(check, *selector, next);
    auto history = status.replacements;
    auto assessment = decide(check.spec, targets, history);
    if (!assessment.held_back && writer.reason_of("Ready") == too_many_unhealthy) {
      // The last Nodes to come back from an outage get their whole timeout.
      memories_[check.metadata.key()].timers.clear();
      targets = examine(check, *selector, next);
      history = status.replacements;
      assessment = decide(check.spec, targets, history);
    }
    status.expected_machines = static_cast<int>(targets.size());
    status.current_healthy = status.expected_machines - assessment.unhealthy;
    status.remediations_allowed = std::max(assessment.limit - assessment.unhealthy, 0);
    status.replacements = std::move(history);
    for (const auto& target : targets) {
      if (!target.overdue || target.set || target.machine->is_deleting()) continue;
      changes().warning(
          *target.machine, "Unhealthy",
          fmt::format("No active pool would replace it, although {}", target.overdue->what));
    }
    for (const auto* target : assessment.to_replace) {
      DAVIT_CO_CHECK(co_await replace(writer, *target));
      next = Requeue::sooner(next, Requeue::after(std::chrono::seconds(10)));
    }
    auto update = describe_assessment(assessment, targets.size());
    // Cluster API's name for it.
    writer.set_condition("RemediationAllowed", update.status, update.reason, update.message);
    update.next = next;
    co_return update;
  }

  /// Makes `next` no later than the next timeout.
  std::vector<Target> examine(const MachineHealthCheck& check, const kube::LabelSelector& selector,
                              Requeue& next) {
    auto& memory = memories_[check.metadata.key()];
    const auto earlier = std::exchange(memory, {});
    const auto now = clock().now();
    std::vector<Target> targets;
    for (auto& machine : machines_->by_index(by_cluster, cluster_key(check).to_string())) {
      if (!selector.matches(machine->metadata.labels) || is_exempt(*machine)) continue;
      const auto node = nodes_->find({machine->status.node_ref.name});
      const auto& uid = machine->metadata.uid;
      const bool had_node = node || earlier.joined.contains(uid);
      if (had_node) memory.joined.insert(uid);
      auto& target = targets.emplace_back(machine, active_set_of(*machine), had_node);
      for (auto& fault : faults_of(check.spec, *machine, node.get(), had_node)) {
        target.healthy = false;
        const FaultTimers::key_type key(uid, fault.what);
        const auto found = earlier.timers.find(key);
        const auto since = memory.timers[key] = found != earlier.timers.end() ? found->second : now;
        if (!fault.timeout) continue;
        const auto left = *fault.timeout - (now - since);
        if (left <= Duration::zero()) target.overdue = std::move(fault);
        if (left > Duration::zero()) next = Requeue::sooner(next, Requeue::after(left));
      }
    }
    return targets;
  }

  [[nodiscard]] SetPointer active_set_of(const Machine& machine) const {
    auto set = controller_in(*sets_, machine.metadata);
    if (!set || is_resting(set->metadata)) return nullptr;
    const auto deployment = controller_in(*deployments_, set->metadata);
    return deployment && is_resting(deployment->metadata) ? nullptr : set;
  }

  Task<void> replace(Writer& writer, const Target& target) {
    const auto& machine = *target.machine;
    const auto fault = target.overdue.value_or(Fault());
    // The others' health is known only from the caches.
    DAVIT_CO_CHECK(machines_->health());
    DAVIT_CO_CHECK(nodes_->health());
    std::shared_ptr<const kube::Node> node;
    if (const auto& name = machine.status.node_ref.name; !name.empty()) {
      DAVIT_CO_TRY(node, co_await kube::Api<kube::Node>(client()).find({name}));
      DAVIT_CO_TRY(const bool rebooting, co_await is_told_to_reboot(name));
      if (rebooting) {
        memories_[writer.metadata().key()].timers.erase({machine.metadata.uid, fault.what});
        co_return ok();
      }
    }
    const auto faults = faults_of(writer.object().spec, machine, node.get(), target.had_node);
    if (std::ranges::count(faults, fault) == 0) co_return ok();
    DAVIT_CO_CHECK(co_await writer.commit_before_call());
    DAVIT_CO_TRY(const bool removed,
                 co_await remove_if_unchanged(client(), Machine::resource, machine.metadata));
    if (removed) {
      writer.announce(
          {.reason = "MachineUnhealthy",
           .message = fmt::format("Deleted {}, since {}", machine.metadata.name, fault.what),
           .severity = Severity::warning});
    }
    co_return ok();
  }

  /// An update leaves no mark on a Node that someone else had cordoned.
  Task<bool> is_told_to_reboot(std::string node) const {
    const auto shadow = co_await client().get({.resource = update::shadow_resource, .key = {node}});
    if (shadow) {
      const auto state = shadow->root()["spec"]["state"].text();
      co_return state == "Rebooted" || state == "Monitoring";
    }
    const auto code = shadow.error().code;
    if (code == Code::not_found) co_return false;
    if (code == Code::unsupported) {  // A proxy's 404 looks the same as a missing CRD.
      DAVIT_CO_TRY(const auto crd, co_await kube::find_crd(client(), update::shadow_resource));
      if (!crd) co_return false;
    }
    co_return fail(shadow.error());
  }

  // It owns nothing, so it needs no finalizer. Each Machine has a guard of its own.
  Task<runtime::Clearance> check_access(MachineHealthCheck& /*check*/) override {
    co_return runtime::Clearance{.access = runtime::Access::full};
  }
  Task<std::optional<StatusUpdate>> clean_up(Writer& /*writer*/) override {
    co_return std::nullopt;
  }

  void forget(const kube::ObjectKey& key) override { memories_.erase(key); }

  void add_watches(runtime::Controller& controller) override {
    ClusterReconciler::add_watches(controller);
    const auto of_its_cluster = [this](const auto& one) {
      return all_of_cluster(cluster_key(one));
    };
    watch_many(controller, machines_, of_its_cluster, machine_matters_to_health);
    const auto pause_changed = [](const auto* before, const auto* after) {
      return !before || !after || is_resting(before->metadata) != is_resting(after->metadata);
    };
    controller.watch_mapped(sets_, of_its_cluster, pause_changed);
    controller.watch_mapped(deployments_, of_its_cluster, pause_changed);
    watch_many(controller, nodes_, through_machine(of_its_cluster), node_matters_to_health);
  }

  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  std::shared_ptr<kube::Cache<MachineDeployment>> deployments_;
  std::map<kube::ObjectKey, CheckMemory> memories_;
};

}  // namespace

void add_health_check_controller(runtime::Manager& manager) {
  runtime::add_controller(manager, std::make_shared<HealthCheckReconciler>(manager));
}

}  // namespace davit::pool
