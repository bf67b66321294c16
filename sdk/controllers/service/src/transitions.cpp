#include "transitions.hpp"

#include <algorithm>
#include <array>

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::service {
namespace {

struct WorkPhases {
  Phase sent;
  Phase awaited;
};

WorkPhases phases_of(Work work) {
  constexpr std::array<WorkPhases, 4> phases{{{Phase::creating, Phase::awaiting_creation},
                                              {Phase::updating, Phase::awaiting_update},
                                              {Phase::deleting, Phase::awaiting_deletion},
                                              {Phase::mitigating, Phase::awaiting_mitigation}}};
  return phases.at(std::to_underlying(work));
}

bool deletes(Work work) { return work == Work::remove || work == Work::mitigate; }

}  // namespace

Work work_of(Phase phase) {
  switch (phase) {
    case Phase::pending:
    case Phase::failed:
    case Phase::creating:
    case Phase::awaiting_creation:
      return Work::create;
    case Phase::ready:
    case Phase::updating:
    case Phase::awaiting_update:
      return Work::update;
    case Phase::mitigating:
    case Phase::awaiting_mitigation:
      return Work::mitigate;
    case Phase::deleting:
    case Phase::awaiting_deletion:
    case Phase::gone:
      return Work::remove;
  }
  std::unreachable();
}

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
  return {.reason = std::string(verb(work).ongoing), .message = "The broker is being called"};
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

Notice Transitions::on_done(Work work) {
  switch (work) {
    case Work::create:
    case Work::update:
      enter(Phase::ready);
      record_.applied = record_.attempted;
      record_.failures = 0;
      record_.last_failure.clear();
      record_.uncertain = record_.restored = record_.unusable = false;
      if (!traits_.is_binding) return completion(work);
      return {.reason = std::string(verb(work).ongoing),
              .message = "The credentials are yet to be stored"};
    case Work::remove:
      enter(Phase::gone);
      return completion(work);
    case Work::mitigate:
      enter(record_.refused ? Phase::failed : Phase::pending);
      record_.dashboard_url.clear();
      if (!record_.refused)
        hold_for(options_.backoff.delay(std::max(record_.failures, 1), *context_.random));
      return completion(work);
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
    return {.reason = std::string(verb(work).ongoing),
            .message = redactor_.quote(ongoing_message(work), progress.words)};
  }
  return {.tone = Notice::Tone::trouble,
          .reason = "PollFailed",
          .message = redactor_.quote(fmt::format("{} goes on, but a poll of it failed: {}",
                                                 verb(work).ongoing, progress.summary),
                                     progress.words)};
}

Notice Transitions::on_failure(Work work, const broker::Failure& failure) {
  if (work == Work::create && record_.restored && failure.error.code == Code::conflict) {
    // It is there, and has been updated since it was made.
    auto notice = on_done(work);
    record_.uncertain = true;
    if (traits_.is_binding) return notice;
    return {.reason = std::string(verb(Work::update).ongoing),
            .message = "The broker holds the instance with another plan or other parameters"};
  }
  auto message = redactor_.quote(
      fmt::format("{} failed: {}", verb(work).ongoing, failure.error.message), failure.words);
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
  return {.tone = Notice::Tone::trouble,
          .reason = fmt::format("{}Failed", verb(work).noun),
          .message = std::move(message),
          .news = true};
}

void Transitions::on_creation_failure(const broker::Failure& failure) {
  switch (failure.aftermath) {
    case broker::Aftermath::nothing:
      if (!repeating_) record_.phase = record_.refused ? Phase::failed : Phase::pending;
      return;
    case broker::Aftermath::unknown:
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
    return {.tone = Notice::Tone::trouble,
            .reason = fmt::format("{}Failed", verb(work_of(record_.phase)).noun),
            .message = record_.last_failure + "; change the spec to try again"};
  }
  record_.attempted = record_.applied;
  record_.refused = false;
  record_.failures = 0;
  record_.last_failure.clear();
  auto notice = completion(Work::create);
  notice.news = false;
  return notice;
}

Notice Transitions::blocked(Work work, const Error& error) const {
  return {.tone = Notice::Tone::trouble,
          .reason = fmt::format("{}Blocked", verb(work).noun),
          .message = error.message};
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
  return std::min(options_.maximum_polling_duration,
                  plan.maximum_polling_duration.value_or(Duration::max()));
}

Verb Transitions::verb(Work work) const {
  switch (work) {
    case Work::create:
      return traits_.creation;
    case Work::update:
      return {.noun = "Update", .ongoing = "Updating", .done = "Updated"};
    case Work::remove:
      return traits_.deletion;
    case Work::mitigate:
      return {.noun = "OrphanMitigation", .ongoing = "Mitigating", .done = "OrphanMitigated"};
  }
  std::unreachable();
}

std::string Transitions::ongoing_message(Work work) const {
  if (work == Work::mitigate) return "The broker is deleting what an unfinished request left";
  return fmt::format("{} is in progress at the broker", verb(work).ongoing);
}

Notice Transitions::completion(Work work) const {
  Notice notice{
      .tone = Notice::Tone::settled, .reason = std::string(verb(work).done), .news = true};
  if (work == Work::mitigate) {
    notice.tone = Notice::Tone::progress;
    notice.message = "Nothing is left at the broker";
    if (!record_.last_failure.empty()) notice.message += ". " + record_.last_failure;
  } else {
    notice.message = fmt::format("The {} is {}", traits_.is_binding ? "binding" : "instance",
                                 work == Work::remove ? "gone from the broker" : "ready");
  }
  return notice;
}

}  // namespace davit::service
