#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "instance_record.hpp"
#include "vigil.hpp"

namespace davit::machine {

/// Where a record's instance stands.
enum class Presence {
  /// None is recorded.
  unborn,
  /// It was just created, and lookups do not show it yet.
  unlisted,
  booting,
  running,
  /// Stopped, being deleted by someone else, or in a state of the cloud's own.
  idle,
  failed,
  /// The cloud says that it does not exist, but has not said so for long.
  missing,
  lost,
  /// The credentials are for another region or project.
  elsewhere,
  /// It exists without the record's mark, so it is not ours to touch.
  unmarked,
};

struct Sighting {
  Presence presence = Presence::unborn;
  /// Set if it exists and bears the mark.
  std::optional<InstanceStatus> instance;
  /// For a condition.
  std::string description;
};

/// Looks instances up. One that is denied for the cloud's settle time, while this process looks
/// on, is lost.
class Lookout {
 public:
  /// `period` is the usual time between two lookups of an instance that is missing.
  Lookout(Cloud cloud, std::shared_ptr<Clock> clock, Duration period)
      : cloud_(std::move(cloud)), clock_(std::move(clock)), absences_(cloud_, clock_, period) {}

  /// Looks the recorded instance up, and notes in `record` what that settles.
  Task<Sighting> observe(InstanceRecord& record);
  /// The same with a request of its own, after a search by mark for an instance never recorded.
  Task<Sighting> observe_for_removal(InstanceRecord& record);
  /// Records the instance that bears the mark, if one is listed. Gives a sighting only if the
  /// credentials are for another scope.
  Task<std::optional<Sighting>> search_by_mark(InstanceRecord& record);
  /// A restore of etcd can undo the record of what was made. This gives a record for the first
  /// resource that the cloud lists under `filter` and that `accept`, if it is set, takes.
  Task<std::optional<InstanceRecord>> find_unrecorded(
      OwnerFilter filter, std::function<bool(const OwnedResource&)> accept = nullptr);

 private:
  using Find = Task<Lookup> (Cloud::*)(InstanceIdentifier) const;

  Task<Sighting> look_up(Find find, InstanceRecord& record);

  Cloud cloud_;
  std::shared_ptr<Clock> clock_;
  Vigil absences_;
};

}  // namespace davit::machine
