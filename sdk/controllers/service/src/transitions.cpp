#include "transitions.hpp"

#include <algorithm>

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::service {
namespace {

bool deletes(Work work) { return work == Work::remove || work == Work::mitigate; }

}  // namespace

void Transitions::attempt(const Terms& terms) {
  if (!terms.same_request(record_.attempted)) record_.failures = 0;
  // The answer to the last update was never stored.
  if (record_.phase == Phase::updating) record_.uncertain = true;
  record_.attempted = terms;
  record_.refused = false;
}

Notice Transitions::begin(Work work) {
  repeating_ = record_.phase == phases_of(work).sent;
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
  // After a crash the request may still be on its way, and the next one must not overtake it.
  hold_for(options_.request_timeout);
}

Notice Transitions::on_reply(const broker::Reply& reply) {
  struct Visitor {
    Transitions& self;
    Work work;
    Notice operator()(const broker::Done& one) const {
      self.note_dashboard(one.dashboard_url);
      return self.on_done(work);
    }
    Notice operator()(const broker::Accepted& one) const { return self.on_accepted(work, one); }
    Notice operator()(const broker::Failure& one) const { return self.on_failure(work, one); }
  };
  return std::visit(Visitor{.self = *this, .work = work_of(record_.phase)}, reply);
}

Notice Transitions::on_progress(const broker::Progress& progress) {
  using enum broker::Progress::State;
  const auto work = work_of(record_.phase);
  broker::Failure failure{.error = {.message = "the operation failed"},
                          .words = progress.words,
                          .aftermath = broker::Aftermath::orphan,
                          .repeatable = work != Work::create && progress.repeatable,
                          .instance_usable = progress.instance_usable};
  failure.error.retry_after = progress.retry_after;
  switch (progress.state) {
    case succeeded:
      return on_done(work);
    case failed:
      return on_failure(work, failure);
    case gone:
      return deletes(work) ? on_done(work) : keep_polling(work, progress);
    case not_found:
      // That is no confirmation, but the answer to another DELETE will be.
      failure.error.message = progress.summary;
      return deletes(work) ? on_failure(work, failure) : keep_polling(work, progress);
    case in_progress:
    case unknown:
      return keep_polling(work, progress);
  }
  std::unreachable();
}

bool Transitions::may_be_our_own(const broker::Reply& reply) const {
  const auto* failure = std::get_if<broker::Failure>(&reply);
  return failure != nullptr && failure->error.code == Code::conflict &&
         record_.phase == Phase::creating && repeating_ && !record_.restored && !record_.uncertain;
}

std::optional<Notice> Transitions::on_search(const Result<broker::Progress>& progress) {
  using State = broker::Progress::State;
  const auto state = progress ? progress->state : State::unknown;
  if (state != State::in_progress && state != State::succeeded && state != State::failed) {
    return std::nullopt;
  }
  on_accepted(Work::create, {});
  return on_progress(*progress);
}

Notice Transitions::on_done(Work work) {
  switch (work) {
    case Work::create:
    case Work::update:
      enter(Phase::ready);
      record_.applied = record_.attempted;
      record_.failures = 0;
      record_.last_failure.clear();
      record_.uncertain = record_.restored = record_.unusable = false;
      if (!traits_.is_binding) return completed(traits_, work, record_);
      return ongoing(traits_.verb(work), "The credentials are yet to be stored");
    case Work::remove:
      enter(Phase::gone);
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

Notice Transitions::on_accepted(Work work, const broker::Accepted& accepted) {
  enter(phases_of(work).awaited);
  note_dashboard(accepted.dashboard_url);
  record_.operation = accepted.operation;
  record_.operation_started = runtime::detail::storable_now(*context_.clock);
  // A broker that binds asynchronously has no other way to hand over the credentials.
  if (traits_.is_binding && work == Work::create) record_.placement.bindings_retrievable = true;
  auto notice = keep_polling(
      work, {.state = broker::Progress::State::in_progress, .retry_after = accepted.retry_after});
  notice.news = true;
  return notice;
}

Notice Transitions::keep_polling(Work work, const broker::Progress& progress) {
  const auto now = runtime::detail::storable_now(*context_.clock);
  const auto elapsed = now - record_.operation_started.value_or(now);
  const auto limit = polling_limit(work);
  if (elapsed >= limit) {
    const auto message = fmt::format("the operation did not end within {}", format_duration(limit));
    return on_failure(work, {.error = {.message = message},
                             .words = progress.words,
                             .aftermath = broker::Aftermath::orphan,
                             .repeatable = work != Work::create});
  }
  const Duration shortest = std::min<Duration>(std::chrono::seconds(1), options_.poll_period);
  const auto own_pace = std::min({elapsed / 2, options_.poll_period, limit - elapsed});
  hold_for(std::max(progress.retry_after.value_or(own_pace), shortest));
  if (progress.state == broker::Progress::State::in_progress) {
    auto ours = fmt::format("{} is in progress at the broker", traits_.verb(work).ongoing);
    if (work == Work::mitigate) ours = "The broker is deleting what an unfinished request left";
    return ongoing(traits_.verb(work), redactor_.quote(std::move(ours), progress.words));
  }
  return {.tone = Notice::Tone::trouble,
          .reason = "PollFailed",
          .message = redactor_.quote(fmt::format("{} goes on, but a poll of it failed: {}",
                                                 traits_.verb(work).ongoing, progress.summary),
                                     progress.words)};
}

Notice Transitions::on_failure(Work work, const broker::Failure& failure) {
  if (work == Work::create && record_.restored && failure.error.code == Code::conflict) {
    // It is there, and has been updated since it was made.
    auto notice = on_done(work);
    record_.uncertain = true;
    if (traits_.is_binding) return notice;
    return ongoing(traits_.verb(Work::update),
                   "The broker holds the instance with another plan or other parameters");
  }
  auto message = redactor_.quote(
      fmt::format("{} failed: {}", traits_.verb(work).ongoing, failure.error.message),
      failure.words);
  enter(work == Work::update && !failure.may_be_running ? Phase::ready : phases_of(work).sent);
  auto pause = failure.error.retry_after.value_or(Duration::zero());
  // The next request must not overtake it: a DELETE would get 410 for what is about to exist.
  if (failure.may_be_running && !deletes(work)) pause = std::max(pause, options_.request_timeout);
  back_off(pause);
  if (!deletes(work)) {
    record_.refused = !failure.repeatable;
    record_.last_failure = message;
  }
  if (work == Work::create) on_creation_failure(failure);
  if (work == Work::update && failure.aftermath != broker::Aftermath::nothing) {
    record_.uncertain = true;
  }
  if (record_.established() && !failure.instance_usable) record_.unusable = true;
  auto notice = failed(traits_.verb(work), std::move(message));
  notice.news = true;
  return notice;
}

void Transitions::on_creation_failure(const broker::Failure& failure) {
  switch (failure.aftermath) {
    case broker::Aftermath::nothing:
      if (!repeating_) record_.phase = record_.refused ? Phase::failed : Phase::pending;
      return;
    case broker::Aftermath::unknown:
      // What is there is not this request's, and a poll would speak of an older one.
      if (!repeating_ && failure.error.code == Code::conflict) record_.uncertain = true;
      return;
    case broker::Aftermath::orphan:
      if (!record_.restored) record_.phase = Phase::mitigating;
      return;
  }
}

Notice Transitions::on_credentials_stored() {
  auto notice = at_rest(Gap::none);
  notice.news = true;
  return notice;
}

Notice Transitions::on_credentials_lost(const broker::Failure& failure) {
  back_off(failure.error.retry_after);
  return {.tone = Notice::Tone::trouble,
          .reason = "CredentialsUnavailable",
          .message = redactor_.quote("The credentials are not stored: " + failure.error.message,
                                     failure.words),
          .news = true};
}

Notice Transitions::at_rest(Gap gap) {
  record_.next_call.reset();
  if (gap == Gap::refused) {
    return failed(traits_.verb(work_of(record_.phase)),
                  record_.last_failure + "; change the spec to try again");
  }
  record_.attempted = record_.applied;
  record_.refused = false;
  record_.failures = 0;
  record_.last_failure.clear();
  auto notice = completed(traits_, Work::create, record_);
  notice.news = false;
  return notice;
}

void Transitions::note_dashboard(const std::string& url) {
  if (!url.empty()) record_.dashboard_url = redactor_.clean(url);
}

void Transitions::enter(Phase phase) {
  record_.phase = phase;
  record_.operation.clear();
  record_.operation_started.reset();
  record_.next_call.reset();
}

void Transitions::hold_for(Duration delay) {
  record_.next_call = runtime::detail::storable_now(*context_.clock) +
                      std::chrono::ceil<std::chrono::microseconds>(delay);
}

void Transitions::back_off(std::optional<Duration> at_least) {
  hold_for(std::max(options_.backoff.delay(++record_.failures, *context_.random),
                    at_least.value_or(Duration::zero())));
}

Duration Transitions::polling_limit(Work work) const {
  const auto& plan = work == Work::update ? record_.attempted.plan : record_.plan();
  return std::min(options_.max_polling_duration,
                  plan.maximum_polling_duration.value_or(Duration::max()));
}

}  // namespace davit::service
