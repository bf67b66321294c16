#pragma once

#include <map>
#include <string>

#include <davit/core/clock.hpp>

namespace davit::ec2 {

/// EC2 is eventually consistent, and may hide what is new for this long.
inline constexpr Duration longest_lag = std::chrono::minutes(5);

/// What this process has lately made or learnt, by id.
template <class T>
class Recent {
 public:
  explicit Recent(const Clock& clock, Duration lifetime = longest_lag)
      : clock_(&clock), lifetime_(lifetime) {}

  void add(const std::string& id, T value) {
    all().insert_or_assign(id, std::move(value));
    until_[id] = clock_->after(lifetime_);
  }

  /// Its entries may be updated or erased.
  std::map<std::string, T>& all() {
    std::erase_if(until_, [&](const auto& entry) { return entry.second <= clock_->now(); });
    std::erase_if(values_, [&](const auto& entry) { return !until_.contains(entry.first); });
    return values_;
  }

 private:
  const Clock* clock_;
  Duration lifetime_;
  std::map<std::string, T> values_;
  std::map<std::string, TimePoint> until_;
};

}  // namespace davit::ec2
