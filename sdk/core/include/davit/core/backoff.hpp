#pragma once

#include <chrono>

#include <davit/core/random.hpp>
#include <davit/core/time.hpp>

namespace davit {

/// Delays that double from `first` up to `limit`.
struct Backoff {
  Duration first = std::chrono::milliseconds(100);
  Duration limit = std::chrono::seconds(30);
  /// Up to this share of each delay is taken off at random, so that retries spread out.
  double jitter = 0.2;

  /// The wait after `failures` failures in a row, counted from 1.
  [[nodiscard]] Duration delay(int failures, Random& random) const;
};

}  // namespace davit
