#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <davit/core/text.hpp>

#include "brokers.hpp"
#include "history.hpp"
#include "status_update.hpp"

namespace davit::service {

/// How each intent and each of the broker's answers changes a record and its history. It does no
/// I/O.
class Transitions {
 public:
  Transitions(Record& record, History& history, const Traits& traits, const Options& options,
              const Context& context, const KnownSecrets& secrets)
      : record_(record),
        history_(history),
        traits_(traits),
        options_(options),
        context_(context),
        secrets_(secrets) {}

  /// The intent of a creation or an update. Follow it with `begin`.
  void attempt(const RequestedConfig& config) {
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

  /// What must be stored before the call.
  void begin(Work work) {
    repeating_ = record_.phase == phases_of(work).sent;
    held_nothing_ = !record_.broker_may_hold_it();
    if (!repeating_ && deletes(work)) forget_failures();
    enter(phases_of(work).sent);
    note_call();
  }

  /// The part of `begin` that every call needs.
  void note_call() {
    ++record_.calls;
    put_off_check();
    // After a crash the request may still be on its way, and the next one must not overtake it.
    hold_for(options_.request_timeout);
  }

  /// Puts off `Action::verify`: by half the period, so that every sync finds it due.
  void put_off_check(std::optional<Duration> retry_after = std::nullopt) {
    history_.next_check =
        context_.clock->after(std::max(options_.sync_period / 2, bounded_wait(retry_after)));
  }

  StatusUpdate on_reply(const broker::Reply& reply) {
    if (const auto* failure = std::get_if<broker::Failure>(&reply)) return on_failure(*failure);
    if (const auto* done = std::get_if<broker::Done>(&reply)) {
      note_dashboard(done->dashboard_url);
      return on_done();
    }
    // A broker must answer 200 for what is complete.
    if (work() == Work::create && history_.success != Success::seen) {
      history_.success = Success::none;
    }
    return on_accepted(std::get<broker::Accepted>(reply));
  }

  StatusUpdate on_progress(const broker::Progress& progress) {
    const bool deleting = deletes(work());
    if (progress.state == State::succeeded || (progress.state == State::gone && deleting)) {
      return on_done();
    }
    // A 404 does not confirm a deletion, but the answer to another DELETE will.
    const bool failed = progress.state == State::failed;
    if (!failed && !(progress.state == State::not_found && deleting)) return keep_polling(progress);
    return on_failure({.error = {.message = failed ? "the operation failed" : progress.summary,
                                 .retry_after = progress.retry_after},
                       .words = progress.words,
                       .aftermath = Aftermath::orphan,
                       .repeatable = work() != Work::create && progress.repeatable,
                       .instance_usable = progress.instance_usable});
  }

  /// Whether the reply is a 409 that an earlier request of ours would explain. The specification
  /// lets an asynchronous broker answer so, and recommends a poll.
  [[nodiscard]] bool needs_search(const broker::Reply& reply) const {
    const auto* failure = std::get_if<broker::Failure>(&reply);
    return failure != nullptr && failure->error.code == Code::conflict &&
           record_.phase == Phase::creating && !record_.restored &&
           (history_.may_be_in_use() || (repeating_ && !record_.uncertain));
  }

  /// For that poll. If it shows no operation, the 409 stands.
  StatusUpdate on_search(const broker::Progress& progress, const broker::Reply& conflict) {
    const bool same_request = repeating_ && !record_.uncertain;
    const bool usable = progress.state == State::in_progress || progress.state == State::succeeded;
    if (progress.state != State::failed && !(usable && same_request)) return on_reply(conflict);
    // After a restore, a success may be that of an older request, so an update must follow.
    if (progress.state == State::succeeded && !traits_.is_binding) {
      history_.success = Success::seen;
      return on_reply(conflict);
    }
    on_accepted({});
    return on_progress(progress);
  }

  /// The broker did not show that the resource is unused.
  StatusUpdate on_mitigation_blocked(std::optional<Duration> retry_after = std::nullopt) {
    const auto why = back_off(retry_after, options_.request_timeout);
    return traits_.verb(Work::mitigate)
        .blocked(fmt::format(
            "The {} is kept, since the broker does not show that it was never in use. If it holds "
            "no data, delete this object to remove it; if it does, change the spec to adopt it. "
            "{}{}",
            traits_.noun, record_.last_failure, why));
  }

  StatusUpdate on_credentials_lost(const Error& error, std::string_view words = {}) {
    auto message = secrets_.quote("The credentials are not stored: " + error.message, words);
    message += back_off(error.retry_after);
    if (error.code == Code::conflict) message += "; make a new binding";
    return repeated(warning("CredentialsUnavailable", std::move(message)));
  }

  /// For `Action::rest`, and once the credentials are stored.
  StatusUpdate at_rest(SpecDrift drift) {
    record_.next_call.reset();
    if (drift == SpecDrift::refused) {
      return verb().failed(record_.last_failure + "; change the spec to try again");
    }
    record_.attempted = record_.applied;
    forget_failures();
    return completed(traits_.creation, "ready");
  }

 private:
  using Aftermath = broker::Aftermath;
  using State = broker::Progress::State;
  using Success = History::Success;

  [[nodiscard]] Work work() const { return work_of(record_.phase); }
  [[nodiscard]] Verb verb() const { return traits_.verb(work()); }

  /// An answer of the broker's is news, even if the last one was the same.
  static StatusUpdate repeated(StatusUpdate update) {
    update.repeat_event = true;
    return update;
  }

  [[nodiscard]] StatusUpdate completed(const Verb& verb, std::string_view state) const {
    return repeated(
        {true, std::string(verb.done), fmt::format("The {} is {}", traits_.noun, state)});
  }

  StatusUpdate on_done() {
    const auto finished = verb();
    if (work() == Work::remove) {
      enter(Phase::gone);
      history_.success = Success::none;
      return completed(finished, "gone from the broker");
    }
    record_.uncertain = false;
    if (work() == Work::mitigate) {
      enter(record_.refused ? Phase::failed : Phase::pending);
      record_.dashboard_url.clear();
      const int tries = std::max(record_.failures, 1);
      if (!record_.refused) hold_for(options_.backoff.delay(tries, *context_.random));
      const auto cause = record_.last_failure.empty() ? "" : ". " + record_.last_failure;
      return repeated({false, std::string(finished.done), "Nothing is left at the broker" + cause});
    }
    enter(Phase::ready);
    history_.success = Success::seen;
    record_.applied = record_.attempted;
    record_.failures = 0;
    record_.last_failure.clear();
    record_.restored = record_.unusable = record_.lost = false;
    if (traits_.is_binding) return finished.in_progress("The credentials are yet to be stored");
    return completed(finished, "ready");
  }

  StatusUpdate on_accepted(const broker::Accepted& accepted) {
    enter(phases_of(work()).awaited);
    note_dashboard(accepted.dashboard_url);
    record_.operation = accepted.operation;
    record_.operation_started = storable_now();
    // A broker that binds asynchronously has no other way to hand over the credentials.
    if (traits_.is_binding && work() == Work::create) record_.placement.bindings_retrievable = true;
    return repeated(
        keep_polling({.state = State::in_progress, .retry_after = accepted.retry_after}));
  }

  // The id is ours alone, so a conflict is with what we made, and have perhaps updated since. Only
  // a binding whose spec has changed cannot be brought in line.
  [[nodiscard]] bool adopts(const broker::Failure& failure) const {
    if (work() != Work::create || failure.error.code != Code::conflict) return false;
    return record_.restored ||
           (history_.may_be_in_use() && !(traits_.is_binding && record_.uncertain));
  }

  StatusUpdate on_failure(const broker::Failure& failure) {
    const auto failed = work();
    if (adopts(failure)) {
      auto status = on_done();
      record_.uncertain = true;
      if (traits_.is_binding) return status;
      return verb().in_progress(
          "The broker holds the instance with another plan or other parameters");
    }
    const bool never_had_it = !failure.repeatable || failure.error.code == Code::not_found;
    if (failed == Work::remove && held_nothing_ && never_had_it) return on_done();

    const auto message = secrets_.quote(
        fmt::format("{} failed: {}", verb().ongoing, failure.error.message), failure.words);
    enter(failed == Work::update && !failure.may_be_running ? Phase::ready
                                                            : phases_of(failed).sent);
    // The next request must not overtake it: a DELETE would get 410 for what is about to exist, and
    // a late mitigation would delete what the retry has made.
    const bool may_overtake = failure.may_be_running && failed != Work::remove;
    const auto why = back_off(failure.error.retry_after,
                              may_overtake ? options_.request_timeout : Duration::zero());
    if (!deletes(failed)) {
      record_.refused = !failure.repeatable;
      record_.last_failure = message;
    }
    if (failed == Work::create) on_creation_failure(failure);
    if (failed == Work::update && failure.aftermath != Aftermath::nothing) record_.uncertain = true;
    if (record_.established() && !failure.instance_usable) record_.unusable = true;
    return repeated(traits_.verb(failed).failed(message + why));
  }

  void on_creation_failure(const broker::Failure& failure) {
    // A refusal may be that of a proxy's second try, and an unanswered request may arrive late.
    const bool left_nothing = failure.aftermath == Aftermath::nothing &&
                              (!failure.repeatable || failure.error.code == Code::unreachable);
    if (!left_nothing) history_.unclear_failure = true;
    switch (failure.aftermath) {
      case Aftermath::nothing:
        if (!repeating_) record_.phase = record_.refused ? Phase::failed : Phase::pending;
        return;
      case Aftermath::unknown:
        // What is there is not this request's, and a poll would speak of an older one.
        if (!repeating_ && failure.error.code == Code::conflict) record_.uncertain = true;
        return;
      case Aftermath::orphan:
        if (record_.restored) return;
        record_.phase = Phase::mitigating;
        if (record_.refused && history_.may_be_in_use()) record_.uncertain = true;
        return;
    }
  }

  StatusUpdate keep_polling(const broker::Progress& progress) {
    const bool running = progress.state == State::in_progress;
    auto& watch = history_.polling;
    if (!watch || watch->started != record_.operation_started) {
      watch = {.started = record_.operation_started, .watched_since = context_.clock->now()};
    }
    watch->confirmed = watch->confirmed || running;
    const auto& plan = work() == Work::update ? record_.attempted.plan : record_.plan();
    const auto limit = std::min(options_.max_polling_duration,
                                plan.maximum_polling_duration.value_or(Duration::max()));
    const auto left = limit - (context_.clock->now() - watch->watched_since);
    // A broker forgets an operation once later ones have followed. A repeat of the request tells
    // where things stand, and deletes nothing that was not to be deleted.
    if (left <= Duration::zero() || (progress.rejected && !watch->confirmed)) {
      auto why = running ? "the operation did not end within " + format_duration(limit)
                         : "the request will be repeated, since polls tell nothing of it: " +
                               progress.summary;
      return on_failure({.error = {.message = std::move(why), .retry_after = progress.retry_after},
                         .words = progress.words,
                         .aftermath = running ? Aftermath::orphan : Aftermath::unknown,
                         .repeatable = !running || work() != Work::create});
    }
    const auto now = context_.clock->wall_now();
    const Duration elapsed = now - record_.operation_started.value_or(now);
    const Duration shortest = std::min<Duration>(std::chrono::seconds(1), options_.poll_period);
    const auto own_pace = std::min({elapsed / 2, options_.poll_period, left});
    const auto pause = progress.retry_after ? bounded_wait(progress.retry_after) : own_pace;
    hold_for(std::max(pause, shortest));
    history_.next_poll = record_.next_call;

    auto ours = fmt::format("{} is in progress at the broker", verb().ongoing);
    if (work() == Work::mitigate) ours = "The broker is deleting what an unfinished request left";
    if (!running) {
      ours =
          fmt::format("{} goes on, but a poll of it failed: {}", verb().ongoing, progress.summary);
    }
    auto message = secrets_.quote(ours, progress.words);
    if (pause > options_.poll_period) message += describe_wait(pause);
    return running ? verb().in_progress(message) : warning("PollFailed", message);
  }

  void note_dashboard(const std::string& url) {
    if (url.empty()) return;
    const auto shown = secrets_.complete ? kit::without_secrets(url, secrets_.values) : "";
    record_.dashboard_url = text::abbreviate(text::to_valid_utf8(shown), 1024);
  }

  void forget_failures() {
    record_.failures = 0;
    record_.refused = false;
    record_.last_failure.clear();
  }

  void enter(Phase phase) {
    record_.phase = phase;
    record_.operation.clear();
    record_.operation_started = record_.next_call = record_.retry_after = std::nullopt;
    history_.polling.reset();
    history_.next_poll.reset();
  }

  [[nodiscard]] WallTime storable_now() const { return json::storable(context_.clock->wall_now()); }

  void hold_for(Duration delay) {
    record_.next_call = storable_now() + std::chrono::ceil<std::chrono::microseconds>(delay);
  }

  /// Gives the words for a wait that the broker asked for.
  std::string back_off(std::optional<Duration> retry_after, Duration at_least = Duration::zero()) {
    const auto asked = bounded_wait(retry_after);
    hold_for(asked);
    record_.retry_after = asked > Duration::zero() ? record_.next_call : std::nullopt;
    hold_for(
        std::max({options_.backoff.delay(++record_.failures, *context_.random), at_least, asked}));
    return describe_wait(asked);
  }

  Record& record_;
  History& history_;
  const Traits& traits_;
  const Options& options_;
  const Context& context_;
  const KnownSecrets& secrets_;
  /// Whether an earlier request may have had its effect, whatever this one's answer.
  bool repeating_ = true;
  /// Whether the record said, before this request, that the broker holds nothing.
  bool held_nothing_ = false;
};

}  // namespace davit::service
