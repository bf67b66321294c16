#pragma once

#include <exception>
#include <functional>
#include <list>
#include <memory>

#include <boost/asio/this_coro.hpp>

#include <davit/core/concurrency.hpp>
#include <davit/core/context.hpp>
#include <davit/core/sync.hpp>
#include <davit/runtime/controller.hpp>

namespace davit::runtime {

/// The reconciles in progress, each under a deadline. One job apiece: a `TaskGroup` member that
/// awaited `with_deadline` would be two, and thousands may be waiting for one batch of lookups.
class Workers {
 public:
  using Report = std::function<void(const kube::ObjectKey&, const Result<Requeue>&, Duration took)>;

  Workers(Context context, Reconciler& reconciler, Duration timeout, Report report)
      : context_(std::move(context)),
        reconciler_(&reconciler),
        timeout_(timeout),
        report_(std::move(report)) {}

  /// No reconcile of `key` may be in progress. `permit` is held until this one ends.
  void start(kube::ObjectKey key, Semaphore::Permit permit) {
    const auto entry = attempts_.insert(
        attempts_.end(),
        {.key = std::move(key), .permit = std::move(permit), .began = context_.clock->now()});
    if (!alarm_) expire_after(timeout_);
    entry->job = spawn(context_.executor, reconcile(entry),
                       [this, entry](Result<void> result) { finish(entry, std::move(result)); });
  }

  /// Runs `dispatch`, then cancels the reconciles and waits for them, even if it was cancelled.
  Task<void> serve(Task<void> dispatch) {
    const bool throws_if_cancelled = co_await boost::asio::this_coro::throw_if_cancelled();
    Result<void> outcome;
    std::exception_ptr thrown;
    try {
      outcome = co_await std::move(dispatch);
    } catch (...) {
      thrown = std::current_exception();
    }
    co_await boost::asio::this_coro::throw_if_cancelled(false);
    for (auto& attempt : attempts_) attempt.job.cancel();
    while (!attempts_.empty()) std::ignore = co_await idle_.wait();
    co_await boost::asio::this_coro::throw_if_cancelled(throws_if_cancelled);
    if (thrown) std::rethrow_exception(thrown);
    co_return outcome;
  }

 private:
  struct Attempt {
    kube::ObjectKey key;
    Semaphore::Permit permit;
    TimePoint began;
    Requeue requeue;
    bool expired = false;
    Job job;
  };
  using Attempts = std::list<Attempt>;

  Task<void> reconcile(Attempts::iterator attempt) {
    DAVIT_CO_TRY(attempt->requeue, co_await reconciler_->reconcile(attempt->key));
    co_return ok();
  }

  void expire_after(Duration delay) {
    alarm_ = context_.clock->call_at(context_.clock->after(delay), [this] { expire(); });
  }

  /// Cancels those that are overdue, and sets the alarm for the next.
  void expire() {
    alarm_.reset();
    const auto now = context_.clock->now();
    for (auto& attempt : attempts_) {
      const auto left = timeout_ - (now - attempt.began);
      if (left > Duration::zero()) return expire_after(left);
      attempt.expired = true;
      attempt.job.cancel();
    }
  }

  void finish(Attempts::iterator attempt, Result<void> result) {
    const auto ended = std::move(*attempt);
    attempts_.erase(attempt);
    if (!result && ended.expired) {
      result = fail(Code::deadline_exceeded, "no answer in {}", format_duration(timeout_));
    }
    Result<Requeue> outcome = ended.requeue;
    if (!result) outcome = fail(std::move(result).error());
    report_(ended.key, outcome, context_.clock->now() - ended.began);
    if (!attempts_.empty()) return;
    alarm_.reset();
    idle_.notify_all();
  }

  Context context_;
  Reconciler* reconciler_;
  Duration timeout_;
  Report report_;
  /// Oldest first. All have the same timeout, so one alarm serves them.
  Attempts attempts_;
  std::unique_ptr<Alarm> alarm_;
  Signal idle_;
};

}  // namespace davit::runtime
