#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/owned/driver.hpp>

namespace davit::owned {

/// Stores the record where it outlives the process. If several processes can write it, this must
/// fail when the stored copy has changed since it was read, even if the record has not.
using Save = std::function<Task<void>(Record)>;

/// For a record that need not outlive the process.
Task<void> save_nowhere(Record record);

struct EngineOptions {
  /// The `retry_after` while something is under way, and while a part is missing.
  Duration poll_period = std::chrono::seconds(5);
  Duration missing_period = std::chrono::seconds(20);
  std::size_t max_concurrent_creates = 8;
  /// As `Context::dry_run`, for this engine alone.
  bool dry_run = false;
  /// If false, `Save` is called only before a change, and you store the record after each call.
  bool save_results = true;
};

struct WaitOptions {
  /// Hears of each change of state or message, the last included. A failure that is going to be
  /// retried comes as `in_progress`.
  std::function<void(const Progress&)> report;
  /// After this, the wait ends with `Code::deadline_exceeded` at its next pause.
  Duration timeout = std::chrono::minutes(30);
};

/// Makes and removes a resource in a cloud. Killed at any instant, and with any reply lost, late or
/// falsely not-found, it ends with exactly one resource, or with nothing. That holds while the
/// cloud shows each request's effect within the settle time: docs/owned-resources.md has the
/// limits.
///
/// Each call does what needs no waiting, and brings `record` up to date, even if it fails. Call
/// again after `Progress::retry_after`, or after an error with a back-off. Calls for one mark take
/// turns. The times of waits live in the `Cloud`, so keep that: a new one waits anew.
///
/// Copies share their state.
class Engine {
 public:
  explicit Engine(Cloud cloud, EngineOptions options = {});

  Task<Progress> ensure(std::shared_ptr<Driver> driver, Record& record, Save save) const;
  /// Once it is done, the record may be dropped. It takes the settle time after an interrupted
  /// create or a lost reply, and if the cloud deletes a part just before it is asked to.
  Task<Progress> ensure_removed(std::shared_ptr<Driver> driver, Record& record, Save save) const;
  /// `ensure` that changes nothing in the cloud and saves nothing.
  Task<Progress> observe(std::shared_ptr<Driver> driver, Record& record) const;

  /// These call `ensure` or `ensure_removed` until nothing is left to do, and back off over errors
  /// that are transient. A state that waiting does not mend, such as `failed`, `lost` or `dry_run`,
  /// is `Code::failed_precondition`. Waits for one mark take turns.
  Task<void> ensure_and_wait(std::shared_ptr<Driver> driver, Record& record, Save save,
                             WaitOptions options = {}) const;
  Task<void> remove_and_wait(std::shared_ptr<Driver> driver, Record& record, Save save,
                             WaitOptions options = {}) const;

  /// Runs until it is cancelled. Meanwhile, a removal that ends with a part unaccounted for is
  /// taken up again now and then for a day, so that what shows late is removed too. No other
  /// process may use such a mark again.
  Task<void> sweep() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace davit::owned
