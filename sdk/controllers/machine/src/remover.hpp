#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sighting.hpp"
#include "verdict.hpp"

namespace davit::machine {

/// Removes all that bears the mark of a Machine or a bastion, in the order of `ResourceKind`.
///
/// Unlike `Cloud::destroy_owned`, it remembers between calls, in the record's ledger. Finding
/// nothing ends the removal at once only if the cloud has accepted the deletion of all that was
/// expected. Otherwise that must last for the cloud's settle time, while this process looks on.
class Remover {
 public:
  Remover(Cloud cloud, std::shared_ptr<Clock> clock, const Options& options)
      : cloud_(std::move(cloud)), clock_(std::move(clock)), options_(options) {}

  /// Takes every step that needs no waiting. Empty once nothing is left. The caller stores `record`
  /// afterwards; should that fail, the removal only takes longer.
  Task<std::optional<Verdict>> advance(InstanceRecord& record, std::string_view waiting_reason);

  /// Why a removal must not go on, if the sighting gives a reason.
  [[nodiscard]] std::optional<Verdict> obstacle(const Result<Sighting>& seen) const;

 private:
  /// A run of empty searches that this process has made.
  struct Vigil {
    WallTime since;
    TimePoint last_search;
  };

  /// Takes the time in which nobody searched out of the wait. The stored start is not enough: an
  /// earlier manager may have seen something since, and died before it could say so.
  void discount_gap(InstanceRecord& record);
  Task<std::vector<OwnedResource>> find_remains(InstanceRecord& record, Sighting seen);
  /// Gives the cloud's words if one of them cannot go yet.
  Task<std::optional<Pending>> remove_each(std::vector<OwnedResource> resources, Ledger& ledger);
  /// Why a search that found nothing is not believed yet. `patient` says that it began after the
  /// time for doubt had run out.
  std::optional<Pending> doubt(InstanceRecord& record, bool patient);

  Cloud cloud_;
  std::shared_ptr<Clock> clock_;
  Options options_;
  /// By owner id.
  std::map<std::string, Vigil> vigils_;
};

}  // namespace davit::machine
