#pragma once

#include <exception>
#include <functional>
#include <map>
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
    auto& clock = *context_.clock;
    const auto entry = attempts_.try_emplace(std::move(key)).first;
    auto& attempt = entry->second;
    attempt.permit = std::move(permit);
    attempt.began = clock.now();
    attempt.deadline = clock.call_at(clock.after(timeout_), [&attempt] {
      attempt.expired = true;
      attempt.job.cancel();
    });
    attempt.job = spawn(context_.executor, reconcile(entry),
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
    for (auto& [key, attempt] : attempts_) attempt.job.cancel();
    while (!attempts_.empty()) std::ignore = co_await idle_.wait();
    co_await boost::asio::this_coro::throw_if_cancelled(throws_if_cancelled);
    if (thrown) std::rethrow_exception(thrown);
    co_return outcome;
  }

 private:
  struct Attempt {
    Semaphore::Permit permit;
    TimePoint began;
    Requeue requeue;
    bool expired = false;
    std::unique_ptr<Alarm> deadline;
    Job job;
  };
  using Attempts = std::map<kube::ObjectKey, Attempt>;

  Task<void> reconcile(Attempts::iterator attempt) {
    DAVIT_CO_TRY(attempt->second.requeue, co_await reconciler_->reconcile(attempt->first));
    co_return ok();
  }

  void finish(Attempts::iterator attempt, Result<void> result) {
    const auto ended = attempts_.extract(attempt);
    const auto& record = ended.mapped();
    if (!result && record.expired) {
      result = fail(Code::deadline_exceeded, "no answer in {}", format_duration(timeout_));
    }
    Result<Requeue> outcome = record.requeue;
    if (!result) outcome = fail(std::move(result).error());
    report_(ended.key(), outcome, context_.clock->now() - record.began);
    if (attempts_.empty()) idle_.notify_all();
  }

  Context context_;
  Reconciler* reconciler_;
  Duration timeout_;
  Report report_;
  Attempts attempts_;
  Signal idle_;
};

}  // namespace davit::runtime
