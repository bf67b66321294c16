#include <algorithm>
#include <cmath>

#include <davit/core/backoff.hpp>

namespace davit {

Duration Backoff::delay(int failures, Random& random) const {
  const double doubled = std::ldexp(static_cast<double>(first.count()), std::max(failures, 1) - 1);
  const auto full = doubled < static_cast<double>(limit.count())
                        ? Duration(static_cast<Duration::rep>(doubled))
                        : limit;
  const double share = std::clamp(jitter, 0.0, 1.0) * random.fraction();
  return full - std::chrono::duration_cast<Duration>(full * share);
}

}  // namespace davit
