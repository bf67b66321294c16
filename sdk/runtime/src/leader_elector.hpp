#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <davit/kube/api.hpp>
#include <davit/kube/resources.hpp>
#include <davit/runtime/leader_election.hpp>

namespace davit::runtime {

struct Lease {
  static constexpr kube::Resource resource = kube::lease_resource;

  struct Spec {
    std::string holder;
    std::int64_t duration_seconds = 0;
    std::string acquire_time;
    std::string renew_time;
    std::int64_t transitions = 0;

    friend bool operator==(const Spec&, const Spec&) = default;
  };

  kube::ObjectMeta metadata;
  Spec spec;
  /// As it was read, so that a write keeps the fields that are not modelled.
  json::Object whole;

  static Result<Lease> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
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
  Task<Lease> store(Lease lease);
  [[nodiscard]] bool is_free(const Lease& lease) const;
  [[nodiscard]] Lease claimed(Lease lease) const;
  void observe(const Lease& lease);

  Context context_;
  kube::Client client_;
  kube::Api<Lease> leases_;
  LeaderElection options_;
  kube::ObjectKey key_;
  std::optional<Lease::Spec> observed_;
  /// On our own clock: the times in a lease come from another machine's.
  TimePoint observed_at_;
  /// When the last claim that succeeded was begun.
  TimePoint claimed_at_;
  /// Until then, a leader whose record has been undone may still be acting.
  TimePoint no_claim_before_ = TimePoint::min();
  Result<void> health_;
};

}  // namespace davit::runtime
