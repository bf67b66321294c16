#include "transitions.hpp"

#include <algorithm>

#include <davit/core/detail/json.hpp>

namespace davit::service {
namespace {

/// Whether the broker's answer to a deletion says that it never had the resource.
bool disowns(const broker::Failure& failure) {
  return !failure.repeatable || failure.error.code == Code::not_found;
}

}  // namespace

void Transitions::attempt(const RequestedConfig& config) {
  const bool changed = !config.same_request(record_.attempted);
  if (changed) record_.failures = 0;
  // The mitigation is skipped, so what the last request made is still there.
  if (record_.phase == Phase::mitigating) record_.phase = Phase::creating;
  if (record_.phase == Phase::creating && changed && !record_.restored) record_.uncertain = true;
  // The answer to the last update was never stored.
  if (record_.phase == Phase::updating) record_.uncertain = true;
  record_.attempted = config;
  record_.refused = false;
}

StatusUpdate Transitions::begin(Work work) {
  repeating_ = record_.phase == phases_of(work).sent;
  held_nothing_ = !record_.broker_may_hold_it();
  if (!repeating_ && deletes(work)) {
    record_.failures = 0;
    record_.refused = false;
    record_.last_failure.clear();
  }
  enter(phases_of(work).sent);
  note_call();
  return ongoing(traits_.verb(work), "The broker is being called");
}

void Transitions::note_call() {
  ++record_.calls;
  note_check();
  // After a crash the request may still be on its way, and the next one must not overtake it.
  hold_for(options_.request_timeout);
}

void Transitions::note_check(std::optional<Duration> retry_after) {
  // Half the period, so that every sync finds it due.
  history_.next_check =
      context_.clock->after(std::max(options_.sync_period / 2, bounded_wait(retry_after)));
}

StatusUpdate Transitions::on_reply(const broker::Reply& reply) {
  const auto work = work_of(record_.phase);
  if (const auto* failure = std::get_if<broker::Failure>(&reply)) return on_failure(work, *failure);
  if (const auto* done = std::get_if<broker::Done>(&reply)) {
    note_dashboard(done->dashboard_url);
    return on_done(work);
  }
  // A broker must answer 200 for what is complete.
  if (work == Work::create && history_.success != History::Success::seen) {
    history_.success = History::Success::none;
  }
  return on_accepted(work, std::get<broker::Accepted>(reply));
}

StatusUpdate Transitions::on_done(Work work) {
  switch (work) {
    case Work::create:
    case Work::update:
      enter(Phase::ready);
      history_.success = History::Success::seen;
      record_.applied = record_.attempted;
      record_.failures = 0;
      record_.last_failure.clear();
      record_.uncertain = record_.restored = record_.unusable = record_.lost = false;
      if (!traits_.is_binding) return completed(traits_, work, record_);
      return ongoing(traits_.verb(work), "The credentials are yet to be stored");
    case Work::remove:
      enter(Phase::gone);
      history_.success = History::Success::none;
      return completed(traits_, work, record_);
    case Work::mitigate:
      enter(record_.refused ? Phase::failed : Phase::pending);
      record_.dashboard_url.clear();
      record_.uncertain = false;
      if (!record_.refused)
        hold_for(options_.backoff.delay(std::max(record_.failures, 1), *context_.random));
      return completed(traits_, work, record_);
  }
  std::unreachable();
}

// The id is ours alone, so a conflict is with what we made, and have perhaps updated since. Only a
// binding whose spec has changed cannot be brought in line.
bool Transitions::adopts(const broker::Failure& failure) const {
  if (failure.error.code != Code::conflict) return false;
  return record_.restored ||
         (history_.may_be_in_use() && !(traits_.is_binding && record_.uncertain));
}

StatusUpdate Transitions::adopt() {
  auto status = on_done(Work::create);
  record_.uncertain = true;
  if (traits_.is_binding) return status;
  return ongoing(traits_.verb(Work::update),
                 "The broker holds the instance with another plan or other parameters");
}

StatusUpdate Transitions::on_failure(Work work, const broker::Failure& failure) {
  if (work == Work::create && adopts(failure)) return adopt();
  if (work == Work::remove && held_nothing_ && disowns(failure)) return on_done(work);
  auto message = redactor_.quote(
      fmt::format("{} failed: {}", traits_.verb(work).ongoing, failure.error.message),
      failure.words);
  enter(work == Work::update && !failure.may_be_running ? Phase::ready : phases_of(work).sent);
  // The next request must not overtake it: a DELETE would get 410 for what is about to exist, and
  // a late mitigation would delete what the retry has made.
  const bool may_overtake = failure.may_be_running && work != Work::remove;
  const auto why = back_off(failure.error.retry_after,
                            may_overtake ? options_.request_timeout : Duration::zero());
  if (!deletes(work)) {
    record_.refused = !failure.repeatable;
    record_.last_failure = message;
  }
  if (work == Work::create) on_creation_failure(failure);
  if (work == Work::update && failure.aftermath != broker::Aftermath::nothing) {
    record_.uncertain = true;
  }
  if (record_.established() && !failure.instance_usable) record_.unusable = true;
  auto status = failed(traits_.verb(work), std::move(message) + why);
  status.repeat_event = true;
  return status;
}

void Transitions::on_creation_failure(const broker::Failure& failure) {
  // A refusal may be that of a proxy's second try, and an unanswered request may arrive late.
  const bool left_nothing = failure.aftermath == broker::Aftermath::nothing &&
                            (!failure.repeatable || failure.error.code == Code::unreachable);
  if (!left_nothing) history_.unclear_failure = true;
  switch (failure.aftermath) {
    case broker::Aftermath::nothing:
      if (!repeating_) record_.phase = record_.refused ? Phase::failed : Phase::pending;
      return;
    case broker::Aftermath::unknown:
      // What is there is not this request's, and a poll would speak of an older one.
      if (!repeating_ && failure.error.code == Code::conflict) record_.uncertain = true;
      return;
    case broker::Aftermath::orphan:
      if (record_.restored) return;
      record_.phase = Phase::mitigating;
      if (record_.refused && history_.may_be_in_use()) record_.uncertain = true;
      return;
  }
}

StatusUpdate Transitions::on_mitigation_blocked(std::optional<Duration> retry_after) {
  const auto why = back_off(retry_after, options_.request_timeout);
  return blocked(
      traits_.verb(Work::mitigate),
      fmt::format("The {} is kept, since the broker does not show that it was never in use. If it "
                  "holds no data, delete this object to remove it; if it does, change the spec to "
                  "adopt it. {}{}",
                  traits_.noun(), record_.last_failure, why));
}

StatusUpdate Transitions::on_credentials_lost(const broker::Failure& failure) {
  auto why = back_off(failure.error.retry_after);
  if (failure.error.code == Code::conflict) why += "; make a new binding";
  return {.reason = "CredentialsUnavailable",
          .message = redactor_.quote("The credentials are not stored: " + failure.error.message,
                                     failure.words) +
                     why,
          .severity = Severity::warning,
          .repeat_event = true};
}

StatusUpdate Transitions::at_rest(SpecDrift drift) {
  record_.next_call.reset();
  if (drift == SpecDrift::refused) {
    return failed(traits_.verb(work_of(record_.phase)),
                  record_.last_failure + "; change the spec to try again");
  }
  record_.attempted = record_.applied;
  record_.refused = false;
  record_.failures = 0;
  record_.last_failure.clear();
  return completed(traits_, Work::create, record_);
}

void Transitions::note_dashboard(const std::string& url) {
  if (!url.empty()) record_.dashboard_url = redactor_.clean(url);
}

void Transitions::enter(Phase phase) {
  record_.phase = phase;
  record_.operation.clear();
  record_.operation_started.reset();
  record_.next_call.reset();
  record_.retry_after.reset();
  history_.polling.reset();
  history_.next_poll.reset();
}

void Transitions::hold_for(Duration delay) {
  record_.next_call = detail::storable(context_.clock->wall_now()) +
                      std::chrono::ceil<std::chrono::microseconds>(delay);
}

std::string Transitions::back_off(std::optional<Duration> retry_after, Duration at_least) {
  const auto asked = bounded_wait(retry_after);
  hold_for(asked);
  record_.retry_after = asked > Duration::zero() ? record_.next_call : std::nullopt;
  hold_for(
      std::max({options_.backoff.delay(++record_.failures, *context_.random), at_least, asked}));
  return describe_wait(asked);
}

}  // namespace davit::service
