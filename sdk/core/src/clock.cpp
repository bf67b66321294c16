#include <boost/asio/steady_timer.hpp>

#include <davit/core/clock.hpp>
#include <davit/core/sync.hpp>

namespace davit {
namespace {

class SystemAlarm final : public Alarm {
 public:
  SystemAlarm(const Executor& executor, TimePoint when, std::function<void()> action)
      : action_(std::make_shared<std::function<void()>>(std::move(action))),
        timer_(executor, when) {
    // A timer that has expired cannot be cancelled, so the handler checks that we still exist.
    timer_.async_wait([pending = std::weak_ptr(action_)](boost::system::error_code /*aborted*/) {
      if (const auto due = pending.lock()) (*due)();
    });
  }

 private:
  std::shared_ptr<std::function<void()>> action_;
  boost::asio::steady_timer timer_;
};

class SystemClock final : public Clock {
 public:
  explicit SystemClock(Executor executor) : executor_(std::move(executor)) {}

  [[nodiscard]] TimePoint now() const override { return std::chrono::steady_clock::now(); }
  [[nodiscard]] WallTime wall_now() const override { return std::chrono::system_clock::now(); }

  std::unique_ptr<Alarm> call_at(TimePoint when, std::function<void()> action) override {
    return std::make_unique<SystemAlarm>(executor_, when, std::move(action));
  }

 private:
  Executor executor_;
};

}  // namespace

TimePoint Clock::after(Duration delay) const {
  const auto start = now();
  return delay > TimePoint::max() - start ? TimePoint::max() : start + delay;
}

Task<void> Clock::sleep_until(TimePoint when) {
  const Signal due;
  const auto alarm = call_at(when, [due] { due.notify_all(); });
  co_return co_await due.wait();
}

Task<void> Clock::sleep_for(Duration delay) { co_return co_await sleep_until(after(delay)); }

std::shared_ptr<Clock> make_system_clock(Executor executor) {
  return std::make_shared<SystemClock>(std::move(executor));
}

}  // namespace davit
