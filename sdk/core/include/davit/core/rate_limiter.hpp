#pragma once

#include <memory>

#include <davit/core/clock.hpp>
#include <davit/core/sync.hpp>

namespace davit {

struct RateLimit {
  /// Zero or less for no limit.
  double per_second = 0;
  int burst = 1;
};

/// A token bucket that serves callers in order, and that a server's `Retry-After` can pause.
class RateLimiter {
 public:
  RateLimiter(std::shared_ptr<Clock> clock, RateLimit limit);
  RateLimiter(const RateLimiter&) = delete;
  RateLimiter& operator=(const RateLimiter&) = delete;

  /// Fails only with `Code::cancelled`. A caller that gives up uses no token.
  Task<void> wait();
  /// Holds every caller, waiting or yet to come, for at least `delay`.
  void pause_for(Duration delay);

 private:
  [[nodiscard]] TimePoint next_opening() const;

  std::shared_ptr<Clock> clock_;
  Duration interval_{};
  Duration burst_allowance_{};
  TimePoint bucket_full_at_;
  TimePoint paused_until_;
  Semaphore head_of_line_{1};
};

}  // namespace davit
