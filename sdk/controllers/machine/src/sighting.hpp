#pragma once

#include <optional>
#include <string>

#include "instance_record.hpp"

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
  gone,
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

/// How much longer the cloud must go on denying something, if it began to at `since`.
Duration time_to_trust(const Cloud& cloud, std::optional<WallTime> since);

/// Looks the recorded instance up, and notes in `record` what that settles.
Task<Sighting> observe(Cloud cloud, const Clock& clock, InstanceRecord& record);

/// The same with a request of its own, after a search by mark for an instance never recorded.
Task<Sighting> observe_for_removal(Cloud cloud, const Clock& clock, InstanceRecord& record);

}  // namespace davit::machine
