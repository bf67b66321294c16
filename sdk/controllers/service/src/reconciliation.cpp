#include "reconciliation.hpp"

#include <algorithm>

#include "identity.hpp"

namespace davit::service {
namespace {

Intent intent_of(const kube::ObjectMeta& metadata) {
  if (metadata.deletion_timestamp) return Intent::remove;
  return runtime::is_abandoned(metadata) == false ? Intent::keep : Intent::leave_alone;
}

}  // namespace

broker::Reply reply_or_failure(const Result<broker::Reply>& reply) {
  if (reply) return *reply;
  const bool sent = may_have_taken_effect(reply.error().code);
  return broker::Failure{.error = reply.error(),
                         .aftermath = sent ? broker::Aftermath::orphan : broker::Aftermath::nothing,
                         .may_be_running = sent};
}

Reconciliation::Reconciliation(Dependencies& deps, const Traits& traits,
                               std::unique_ptr<Managed> managed, const ParameterSpec& parameters,
                               runtime::StatusWriterBase& writer, Record& record, History& history)
    : deps_(deps),
      traits_(traits),
      managed_(std::move(managed)),
      parameter_spec_(parameters),
      writer_(writer),
      record_(record),
      history_(history),
      transitions_(record_, history_, traits_, deps.options, deps.client.context(), redactor_) {}

Task<void> Reconciliation::log_action() {
  DAVIT_CO_TRY(auto seen, co_await observe());
  seen.check_due = false;
  if (const auto action = decide(seen); calls_broker(action)) {
    deps_.client.context().log->info("dry run: would call the broker",
                                     {{"action", to_string(action)},
                                      {"kind", traits_.resource.kind},
                                      {"object", writer_.metadata().key().to_string()}});
  }
  co_return ok();
}

Task<Observation> Reconciliation::observe() {
  parameters_ = co_await read_parameters(deps_.client, writer_.metadata().ns, parameter_spec_);
  if (!parameters_ && is_transient(parameters_.error().code)) co_return fail(parameters_.error());
  redactor_ = deps_.sent_secrets(traits_).recall(writer_.metadata().key(), record_,
                                                 parameters_ ? &*parameters_ : nullptr);
  DAVIT_CO_TRY(dependents_, co_await managed_->find_dependents(redactor_));
  co_return Observation{.phase = record_.phase,
                        .intent = intent_of(writer_.metadata()),
                        .drift = managed_->drift(parameters_, dependents_),
                        .due = std::max(wait_until(record_.next_call),
                                        wait_until(history_.next_poll)) == Duration::zero(),
                        .throttled = wait_until(record_.retry_after) > Duration::zero(),
                        .has_bindings = !dependents_.bindings.empty(),
                        .read_only = record_.conditions.is_true(runtime::held_condition),
                        .may_be_in_use = history_.may_be_in_use(),
                        .may_have_leftovers = history_.may_be_in_use() || history_.unclear_failure,
                        .check_due = history_.next_check <= deps_.client.context().clock->now(),
                        .lost = record_.lost};
}

Task<Outcome> Reconciliation::run() {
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
      co_return blocked(traits_.deletion,
                        "Delete its ServiceBindings first: " + list_names(dependents_.bindings));
    case Action::wait_for_parameters:
      co_return retry_blocked(work_of(record_.phase), parameters_.error());
    case Action::wait_for_access:
      co_return held(traits_.verb(work_of(record_.phase)), record_);
    case Action::report_lost:
      co_return lost(traits_, record_);
    case Action::rest:
      co_return rest(seen.drift);
    case Action::stand_by:
      co_return left_alone(writer_.metadata());
    case Action::release:
      co_return co_await release();
  }
  std::unreachable();
}

Task<Outcome> Reconciliation::call(Work work) {
  const bool sends_config = work == Work::create || work == Work::update;
  Result<ResolvedPlan> resolved = ResolvedPlan{.placement = record_.placement};
  if (sends_config) resolved = co_await managed_->resolve_plan();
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
  auto intent = transitions_.begin(work);
  intent.severity = Severity::quiet;
  // While a call is retried, its last failure says more.
  if (record_.failures == 0) set_conditions(writer_, record_, traits_, intent);
  DAVIT_CO_CHECK(co_await writer_.commit_before_call());
  first_use.reset();
  // The Secret of a bind whose success was never stored would pass for that of the next one.
  if (work == Work::mitigate) DAVIT_CO_CHECK(co_await managed_->clean_up());

  const auto reply = reply_or_failure(co_await send(*permit->broker, work));
  if (transitions_.needs_search(reply)) {
    DAVIT_CO_TRY(auto found, co_await explain_conflict(*permit->broker));
    if (found) co_return conclude(*std::move(found));
  }
  auto status = transitions_.on_reply(reply);
  const auto* done = std::get_if<broker::Done>(&reply);
  if (done != nullptr && work == Work::create && traits_.is_binding) {
    co_return co_await store_credentials(done->credentials);
  }
  co_return conclude(std::move(status));
}

Task<Outcome> Reconciliation::poll() {
  const auto permit = co_await deps_.brokers.open(broker_key(record_.placement));
  if (!permit) co_return retry_blocked(work_of(record_.phase), permit.error());
  const auto progress =
      co_await permit->broker->last_operation(managed_->subject(), record_.operation);
  if (progress) co_return conclude(transitions_.on_progress(*progress));
  co_return conclude(transitions_.on_progress(
      {.summary = progress.error().message, .retry_after = progress.error().retry_after}));
}

// A broker that cannot fetch a binding answers a repeat of the bind with the credentials.
Task<Outcome> Reconciliation::fetch_credentials() {
  const bool retrievable = record_.placement.bindings_retrievable;
  if (!retrievable && record_.conditions.is_true(runtime::held_condition)) {
    co_return held(traits_.creation, record_);
  }
  if (!retrievable && !parameters_) co_return retry_blocked(Work::create, parameters_.error());
  const auto resolved = co_await managed_->resolve_plan();
  if (!resolved) co_return retry_blocked(Work::create, resolved.error());
  const auto permit = co_await deps_.brokers.open(broker_key(record_.placement));
  if (!permit) co_return retry_blocked(Work::create, permit.error());
  transitions_.note_call();
  DAVIT_CO_CHECK(co_await writer_.commit_before_call());

  auto request = retrievable ? send_fetch(*permit->broker) : send(*permit->broker, Work::create);
  const auto reply = reply_or_failure(co_await std::move(request));
  if (const auto* done = std::get_if<broker::Done>(&reply)) {
    co_return co_await store_credentials(done->credentials);
  }
  broker::Failure failure{.error = {.message = "the broker is still working on the binding"}};
  if (const auto* refusal = std::get_if<broker::Failure>(&reply)) failure = *refusal;
  co_return conclude(transitions_.on_credentials_lost(failure));
}

Task<Outcome> Reconciliation::store_credentials(broker::Credentials credentials) {
  if (!credentials.empty()) {
    record_.had_credentials = true;
  } else if (record_.had_credentials && !dependents_.has_credentials) {
    co_return conclude(transitions_.on_credentials_lost(
        {.error = {.message = "the broker does not hand them over again; make a new binding"}}));
  }
  for (const auto& entry : credentials) redactor_.hide_credential(entry.second);
  const auto stored = co_await managed_->store_credentials(std::move(credentials));
  if (stored) co_return conclude(transitions_.at_rest(SpecDrift::none));
  co_return conclude(transitions_.on_credentials_lost(
      {.error = {.message = "the Secret was not written"}, .words = stored.error().message}));
}

Outcome Reconciliation::rest(SpecDrift drift) {
  auto status = transitions_.at_rest(drift);
  status.repeat_event = false;
  const auto* shown = record_.conditions.find(synced_condition);
  if (status.status == true && shown != nullptr && shown->status == true) {
    status.reason = shown->reason;
  }
  return conclude(std::move(status));
}

Task<Outcome> Reconciliation::release() {
  DAVIT_CO_CHECK(co_await managed_->clean_up());
  co_return std::nullopt;
}

kube::ObjectKey Reconciliation::broker_key(const Placement& placement) const {
  return {.name = placement.broker, .ns = writer_.metadata().ns};
}

std::string Reconciliation::broker_url() const {
  const auto object = deps_.broker_objects->find(broker_key(record_.placement));
  return object ? object->spec.url : record_.broker_url;
}

Task<broker::Reply> Reconciliation::send(broker::Broker& broker, Work work) const {
  // The transport checks too, but an embedder's own `Broker` may not use it.
  DAVIT_CO_CHECK(deps_.client.context().check_may_write());
  const auto subject = managed_->subject();
  if (deletes(work)) {
    auto request = traits_.is_binding ? broker.unbind(subject) : broker.deprovision(subject);
    co_return co_await std::move(request);
  }
  const auto& metadata = writer_.metadata();
  const auto& cluster = deps_.options.cluster_id;
  json::Object context{
      {"platform", "kubernetes"}, {"namespace", metadata.ns}, {"clusterid", cluster}};
  if (!traits_.is_binding) context["instance_name"] = metadata.name;
  if (work == Work::create) {
    const broker::Creation creation{.subject = subject,
                                    .parameters = parameters_->values,
                                    .context = context,
                                    .organization = cluster,
                                    .space = metadata.ns};
    auto request = traits_.is_binding ? broker.bind(creation) : broker.provision(creation);
    co_return co_await std::move(request);
  }
  // What the user has not changed is left out, as the specification asks.
  broker::Change change{.subject = subject, .context = context};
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

Task<broker::Reply> Reconciliation::send_fetch(broker::Broker& broker) const {
  const auto subject = managed_->subject();
  return traits_.is_binding ? broker.fetch_binding(subject) : broker.fetch_instance(subject);
}

StatusUpdate Reconciliation::conclude(StatusUpdate update) const {
  const auto wait = std::max({wait_until(record_.next_call), wait_until(record_.retry_after),
                              wait_until(history_.next_poll)});
  if (wait > Duration::zero() || record_.next_call) update.next = runtime::Requeue::after(wait);
  return update;
}

StatusUpdate Reconciliation::retry_blocked(Work work, const Error& error) const {
  auto update = blocked(traits_.verb(work), error.message);
  if (work == Work::remove && error.code == Code::not_found) {
    update.message +=
        fmt::format(". Bring it back, or annotate this object {}=true", abandon_annotation);
  }
  update.next = runtime::Requeue::after(deps_.options.retry_period);
  return update;
}

Duration Reconciliation::wait_until(std::optional<WallTime> time) const {
  const auto now = deps_.client.context().clock->wall_now();
  const auto& options = deps_.options;
  const auto longest = std::max(
      {longest_retry_after, options.backoff.limit, options.request_timeout, options.poll_period});
  // A time far beyond any wait was stored by a clock that was wrong.
  const Duration wait = time.value_or(now) - now;
  return wait > Duration::zero() && wait / 2 <= longest ? wait : Duration::zero();
}

}  // namespace davit::service
