#include "admission.hpp"
#include "update_reconciler.hpp"

namespace davit::update {
namespace {

constexpr Metric slots_metric{"davit_update_slots_in_use", "Nodes that count against the cap."};
constexpr Metric halted_metric{"davit_update_halted", "1 while failures have halted the rollout."};

/// A pass reads every shadow, so a burst of changes shares one.
constexpr std::chrono::milliseconds least_gap(200);
/// For what only time changes: windows, and slots that are kept for a while.
constexpr std::chrono::seconds pass_period(5);

class RolloutReconciler final : public UpdateReconciler {
 public:
  using UpdateReconciler::UpdateReconciler;

  /// Whether a change to a Node or its shadow cannot wait for the next regular pass.
  [[nodiscard]] bool holds_slot(const std::string& node) const {
    const auto rollout = rollouts_->find(NodeRollout::key());
    return rollout && rollout->slot_of(node) != nullptr;
  }

  Task<Requeue> reconcile(kube::ObjectKey /*key*/) override {
    const auto started = client_.context().clock->now();
    if (started < next_pass_) co_return Requeue::after(next_pass_ - started);
    next_pass_ = started + least_gap;

    if (const auto rollout = rollouts_->find(NodeRollout::key())) {
      if (!history_recorded_) DAVIT_CO_CHECK(co_await record_history());
      if (const auto passed = co_await pass(*rollout); !passed) {
        events_.warn_if_refused(NodeRollout::resource, rollout->metadata, passed.error());
        co_return fail(passed.error());
      }
    } else if (shadows_->size() > 0) {
      DAVIT_CO_CHECK(co_await create_rollout());
    }
    // A dry run changes nothing, so each pass would say the same again.
    if (client_.options().dry_run) co_return Requeue::after(std::chrono::minutes(5));
    co_return Requeue::after(pass_period);
  }

 private:
  /// No failure holds the rollout up, and only one that may pass is tried again.
  Task<void> record_history() {
    const auto lease = history_lease();
    const kube::ObjectMeta metadata{.name = lease.key.name, .ns = lease.key.ns};
    const auto created = co_await client_.create(lease, {{"metadata", metadata.to_json()}});
    if (!created && created.error().code == Code::cancelled) co_return fail(created.error());
    history_recorded_ = created || !is_transient(created.error().code);
    if (!created && created.error().code != Code::already_exists) {
      client_.context().log->warning("cannot record that the cluster has a NodeRollout",
                                     {{"error", created.error().message}});
    }
    co_return ok();
  }

  Task<void> pass(const NodeRollout& before) {
    auto after = before;
    if (after.status.version != after.spec.version) {
      after.status.version = after.spec.version;
      after.status.failures = 0;
    }
    for (auto& slot : std::exchange(after.status.slots, {})) {
      NodeAndShadow seen{.shadow = shadows_->find({.name = slot.node})};
      if (!is_under_way(slot, seen.shadow.get())) {
        DAVIT_CO_TRY(seen, co_await read_node_and_shadow({.name = slot.node}));
      }
      auto kept = review_slot(std::move(slot), seen, after.spec.timeouts, options_,
                              after.status.failures, now());
      if (kept) after.status.slots.push_back(*std::move(kept));
    }
    std::vector<NodeAndShadow> fleet;
    for (const auto& shadow : shadows_->list()) {
      fleet.push_back({.node = nodes_->find(shadow->metadata.key()), .shadow = shadow});
    }
    const auto admitted = admit(after, fleet, options_, now());
    for (const auto& shadow : admitted) DAVIT_CO_CHECK(co_await confirm_current(*shadow));
    DAVIT_CO_CHECK(co_await write(before, after, kube::Part::status));

    for (const auto& shadow : admitted) {
      events_.always().normal(after, "NodeAdmitted",
                              fmt::format("{} may update to {}", shadow->metadata.name,
                                          shadow->target(after.spec.version)));
    }
    auto& metrics = *client_.context().metrics;
    metrics.set(slots_metric, {}, static_cast<double>(after.status.slots.size()));
    metrics.set(halted_metric, {}, after.halted() ? 1 : 0);
    warn_if_blocked(after, "No update starts: ", after.status.blocked);
    co_return ok();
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

  TimePoint next_pass_ = TimePoint::min();
  bool history_recorded_ = false;
};

std::vector<kube::ObjectKey> rollout_key_if(bool wanted) {
  return wanted ? std::vector{NodeRollout::key()} : std::vector<kube::ObjectKey>();
}

}  // namespace

void add_rollout_controller(runtime::Manager& manager, const Options& options) {
  const auto reconciler = std::make_shared<RolloutReconciler>(manager, options);
  runtime::Controller controller(manager.context(), "node-rollout", reconciler,
                                 {.backoff = {.first = least_gap, .limit = pass_period}});
  controller.watch_related(manager.cache<NodeRollout>(),
                           [](auto...) { return rollout_key_if(true); });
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
