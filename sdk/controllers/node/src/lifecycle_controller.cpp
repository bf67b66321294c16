#include <algorithm>
#include <cstdint>
#include <map>

#include <davit/drain/removal.hpp>

#include "cloud_dispatcher.hpp"
#include "deletion_schedule.hpp"
#include "lifecycle_decision.hpp"
#include "node_deletion_guard.hpp"

namespace davit::node {
namespace {

constexpr Metric absent_nodes{"davit_nodes_absent",
                              "Nodes with an absent instance that count towards the limit."};
constexpr Metric deletions_held{"davit_node_deletions_held",
                                "1 while more Nodes are absent than the deletion limit allows."};
constexpr Metric deleted_nodes{"davit_nodes_deleted_total",
                               "Nodes deleted because their instance was gone."};

class LifecycleReconciler final : public NodeReconciler {
 public:
  static constexpr const char* component = "cloud-node-lifecycle-controller";

  LifecycleReconciler(runtime::Manager& manager, const NamedCloud& cloud, Options options)
      : NodeReconciler(manager, std::move(options), component),
        cloud_(cloud.cloud),
        metrics_(context_for_cloud(manager.context(), cloud.name).metrics),
        deletion_guard_(manager, cloud_, options_) {}

  [[nodiscard]] bool asks_cloud_about(const kube::Node& node) const { return is_watched(node); }

  /// A Node that turns NotReady waits for the next period, where it shares a batch.
  bool on_node_change(const kube::Node* before, const kube::Node* after) override {
    if (before != nullptr &&
        (after == nullptr || !is_watched(*after) || !same_binding(*before, *after))) {
      forget(before->metadata.uid);
    } else if (before != nullptr && before->status.last_heartbeat != after->status.last_heartbeat) {
      schedule_.restart_wait(before->metadata.uid);
      stopped_in_round_.erase(before->metadata.uid);
    }
    if (after == nullptr || !is_managed(*after, options_)) return false;
    return after->is_ready() ? has_power_taint(*after) : before == nullptr;
  }

  void reset() override {
    schedule_ = DeletionSchedule(options_.deletion, options_.monitor_period);
    deletion_guard_.forget_all();
    stopped_in_round_.clear();
    last_count_.reset();
    publish_metrics();
  }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto node = nodes_->find(key);
    if (!node || !is_managed(*node, options_)) co_return Requeue::never();
    if (node->is_ready()) {
      DAVIT_CO_CHECK(co_await mark(*node, LifecycleAction::mark_running));
    } else if (is_watched(*node) && is_due(*node)) {
      const auto lookup = co_await look_up(cloud_, *node, &Cloud::poll);
      const auto current = nodes_->find(key);
      if (current && is_watched(*current) && same_binding(*node, *current)) {
        DAVIT_CO_CHECK(co_await act(*current, lookup));
      }
    }
    co_return Requeue::never();
  }

 private:
  [[nodiscard]] bool is_watched(const kube::Node& node) const {
    return !node.is_ready() && is_managed(node, options_) && !node.metadata.deletion_timestamp;
  }

  [[nodiscard]] TimePoint now() const { return client_.context().clock->now(); }

  /// A stopped instance is looked up once a round. All have the same rounds, to share a batch.
  [[nodiscard]] std::int64_t round() const {
    return now().time_since_epoch() / std::chrono::seconds(25);
  }

  [[nodiscard]] bool is_due(const kube::Node& node) const {
    const auto stopped = stopped_in_round_.find(node.metadata.uid);
    if (stopped != stopped_in_round_.end() && stopped->second == round()) return false;
    return schedule_.is_due(node.metadata.uid, now());
  }

  void note_answer(const kube::Node& node, const Result<Lookup>& lookup) {
    const auto& uid = node.metadata.uid;
    stopped_in_round_.erase(uid);
    if (!lookup) {
      schedule_.restart_wait(uid);
    } else if (std::holds_alternative<Absent>(*lookup)) {
      const auto scope = recorded_scope(node.metadata);
      if (scope) count_nodes(*scope);
      // One that can never be deleted must not hold the others back for good.
      schedule_.confirm_absent(uid, scope && !drain::is_being_removed(node), now());
    } else {
      schedule_.clear(uid);
    }
    publish_metrics();
  }

  Task<void> act(const kube::Node& node, const Result<Lookup>& lookup) {
    if (!lookup && lookup.error().code == Code::cancelled) co_return fail(lookup.error());
    note_answer(node, lookup);
    const bool ripe = schedule_.is_ripe(node.metadata.uid, now());
    const auto action = decide(node, lookup, options_.deletion.enabled, ripe);
    const auto gone = [&](std::string_view consequence) {
      return fmt::format("The instance {} is gone, {}", node.spec.provider_id, consequence);
    };
    switch (action) {
      case LifecycleAction::mark_stopped:
      case LifecycleAction::mark_running:
      case LifecycleAction::mark_not_stopped:
        co_return co_await mark(node, action);
      case LifecycleAction::delete_node:
        co_return co_await delete_node(node);
      case LifecycleAction::report_not_mine:
        // The init controller reports on a Node that is still its own.
        if (!is_initialized(node)) break;
        events_.warning(node, "InstanceNotMine",
                        "The Node is left alone: " + std::get<NotMine>(*lookup).reason);
        break;
      case LifecycleAction::report_lookup_failure:
        events_.warning(node, "InstanceLookupFailed",
                        "The Node is left alone: ", lookup.error().message);
        break;
      case LifecycleAction::report_missing_scope:
        events_.warning(
            node, "InstanceAbsentScopeUnknown",
            gone("or belongs to another project: the Node records no scope, so it is kept"));
        break;
      case LifecycleAction::report_deletion_off:
        events_.warning(node, "InstanceAbsent", gone("but the deletion of Nodes is off"));
        break;
      case LifecycleAction::await_grace:
        report_wait(node);
        co_return co_await deletion_guard_.note_lease(node);
    }
    co_return ok();
  }

  Task<void> mark(const kube::Node& node, LifecycleAction action) {
    auto marked = node;
    apply_power_taints(marked, action, options_);
    if (marked == node) {
      if (action == LifecycleAction::mark_stopped) stopped_in_round_[node.metadata.uid] = round();
      events_.forget(node.metadata.uid);
      co_return ok();
    }

    const Modifier set_taints = [&](kube::Node& fresh) -> Result<void> {
      if (!is_managed(fresh, options_) || fresh.is_ready() != node.is_ready()) {
        return fail(no_longer_ours, "the Node has changed");
      }
      apply_power_taints(fresh, action, options_);
      return ok();
    };
    DAVIT_CO_TRY(const auto turn, co_await turn_to_write());
    const auto written = co_await write(node, {{.modifiers = {set_taints}}});
    if (!written) {
      warn(node, "TaintingFailed", "The Node's taints were not changed: ", written.error());
      co_return fail(written.error());
    }
    if (!*written || !(*written)->kept) co_return ok();
    if (action == LifecycleAction::mark_stopped) {
      events_.normal(node, "InstanceStopped", "The instance is stopped: the Node is tainted");
    } else {
      events_.normal(node, "InstanceStarted", "The instance is no longer stopped");
    }
    co_return ok();
  }

  Task<void> delete_node(const kube::Node& node) {
    const auto& uid = node.metadata.uid;
    // One at a time, so that nothing queues between the last check and the delete.
    DAVIT_CO_TRY(const auto permit, co_await deleting_.acquire());
    if (!schedule_.is_ripe(uid, now())) co_return ok();
    const auto live = co_await deletion_guard_.confirm(node);
    if (!live) {
      if (live.error().code == Code::cancelled) co_return fail(live.error());
      schedule_.restart_wait(uid);
      warn(node, "NodeDeletionPostponed",
           "The Node is kept, and its wait starts again: ", live.error());
      co_return ok();
    }
    if (!schedule_.is_ripe(uid, now())) co_return ok();

    events_.normal(node, "DeletingNode",
                   fmt::format("Deleting the Node because its instance {} no longer exists",
                               node.spec.provider_id));
    const auto removed =
        co_await client_.remove({.resource = kube::Node::resource, .key = live->metadata.key()},
                                {.uid = uid, .resource_version = live->metadata.resource_version});
    if (removed) {
      if (!dry_run()) metrics_->count(deleted_nodes, {});
      schedule_.restart_wait(uid);
    } else if (removed.error().code != Code::not_found) {
      warn(node, "DeletingNodeFailed", "", removed.error());
    }
    co_return ok();
  }

  void report_wait(const kube::Node& node) {
    if (schedule_.over_limit()) {
      events_.warning(
          node, "NodeDeletionHeld",
          fmt::format("The instance {} is absent, but so are more than {} at once, which "
                      "suggests a fault of the cloud: the Node is kept for {}",
                      node.spec.provider_id, schedule_.limit(),
                      format_duration(options_.deletion.hold)));
    } else {
      events_.warning(
          node, "InstanceAbsent",
          fmt::format("The instance {} is absent: the Node will be deleted if that lasts for {}",
                      node.spec.provider_id, format_duration(options_.deletion.grace)));
    }
  }

  /// Counts the Nodes that could be absent with this one, once a period at most.
  void count_nodes(const Scope& scope) {
    if (last_count_ && last_count_->first == scope &&
        now() - last_count_->second < options_.monitor_period) {
      return;
    }
    last_count_.emplace(scope, now());
    const auto provider = cloud_.provider_name();
    schedule_.set_node_count(std::ranges::count_if(nodes_->list(), [&](const auto& node) {
      const auto id = identifier_of(cloud_, *node);
      return is_managed(*node, options_) && id && id->scope == scope &&
             (id->provider.empty() || id->provider == provider);
    }));
  }

  void forget(const std::string& uid) {
    const auto counted = schedule_.counted();
    schedule_.clear(uid);
    deletion_guard_.forget(uid);
    stopped_in_round_.erase(uid);
    events_.forget(uid);
    if (schedule_.counted() != counted) publish_metrics();
  }

  void publish_metrics() const {
    metrics_->set(absent_nodes, {}, static_cast<double>(schedule_.counted()));
    metrics_->set(deletions_held, {}, options_.deletion.enabled && schedule_.over_limit() ? 1 : 0);
  }

  Cloud cloud_;
  std::shared_ptr<Metrics> metrics_;
  NodeDeletionGuard deletion_guard_;
  DeletionSchedule schedule_{options_.deletion, options_.monitor_period};
  std::optional<std::pair<Scope, TimePoint>> last_count_;
  /// By UID, the `round` in which a Node with its taints in place was last seen stopped.
  std::map<std::string, std::int64_t> stopped_in_round_;
  Semaphore deleting_{1};
};

}  // namespace

void add_lifecycle_controller(runtime::Manager& manager, Clouds clouds, Options options) {
  const auto period = options.monitor_period;
  runtime::require_positive(period, "monitor_period");
  add_node_controller(
      manager, "cloud-node-lifecycle",
      std::make_shared<CloudDispatcher<LifecycleReconciler>>(manager, std::move(clouds), options),
      {.backoff = {.first = period, .limit = period}, .resync_period = period});
}

}  // namespace davit::node
