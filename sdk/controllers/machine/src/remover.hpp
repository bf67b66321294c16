#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sighting.hpp"
#include "verdict.hpp"

namespace davit::machine {

/// Removes all that bears the mark of a Machine or a bastion, in the order of `ResourceKind`.
///
/// Unlike `Cloud::remove_all_owned`, it remembers between calls, in the record's ledger. Finding
/// nothing ends the removal at once only if the cloud has accepted the deletion of all that was
/// expected. Otherwise that must last for the cloud's settle time, while this process looks on.
class Remover {
 public:
  Remover(Cloud cloud, std::shared_ptr<Clock> clock, std::shared_ptr<Lookout> lookout,
          const Options& options)
      : cloud_(std::move(cloud)),
        clock_(std::move(clock)),
        lookout_(std::move(lookout)),
        options_(options),
        empty_searches_(cloud_, clock_, options.poll_period) {}

  /// Takes every step that needs no waiting. Empty once nothing is left. The caller stores `record`
  /// afterwards; should that fail, the removal only takes longer.
  Task<std::optional<Verdict>> advance(InstanceRecord& record, std::string_view waiting_reason);

  /// Why a removal must not go on, if the sighting gives a reason.
  [[nodiscard]] std::optional<Verdict> obstacle(const Result<Sighting>& seen) const;

 private:
  struct Wait {
    std::string reason;
    TimePoint since;
  };

  /// An error once the same thing has held the removal up for minutes.
  Verdict wait_for(const std::string& owner, Pending pending, std::string_view waiting_reason);
  Task<std::vector<OwnedResource>> find_remains(InstanceRecord& record, Sighting seen);
  /// Gives the cloud's words if one of them cannot go yet.
  Task<std::optional<Pending>> remove_each(std::vector<OwnedResource> resources, Ledger& ledger);
  /// Why a search that found nothing is not believed yet. It began at `asked`, and `settled` says
  /// that no request was of unknown outcome by then.
  std::optional<Pending> doubt(InstanceRecord& record, TimePoint asked, bool settled);

  Cloud cloud_;
  std::shared_ptr<Clock> clock_;
  std::shared_ptr<Lookout> lookout_;
  Options options_;
  Vigil empty_searches_;
  /// By owner id.
  std::map<std::string, Wait> waits_;
};

}  // namespace davit::machine
