#pragma once

#include <cstdint>

#include <davit/testing/event_loop.hpp>

namespace davit::testing {

/// Virtual time: when no task can go on, the clock jumps to the next alarm. The calendar starts
/// at 2030-01-01T00:00:00Z, and a seed gives the same run every time.
class Simulation final : public EventLoop {
 public:
  explicit Simulation(std::uint64_t seed = 1);

  /// Runs all that falls due within `span`, its last instant included.
  void run_for(Duration span);
  /// Runs all that needs no time to pass.
  void run_due() { run_for(Duration::zero()); }

 private:
  void step(TimePoint limit) override;
};

}  // namespace davit::testing
