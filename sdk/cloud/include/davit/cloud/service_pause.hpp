#pragma once

#include <chrono>
#include <string>

#include <davit/core/context.hpp>

namespace davit {

/// Holds back the requests to one service while its `Retry-After` lasts.
class ServicePause {
 public:
  /// A longer `Retry-After` counts as this. A service that still needs rest will say so again.
  static constexpr Duration longest = std::chrono::minutes(2);

  /// `service`, such as "the network service", is for logs and errors. `wait` sleeps for at most
  /// `longest_wait`.
  ServicePause(Context context, std::string service, Duration longest_wait);

  void begin(Duration retry_after);
  [[nodiscard]] bool active() const { return context_.clock->now() < until_; }

  /// Sleeps through a short pause. During a long one it fails at once with `Code::throttled`, so
  /// that its caller can say why nothing happens.
  [[nodiscard]] Task<void> wait() const;

 private:
  Context context_;
  std::string service_;
  Duration longest_wait_;
  TimePoint until_ = TimePoint::min();
};

}  // namespace davit
