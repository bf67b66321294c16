#include <davit/core/concurrency.hpp>
#include <davit/drain/removal.hpp>
#include <davit/kube/labels.hpp>
#include <davit/runtime/controller.hpp>
#include <davit/runtime/retry_on_conflict.hpp>
#include <davit/update/agent.hpp>

#include "agent_decision.hpp"
#include "shadow_decision.hpp"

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
    DAVIT_CO_TRY(const auto found, co_await kube::Api<NodeShadow>(client_).find(key));
    if (!found) co_return Requeue::never();
    auto shadow = *found;
    const auto action = next_action(shadow, unspent_claim_);
    if (action != AgentAction::check && client_.options().dry_run) {
      log().info("a dry run leaves the update alone", {{"state", to_string(shadow.spec.state)}});
      co_return Requeue::never();
    }
    DAVIT_CO_TRY(auto report, co_await carry_out(action, shadow));
    report.status.problem = continued(shadow.status.problem, report.status.problem);
    // Another order, or another agent's report, may have overtaken this one.
    const auto set = runtime::as_modifier<NodeShadow>([&](NodeShadow& fresh) {
      if (!is_new_order(&shadow, &fresh) && fresh.status == shadow.status)
        fresh.status = report.status;
    });
    const auto written =
        co_await runtime::retry_on_conflict(client_, shadow, kube::Part::status, set);
    if (!written && written.error().code != Code::not_found) co_return fail(written.error());
    co_return report.next;
  }

 private:
  using Status = NodeShadow::Status;
  using Requeue = runtime::Requeue;

  struct Report {
    Status status;
    Requeue next;
  };

  [[nodiscard]] Logger& log() const { return *client_.context().log; }
  [[nodiscard]] Clock& clock() const { return *client_.context().clock; }
  [[nodiscard]] Requeue poll() const { return Requeue::after(options_.poll_period); }

  /// A claim of the reboot replaces `shadow` with what was stored.
  Task<Report> carry_out(AgentAction action, NodeShadow& shadow) {
    switch (action) {
      case AgentAction::wait:
        co_return Report{shadow.status};
      case AgentAction::check:
        co_return co_await check(shadow);
      case AgentAction::stage:
      case AgentAction::recheck:
      case AgentAction::claim_reboot:
        co_return co_await follow_order(action, shadow);
      case AgentAction::reboot:
        co_return co_await reboot(shadow);
      case AgentAction::await_boot:
        co_return co_await await_boot(shadow);
      case AgentAction::check_health:
        co_return co_await check_health(shadow.status, State::monitoring);
      case AgentAction::give_up:
        co_return give_up(shadow, "StatusLost", "the agent has no record of staging this attempt");
    }
    std::unreachable();
  }

  /// Fails for what the shadow could not hold.
  Task<Versions> read_versions() {
    DAVIT_CO_TRY(auto versions,
                 co_await with_deadline(clock(), options_.call_timeout, updater_->check()));
    DAVIT_CO_CHECK(check_version(versions.current));
    if (!versions.available.empty()) DAVIT_CO_CHECK(check_version(versions.available));
    if (versions.boot_id.empty() || check_version(versions.boot_id)) co_return versions;
    co_return fail(Code::invalid_argument,
                   "the boot ID has characters that a version may not have");
  }

  Task<Report> check(const NodeShadow& shadow) {
    const auto versions = co_await read_versions();
    const auto later = Requeue::after(options_.check_period);
    auto status = blank_status(shadow, State::idle);
    if (!versions)
      co_return Report{with_problem(status, "CheckFailed", versions.error().message), later};
    note_versions(status, *versions);
    if (!shadow.spec.awaiting_health || client_.options().dry_run) co_return Report{status, later};
    DAVIT_CO_TRY(const auto report, co_await check_health(status, State::idle));
    co_return Report{report.status, poll()};
  }

  /// Takes the next step before a reboot, unless the Node has outlived the order.
  Task<Report> follow_order(AgentAction action, NodeShadow& shadow) {
    const bool staging = action == AgentAction::stage;
    const auto versions = co_await read_versions();
    if (!versions) {
      co_return try_again(staging ? blank_status(shadow, State::idle) : shadow.status,
                          versions.error());
    }
    if (const auto why = why_outdated(shadow, *versions)) {
      auto report = give_up(shadow, std::string(outdated_reason), *why);
      note_versions(report.status, *versions);
      co_return report;
    }
    if (action == AgentAction::claim_reboot)
      co_return co_await claim_reboot(shadow, versions->boot_id);
    auto status = shadow.status;
    if (staging) {
      const auto staged = co_await stage(shadow.spec.version);
      if (!staged) co_return give_up(shadow, "StageFailed", staged.error().message);
      status = blank_status(shadow, State::staged);
      status.boot_id = versions->boot_id;
    }
    status.problem.reset();
    status.recheck = shadow.spec.recheck;
    co_return Report{status};
  }

  Task<void> stage(std::string version) {
    DAVIT_CO_CHECK(check_version(version));
    log().info("staging", {{"version", version}});
    co_return co_await with_deadline(clock(), options_.stage_timeout, updater_->stage(version));
  }

  Task<Report> claim_reboot(NodeShadow& shadow, std::string boot_id) {
    // The controller takes the order back too, but it may be down or behind.
    const auto node = co_await kube::Api<kube::Node>(client_).find({.name = options_.node_name});
    if (!node) co_return try_again(shadow.status, node.error(), "NodeUnreadable");
    if (!*node || !(*node)->spec.unschedulable)
      co_return give_up(shadow, "Uncordoned", uncordoned_message);
    if (drain::is_being_removed(**node)) {
      co_return Report{with_problem(shadow.status, "NodeBeingRemoved", removal_message), poll()};
    }
    auto claimed = shadow;
    claimed.status.problem.reset();
    claimed.status.boot_id = std::move(boot_id);
    claimed.status.reboot_claim = unspent_claim_ = client_.context().random->uuid();
    // No retry on a conflict: the order to reboot may have been withdrawn.
    DAVIT_CO_TRY(shadow, co_await kube::Api<NodeShadow>(client_).update(shadow, claimed,
                                                                        kube::Part::status));
    co_return co_await reboot(shadow);
  }

  Task<Report> reboot(const NodeShadow& shadow) {
    unspent_claim_.clear();
    // A restore of etcd may have lost the claim while the Node is still going down.
    const std::pair attempt(shadow.metadata.uid, shadow.spec.attempt);
    if (std::exchange(last_reboot_, attempt) == attempt) co_return Report{shadow.status, poll()};
    const auto& version = shadow.spec.version;
    log().info("rebooting", {{"version", version}});
    const auto started =
        co_await with_deadline(clock(), options_.call_timeout, updater_->reboot(version));
    if (!started && !may_have_taken_effect(started.error().code)) {
      last_reboot_ = {};
      co_return give_up(shadow, "RebootFailed", started.error().message);
    }
    if (!started)
      log().warning("the reboot may not have begun", {{"error", started.error().message}});
    co_return Report{shadow.status, poll()};
  }

  Task<Report> await_boot(const NodeShadow& shadow) {
    auto status = shadow.status;
    const auto versions = co_await read_versions();
    if (!versions) co_return try_again(status, versions.error());
    const bool boot_known = !versions->boot_id.empty() && !status.boot_id.empty();
    const bool booted = boot_known && versions->boot_id != status.boot_id;
    const bool on_version = versions->current == shadow.spec.version;
    if (booted && !on_version) {
      co_return give_up(shadow, "WrongVersion", "the Node came back on " + versions->current);
    }
    status.problem.reset();
    if (!on_version || (boot_known && !booted)) co_return Report{status, poll()};
    status.state = State::rebooted;
    note_versions(status, *versions);
    co_return Report{status};
  }

  Task<Report> check_health(Status status, State if_healthy) {
    const auto healthy = co_await with_deadline(clock(), options_.call_timeout, updater_->health());
    if (!healthy) co_return try_again(status, healthy.error(), std::string(unhealthy_reason));
    status.state = if_healthy;
    status.problem.reset();
    co_return Report{status};
  }

  static Status blank_status(const NodeShadow& shadow, State state) {
    return {.state = state,
            .attempt = shadow.spec.attempt,
            .current_version = shadow.status.current_version,
            .available_version = shadow.status.available_version};
  }

  static void note_versions(Status& status, const Versions& versions) {
    status.current_version = versions.current;
    status.available_version = versions.available;
  }

  [[nodiscard]] Status with_problem(Status status, std::string reason, std::string_view why) const {
    log().warning("the update has a problem", {{"reason", reason}, {"error", why}});
    status.problem = make_cause(std::move(reason), why, clock().wall_now());
    return status;
  }

  [[nodiscard]] Report try_again(const Status& status, const Error& error,
                                 std::string reason = "CheckFailed") const {
    return {with_problem(status, std::move(reason), error.message), poll()};
  }

  [[nodiscard]] Report give_up(const NodeShadow& shadow, std::string reason,
                               std::string_view why) const {
    auto status = with_problem(shadow.status, std::move(reason), why);
    status.attempt = shadow.spec.attempt;
    status.failed = true;
    return {status};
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
  runtime::require_positive(options.check_period, "check_period");
  runtime::require_positive(options.poll_period, "poll_period");
  runtime::require_positive(options.stage_timeout, "stage_timeout");
  runtime::require_positive(options.call_timeout, "call_timeout");
  impl_ = std::make_shared<Impl>(std::move(client), std::move(updater), std::move(options));
}

Task<void> Agent::run() const { return Impl::run(impl_); }
Result<void> Agent::health() const { return impl_->health(); }

}  // namespace davit::update
