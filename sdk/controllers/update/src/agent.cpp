#include <davit/core/concurrency.hpp>
#include <davit/drain/removal.hpp>
#include <davit/kube/labels.hpp>
#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/retry_on_conflict.hpp>
#include <davit/update/agent.hpp>

#include "agent_decision.hpp"
#include "wiring.hpp"

namespace davit::update {

class Agent::Impl final : public runtime::Reconciler {
 public:
  Impl(kube::Client client, std::shared_ptr<Updater> updater, AgentOptions options)
      : client_(std::move(client)),
        updater_(std::move(updater)),
        options_(std::move(options)),
        cache_(std::make_shared<kube::Cache<NodeShadow>>(
            client_, kube::ListOptions{.field_selector = "metadata.name=" + options_.node_name})) {}

  static Task<void> run(std::shared_ptr<Impl> self) {
    const auto& options = self->options_;
    if (!kube::is_valid_object_name(options.node_name)) {
      co_return fail(Code::invalid_argument, "agent: '{}' is no Node's name", options.node_name);
    }
    // Each call within a reconcile has a deadline of its own.
    const runtime::ControllerOptions pacing{
        .backoff = {.first = std::chrono::milliseconds(200), .limit = std::chrono::seconds(30)},
        .reconcile_timeout = Duration::max()};
    runtime::Controller controller(self->client_.context(), "update-agent", self, pacing);
    controller.watch(self->cache_, is_new_order);
    co_return co_await run_first(self->cache_->run(), controller.run());
  }

  [[nodiscard]] Result<void> health() const { return cache_->health(); }

  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    DAVIT_CO_TRY(const auto shadow, co_await kube::Api<NodeShadow>(client_).find(key));
    if (!shadow) co_return runtime::Requeue::never();
    const auto action = next_action(*shadow, unspent_claim_);
    if (action != AgentAction::check && client_.options().dry_run) {
      log().info("a dry run leaves the update alone", {{"state", to_string(shadow->spec.state)}});
      co_return runtime::Requeue::never();
    }
    co_return co_await carry_out(action, *shadow);
  }

 private:
  using Status = NodeShadow::Status;
  using Requeue = runtime::Requeue;

  [[nodiscard]] Logger& log() const { return *client_.context().log; }
  [[nodiscard]] Clock& clock() const { return *client_.context().clock; }
  [[nodiscard]] Requeue poll() const { return Requeue::after(options_.poll_period); }

  Task<Requeue> carry_out(AgentAction action, const NodeShadow& shadow) {
    switch (action) {
      case AgentAction::wait:
        return report(shadow, shadow.status, Requeue::never());
      case AgentAction::check:
        return check(shadow);
      case AgentAction::stage:
        return stage(shadow);
      case AgentAction::recheck:
      case AgentAction::claim_reboot:
        return confirm_order(shadow, action == AgentAction::claim_reboot);
      case AgentAction::reboot:
        return reboot(shadow);
      case AgentAction::await_boot:
        return await_boot(shadow);
      case AgentAction::check_health:
        return check_health(shadow);
      case AgentAction::give_up:
        return give_up(shadow, "StatusLost", "the agent has no record of staging this attempt");
    }
    std::unreachable();
  }

  Task<Versions> read_versions() {
    DAVIT_CO_TRY(auto versions,
                 co_await with_deadline(clock(), options_.call_timeout, updater_->check()));
    co_return validated(std::move(versions));
  }

  Task<Requeue> check(const NodeShadow& shadow) {
    const auto versions = co_await read_versions();
    auto status = blank_report(shadow, State::idle);
    if (versions) {
      status.current_version = versions->current;
      status.available_version = versions->available;
    } else {
      status.problem = problem("CheckFailed", versions.error().message);
    }
    if (!versions || !shadow.spec.awaiting_health || client_.options().dry_run) {
      co_return co_await report(shadow, status, Requeue::after(options_.check_period));
    }
    const auto healthy = co_await with_deadline(clock(), options_.call_timeout, updater_->health());
    if (!healthy) status.problem = problem(std::string(unhealthy_reason), healthy.error().message);
    co_return co_await report(shadow, status, poll());
  }

  Task<Requeue> stage(const NodeShadow& shadow) {
    const auto versions = co_await read_versions();
    if (!versions) {
      auto status = blank_report(shadow, State::idle);
      status.problem = problem("CheckFailed", versions.error().message);
      co_return co_await report(shadow, status, poll());
    }
    if (auto why = why_outdated(shadow, *versions)) {
      co_return co_await decline(shadow, *versions, *std::move(why));
    }
    const auto& version = shadow.spec.version;
    auto staged = check_version(version);
    if (staged) {
      log().info("staging", {{"version", version}});
      staged = co_await with_deadline(clock(), options_.stage_timeout, updater_->stage(version));
    }
    if (!staged) co_return co_await give_up(shadow, "StageFailed", staged.error().message);
    auto status = blank_report(shadow, State::staged);
    status.boot_id = versions->boot_id;
    status.recheck = shadow.spec.recheck;
    co_return co_await report(shadow, status, Requeue::never());
  }

  Task<Requeue> confirm_order(const NodeShadow& shadow, bool then_reboot) {
    const auto versions = co_await read_versions();
    if (!versions) co_return co_await try_again(shadow, "CheckFailed", versions.error().message);
    if (auto why = why_outdated(shadow, *versions)) {
      co_return co_await decline(shadow, *versions, *std::move(why));
    }
    if (then_reboot) co_return co_await claim_reboot(shadow, versions->boot_id);
    auto status = shadow.status;
    status.problem.reset();
    status.recheck = shadow.spec.recheck;
    co_return co_await report(shadow, status, Requeue::never());
  }

  Task<Requeue> claim_reboot(const NodeShadow& shadow, std::string boot_id) {
    // The controller takes the order back too, but it may be down or behind.
    const kube::ObjectKey node_key{.name = options_.node_name};
    const auto node = co_await kube::Api<kube::Node>(client_).find(node_key);
    if (!node) co_return co_await try_again(shadow, "NodeUnreadable", node.error().message);
    if (!*node || !(*node)->spec.unschedulable) {
      co_return co_await give_up(shadow, "Uncordoned", std::string(uncordoned_message));
    }
    if (drain::is_being_removed(**node)) {
      co_return co_await try_again(shadow, "NodeBeingRemoved", std::string(removal_message));
    }
    auto claimed = shadow;
    claimed.status.problem.reset();
    claimed.status.boot_id = std::move(boot_id);
    claimed.status.reboot_claim = unspent_claim_ = client_.context().random->uuid();
    // No retry on a conflict: the order to reboot may have been withdrawn.
    DAVIT_CO_TRY(claimed, co_await kube::Api<NodeShadow>(client_).update(shadow, claimed,
                                                                         kube::Part::status));
    co_return co_await reboot(claimed);
  }

  Task<Requeue> reboot(const NodeShadow& shadow) {
    unspent_claim_.clear();
    // A restore of etcd may have lost the claim while the Node is still going down.
    const std::pair attempt(shadow.metadata.uid, shadow.spec.attempt);
    if (std::exchange(last_reboot_, attempt) == attempt) co_return poll();
    const auto& version = shadow.spec.version;
    log().info("rebooting", {{"version", version}});
    const auto started =
        co_await with_deadline(clock(), options_.call_timeout, updater_->reboot(version));
    if (started) co_return poll();
    if (!may_have_taken_effect(started.error().code)) {
      last_reboot_ = {};
      co_return co_await give_up(shadow, "RebootFailed", started.error().message);
    }
    log().warning("the reboot may not have begun", {{"error", started.error().message}});
    co_return poll();
  }

  Task<Requeue> await_boot(const NodeShadow& shadow) {
    const auto versions = co_await read_versions();
    if (!versions) co_return co_await try_again(shadow, "CheckFailed", versions.error().message);
    const bool boot_known = !versions->boot_id.empty() && !shadow.status.boot_id.empty();
    const bool booted = boot_known && versions->boot_id != shadow.status.boot_id;
    const bool on_version = versions->current == shadow.spec.version;
    if (booted && !on_version) {
      auto why = fmt::format("the Node came back on {}", versions->current);
      co_return co_await give_up(shadow, "WrongVersion", std::move(why));
    }
    auto status = shadow.status;
    status.problem.reset();
    if (!on_version || (boot_known && !booted)) co_return co_await report(shadow, status, poll());
    status.state = State::rebooted;
    status.current_version = versions->current;
    status.available_version = versions->available;
    co_return co_await report(shadow, status, Requeue::never());
  }

  Task<Requeue> check_health(const NodeShadow& shadow) {
    const auto healthy = co_await with_deadline(clock(), options_.call_timeout, updater_->health());
    if (!healthy)
      co_return co_await try_again(shadow, std::string(unhealthy_reason), healthy.error().message);
    auto status = shadow.status;
    status.state = State::monitoring;
    status.problem.reset();
    co_return co_await report(shadow, status, Requeue::never());
  }

  static Status blank_report(const NodeShadow& shadow, State state) {
    return {.state = state,
            .attempt = shadow.spec.attempt,
            .current_version = shadow.status.current_version,
            .available_version = shadow.status.available_version};
  }

  [[nodiscard]] Cause problem(std::string reason, std::string_view message) const {
    log().warning("the updater has a problem", {{"reason", reason}, {"error", message}});
    return make_cause(std::move(reason), message, clock().wall_now());
  }

  Task<Requeue> try_again(const NodeShadow& shadow, std::string reason, std::string why) {
    auto status = shadow.status;
    status.problem = problem(std::move(reason), why);
    co_return co_await report(shadow, status, poll());
  }

  Task<Requeue> give_up(const NodeShadow& shadow, std::string reason, std::string why) {
    auto status = shadow.status;
    status.attempt = shadow.spec.attempt;
    status.failed = true;
    status.problem = problem(std::move(reason), why);
    co_return co_await report(shadow, status, Requeue::never());
  }

  /// Gives up an outdated order, which is no failure.
  Task<Requeue> decline(const NodeShadow& shadow, Versions versions, std::string why) {
    log().warning("declining an outdated order", {{"cause", why}});
    auto status = shadow.status;
    status.attempt = shadow.spec.attempt;
    status.current_version = std::move(versions.current);
    status.available_version = std::move(versions.available);
    status.failed = true;
    status.problem = make_cause(std::string(outdated_reason), why, clock().wall_now());
    co_return co_await report(shadow, status, Requeue::never());
  }

  /// Drops a report that another order, or another agent's report, has overtaken.
  Task<Requeue> report(const NodeShadow& shadow, Status status, Requeue then) {
    status.problem = continued(shadow.status.problem, status.problem);
    const runtime::Modifier<NodeShadow> set = [&](NodeShadow& fresh) {
      if (!is_new_order(&shadow, &fresh) && fresh.status == shadow.status) fresh.status = status;
      return ok();
    };
    const auto written =
        co_await runtime::retry_on_conflict(client_, shadow, kube::Part::status, set);
    if (!written && written.error().code != Code::not_found) co_return fail(written.error());
    co_return then;
  }

  kube::Client client_;
  std::shared_ptr<Updater> updater_;
  AgentOptions options_;
  std::shared_ptr<kube::Cache<NodeShadow>> cache_;
  std::string unspent_claim_;
  /// The shadow's UID and the attempt.
  std::pair<std::string, std::int64_t> last_reboot_;
};

Agent::Agent(kube::Client client, std::shared_ptr<Updater> updater, AgentOptions options) {
  runtime::detail::require_positive(options.check_period, "check_period");
  runtime::detail::require_positive(options.poll_period, "poll_period");
  runtime::detail::require_positive(options.stage_timeout, "stage_timeout");
  runtime::detail::require_positive(options.call_timeout, "call_timeout");
  impl_ = std::make_shared<Impl>(std::move(client), std::move(updater), std::move(options));
}

Task<void> Agent::run() const { return Impl::run(impl_); }
Result<void> Agent::health() const { return impl_->health(); }

}  // namespace davit::update
