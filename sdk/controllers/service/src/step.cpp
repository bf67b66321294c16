#include "step.hpp"

#include <algorithm>

#include "identity.hpp"
#include "intent.hpp"
#include "requests.hpp"

namespace davit::service {

Step::Step(Dependencies& deps, Managed& managed, SentSecrets& sent, Object object)
    : deps_(deps),
      managed_(managed),
      sent_(sent),
      object_(std::move(object)),
      record_(object_.record),
      history_(object_.history),
      transitions_(record_, history_, managed.traits(), deps.options, deps.client.context(),
                   redactor_) {
  if (const auto* synced = record_.conditions.find(synced_condition)) shown_ = *synced;
}

Task<Outcome> Step::run() {
  DAVIT_CO_TRY(const auto seen, co_await observe());
  const auto action = decide(seen);
  if (!deps_.client.options().dry_run) co_return co_await carry_out(action, seen.drift);
  if (calls_broker(action)) {
    deps_.client.context().log->info("dry run: would call the broker",
                                     {{"action", to_string(action)},
                                      {"kind", object_.resource.kind},
                                      {"object", object_.metadata.key().to_string()}});
  }
  co_return Outcome{.store = false};
}

Task<Observation> Step::observe() {
  parameters_ = co_await read_parameters(deps_.client, object_.metadata.ns, object_.parameters);
  if (!parameters_ && is_transient(parameters_.error().code)) co_return fail(parameters_.error());
  redactor_ = sent_.recall(object_.metadata.key(), record_, parameters_ ? &*parameters_ : nullptr);
  DAVIT_CO_TRY(dependents_, co_await managed_.find_dependents(redactor_));
  co_return Observation{.phase = record_.phase,
                        .intent = intent_of(object_.metadata),
                        .drift = managed_.drift(parameters_, dependents_),
                        .due = std::max(wait_until(record_.next_call),
                                        wait_until(history_.next_poll)) == Duration::zero(),
                        .throttled = wait_until(record_.retry_after) > Duration::zero(),
                        .has_bindings = !dependents_.bindings.empty(),
                        .read_only = object_.read_only,
                        .may_be_in_use = history_.may_be_in_use(),
                        .may_have_leftovers = history_.may_be_in_use() || history_.unclear_failure,
                        .check_due = !deps_.client.options().dry_run &&
                                     history_.next_check <= deps_.client.context().clock->now(),
                        .lost = record_.lost};
}

Task<Outcome> Step::carry_out(Action action, SpecDrift drift) {
  switch (action) {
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
      co_return co_await check_before_mitigation(drift);
    case Action::remove_leftovers:
      co_return co_await remove_leftovers();
    case Action::wait:
      co_return Outcome{.next = when_next_due()};
    case Action::wait_for_bindings:
      co_return idle(blocked(managed_.traits().deletion, "Delete its ServiceBindings first: " +
                                                             list_names(dependents_.bindings)));
    case Action::wait_for_parameters:
      co_return retry_blocked(work_of(record_.phase), parameters_.error());
    case Action::wait_for_access:
      co_return idle(held(managed_.traits().verb(work_of(record_.phase)), record_));
    case Action::report_lost:
      co_return idle(lost(managed_.traits(), record_));
    case Action::rest:
      co_return rest(drift);
    case Action::stand_by:
      co_return idle(why_left_alone(object_.metadata));
    case Action::release:
      co_return co_await release();
    case Action::abandon:
      co_return abandon();
  }
  std::unreachable();
}

Task<Outcome> Step::call(Work work) {
  const bool sends_config = work == Work::create || work == Work::update;
  Result<ResolvedPlan> resolved = ResolvedPlan{.placement = record_.placement};
  if (sends_config) resolved = co_await managed_.resolve_plan();
  if (!resolved) co_return retry_blocked(work, resolved.error());
  const auto key = broker_key(resolved->placement);
  const auto permit = co_await deps_.brokers.open(key);
  if (!permit) co_return retry_blocked(work, permit.error());
  Semaphore::Permit first_use;
  if (!record_.broker_may_hold_it()) {
    DAVIT_CO_TRY(first_use, co_await deps_.brokers.lock_users(key));
    const auto kept = co_await deps_.brokers.hold(key);
    // Leftovers are removed even through a ServiceBroker that is being deleted.
    if (!kept && sends_config) co_return retry_blocked(work, kept.error());
  }

  if (sends_config) {
    place(*resolved);
    if (work == Work::create) record_.broker_url = broker_url();
    auto config = parameters_->config;
    config.plan = resolved->plan;
    transitions_.attempt(config);
  }
  const auto intent = transitions_.begin(work);
  // While a call is retried, its last failure says more.
  if (record_.failures == 0) set_conditions(intent);
  DAVIT_CO_CHECK(co_await object_.commit());
  first_use.reset();
  // The Secret of a bind whose success was never stored would pass for that of the next one.
  if (work == Work::mitigate) DAVIT_CO_CHECK(co_await managed_.clean_up());

  const auto answer = co_await send(*permit->broker, work);
  const auto reply = reply_or_failure(answer);
  if (transitions_.needs_search(reply)) {
    DAVIT_CO_TRY(auto found, co_await explain_conflict(*permit->broker));
    if (found) co_return conclude(*std::move(found));
  }
  auto status = transitions_.on_reply(reply);
  const auto* done = std::get_if<broker::Done>(&reply);
  if (done != nullptr && work == Work::create && managed_.traits().is_binding) {
    co_return co_await store_credentials(done->credentials);
  }
  co_return conclude(std::move(status));
}

Task<Outcome> Step::poll() {
  const auto permit = co_await deps_.brokers.open(broker_key(record_.placement));
  if (!permit) co_return retry_blocked(work_of(record_.phase), permit.error());
  const auto progress =
      co_await permit->broker->last_operation(managed_.subject(), record_.operation);
  if (progress) co_return conclude(transitions_.on_progress(*progress));
  co_return conclude(transitions_.on_progress(
      {.summary = progress.error().message, .retry_after = progress.error().retry_after}));
}

// A broker that cannot fetch a binding answers a repeat of the bind with the credentials.
Task<Outcome> Step::fetch_credentials() {
  const bool retrievable = record_.placement.bindings_retrievable;
  if (!retrievable && object_.read_only) co_return idle(held(managed_.traits().creation, record_));
  if (!retrievable && !parameters_) co_return retry_blocked(Work::create, parameters_.error());
  const auto resolved = co_await managed_.resolve_plan();
  if (!resolved) co_return retry_blocked(Work::create, resolved.error());
  const auto permit = co_await deps_.brokers.open(broker_key(record_.placement));
  if (!permit) co_return retry_blocked(Work::create, permit.error());
  transitions_.note_call();
  DAVIT_CO_CHECK(co_await object_.commit());

  auto request =
      retrievable ? managed_.fetch(*permit->broker) : send(*permit->broker, Work::create);
  const auto answer = co_await std::move(request);
  const auto reply = reply_or_failure(answer);
  if (const auto* done = std::get_if<broker::Done>(&reply)) {
    co_return co_await store_credentials(done->credentials);
  }
  broker::Failure failure{.error = {.message = "the broker is still working on the binding"}};
  if (const auto* refusal = std::get_if<broker::Failure>(&reply)) failure = *refusal;
  co_return conclude(transitions_.on_credentials_lost(failure));
}

Task<Outcome> Step::store_credentials(broker::Credentials credentials) {
  if (!credentials.empty()) {
    record_.had_credentials = true;
  } else if (record_.had_credentials && !dependents_.has_credentials) {
    co_return conclude(transitions_.on_credentials_lost(
        {.error = {.message = "the broker does not hand them over again; make a new binding"}}));
  }
  for (const auto& entry : credentials) redactor_.hide_credential(entry.second);
  const auto stored = co_await managed_.store_credentials(std::move(credentials));
  if (stored) co_return conclude(transitions_.on_credentials_stored());
  co_return conclude(transitions_.on_credentials_lost(
      {.error = {.message = "the Secret was not written"}, .words = stored.error().message}));
}

Outcome Step::rest(SpecDrift drift) {
  auto status = transitions_.at_rest(drift);
  if (status.kind == StatusUpdate::Kind::settled && shown_.status == true)
    status.reason = shown_.reason;
  return conclude(std::move(status));
}

Task<Outcome> Step::release() {
  DAVIT_CO_CHECK(co_await managed_.clean_up());
  co_return Outcome{.release = true};
}

Outcome Step::abandon() const {
  Outcome outcome{.release = true};
  if (record_.broker_may_hold_it()) {
    outcome.event =
        StatusUpdate{.kind = StatusUpdate::Kind::warning,
                     .reason = "Abandoned",
                     .message = fmt::format("ServiceBroker {} may still hold {}",
                                            record_.placement.broker, external_id(record_.owner))};
  }
  return outcome;
}

kube::ObjectKey Step::broker_key(const Placement& placement) const {
  return {.name = placement.broker, .ns = object_.metadata.ns};
}

std::string Step::broker_url() const {
  const auto object = deps_.broker_objects->find(broker_key(record_.placement));
  return object ? object->spec.url : record_.broker_url;
}

Task<broker::Reply> Step::send(broker::Broker& broker, Work work) {
  // The transport checks too, but an embedder's own `Broker` may not use it.
  DAVIT_CO_CHECK(deps_.client.context().check_may_write());
  const Request request{.managed = managed_,
                        .metadata = object_.metadata,
                        .record = record_,
                        .parameters = parameters_,
                        .options = deps_.options};
  co_return co_await request.send(broker, work);
}

void Step::set_conditions(const StatusUpdate& status) {
  show(status, record_, managed_.traits(), object_.metadata,
       deps_.client.context().clock->wall_now());
}

Outcome Step::conclude(StatusUpdate status) {
  set_conditions(status);
  Outcome outcome{.next = when_next_due()};
  if (status.news || status.reason != shown_.reason) outcome.event = std::move(status);
  return outcome;
}

Outcome Step::idle(StatusUpdate status) {
  auto outcome = conclude(std::move(status));
  outcome.next = runtime::Requeue::never();
  return outcome;
}

Outcome Step::retry_blocked(Work work, const Error& error) {
  auto outcome = conclude(blocked(managed_.traits().verb(work), error.message));
  outcome.next = runtime::Requeue::after(deps_.options.retry_period);
  return outcome;
}

runtime::Requeue Step::when_next_due() const {
  const auto wait = std::max({wait_until(record_.next_call), wait_until(record_.retry_after),
                              wait_until(history_.next_poll)});
  if (wait == Duration::zero() && !record_.next_call) return runtime::Requeue::never();
  return runtime::Requeue::after(wait);
}

Duration Step::wait_until(std::optional<WallTime> time) const {
  const auto now = deps_.client.context().clock->wall_now();
  const auto& options = deps_.options;
  const auto longest = std::max(
      {longest_retry_after, options.backoff.limit, options.request_timeout, options.poll_period});
  // A time far beyond any wait was stored by a clock that was wrong.
  const Duration wait = time.value_or(now) - now;
  return wait > Duration::zero() && wait / 2 <= longest ? wait : Duration::zero();
}

}  // namespace davit::service
