#pragma once

#include <memory>
#include <vector>

#include <davit/core/result.hpp>
#include <davit/core/time.hpp>

namespace davit {

/// Stops writes from a leader that has passed its deadline. A process that was frozen wakes with
/// replies in hand, and would otherwise act on them before its timers tell it that it is too late.
class WriteFence {
 public:
  /// It counts while it lives. Assign to it to move it.
  using Deadline = std::shared_ptr<TimePoint>;

  /// Keep the deadline until all the work that it covers has ended.
  [[nodiscard]] Deadline add_deadline(TimePoint when);

  /// Fails with `Code::unreachable` once a deadline has passed. Call it after every wait, just
  /// before a request that changes something is sent.
  [[nodiscard]] Result<void> check(TimePoint now) const;

 private:
  std::vector<std::weak_ptr<TimePoint>> deadlines_;
};

}  // namespace davit
