#pragma once

#include <memory>

#include <davit/core/clock.hpp>
#include <davit/core/log.hpp>
#include <davit/core/metrics.hpp>
#include <davit/core/random.hpp>
#include <davit/core/task.hpp>
#include <davit/core/write_fence.hpp>

namespace davit {

/// What Davit takes from its host; it has no globals. No member may be null, so start from
/// `system` and replace members: a later release may add one.
///
/// Everything built on one context must be used from its executor, and that executor must run
/// one handler at a time: a strand, or an `io_context` run by one thread.
struct Context {
  Executor executor;
  std::shared_ptr<Clock> clock;
  std::shared_ptr<Logger> log;
  std::shared_ptr<Metrics> metrics;
  std::shared_ptr<Random> random;
  /// Shared by the copies of this context, so that a leader's deadline holds for all its clients.
  std::shared_ptr<WriteFence> write_fence = std::make_shared<WriteFence>();
  /// Nothing that is built on this context changes anything, in Kubernetes or outside it.
  bool dry_run = false;

  /// Real time and chance, with logs and metrics dropped until you replace those members.
  static Context system(Executor executor);

  /// `write_fence->check` at the present time.
  [[nodiscard]] Result<void> check_may_write() const { return write_fence->check(clock->now()); }
  /// The same, and it also fails in a dry run. Call it after every wait, just before a change to
  /// a cloud or a broker is sent.
  [[nodiscard]] Result<void> check_may_change() const;
};

}  // namespace davit
