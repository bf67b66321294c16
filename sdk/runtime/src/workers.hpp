#pragma once

#include <functional>
#include <map>
#include <memory>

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

  Workers(Context context, Reconciler& reconciler, Duration timeout, Report report);

  /// No reconcile of `key` may be in progress. `permit` is held until this one ends.
  void start(kube::ObjectKey key, Semaphore::Permit permit);

  /// Runs `dispatch`, then cancels the reconciles and waits for them, even if it was cancelled.
  Task<void> serve(Task<void> dispatch);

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

  Task<void> reconcile(Attempts::iterator attempt);
  void finish(Attempts::iterator attempt, Result<void> result);

  Context context_;
  Reconciler* reconciler_;
  Duration timeout_;
  Report report_;
  Attempts attempts_;
  Signal idle_;
};

}  // namespace davit::runtime
