#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <davit/kube/client.hpp>
#include <davit/runtime/leader_election.hpp>

namespace davit::runtime {

/// The fields of a Lease's spec that an election uses.
struct Lease {
  std::string holder;
  std::int64_t duration_seconds = 0;
  std::string acquire_time;
  std::string renew_time;
  std::int64_t transitions = 0;

  friend bool operator==(const Lease&, const Lease&) = default;
};

class LeaderElector {
 public:
  LeaderElector(const kube::Client& client, LeaderElection options);

  /// Waits until the lease is ours. Keep the deadline until the leader's work has ended: once it
  /// has passed, it stops every write of the context.
  Task<WriteFence::Deadline> acquire();
  /// Renews the lease, and returns once it is lost or has gone unrenewed for the deadline.
  Task<void> hold(WriteFence::Deadline deadline);
  /// Frees the lease if it is ours. Call it only after the leader's work has ended.
  Task<void> release();
  /// Why the last claim failed, unless it was only that another holds the lease.
  [[nodiscard]] const Result<void>& health() const { return health_; }

 private:
  /// Takes or renews the lease within `limit`. False if another holds it.
  Task<bool> claim_within(Duration limit);
  Task<bool> claim();
  /// Replaces the Lease that was `read`, or creates one if that is missing.
  Task<Lease> store(json::View read, Lease lease);
  [[nodiscard]] bool is_free(const Lease& lease) const;
  void observe(const Lease& lease);

  Context context_;
  kube::Client client_;
  LeaderElection options_;
  kube::Target target_;
  std::optional<Lease> observed_;
  /// On our own clock: the times in a lease come from another machine's.
  TimePoint observed_at_;
  /// When the last claim that succeeded was begun.
  TimePoint claimed_at_;
  /// Until then, a leader whose record has been undone may still be acting.
  TimePoint no_claim_before_ = TimePoint::min();
  Result<void> health_;
};

}  // namespace davit::runtime
