#include <davit/core/concurrency.hpp>
#include <davit/kube/labels.hpp>
#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/retry_on_conflict.hpp>
#include <davit/update/agent.hpp>

#include "wiring.hpp"

namespace davit::update {
namespace {

enum class Duty { wait, check, stage, claim_reboot, reboot, await_boot, check_health, give_up };

/// `unspent_claim` is the one that this process has written and not yet acted on.
Duty duty_for(const NodeShadow& shadow, std::string_view unspent_claim) {
  const auto& status = shadow.status;
  if (!shadow.in_progress()) return Duty::check;
  if (status.attempt != shadow.spec.attempt) {
    return shadow.spec.state == State::staged ? Duty::stage : Duty::give_up;
  }
  if (status.failed || shadow.reached()) return Duty::wait;
  switch (shadow.spec.state) {
    case State::idle:
    case State::draining:
      return Duty::wait;
    case State::staged:
      return Duty::stage;
    case State::rebooted:
      if (status.reboot_claim.empty()) return Duty::claim_reboot;
      return status.reboot_claim == unspent_claim ? Duty::reboot : Duty::await_boot;
    case State::monitoring:
      return Duty::check_health;
  }
  std::unreachable();
}

Result<Versions> validated(Versions versions) {
  DAVIT_CHECK(check_version(versions.current));
  if (!versions.available.empty()) DAVIT_CHECK(check_version(versions.available));
  if (!versions.boot_id.empty() && !check_version(versions.boot_id)) {
    return fail(Code::invalid_argument, "the boot ID has characters that a version may not have");
  }
  return versions;
}

/// Its own reports must not wake the agent: they would hurry its polls.
bool is_new_order(const NodeShadow* before, const NodeShadow* after) {
  return before == nullptr || after == nullptr || before->spec.state != after->spec.state ||
         before->spec.attempt != after->spec.attempt;
}

}  // namespace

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
    const auto duty = duty_for(*shadow, unspent_claim_);
    if (duty != Duty::check && client_.options().dry_run) {
      log().info("a dry run leaves the update alone", {{"state", to_string(shadow->spec.state)}});
      co_return runtime::Requeue::never();
    }
    co_return co_await carry_out(duty, *shadow);
  }

 private:
  using Status = NodeShadow::Status;
  using Requeue = runtime::Requeue;

  [[nodiscard]] Logger& log() const { return *client_.context().log; }
  [[nodiscard]] Clock& clock() const { return *client_.context().clock; }
  [[nodiscard]] Requeue poll() const { return Requeue::after(options_.poll_period); }

  Task<Requeue> carry_out(Duty duty, const NodeShadow& shadow) {
    switch (duty) {
      case Duty::wait:
        return report(shadow, shadow.status, Requeue::never());
      case Duty::check:
        return check(shadow);
      case Duty::stage:
        return stage(shadow);
      case Duty::claim_reboot:
        return claim_reboot(shadow);
      case Duty::reboot:
        return reboot(shadow);
      case Duty::await_boot:
        return await_boot(shadow);
      case Duty::check_health:
        return check_health(shadow);
      case Duty::give_up:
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
    co_return co_await report(shadow, status, Requeue::after(options_.check_period));
  }

  Task<Requeue> stage(const NodeShadow& shadow) {
    const auto& version = shadow.spec.version;
    auto staged = check_version(version);
    if (staged) {
      log().info("staging", {{"version", version}});
      staged = co_await with_deadline(clock(), options_.stage_timeout, updater_->stage(version));
    }
    if (!staged) co_return co_await give_up(shadow, "StageFailed", staged.error().message);
    co_return co_await report(shadow, blank_report(shadow, State::staged), Requeue::never());
  }

  Task<Requeue> claim_reboot(const NodeShadow& shadow) {
    const auto versions = co_await read_versions();
    if (!versions) co_return co_await try_again(shadow, "CheckFailed", versions.error().message);
    // The controller takes the order back too, but it may be down or behind.
    const kube::ObjectKey node_key{.name = options_.node_name};
    const auto node = co_await kube::Api<kube::Node>(client_).find(node_key);
    if (!node) co_return co_await try_again(shadow, "NodeUnreadable", node.error().message);
    if (!*node || !(*node)->spec.unschedulable) {
      co_return co_await give_up(shadow, "Uncordoned", std::string(uncordoned_message));
    }
    auto claimed = shadow;
    claimed.status.problem.reset();
    claimed.status.boot_id = versions->boot_id;
    claimed.status.reboot_claim = unspent_claim_ = client_.context().random->uuid();
    // No retry on a conflict: the order to reboot may have been withdrawn.
    DAVIT_CO_TRY(claimed, co_await kube::Api<NodeShadow>(client_).update(shadow, claimed,
                                                                         kube::Part::status));
    co_return co_await reboot(claimed);
  }

  Task<Requeue> reboot(const NodeShadow& shadow) {
    unspent_claim_.clear();
    const auto& version = shadow.spec.version;
    log().info("rebooting", {{"version", version}});
    const auto started =
        co_await with_deadline(clock(), options_.call_timeout, updater_->reboot(version));
    if (started) co_return poll();
    if (!may_have_taken_effect(started.error().code)) {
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
    if (!healthy) co_return co_await try_again(shadow, "Unhealthy", healthy.error().message);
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
