#include <algorithm>

#include <davit/core/sync.hpp>
#include <davit/drain/removal.hpp>
#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/on_change_recorder.hpp>

#include "absence_ledger.hpp"
#include "lifecycle_decision.hpp"
#include "modifiers.hpp"
#include "node_deletion_guard.hpp"
#include "node_facts.hpp"

namespace davit::node {
namespace {

using runtime::Requeue;

constexpr Metric absent_nodes{"davit_nodes_absent",
                              "Nodes with an absent instance that count towards the limit."};
constexpr Metric deletions_held{"davit_node_deletions_held",
                                "1 while more Nodes are absent than the deletion limit allows."};
constexpr Metric deleted_nodes{"davit_nodes_deleted_total",
                               "Nodes deleted because their instance was gone."};

class LifecycleReconciler final : public runtime::Reconciler {
 public:
  LifecycleReconciler(runtime::Manager& manager, Cloud cloud, Options options)
      : client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        events_(manager.context(), manager.events("cloud-node-lifecycle-controller")),
        cloud_(std::move(cloud)),
        options_(std::move(options)),
        deletion_guard_(manager, cloud_, options_),
        ledger_(options_.deletion, options_.monitor_period),
        writers_(std::max<std::size_t>(options_.max_concurrent_writes, 1)) {}

  /// A Node that turns NotReady waits for the next period, where it shares a batch.
  bool on_node_change(const kube::Node* before, const kube::Node* after) {
    if (before != nullptr &&
        (after == nullptr || !is_watched(*after) || !same_binding(*before, *after))) {
      forget(before->metadata.uid);
    } else if (before != nullptr && before->status.last_heartbeat != after->status.last_heartbeat) {
      ledger_.restart_wait(before->metadata.uid);
    }
    if (after == nullptr || !is_managed(*after, options_)) return false;
    return after->is_ready() ? has_power_taint(*after) : before == nullptr;
  }

  void reset() override {
    ledger_ = AbsenceLedger(options_.deletion, options_.monitor_period);
    deletion_guard_.forget_all();
    last_count_.reset();
    publish_metrics();
  }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    const auto node = nodes_->find(key);
    if (!node || !is_managed(*node, options_)) co_return Requeue::never();
    if (node->is_ready()) {
      DAVIT_CO_CHECK(co_await mark(*node, LifecycleAction::mark_running));
    } else if (is_watched(*node) &&
               ledger_.is_due(node->metadata.uid, client_.context().clock->now())) {
      const auto lookup = co_await poll_instance(cloud_, *node);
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

  LifecycleObservation observe(const kube::Node& node, Answer answer) {
    const auto& uid = node.metadata.uid;
    const auto now = client_.context().clock->now();
    const auto scope = recorded_scope(node);
    if (answer == Answer::absent) {
      if (scope) count_nodes(*scope, now);
      // One that can never be deleted must not hold the others back for good.
      ledger_.confirm_absent(uid, scope && !drain::is_being_removed(node), now);
    } else if (answer == Answer::cannot_tell) {
      ledger_.restart_wait(uid);
    } else {
      ledger_.clear(uid);
    }
    publish_metrics();
    return {.answer = answer,
            .has_scope = scope.has_value(),
            .deletion_enabled = options_.deletion.enabled,
            .absence_is_ripe = ledger_.is_ripe(uid, now)};
  }

  Task<void> act(const kube::Node& node, const Result<Lookup>& lookup) {
    if (!lookup && lookup.error().code == Code::cancelled) co_return fail(lookup.error());
    const auto action = decide(observe(node, classify(lookup)));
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
    DAVIT_CO_TRY(const auto permit, co_await writers_.acquire());
    const auto written =
        co_await runtime::retry_on_conflict(client_, node, kube::Part::main, set_taints);
    if (!written) {
      const auto code = written.error().code;
      if (code == Code::not_found || code == no_longer_ours) co_return ok();
      if (code != Code::cancelled) {
        events_.warning(node, "TaintingFailed",
                        "The Node's taints were not changed: " + written.error().message);
      }
      co_return fail(written.error());
    }
    if (const auto kept = check_kept(*written, {{.modifiers = {set_taints}}});
        !kept && !client_.options().dry_run) {
      events_.warning(node, "WriteAltered", kept.error().message);
      co_return ok();
    }
    // A dry run leaves the Node as it was, and would say the same on every period.
    if (!client_.options().dry_run) events_.forget(node.metadata.uid);
    if (action == LifecycleAction::mark_stopped) {
      events_.normal(node, "InstanceStopped", "The instance is stopped: the Node is tainted");
    } else {
      events_.normal(node, "InstanceStarted", "The instance is no longer stopped");
    }
    co_return ok();
  }

  Task<void> delete_node(const kube::Node& node) {
    const auto& uid = node.metadata.uid;
    const auto& context = client_.context();
    // One at a time, so that nothing queues between the last check and the delete.
    DAVIT_CO_TRY(const auto permit, co_await deleting_.acquire());
    if (!ledger_.is_ripe(uid, context.clock->now())) co_return ok();
    const auto live = co_await deletion_guard_.confirm(node);
    if (!live) {
      if (live.error().code == Code::cancelled) co_return fail(live.error());
      ledger_.restart_wait(uid);
      events_.warning(node, "NodeDeletionPostponed",
                      "The Node is kept, and its wait starts again: " + live.error().message);
      co_return ok();
    }
    if (!ledger_.is_ripe(uid, context.clock->now())) co_return ok();

    events_.normal(node, "DeletingNode",
                   fmt::format("Deleting the Node because its instance {} no longer exists",
                               node.spec.provider_id));
    const auto removed = co_await deletion_guard_.remove(*live);
    if (removed) {
      if (!client_.options().dry_run) context.metrics->count(deleted_nodes, {});
      ledger_.restart_wait(uid);
    } else if (removed.error().code != Code::not_found && removed.error().code != Code::cancelled) {
      events_.warning(node, "DeletingNodeFailed", removed.error().message);
    }
    co_return ok();
  }

  void report_wait(const kube::Node& node) {
    if (ledger_.over_limit()) {
      events_.warning(
          node, "NodeDeletionHeld",
          fmt::format("The instance {} is absent, but so are more than {} at once, which "
                      "suggests a fault of the cloud: the Node is kept for {}",
                      node.spec.provider_id, ledger_.limit(),
                      format_duration(options_.deletion.hold)));
    } else {
      events_.warning(
          node, "InstanceAbsent",
          fmt::format("The instance {} is absent: the Node will be deleted if that lasts for {}",
                      node.spec.provider_id, format_duration(options_.deletion.grace)));
    }
  }

  /// Counts the Nodes that could be absent with this one, once a period at most.
  void count_nodes(const Scope& scope, TimePoint now) {
    if (last_count_ && last_count_->first == scope &&
        now - last_count_->second < options_.monitor_period) {
      return;
    }
    last_count_.emplace(scope, now);
    const auto provider = cloud_.provider_name();
    ledger_.set_node_count(std::ranges::count_if(nodes_->list(), [&](const auto& node) {
      const auto id = identifier_of(cloud_, *node);
      return is_managed(*node, options_) && id && id->scope == scope &&
             (id->provider.empty() || id->provider == provider);
    }));
  }

  void forget(const std::string& uid) {
    const auto counted = ledger_.counted();
    ledger_.clear(uid);
    deletion_guard_.forget(uid);
    events_.forget(uid);
    if (ledger_.counted() != counted) publish_metrics();
  }

  void publish_metrics() const {
    auto& metrics = *client_.context().metrics;
    metrics.set(absent_nodes, {}, static_cast<double>(ledger_.counted()));
    metrics.set(deletions_held, {}, options_.deletion.enabled && ledger_.over_limit() ? 1 : 0);
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  runtime::OnChangeRecorder events_;
  Cloud cloud_;
  Options options_;
  NodeDeletionGuard deletion_guard_;
  AbsenceLedger ledger_;
  std::optional<std::pair<Scope, TimePoint>> last_count_;
  Semaphore writers_;
  Semaphore deleting_{1};
};

}  // namespace

void add_lifecycle_controller(runtime::Manager& manager, Cloud cloud, Options options) {
  const auto period = options.monitor_period;
  runtime::detail::require_positive(period, "monitor_period");
  const auto reconciler =
      std::make_shared<LifecycleReconciler>(manager, std::move(cloud), std::move(options));
  runtime::Controller controller(manager.context(), "cloud-node-lifecycle", reconciler,
                                 {.max_concurrent_reconciles = every_node_at_once,
                                  .backoff = {.first = period, .limit = period, .jitter = 0},
                                  .resync_period = period});
  controller.watch(manager.cache<kube::Node>(), change_filter(reconciler));
  manager.add(controller);
}

}  // namespace davit::node
