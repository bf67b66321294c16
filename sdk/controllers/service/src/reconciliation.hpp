#pragma once

#include <algorithm>
#include <optional>

#include <davit/runtime/owner_id.hpp>

#include "dependencies.hpp"
#include "identity.hpp"
#include "transitions.hpp"

namespace davit::service {

/// Empty once the finalizer may come off.
using Outcome = std::optional<StatusUpdate>;

/// Turns the lack of a reply into a `Failure`.
inline broker::Reply reply_or_failure(const Result<broker::Reply>& reply) {
  if (reply) return *reply;
  const bool sent = may_have_taken_effect(reply.error().code);
  return broker::Failure{.error = reply.error(),
                         .aftermath = sent ? broker::Aftermath::orphan : broker::Aftermath::nothing,
                         .may_be_running = sent};
}

/// One reconcile of an instance or a binding: it observes, decides and carries out one action.
template <class T>
class Reconciliation {
 public:
  using Object = T;

  Reconciliation(Dependencies& deps, runtime::StatusWriter<T>& writer, History& history)
      : deps_(deps), writer_(writer), history_(history) {}
  virtual ~Reconciliation() = default;

  Task<Observation> observe() {
    const auto& metadata = writer_.metadata();
    parameters_ = co_await read_parameters(deps_.client, metadata.ns, object_.spec.parameters);
    if (!parameters_ && is_transient(parameters_.error().code)) co_return fail(parameters_.error());
    history_.catch_up(metadata.uid, record_, parameters_);
    secrets_.add_sent(record_, history_);
    DAVIT_CO_TRY(const auto drift, co_await observe_drift());
    const auto alive =
        runtime::is_abandoned(metadata) == false ? Intent::keep : Intent::leave_alone;
    co_return Observation{
        .phase = record_.phase,
        .intent = metadata.deletion_timestamp ? Intent::remove : alive,
        .drift = drift,
        .due = !waits_for(record_.next_call) && !waits_for(history_.next_poll),
        .throttled = waits_for(record_.retry_after).has_value(),
        .has_bindings = !bindings_.empty(),
        .read_only = record_.conditions.is_true(runtime::held_condition),
        .may_be_in_use = history_.may_be_in_use(),
        .may_have_leftovers = history_.may_be_in_use() || history_.unclear_failure,
        .check_due = history_.next_check <= context_.clock->now(),
        .lost = record_.lost};
  }

  Task<Outcome> run() {
    DAVIT_CO_TRY(const auto seen, co_await observe());
    switch (decide(seen)) {
      case Action::create:
        co_return co_await call(Work::create);
      case Action::update:
        co_return co_await call(Work::update);
      case Action::remove:
        if (const auto same = co_await check_same_broker(); !same) {
          co_return retry_blocked(Work::remove, same.error());
        }
        co_return co_await call(Work::remove);
      case Action::mitigate:
        co_return co_await call(Work::mitigate);
      case Action::poll:
        co_return co_await poll();
      case Action::fetch_credentials:
        co_return co_await fetch_credentials();
      case Action::verify:
        co_return co_await verify();
      case Action::check_before_mitigation:
        co_return co_await check_before_mitigation(seen.drift);
      case Action::remove_leftovers:
        co_return co_await remove_leftovers();
      case Action::wait:
        co_return conclude({});
      case Action::wait_for_bindings:
        co_return traits.deletion.blocked("Delete its ServiceBindings first: " +
                                          list_names(bindings_));
      case Action::wait_for_parameters:
        co_return retry_blocked(work_of(record_.phase), parameters_.error());
      case Action::wait_for_access:
        co_return held(work_of(record_.phase));
      case Action::report_lost:
        co_return lost();
      case Action::rest:
        co_return rest(seen.drift);
      case Action::stand_by:
        co_return left_alone();
      case Action::release:
        co_return co_await release();
    }
    std::unreachable();
  }

 protected:
  static constexpr const Traits& traits = traits_of<T>;

  /// How the spec stands to what the broker has. It also fills `bindings_`, and adds to `secrets_`.
  virtual Task<SpecDrift> observe_drift() = 0;
  /// Where to create it, or what to update it to. An error says what is missing.
  virtual Task<ResolvedPlan> resolve_plan() = 0;
  /// Where it would be if a creation had succeeded, for a record that has no id.
  virtual Task<ResolvedPlan> locate() = 0;
  /// Whether its ServiceBroker has ever shown a catalog.
  [[nodiscard]] virtual bool broker_has_answered() const = 0;
  /// Whether the broker can be asked whether it holds it.
  virtual Task<bool> is_retrievable() = 0;
  [[nodiscard]] virtual broker::Subject subject() const = 0;

  // Only a binding has credentials.
  virtual Task<Outcome> fetch_credentials() { co_return conclude({}); }
  virtual Task<Outcome> store_credentials(broker::Credentials /*given*/) { co_return conclude({}); }
  virtual Task<void> remove_credentials() { co_return ok(); }

  Task<BrokerPermit> open_broker() { return deps_.brokers.open(broker_key(record_.placement)); }

  Task<broker::Reply> send(broker::Broker& broker, Work work) const {
    // The transport checks too, but an embedder's own `Broker` may not use it.
    DAVIT_CO_CHECK(context_.check_may_write());
    if (deletes(work)) {
      co_return co_await (traits.is_binding ? broker.unbind(subject())
                                            : broker.deprovision(subject()));
    }
    const auto& ns = object_.metadata.ns;
    const auto& cluster = deps_.options.cluster_id;
    json::Object context{{"platform", "kubernetes"}, {"namespace", ns}, {"clusterid", cluster}};
    if (!traits.is_binding) context["instance_name"] = object_.metadata.name;
    if (work == Work::create) {
      const broker::Creation creation{subject(), parameters_->values, context, cluster, ns};
      co_return co_await (traits.is_binding ? broker.bind(creation) : broker.provision(creation));
    }
    // What the user has not changed is left out, as the specification asks.
    broker::Change change{.subject = subject(), .context = context};
    if (record_.uncertain || record_.attempted.plan.id != record_.applied.plan.id) {
      change.new_plan_id = record_.attempted.plan.id;
    }
    if (record_.uncertain || !record_.attempted.same_parameters(record_.applied)) {
      change.parameters = parameters_->values;
    }
    // The plan was only renamed. An update of nothing but the context needs the broker's consent.
    if (change.new_plan_id.empty() && !change.parameters) co_return broker::Done();
    co_return co_await broker.update(std::move(change));
  }

  /// Asks to be back when the next call is due.
  [[nodiscard]] StatusUpdate conclude(StatusUpdate update) const {
    const auto wait = std::max({waits_for(record_.next_call), waits_for(record_.retry_after),
                                waits_for(history_.next_poll)});
    if (wait || record_.next_call) update.next = runtime::Requeue::after(wait.value_or(Duration()));
    return update;
  }

  /// Says what the work lacks, and asks to be back after a while.
  [[nodiscard]] StatusUpdate retry_blocked(Work work, const Error& error) const {
    auto update = traits.verb(work).blocked(error.message);
    if (work == Work::remove && error.code == Code::not_found) {
      update.message += fmt::format(". Bring it back, or annotate this object {}=true",
                                    runtime::abandon_annotation);
    }
    update.next = runtime::Requeue::after(deps_.options.retry_period);
    return update;
  }

  [[nodiscard]] StatusUpdate held(Work work) const {
    auto update = traits.verb(work).blocked(fmt::format(
        "Nothing is changed at the broker: see the condition {}", runtime::held_condition));
    // It may well be ready, but only a repeat of its creation would tell.
    return record_.restored ? StatusUpdate{std::nullopt, update.reason, update.message} : update;
  }

  Dependencies& deps_;
  runtime::StatusWriter<T>& writer_;
  History& history_;
  const Context& context_ = deps_.client.context();
  const T& object_ = writer_.object();
  Record& record_ = writer_.status();
  Result<Parameters> parameters_;
  /// The names of an instance's bindings.
  std::vector<std::string> bindings_;
  KnownSecrets secrets_;
  Transitions transitions_{record_, history_, traits, deps_.options, context_, secrets_};

 private:
  enum class Presence { present, absent, not_retrievable };

  Task<Outcome> call(Work work) {
    Result<ResolvedPlan> resolved = ResolvedPlan::of(record_);
    if (!deletes(work)) resolved = co_await resolve_plan();
    if (!resolved) co_return retry_blocked(work, resolved.error());
    const auto key = broker_key(resolved->placement);
    const auto permit = co_await deps_.brokers.open(key);
    if (!permit) co_return retry_blocked(work, permit.error());
    Semaphore::Permit first_use;
    if (!record_.broker_may_hold_it()) {
      DAVIT_CO_TRY(first_use, co_await deps_.brokers.lock_users(key));
      const auto kept = co_await deps_.brokers.hold(key);
      // Leftovers are removed even through a ServiceBroker that is being deleted.
      if (!kept && !deletes(work)) co_return retry_blocked(work, kept.error());
    }

    if (!deletes(work)) {
      place(*resolved);
      if (work == Work::create) record_.broker_url = broker_url();
      auto config = parameters_->config;
      config.plan = resolved->plan;
      transitions_.attempt(config);
    }
    transitions_.begin(work);
    auto intent = traits.verb(work).in_progress("The broker is being called");
    intent.severity = Severity::quiet;
    // While a call is retried, its last failure says more.
    if (record_.failures == 0) set_conditions(writer_, intent);
    DAVIT_CO_CHECK(co_await writer_.commit_before_call());
    first_use.reset();
    // The Secret of a bind whose success was never stored would pass for that of the next one.
    if (work == Work::mitigate) DAVIT_CO_CHECK(co_await remove_credentials());

    auto& broker = *permit->broker;
    const auto reply = reply_or_failure(co_await send(broker, work));
    if (transitions_.needs_search(reply)) {
      if (history_.may_be_in_use() && co_await is_retrievable() == true &&
          co_await fetch(broker) == Presence::absent) {
        history_.success = History::Success::none;
      }
      co_return conclude(transitions_.on_search(co_await last_operation(broker, ""), reply));
    }
    auto status = transitions_.on_reply(reply);
    const auto* done = std::get_if<broker::Done>(&reply);
    if (done != nullptr && work == Work::create && traits.is_binding) {
      co_return co_await store_credentials(done->credentials);
    }
    co_return conclude(std::move(status));
  }

  Task<Outcome> poll() {
    const auto permit = co_await open_broker();
    if (!permit) co_return retry_blocked(work_of(record_.phase), permit.error());
    const auto progress = co_await last_operation(*permit->broker, record_.operation);
    co_return conclude(transitions_.on_progress(progress));
  }

  StatusUpdate rest(SpecDrift drift) {
    auto status = transitions_.at_rest(drift);
    status.repeat_event = false;
    const auto* shown = record_.conditions.find(synced_condition);
    if (status.status == true && shown != nullptr && shown->status == true) {
      status.reason = shown->reason;
    }
    return conclude(std::move(status));
  }

  Task<Outcome> release() {
    DAVIT_CO_CHECK(co_await remove_credentials());
    co_return std::nullopt;
  }

  // What follows asks the broker what it holds, because the record may be wrong about that.

  Task<Outcome> verify() {
    const auto presence = co_await fetch();
    transitions_.put_off_check(presence ? std::nullopt : presence.error().retry_after);
    if (presence == Presence::present) record_.lost = false;
    if (presence == Presence::present || record_.broker_url.empty()) {
      record_.broker_url = broker_url();
    }
    if (presence == Presence::absent && !std::exchange(record_.lost, true)) co_return lost();
    co_return StatusUpdate{.next = runtime::Requeue::after(Duration::zero())};
  }

  /// Fails if the ServiceBroker's URL has changed to that of a broker that lacks the resource. That
  /// would answer the deletion with 410, and the resource would be left behind.
  Task<void> check_same_broker() {
    const auto url = broker_url();
    if (!record_.established() || record_.broker_url.empty() || record_.broker_url == url) {
      co_return ok();
    }
    const auto key = broker_key(record_.placement);
    DAVIT_CO_TRY(const auto catalog,
                 co_await deps_.brokers.catalog(key, deps_.options.sync_period));
    DAVIT_CO_TRY(const auto presence, co_await fetch());
    if (presence == Presence::absent ||
        std::ranges::count(catalog->services, record_.placement.service_id, &broker::Service::id) ==
            0) {
      co_return fail(Code::failed_precondition,
                     "It was made at {}, and the broker at {} does not have it. Set the URL of "
                     "ServiceBroker {} back, or annotate this object {}=true",
                     record_.broker_url, url, key.name, runtime::abandon_annotation);
    }
    record_.broker_url = url;
    co_return ok();
  }

  /// The failure may be one that a retry has since overcome. Unless the broker shows that it was
  /// not, the creation is repeated instead, which adopts whatever is there.
  Task<Outcome> check_before_mitigation(SpecDrift drift) {
    const auto presence = co_await fetch();
    if (!presence && presence.error().retry_after) {
      co_return conclude(transitions_.on_mitigation_blocked(presence.error().retry_after));
    }
    std::optional<bool> unused = presence == Presence::absent;
    if (unused == false && drift == SpecDrift::refused) {
      DAVIT_CO_TRY(unused,
                   co_await creation_is_still_failed(presence == Presence::not_retrievable));
    }
    if (!unused.has_value()) co_return conclude(transitions_.on_mitigation_blocked());
    if (*unused) {
      history_.success = History::Success::none;
      co_return co_await call(Work::mitigate);
    }
    if (!parameters_) co_return retry_blocked(Work::create, parameters_.error());
    co_return co_await call(Work::create);
  }

  /// Whether the recorded failure is the last word on what the broker holds. Empty if that is
  /// unclear: some brokers answer a repeat of a failed creation with 200.
  Task<std::optional<bool>> creation_is_still_failed(bool may_repeat) {
    const auto permit = co_await open_broker();
    if (!permit) co_return std::nullopt;
    const auto last = co_await last_operation(*permit->broker, "");
    if (last.state == broker::Progress::State::unknown) co_return std::nullopt;
    if (last.state != broker::Progress::State::failed) co_return false;
    if (!may_repeat || record_.uncertain || history_.success == History::Success::seen) {
      co_return std::nullopt;
    }
    // The last operation may be an update of a later success. Only a 202 rules that out: a broker
    // answers 200 or 409 for what is complete.
    transitions_.note_call();
    DAVIT_CO_CHECK(co_await writer_.commit_before_call());
    const auto reply = co_await send(*permit->broker, Work::create);
    if (reply && std::holds_alternative<broker::Accepted>(*reply)) co_return true;
    co_return std::nullopt;
  }

  Task<Outcome> remove_leftovers() {
    Result<ResolvedPlan> resolved = ResolvedPlan::of(record_);
    if (record_.owner.empty()) resolved = co_await locate();
    if (resolved) {
      const auto catalog = co_await deps_.brokers.catalog(broker_key(resolved->placement),
                                                          deps_.options.sync_period);
      if (!catalog) resolved = fail(catalog.error());
    }
    if (!resolved) {
      // A broker or a plan that was never there has made nothing, and must not hold up the
      // deletion.
      const auto code = resolved.error().code;
      const bool may_pass =
          is_transient(code) || code == Code::unauthenticated || code == Code::permission_denied;
      if (!may_pass || !broker_has_answered()) co_return co_await release();
      co_return retry_blocked(Work::remove, resolved.error());
    }
    place(*resolved);
    record_.attempted.plan = resolved->plan;
    co_return co_await call(Work::remove);
  }

  Task<Presence> fetch() {
    DAVIT_CO_TRY(const bool retrievable, co_await is_retrievable());
    if (!retrievable) co_return Presence::not_retrievable;
    DAVIT_CO_TRY(const auto permit, co_await open_broker());
    co_return co_await fetch(*permit.broker);
  }

  Task<Presence> fetch(broker::Broker& broker) {
    const auto reply = reply_or_failure(co_await (
        traits.is_binding ? broker.fetch_binding(subject()) : broker.fetch_instance(subject())));
    const auto* failure = std::get_if<broker::Failure>(&reply);
    if (failure == nullptr) co_return Presence::present;
    if (failure->error.code == Code::unsupported) co_return Presence::not_retrievable;
    if (failure->error.code != Code::not_found) co_return fail(failure->error);
    // A gateway that has no route to the broker has no catalog either.
    if (failure->empty_body) DAVIT_CO_CHECK(co_await broker.catalog());
    co_return Presence::absent;
  }

  /// With no reply, the state is unknown.
  boost::asio::awaitable<broker::Progress> last_operation(broker::Broker& broker,
                                                          std::string name) {
    const auto reply = co_await broker.last_operation(subject(), std::move(name));
    if (reply) co_return *reply;
    co_return broker::Progress{.summary = reply.error().message,
                               .retry_after = reply.error().retry_after};
  }

  [[nodiscard]] StatusUpdate lost() const {
    return warning("Lost", fmt::format("The broker has no {} {}. Bring it back at the broker, or "
                                       "delete this object and make it again to get a new one",
                                       traits.noun, external_id(record_.owner)));
  }

  [[nodiscard]] StatusUpdate left_alone() const {
    if (!runtime::is_abandoned(object_.metadata).has_value()) {
      return warning("InvalidAnnotation",
                     fmt::format("{} must be true or false; until then the broker is not called",
                                 runtime::abandon_annotation));
    }
    return {std::nullopt, "Abandoned",
            fmt::format("The broker is not called while {} is set", runtime::abandon_annotation)};
  }

  /// Gives the record its id, if it has none, and its place.
  void place(const ResolvedPlan& resolved) {
    if (record_.owner.empty())
      record_.owner = runtime::derive_owner_id(T::resource, object_.metadata);
    record_.placement = resolved.placement;
  }

  [[nodiscard]] kube::ObjectKey broker_key(const Placement& placement) const {
    return {.name = placement.broker, .ns = object_.metadata.ns};
  }

  [[nodiscard]] std::string broker_url() const {
    const auto found = deps_.broker_objects->find(broker_key(record_.placement));
    return found ? found->spec.url : record_.broker_url;
  }

  /// Empty if the time has come.
  [[nodiscard]] std::optional<Duration> waits_for(std::optional<WallTime> time) const {
    const auto now = context_.clock->wall_now();
    const auto& options = deps_.options;
    const auto longest = std::max(
        {longest_retry_after, options.backoff.limit, options.request_timeout, options.poll_period});
    // A time far beyond any wait was stored by a clock that was wrong.
    const Duration wait = time.value_or(now) - now;
    return wait > Duration::zero() && wait / 2 <= longest ? std::optional(wait) : std::nullopt;
  }
};

}  // namespace davit::service
