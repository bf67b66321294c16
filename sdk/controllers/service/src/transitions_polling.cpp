// The transitions of operations that a broker has accepted and is polled for.

#include <algorithm>

#include <davit/core/detail/json.hpp>

#include "transitions.hpp"

namespace davit::service {

StatusUpdate Transitions::on_accepted(Work work, const broker::Accepted& accepted) {
  enter(phases_of(work).awaited);
  note_dashboard(accepted.dashboard_url);
  record_.operation = accepted.operation;
  record_.operation_started = detail::storable(context_.clock->wall_now());
  // A broker that binds asynchronously has no other way to hand over the credentials.
  if (traits_.is_binding && work == Work::create) record_.placement.bindings_retrievable = true;
  auto status = keep_polling(
      work, {.state = broker::Progress::State::in_progress, .retry_after = accepted.retry_after});
  status.repeat_event = true;
  return status;
}

StatusUpdate Transitions::on_progress(const broker::Progress& progress) {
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

StatusUpdate Transitions::keep_polling(Work work, const broker::Progress& progress) {
  const bool running = progress.state == broker::Progress::State::in_progress;
  auto& watch = polling();
  watch.confirmed = watch.confirmed || running;
  const auto limit = polling_limit(work);
  const auto left = limit - (context_.clock->now() - watch.watched_since);
  broker::Failure failure{.error = {.retry_after = progress.retry_after},
                          .words = progress.words,
                          .aftermath = broker::Aftermath::unknown};
  if (running && left <= Duration::zero()) {
    failure.error.message =
        fmt::format("the operation did not end within {}", format_duration(limit));
    failure.aftermath = broker::Aftermath::orphan;
    failure.repeatable = work != Work::create;
    return on_failure(work, failure);
  }
  // A broker forgets an operation once later ones have followed. A repeat of the request tells
  // where things stand, and deletes nothing that was not to be deleted.
  if (left <= Duration::zero() || (progress.rejected && !watch.confirmed)) {
    failure.error.message = fmt::format(
        "the request will be repeated, since polls tell nothing of it: {}", progress.summary);
    return on_failure(work, failure);
  }
  const auto now = context_.clock->wall_now();
  const Duration elapsed = now - record_.operation_started.value_or(now);
  const Duration shortest = std::min<Duration>(std::chrono::seconds(1), options_.poll_period);
  const auto own_pace = std::min({elapsed / 2, options_.poll_period, left});
  const auto pause = progress.retry_after ? bounded_wait(progress.retry_after) : own_pace;
  hold_for(std::max(pause, shortest));
  history_.next_poll = record_.next_call;
  const auto why = pause > options_.poll_period ? describe_wait(pause) : std::string();
  if (running) {
    auto ours = fmt::format("{} is in progress at the broker", traits_.verb(work).ongoing);
    if (work == Work::mitigate) ours = "The broker is deleting what an unfinished request left";
    return ongoing(traits_.verb(work), redactor_.quote(std::move(ours), progress.words) + why);
  }
  auto ours = fmt::format("{} goes on, but a poll of it failed: {}", traits_.verb(work).ongoing,
                          progress.summary);
  return warning("PollFailed", redactor_.quote(std::move(ours), progress.words) + why);
}

bool Transitions::needs_search(const broker::Reply& reply) const {
  const auto* failure = std::get_if<broker::Failure>(&reply);
  return failure != nullptr && failure->error.code == Code::conflict &&
         record_.phase == Phase::creating && !record_.restored &&
         (history_.may_be_in_use() || (repeating_ && !record_.uncertain));
}

std::optional<StatusUpdate> Transitions::on_search(const Result<broker::Progress>& progress) {
  using State = broker::Progress::State;
  const auto state = progress ? progress->state : State::unknown;
  const bool same_request = repeating_ && !record_.uncertain;
  const bool usable = state == State::in_progress || state == State::succeeded;
  if (state != State::failed && !(usable && same_request)) return std::nullopt;
  on_accepted(Work::create, {});
  return on_progress(*progress);
}

History::Polling& Transitions::polling() {
  if (!history_.polling || history_.polling->started != record_.operation_started) {
    history_.polling = {.started = record_.operation_started,
                        .watched_since = context_.clock->now()};
  }
  return *history_.polling;
}

Duration Transitions::polling_limit(Work work) const {
  const auto& plan = work == Work::update ? record_.attempted.plan : record_.plan();
  return std::min(options_.max_polling_duration,
                  plan.maximum_polling_duration.value_or(Duration::max()));
}

}  // namespace davit::service
