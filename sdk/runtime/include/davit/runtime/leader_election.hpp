#pragma once

#include <chrono>
#include <string>

#include <davit/core/result.hpp>
#include <davit/core/time.hpp>

namespace davit::runtime {

/// Leader election on a Lease, compatible with client-go's. Like that, it needs the verbs get,
/// create and update on the Lease.
struct LeaderElection {
  std::string lease_namespace = "kube-system";
  std::string lease_name;
  /// Unique to this process. Generated if empty.
  std::string identity;
  /// How long the others wait, after the last renewal that they saw, before they take over.
  Duration lease_duration = std::chrono::seconds(15);
  /// How long after sending its last good renewal the leader cancels its work.
  Duration renew_deadline = std::chrono::seconds(10);
  /// Between renewals, and at least between tries to take over.
  Duration retry_period = std::chrono::seconds(2);

  /// The names must be valid, and lease_duration > renew_deadline > 1.2 * retry_period > 0.
  [[nodiscard]] Result<void> validate() const;
};

}  // namespace davit::runtime
