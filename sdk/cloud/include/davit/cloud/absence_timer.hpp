#pragma once

#include <algorithm>
#include <optional>

#include <davit/core/time.hpp>

namespace davit {

/// How long a cloud has kept answering that something does not exist. Only time that this process
/// has watched counts, since the thing may have shown while nobody asked. Replace it by a new timer
/// when the thing shows.
class AbsenceTimer {
 public:
  /// Notes a not-found to a request that began at `asked`. Of the time since the one before, at
  /// most `longest_gap` counts.
  void note_not_found(TimePoint asked, TimePoint answered, Duration longest_gap) {
    if (last_ && asked > *last_) watched_ += std::min(asked - *last_, longest_gap);
    last_ = last_ ? std::max(*last_, asked) : answered;
  }

  [[nodiscard]] Duration watched() const { return watched_; }
  /// The end of the watched time. Empty before the first not-found.
  [[nodiscard]] std::optional<TimePoint> last() const { return last_; }

 private:
  std::optional<TimePoint> last_;
  Duration watched_{};
};

}  // namespace davit
