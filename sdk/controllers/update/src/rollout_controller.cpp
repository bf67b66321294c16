#include <davit/runtime/owner_guard.hpp>

#include "admission.hpp"
#include "node_marks.hpp"
#include "rollout_creation.hpp"
#include "wiring.hpp"

namespace davit::update {
namespace {

constexpr Metric slots_metric{"davit_update_slots_in_use", "Nodes that count against the cap."};
constexpr Metric halted_metric{"davit_update_halted", "1 while failures have halted the rollout."};

/// A pass reads every shadow, so a burst of changes shares one.
constexpr std::chrono::milliseconds least_gap(200);
/// For what only time changes: windows, and slots that are kept for a while.
constexpr std::chrono::seconds pass_period(5);

class RolloutReconciler final : public runtime::Reconciler {
 public:
  RolloutReconciler(runtime::Manager& manager, Options options)
      : client_(manager.client()),
        nodes_(manager.cache<kube::Node>()),
        shadows_(manager.cache<NodeShadow>()),
        rollouts_(manager.cache<NodeRollout>()),
        events_(manager.events(std::string(event_source))),
        changes_(manager.context(), events_),
        options_(std::move(options)) {}

  /// Whether a change to a Node or its shadow cannot wait for the next regular pass.
  [[nodiscard]] bool holds_slot(const std::string& node) const {
    const auto rollout = rollouts_->find(NodeRollout::key());
    return rollout && rollout->slot_of(node) != nullptr;
  }

  Task<runtime::Requeue> reconcile(kube::ObjectKey /*key*/) override {
    const auto started = clock().now();
    if (started < next_pass_) co_return runtime::Requeue::after(next_pass_ - started);
    next_pass_ = started + least_gap;

    if (const auto rollout = rollouts_->find(NodeRollout::key())) {
      if (!history_recorded_) DAVIT_CO_CHECK(co_await record_history());
      if (const auto passed = co_await pass(*rollout); !passed) {
        runtime::warn_if_refused(changes_, NodeRollout::resource, rollout->metadata,
                                 passed.error());
        co_return fail(passed.error());
      }
    } else if (shadows_->size() > 0) {
      DAVIT_CO_CHECK(co_await create_rollout(client_, true, *events_));
    }
    // A dry run changes nothing, so each pass would say the same again.
    if (client_.options().dry_run) co_return runtime::Requeue::after(std::chrono::minutes(5));
    co_return runtime::Requeue::after(pass_period);
  }

 private:
  [[nodiscard]] Clock& clock() const { return *client_.context().clock; }

  /// No failure holds the rollout up, and only one that may pass is tried again.
  Task<void> record_history() {
    const auto recorded = co_await record_rollout_history(client_);
    if (!recorded && recorded.error().code == Code::cancelled) co_return recorded;
    history_recorded_ = recorded || !is_transient(recorded.error().code);
    if (!recorded) {
      client_.context().log->warning("cannot record that the cluster has a NodeRollout",
                                     {{"error", recorded.error().message}});
    }
    co_return ok();
  }

  Task<void> pass(const NodeRollout& before) {
    auto after = before;
    if (after.status.version != after.spec.version) {
      after.status.version = after.spec.version;
      after.status.failures = 0;
    }
    DAVIT_CO_CHECK(co_await review_slots(after));
    const auto admitted = admit(after, fleet(), options_, clock().wall_now());
    for (const auto& shadow : admitted) DAVIT_CO_CHECK(co_await confirm_current(*shadow));
    DAVIT_CO_CHECK(
        co_await kube::Api<NodeRollout>(client_).update(before, after, kube::Part::status));

    for (const auto& shadow : admitted) {
      events_->normal(after, "NodeAdmitted",
                      fmt::format("{} may update to {}", shadow->metadata.name,
                                  shadow->target(after.spec.version)));
    }
    report(after);
    co_return ok();
  }

  Task<void> review_slots(NodeRollout& rollout) {
    auto& status = rollout.status;
    auto slots = std::exchange(status.slots, {});
    for (auto& slot : slots) {
      const kube::ObjectKey key{.name = slot.node};
      NodeAndShadow seen{.shadow = shadows_->find(key)};
      if (!is_under_way(slot, seen.shadow.get())) {
        DAVIT_CO_TRY(seen, co_await read_node_and_shadow(client_, slot.node));
      }
      auto kept = review_slot(std::move(slot), seen, rollout.spec.timeouts, options_,
                              status.failures, clock().wall_now());
      if (kept) status.slots.push_back(*std::move(kept));
    }
    co_return ok();
  }

  [[nodiscard]] std::vector<NodeAndShadow> fleet() const {
    std::vector<NodeAndShadow> members;
    members.reserve(shadows_->size());
    for (auto& shadow : shadows_->list()) {
      auto node = nodes_->find(shadow->metadata.key());
      members.push_back({.node = std::move(node), .shadow = std::move(shadow)});
    }
    return members;
  }

  /// A stale shadow would give its slot the number of an attempt that is already over.
  Task<void> confirm_current(const NodeShadow& cached) {
    DAVIT_CO_TRY(const auto live,
                 co_await kube::Api<NodeShadow>(client_).find(cached.metadata.key()));
    if (live && live->metadata.uid == cached.metadata.uid &&
        live->spec.attempt == cached.spec.attempt) {
      co_return ok();
    }
    co_return fail(Code::conflict, "the cached shadow of {} is stale", cached.metadata.name);
  }

  void report(const NodeRollout& rollout) {
    auto& metrics = *client_.context().metrics;
    metrics.set(slots_metric, {}, static_cast<double>(rollout.status.slots.size()));
    metrics.set(halted_metric, {}, rollout.halted() ? 1 : 0);
    warn_if_blocked(changes_, rollout, "No update starts: ", rollout.status.blocked);
  }

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  std::shared_ptr<kube::Cache<NodeShadow>> shadows_;
  std::shared_ptr<kube::Cache<NodeRollout>> rollouts_;
  std::shared_ptr<runtime::EventRecorder> events_;
  runtime::OnChangeRecorder changes_;
  Options options_;
  TimePoint next_pass_ = TimePoint::min();
  bool history_recorded_ = false;
};

std::vector<kube::ObjectKey> rollout_key_if(bool wanted) {
  std::vector<kube::ObjectKey> keys;
  if (wanted) keys.push_back(NodeRollout::key());
  return keys;
}

}  // namespace

void add_rollout_controller(runtime::Manager& manager, const Options& options) {
  const auto reconciler = std::make_shared<RolloutReconciler>(manager, options);
  runtime::Controller controller(manager.context(), "node-rollout", reconciler,
                                 {.backoff = {.first = least_gap, .limit = pass_period}});
  controller.watch_related(manager.cache<NodeRollout>(),
                           [](const NodeRollout* /*before*/, const NodeRollout* /*after*/) {
                             return rollout_key_if(true);
                           });
  // Deleting a shadow that has no slot costs no pass, which keeps a mass clean-up linear.
  controller.watch_related(
      manager.cache<NodeShadow>(), [reconciler](const NodeShadow* before, const NodeShadow* after) {
        return rollout_key_if(after != nullptr || reconciler->holds_slot(before->metadata.name));
      });
  controller.watch_related(
      manager.cache<kube::Node>(),
      [reconciler, options](const kube::Node* before, const kube::Node* after) {
        return rollout_key_if(
            matters_to_updates(before, after, options) &&
            reconciler->holds_slot((after != nullptr ? after : before)->metadata.name));
      });
  manager.add(controller);
}

}  // namespace davit::update
