#pragma once

#include <iosfwd>
#include <string>
#include <variant>

#include <davit/cloud/instance_status.hpp>

namespace davit {

// `Lookup`, `Creation` and `Removal` never gain an alternative.

/// The cloud itself confirmed that the instance does not exist.
struct Absent {
  /// The scope of the very credentials that asked.
  Scope scope;
  /// Why it ended, in the cloud's words, if the cloud still keeps a record of the ended instance.
  /// Then the absence is no lag of a list.
  std::string reason{};

  /// `reason` takes no part: it is the same answer with or without one.
  friend bool operator==(const Absent& one, const Absent& other) {
    return one.scope == other.scope;
  }
};

/// The instance belongs to another provider, region or project, so nothing is known of it.
struct NotMine {
  std::string reason;

  friend bool operator==(const NotMine&, const NotMine&) = default;
};

/// Three of a lookup's four answers. The fourth, "cannot tell", is the error of its `Result`.
/// Only `Absent` may lead to a deletion.
using Lookup = std::variant<InstanceStatus, Absent, NotMine>;

/// The work has not finished: ask again later.
struct Pending {
  /// What is awaited, for people: "volume 'root' is downloading".
  std::string reason;

  friend bool operator==(const Pending&, const Pending&) = default;
};

/// A status as soon as the instance exists, whatever its state.
using Creation = std::variant<InstanceStatus, Pending>;

/// Nothing is left.
struct Removed {
  friend bool operator==(const Removed&, const Removed&) = default;
};

using Removal = std::variant<Removed, Pending>;

std::ostream& operator<<(std::ostream& out, const Absent& absent);
std::ostream& operator<<(std::ostream& out, const NotMine& not_mine);
std::ostream& operator<<(std::ostream& out, const Pending& pending);
std::ostream& operator<<(std::ostream& out, const Removed& removed);

}  // namespace davit
