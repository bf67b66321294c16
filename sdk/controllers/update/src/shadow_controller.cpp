#include <algorithm>
#include <map>
#include <tuple>

#include <davit/drain/drain.hpp>

#include "node_marks.hpp"
#include "update_reconciler.hpp"

namespace davit::update {
namespace {

using runtime::EventType;

constexpr Metric attempts_metric{"davit_update_attempts_total", "Node updates, by result."};
constexpr std::chrono::seconds recheck_delay(30);

bool has_own_node(const NodeAndShadow& seen) {
  return seen.node && seen.shadow->belongs_to(*seen.node);
}

/// Creates, advances and removes each Node's shadow.
class ShadowReconciler final : public UpdateReconciler {
 public:
  using UpdateReconciler::UpdateReconciler;

  void reset() override { first_seen_.clear(); }

  Task<Requeue> reconcile(kube::ObjectKey key) override {
    NodeAndShadow seen{.node = nodes_->find(key), .shadow = shadows_->find(key)};
    auto rollout = rollouts_->find(NodeRollout::key());
    const auto policy = [&]() -> const NodeRollout& {
      return rollout ? *rollout : default_rollout_;
    };
    auto step = next_step(seen, first_seen(key.name, seen.shadow.get()), policy(), options_, now());

    // The caches say whether there is work. What it is, only the server may say.
    const bool caches_show_work = step.action != Step::Action::rest;
    if (caches_show_work) {
      DAVIT_CO_TRY(seen, co_await read_node_and_shadow(key));
      if (seen.paired(options_)) {
        DAVIT_CO_TRY(rollout, co_await kube::Api<NodeRollout>(client_).find(NodeRollout::key()));
      }
      step = next_step(seen, first_seen(key.name, seen.shadow.get()), policy(), options_, now());
    }

    const auto done = co_await carry_out(step, seen, policy());
    if (!done) {
      if (seen.node)
        events_.warn_if_refused(kube::Node::resource, seen.node->metadata, done.error());
      const auto code = done.error().code;
      if (code != Code::not_found && code != Code::already_exists) co_return fail(done.error());
      // A change should be on its way to the caches. If none comes, a slot must not wait for it.
      co_return Requeue::after(std::chrono::seconds(5));
    }
    if (caches_show_work && !client_.options().dry_run) {
      // A cache that lists again hears nothing of a shadow that came and went in between.
      const auto recheck = now() + recheck_delay;
      step.wake = std::min(step.wake.value_or(recheck), recheck);
    }
    if (!step.wake) co_return Requeue::never();
    co_return Requeue::after(std::max(*step.wake - now(), Duration::zero()));
  }

 private:
  /// A shadow's UID, attempt and state.
  using Phase = std::tuple<std::string, std::int64_t, State>;

  /// Notes the shadow if its attempt or state is new.
  FirstSeen first_seen(const std::string& name, const NodeShadow* shadow) {
    if (shadow == nullptr || !shadow->in_progress()) {
      first_seen_.erase(name);
      return {};
    }
    const Phase phase{shadow->metadata.uid, shadow->spec.attempt, shadow->spec.state};
    auto& [noted, first] = first_seen_[name];
    if (std::exchange(noted, phase) != phase) {
      first = {.time = now(), .recheck = shadow->status.recheck};
    }
    return first;
  }

  /// A drain replaces `step` with the one that follows from it.
  Task<void> carry_out(Step& step, const NodeAndShadow& seen, const NodeRollout& rollout) {
    switch (step.action) {
      case Step::Action::rest:
        co_return ok();
      case Step::Action::create:
        co_return co_await create(*seen.node);
      case Step::Action::write_spec:
        co_return co_await write_spec(step, seen);
      case Step::Action::drain:
        co_return co_await drain_and_advance(step, seen, rollout);
      case Step::Action::drop_void_marks:
        co_return co_await write(*seen.node, without_void_marks(*seen.node));
      case Step::Action::mark_unhealthy:
        co_return co_await keep_cordoned(*seen.node);
      case Step::Action::restore_node:
        co_return co_await write(*seen.node, restored(*seen.node));
      case Step::Action::remove:
        co_return co_await remove(seen);
    }
    std::unreachable();
  }

  Task<void> create(const kube::Node& node) {
    // Before the first shadow: one that is older than the NodeRollout shows that a policy was lost.
    if (!rollouts_->find(NodeRollout::key())) DAVIT_CO_CHECK(co_await create_rollout());
    DAVIT_CO_CHECK(co_await kube::Api<NodeShadow>(client_).create(NodeShadow::for_node(node)));
    events_.always().normal(node, "ShadowCreated", "The Node has opted in to updates");
    co_return ok();
  }

  Task<void> remove(const NodeAndShadow& seen) {
    DAVIT_CO_CHECK(co_await kube::Api<NodeShadow>(client_).remove(*seen.shadow));
    const bool node_remains = has_own_node(seen) && !seen.node->metadata.deletion_timestamp;
    tell(seen, EventType::normal, "ShadowDeleted",
         node_remains ? "The Node has opted out of updates" : "The shadow's Node is gone");
    co_return ok();
  }

  Task<void> keep_cordoned(const kube::Node& node) {
    auto marked = node;
    marked.metadata.annotations[std::string(unhealthy_annotation)] = "true";
    DAVIT_CO_CHECK(co_await write(node, marked));
    events_.warning(node, "AwaitingHealth",
                    has_opted_in(node, options_)
                        ? "The Node stays cordoned until the updater's health check passes, or "
                          "someone uncordons it"
                        : "The Node has opted out, and no health check has passed since its "
                          "reboot. It stays cordoned: uncordon it, or opt it in again");
    co_return ok();
  }

  Task<void> write_spec(const Step& step, const NodeAndShadow& seen) {
    auto changed = *seen.shadow;
    changed.spec = step.spec;
    DAVIT_CO_CHECK(co_await write(*seen.shadow, changed));
    if (step.spec.state != seen.shadow->spec.state) report_state(step, seen);
    if (seen.node) warn_if_blocked(*seen.node, "Updates wait: ", step.spec.blocked);
    co_return ok();
  }

  void report_state(const Step& step, const NodeAndShadow& seen) const {
    const auto& spec = step.spec;
    const auto update = "The update to " + spec.version;
    const auto ended = [&](std::string_view outcome) {
      client_.context().metrics->count(attempts_metric, {{"result", outcome}});
    };
    switch (spec.outcome) {
      case Outcome::none:
        return tell(seen, EventType::normal, fmt::format("Update{}", activity(spec.state)),
                    fmt::format("{} for the update to {}", activity(spec.state), spec.version));
      case Outcome::succeeded:
        tell(seen, EventType::normal, "UpdateCompleted", update + " is complete");
        return ended("succeeded");
      case Outcome::withdrawn:
        tell(seen, EventType::normal, "UpdateWithdrawn", "The update is called off: " + step.note);
        return ended("withdrawn");
      case Outcome::failed:
        tell(seen, EventType::warning, "UpdateFailed",
             fmt::format("{} failed: {}", update, spec.last_failure.value_or(Cause()).message));
        return ended("failed");
    }
  }

  /// On the shadow's Node, if that still exists.
  void tell(const NodeAndShadow& seen, EventType type, std::string reason,
            std::string message) const {
    const bool on_node = has_own_node(seen);
    events_.always().about(on_node ? kube::Node::resource : NodeShadow::resource,
                           on_node ? seen.node->metadata : seen.shadow->metadata, type,
                           std::move(reason), std::move(message));
  }

  Task<void> drain_and_advance(Step& step, const NodeAndShadow& seen, const NodeRollout& rollout) {
    const auto first = first_seen(seen.shadow->metadata.name, seen.shadow.get());
    auto blocker = co_await drain_pass(*seen.node, *seen.shadow, rollout.spec.load_balancer_wait);
    if (!blocker) {
      const auto error = blocker.error();
      if (error.code == Code::cancelled || error.code == Code::conflict) co_return fail(error);
      // A lasting error must show, and must meet the timeout like any other wait.
      blocker = make_cause("DrainFailed", error.message, now());
    }
    step = step_after_drain(*seen.shadow, first, rollout, *blocker, now());
    record_cordon(step.spec, *seen.node, rollout);
    if (step.spec.state == State::rebooted) {
      DAVIT_CO_CHECK(co_await record_reboot(rollout, seen.shadow->metadata.name));
    }
    co_return co_await write_spec(step, seen);
  }

  /// What still keeps the Node from rebooting.
  Task<std::optional<Cause>> drain_pass(kube::Node node, const NodeShadow& shadow,
                                        Duration load_balancer_wait) {
    const auto cordoned = cordoned_for_update(node, load_balancer_wait > Duration::zero(), now());
    // No retry on a conflict: the Node may have opted out.
    DAVIT_CO_TRY(node, co_await kube::Api<kube::Node>(client_).update(node, cordoned));
    auto excluded = parse_timestamp(kube::value_of(node.metadata.annotations, excluded_annotation));
    if (!excluded && shadow.spec.excluded) excluded = shadow.spec.since;
    if (excluded && now() < *excluded + load_balancer_wait) {
      co_return make_cause("LoadBalancerWait", "load balancers are dropping the Node", now());
    }
    DAVIT_CO_TRY(const auto report, co_await drain::drain_once(client_, node));
    if (report.done()) co_return why_not_ready(node, now());
    co_return make_cause(report.only_terminating() ? "PodsTerminating" : "DrainBlocked",
                         report.describe(), now());
  }

  /// A recent record stands, so that a retry gets on to the order itself.
  Task<void> record_reboot(const NodeRollout& rollout, const std::string& node) {
    constexpr std::chrono::seconds recent_span(30);
    auto changed = rollout;
    for (auto& slot : changed.status.slots) {
      const bool recent = slot.reboot_ordered && now() < *slot.reboot_ordered + recent_span;
      if (slot.node == node && !recent) slot.reboot_ordered = now();
    }
    co_return co_await write(rollout, changed, kube::Part::status);
  }

  /// By name, for shadows in progress.
  std::map<std::string, std::pair<Phase, FirstSeen>> first_seen_;
  const NodeRollout default_rollout_{};
};

std::vector<kube::ObjectKey> nodes_affected(const NodeRollout* before, const NodeRollout* after,
                                            const kube::Cache<NodeShadow>& shadows) {
  std::vector<kube::ObjectKey> keys;
  if (before == nullptr || after == nullptr ||
      before->metadata.generation != after->metadata.generation) {
    for (const auto& shadow : shadows.list()) keys.push_back(shadow->metadata.key());
    return keys;
  }
  const bool all = before->halted() != after->halted();
  for (const auto& slot : after->status.slots) {
    const auto* held = before->slot_of(slot.node);
    if (all || held == nullptr || held->attempt != slot.attempt ||
        held->shadow_uid != slot.shadow_uid) {
      keys.push_back({.name = slot.node});
    }
  }
  return keys;
}

}  // namespace

void add_controllers(runtime::Manager& manager, const Options& options) {
  const auto shadows = manager.cache<NodeShadow>();
  runtime::Controller controller(
      manager.context(), "node-update", std::make_shared<ShadowReconciler>(manager, options),
      {.backoff = {.first = std::chrono::milliseconds(50), .limit = std::chrono::seconds(30)}});
  controller.watch(manager.cache<kube::Node>(),
                   [options](const kube::Node* before, const kube::Node* after) {
                     return matters_to_updates(before, after, options);
                   });
  controller.watch(shadows);
  controller.watch_related(manager.cache<NodeRollout>(),
                           [shadows](const NodeRollout* before, const NodeRollout* after) {
                             return nodes_affected(before, after, *shadows);
                           });
  manager.add(controller);
  add_rollout_controller(manager, options);
}

}  // namespace davit::update
