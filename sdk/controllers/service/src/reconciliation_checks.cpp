// The actions that ask the broker what it holds, because the record may be wrong about that.

#include <algorithm>

#include <davit/runtime/owner_id.hpp>

#include "reconciliation.hpp"

namespace davit::service {

Task<Reconciliation::Presence> Reconciliation::fetch() {
  DAVIT_CO_TRY(const bool retrievable, co_await managed_->is_retrievable());
  if (!retrievable) co_return Presence::not_retrievable;
  DAVIT_CO_TRY(const auto permit, co_await deps_.brokers.open(broker_key(record_.placement)));
  co_return co_await fetch(*permit.broker);
}

Task<Reconciliation::Presence> Reconciliation::fetch(broker::Broker& broker) {
  const auto reply = reply_or_failure(co_await send_fetch(broker));
  const auto* failure = std::get_if<broker::Failure>(&reply);
  if (failure == nullptr) co_return Presence::present;
  if (failure->error.code == Code::unsupported) co_return Presence::not_retrievable;
  if (failure->error.code != Code::not_found) co_return fail(failure->error);
  // A gateway that has no route to the broker has no catalog either.
  if (failure->empty_body) DAVIT_CO_CHECK(co_await broker.catalog());
  co_return Presence::absent;
}

Task<std::optional<StatusUpdate>> Reconciliation::explain_conflict(broker::Broker& broker) {
  if (history_.may_be_in_use() && co_await managed_->is_retrievable() == true &&
      co_await fetch(broker) == Presence::absent) {
    history_.success = History::Success::none;
  }
  co_return transitions_.on_search(
      co_await broker.last_operation(managed_->subject(), std::string()));
}

Task<Outcome> Reconciliation::verify() {
  const auto presence = co_await fetch();
  transitions_.note_check(presence ? std::nullopt : presence.error().retry_after);
  const bool was_lost = record_.lost;
  if (presence == Presence::absent) record_.lost = true;
  if (presence == Presence::present) record_.lost = false;
  if (presence == Presence::present || record_.broker_url.empty())
    record_.broker_url = broker_url();
  if (record_.lost && !was_lost) co_return lost(traits_, record_);
  co_return StatusUpdate{.next = runtime::Requeue::after(Duration::zero())};
}

// Another broker would answer the deletion with 410, and the resource would be left behind.
Task<void> Reconciliation::check_same_broker() {
  const auto url = broker_url();
  if (!record_.established() || record_.broker_url.empty() || record_.broker_url == url) {
    co_return ok();
  }
  const auto key = broker_key(record_.placement);
  DAVIT_CO_TRY(const auto catalog, co_await deps_.brokers.catalog(key, deps_.options.sync_period));
  DAVIT_CO_TRY(const auto presence, co_await fetch());
  const bool has_class =
      std::ranges::count(catalog->services, record_.placement.service_id, &broker::Service::id) > 0;
  if (presence == Presence::absent || !has_class) {
    co_return fail(Code::failed_precondition,
                   "It was made at {}, and the broker at {} does not have it. Set the URL of "
                   "ServiceBroker {} back, or annotate this object {}=true",
                   record_.broker_url, url, key.name, abandon_annotation);
  }
  record_.broker_url = url;
  co_return ok();
}

// The failure may be one that a retry has since overcome. Unless the broker shows that it was not,
// the creation is repeated instead, which adopts whatever is there.
Task<Outcome> Reconciliation::check_before_mitigation(SpecDrift drift) {
  const auto presence = co_await fetch();
  const bool blind = presence == Presence::not_retrievable;
  bool unused = presence == Presence::absent;
  if (!presence && presence.error().retry_after) {
    co_return conclude(transitions_.on_mitigation_blocked(presence.error().retry_after));
  }
  if (!unused && drift == SpecDrift::refused) {
    DAVIT_CO_TRY(const auto last, co_await check_failed_creation(blind));
    if (last == FailedCreation::unclear) {
      co_return conclude(transitions_.on_mitigation_blocked(std::nullopt));
    }
    unused = last == FailedCreation::confirmed;
  }
  if (unused) {
    history_.success = History::Success::none;
    co_return co_await call(Work::mitigate);
  }
  if (!parameters_) co_return retry_blocked(Work::create, parameters_.error());
  co_return co_await call(Work::create);
}

// Some brokers answer a repeat of a failed creation with 200, so that alone must not make it ready.
Task<Reconciliation::FailedCreation> Reconciliation::check_failed_creation(bool may_repeat) {
  using State = broker::Progress::State;
  const auto permit = co_await deps_.brokers.open(broker_key(record_.placement));
  if (!permit) co_return FailedCreation::unclear;
  const auto last = co_await permit->broker->last_operation(managed_->subject(), std::string());
  if (!last || last->state == State::unknown) co_return FailedCreation::unclear;
  if (last->state != State::failed) co_return FailedCreation::outdated;
  if (!may_repeat || record_.uncertain || history_.success == History::Success::seen) {
    co_return FailedCreation::unclear;
  }
  // The last operation may be an update of a later success. Only a 202 rules that out: a broker
  // answers 200 or 409 for what is complete.
  transitions_.note_call();
  DAVIT_CO_CHECK(co_await writer_.commit_before_call());
  const auto reply = reply_or_failure(co_await send(*permit->broker, Work::create));
  co_return std::holds_alternative<broker::Accepted>(reply) ? FailedCreation::confirmed
                                                            : FailedCreation::unclear;
}

Task<Outcome> Reconciliation::remove_leftovers() {
  const auto resolved = co_await managed_->locate();
  Result<void> reachable = resolved ? ok() : fail(resolved.error());
  if (resolved) {
    const auto catalog =
        co_await deps_.brokers.catalog(broker_key(resolved->placement), deps_.options.sync_period);
    if (!catalog) reachable = fail(catalog.error());
  }
  if (!reachable) {
    // A broker or a plan that was never there has made nothing, and must not hold up the deletion.
    const auto code = reachable.error().code;
    const bool may_pass =
        is_transient(code) || code == Code::unauthenticated || code == Code::permission_denied;
    if (!may_pass || !managed_->broker_has_answered()) co_return co_await release();
    co_return retry_blocked(Work::remove, reachable.error());
  }
  place(*resolved);
  record_.attempted.plan = resolved->plan;
  co_return co_await call(Work::remove);
}

void Reconciliation::place(const ResolvedPlan& resolved) {
  if (record_.owner.empty()) {
    record_.owner = runtime::derive_owner_id(traits_.resource, writer_.metadata());
  }
  record_.placement = resolved.placement;
}

}  // namespace davit::service
