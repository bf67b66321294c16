#pragma once

#include <functional>
#include <memory>

#include <davit/core/task.hpp>
#include <davit/core/time.hpp>

namespace davit {

/// A pending call of `Clock::call_at`. Destroying it withdraws the call.
class Alarm {
 public:
  virtual ~Alarm() = default;
};

/// The only source of time, so that tests can replace it with virtual time.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual TimePoint now() const = 0;
  [[nodiscard]] virtual WallTime wall_now() const = 0;
  /// Whether time jumps ahead when no task can go on. It would not wait for another thread.
  [[nodiscard]] virtual bool is_virtual() const { return false; }

  /// Calls `action` on the executor at `when`, and never from within this call.
  [[nodiscard]] virtual std::unique_ptr<Alarm> call_at(TimePoint when,
                                                       std::function<void()> action) = 0;

  /// `now() + delay`, or the end of time if that would overflow.
  [[nodiscard]] TimePoint after(Duration delay) const;

  /// These fail only with `Code::cancelled`.
  Task<void> sleep_until(TimePoint when);
  Task<void> sleep_for(Duration delay);
};

std::shared_ptr<Clock> make_system_clock(Executor executor);

}  // namespace davit
