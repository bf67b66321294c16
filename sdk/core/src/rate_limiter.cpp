#include <algorithm>

#include <davit/core/rate_limiter.hpp>

namespace davit {

RateLimiter::RateLimiter(std::shared_ptr<Clock> clock, RateLimit limit) : clock_(std::move(clock)) {
  if (!(limit.per_second > 0)) return;
  // Both are capped far beyond any real use, so that no sum of times overflows.
  constexpr double longest_seconds = 1e8;
  const auto to_duration = [&](double seconds) {
    return std::chrono::duration_cast<Duration>(
        std::chrono::duration<double>(std::min(seconds, longest_seconds)));
  };
  interval_ = to_duration(1 / limit.per_second);
  burst_allowance_ = to_duration((std::max(limit.burst, 1) - 1) / limit.per_second);
}

TimePoint RateLimiter::next_opening() const {
  return std::max(paused_until_, bucket_full_at_ - burst_allowance_);
}

Task<void> RateLimiter::wait() {
  DAVIT_CO_TRY(const auto first_in_line, co_await head_of_line_.acquire());
  while (clock_->now() < next_opening()) {
    DAVIT_CO_CHECK(co_await clock_->sleep_until(next_opening()));
  }
  bucket_full_at_ = std::max(bucket_full_at_, clock_->now()) + interval_;
  co_return ok();
}

void RateLimiter::pause_for(Duration delay) {
  paused_until_ = std::max(paused_until_, clock_->after(delay));
}

}  // namespace davit
