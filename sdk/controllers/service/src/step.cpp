#include "step.hpp"

#include <algorithm>

#include "identity.hpp"
#include "requests.hpp"
#include "wish.hpp"

namespace davit::service {

Step::Step(Tools& tools, Managed& managed, SentSecrets& sent, Object object)
    : tools_(tools),
      managed_(managed),
      sent_(sent),
      object_(std::move(object)),
      record_(object_.record),
      history_(object_.history),
      transitions_(record_, history_, managed.traits(), tools.options, tools.client.context(),
                   redactor_) {
  if (const auto* synced = record_.conditions.find(synced_condition)) shown_ = *synced;
}

Task<Outcome> Step::run() {
  DAVIT_CO_TRY(const auto seen, co_await observe());
  const auto action = decide(seen);
  if (!tools_.client.options().dry_run) co_return co_await carry_out(action, seen.gap);
  if (calls_broker(action)) {
    tools_.client.context().log->info("dry run: would call the broker",
                                      {{"action", to_string(action)},
                                       {"kind", object_.resource.kind},
                                       {"object", object_.metadata.key().to_string()}});
  }
  co_return Outcome{.store = false};
}

Task<Observation> Step::observe() {
  parameters_ = co_await read_parameters(tools_.client, object_.metadata.ns, object_.parameters);
  if (!parameters_ && is_transient(parameters_.error().code)) co_return fail(parameters_.error());
  redactor_ = sent_.recall(object_.metadata.key(), record_, parameters_ ? &*parameters_ : nullptr);
  DAVIT_CO_TRY(surroundings_, co_await managed_.look_around(redactor_));
  co_return Observation{.phase = record_.phase,
                        .wish = wish_of(object_.metadata),
                        .gap = managed_.gap(parameters_, surroundings_),
                        .due = std::max(wait_until(record_.next_call),
                                        wait_until(history_.next_poll)) == Duration::zero(),
                        .throttled = wait_until(record_.retry_after) > Duration::zero(),
                        .has_bindings = !surroundings_.bindings.empty(),
                        .read_only = object_.read_only,
                        .may_be_in_use = history_.may_be_in_use(),
                        .may_have_leftovers = history_.may_be_in_use() || history_.unclear_failure,
                        .check_due = !tools_.client.options().dry_run &&
                                     history_.next_check <= tools_.client.context().clock->now(),
                        .lost = record_.lost};
}

Task<Outcome> Step::carry_out(Action action, Gap gap) {
  switch (action) {
    case Action::create:
      co_return co_await call(Work::create);
    case Action::update:
      co_return co_await call(Work::update);
    case Action::remove:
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
      co_return co_await check_before_mitigation(gap);
    case Action::remove_leftovers:
      co_return co_await remove_leftovers();
    case Action::wait:
      co_return Outcome{.next = when_next_due()};
    case Action::wait_for_bindings:
      co_return idle(blocked(managed_.traits().deletion, "Delete its ServiceBindings first: " +
                                                             list_names(surroundings_.bindings)));
    case Action::wait_for_parameters:
      co_return hindered(work_of(record_.phase), parameters_.error());
    case Action::wait_for_access:
      co_return idle(held(managed_.traits().verb(work_of(record_.phase)), record_));
    case Action::report_lost:
      co_return idle(lost(managed_.traits(), record_));
    case Action::rest:
      co_return rest(gap);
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
  const bool sends_terms = work == Work::create || work == Work::update;
  Result<Offer> offer = Offer{.placement = record_.placement};
  if (sends_terms) offer = co_await managed_.offer();
  if (!offer) co_return hindered(work, offer.error());
  const auto key = broker_key(offer->placement);
  const auto link = co_await tools_.brokers.open(key);
  if (!link) co_return hindered(work, link.error());
  Semaphore::Permit first_use;
  if (!record_.broker_may_hold_it()) {
    DAVIT_CO_TRY(first_use, co_await tools_.brokers.lock_users(key));
    const auto kept = co_await tools_.brokers.hold(key);
    // Leftovers are removed even through a ServiceBroker that is being deleted.
    if (!kept && sends_terms) co_return hindered(work, kept.error());
  }

  if (sends_terms) {
    place(*offer);
    auto terms = parameters_->terms;
    terms.plan = offer->plan;
    transitions_.attempt(terms);
  }
  const auto intent = transitions_.begin(work);
  // While a call is retried, its last failure says more.
  if (record_.failures == 0) set_conditions(intent);
  DAVIT_CO_CHECK(co_await object_.commit());
  first_use.reset();
  // The Secret of a bind whose success was never stored would pass for that of the next one.
  if (work == Work::mitigate) DAVIT_CO_CHECK(co_await managed_.clean_up());

  const auto answer = co_await send(*link->broker, work);
  const auto reply = reply_or_failure(answer);
  if (transitions_.needs_search(reply)) {
    DAVIT_CO_TRY(auto found, co_await explain_conflict(*link->broker));
    if (found) co_return conclude(*std::move(found));
  }
  auto notice = transitions_.on_reply(reply);
  const auto* done = std::get_if<broker::Done>(&reply);
  if (done != nullptr && work == Work::create && managed_.traits().is_binding) {
    co_return co_await store_credentials(done->credentials);
  }
  co_return conclude(std::move(notice));
}

Task<Outcome> Step::poll() {
  const auto link = co_await tools_.brokers.open(broker_key(record_.placement));
  if (!link) co_return hindered(work_of(record_.phase), link.error());
  const auto progress =
      co_await link->broker->last_operation(managed_.subject(), record_.operation);
  if (progress) co_return conclude(transitions_.on_progress(*progress));
  co_return conclude(transitions_.on_progress(
      {.summary = progress.error().message, .retry_after = progress.error().retry_after}));
}

// A broker that cannot fetch a binding answers a repeat of the bind with the credentials.
Task<Outcome> Step::fetch_credentials() {
  const bool retrievable = record_.placement.bindings_retrievable;
  if (!retrievable && object_.read_only) co_return idle(held(managed_.traits().creation, record_));
  if (!retrievable && !parameters_) co_return hindered(Work::create, parameters_.error());
  const auto offer = co_await managed_.offer();
  if (!offer) co_return hindered(Work::create, offer.error());
  const auto link = co_await tools_.brokers.open(broker_key(record_.placement));
  if (!link) co_return hindered(Work::create, link.error());
  transitions_.note_call();
  DAVIT_CO_CHECK(co_await object_.commit());

  auto request = retrievable ? managed_.fetch(*link->broker) : send(*link->broker, Work::create);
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
  } else if (record_.had_credentials && !surroundings_.has_credentials) {
    co_return conclude(transitions_.on_credentials_lost(
        {.error = {.message = "the broker does not hand them over again; make a new binding"}}));
  }
  for (const auto& entry : credentials) redactor_.hide_credential(entry.second);
  const auto stored = co_await managed_.store_credentials(std::move(credentials));
  if (stored) co_return conclude(transitions_.on_credentials_stored());
  co_return conclude(transitions_.on_credentials_lost(
      {.error = {.message = "the Secret was not written"}, .words = stored.error().message}));
}

Outcome Step::rest(Gap gap) {
  auto notice = transitions_.at_rest(gap);
  if (notice.tone == Notice::Tone::settled && shown_.status == true) notice.reason = shown_.reason;
  return conclude(std::move(notice));
}

Task<Outcome> Step::release() {
  DAVIT_CO_CHECK(co_await managed_.clean_up());
  co_return Outcome{.release = true};
}

Outcome Step::abandon() const {
  Outcome outcome{.release = true};
  if (record_.broker_may_hold_it()) {
    outcome.event =
        Notice{.tone = Notice::Tone::trouble,
               .reason = "Abandoned",
               .message = fmt::format("ServiceBroker {} may still hold {}",
                                      record_.placement.broker, external_id(record_.owner))};
  }
  return outcome;
}

kube::ObjectKey Step::broker_key(const Placement& placement) const {
  return {.name = placement.broker, .ns = object_.metadata.ns};
}

Task<broker::Reply> Step::send(broker::Broker& broker, Work work) {
  // The transport checks too, but an embedder's own `Broker` may not use it.
  DAVIT_CO_CHECK(tools_.client.context().check_may_write());
  const Request request{.managed = managed_,
                        .metadata = object_.metadata,
                        .record = record_,
                        .parameters = parameters_,
                        .options = tools_.options};
  co_return co_await request.send(broker, work);
}

void Step::set_conditions(const Notice& notice) {
  show(notice, record_, managed_.traits(), object_.metadata,
       tools_.client.context().clock->wall_now());
}

Outcome Step::conclude(Notice notice) {
  set_conditions(notice);
  Outcome outcome{.next = when_next_due()};
  if (notice.news || notice.reason != shown_.reason) outcome.event = std::move(notice);
  return outcome;
}

Outcome Step::idle(Notice notice) {
  auto outcome = conclude(std::move(notice));
  outcome.next = runtime::Requeue::never();
  return outcome;
}

Outcome Step::hindered(Work work, const Error& error) {
  auto outcome = conclude(blocked(managed_.traits().verb(work), error.message));
  outcome.next = runtime::Requeue::after(tools_.options.retry_period);
  return outcome;
}

runtime::Requeue Step::when_next_due() const {
  const auto wait = std::max({wait_until(record_.next_call), wait_until(record_.retry_after),
                              wait_until(history_.next_poll)});
  if (wait == Duration::zero() && !record_.next_call) return runtime::Requeue::never();
  return runtime::Requeue::after(wait);
}

Duration Step::wait_until(std::optional<WallTime> time) const {
  const auto now = tools_.client.context().clock->wall_now();
  const auto& options = tools_.options;
  const auto longest = std::max(
      {longest_retry_after, options.backoff.limit, options.request_timeout, options.poll_period});
  // A time far beyond any wait was stored by a clock that was wrong.
  const Duration wait = time.value_or(now) - now;
  return wait > Duration::zero() && wait / 2 <= longest ? wait : Duration::zero();
}

}  // namespace davit::service
