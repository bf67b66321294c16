#pragma once

#include <optional>
#include <vector>

#include <davit/fake/provider.hpp>

namespace davit::fake {

/// The way to the fake cloud: its log of calls, its throttle and the injected faults.
class Traffic {
 public:
  std::vector<Call> calls;
  std::vector<Fault> faults;

  /// Logs the call, and gives what strikes it, if anything does.
  std::optional<Fault> admit(const Call& call, int calls_per_second);

 private:
  std::optional<Fault> throttle(TimePoint now, int calls_per_second);

  TimePoint second_ends_at_ = TimePoint::min();
  int calls_this_second_ = 0;
};

}  // namespace davit::fake
