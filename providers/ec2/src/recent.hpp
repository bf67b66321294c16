#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include <davit/cloud/instance_identifier.hpp>
#include <davit/core/clock.hpp>

namespace davit::ec2 {

/// What this process made a moment ago. EC2 is eventually consistent, and may not show it yet.
template <class T>
class Recent {
 public:
  static constexpr Duration window = std::chrono::minutes(5);

  explicit Recent(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  void add(const Scope& scope, const std::string& id, T value) {
    std::erase_if(entries_, [&](const auto& entry) { return entry.second.until <= clock_->now(); });
    entries_.insert_or_assign({scope, id}, Entry{std::move(value), clock_->after(window)});
  }

  /// Keeps the latest state of one that is recent, since a later read may miss it again.
  void update(const Scope& scope, const std::string& id, const T& value) {
    const auto found = entries_.find({scope, id});
    if (found != entries_.end()) found->second.value = value;
  }

  void forget(const Scope& scope, const std::string& id) { entries_.erase({scope, id}); }

  /// By id.
  [[nodiscard]] std::map<std::string, T> in(const Scope& scope) const {
    std::map<std::string, T> values;
    for (const auto& [key, entry] : entries_) {
      if (key.first == scope && clock_->now() < entry.until)
        values.emplace(key.second, entry.value);
    }
    return values;
  }

 private:
  struct Entry {
    T value;
    TimePoint until;
  };

  std::shared_ptr<Clock> clock_;
  std::map<std::pair<Scope, std::string>, Entry> entries_;
};

}  // namespace davit::ec2
