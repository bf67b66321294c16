#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/instance_identifier.hpp>
#include <davit/cloud/owner_mark.hpp>
#include <davit/core/json.hpp>

namespace davit::owned {

/// The requests that may have made a part, by this side's clock.
struct Attempts {
  WallTime first;
  WallTime last;
  /// The outcome of the last is unknown, and its request may still land.
  bool unsettled = false;
  /// The outcome of one never became known, so what it made may show at any time.
  bool doubted = false;

  friend bool operator==(const Attempts&, const Attempts&) = default;
};

/// One part of an owned resource, such as a server or its port.
struct Entry {
  enum class State {
    /// It may have been made, and its id is not known.
    expected,
    /// A reply gave its id, and no search has shown it yet.
    created,
    present,
    /// The cloud has answered not-found for the settle time.
    lost,
    /// A second one that our own requests made.
    duplicate,
    /// The cloud has accepted its deletion, or it has been given up.
    removed,
  };

  std::string kind;
  /// Empty for any.
  std::string name;
  std::string id;
  /// What else its driver knows it by: an instance's providerID, a floating IP's address.
  std::string handle;
  State state = State::expected;
  /// By the cloud's clock.
  std::optional<WallTime> created;
  /// Dropped once they can have made nothing else.
  std::optional<Attempts> attempts;
  std::optional<WallTime> absent_since;

  /// Whether it is the one to keep of its kind and name, and its id is known.
  [[nodiscard]] bool is_kept() const {
    return state == State::created || state == State::present || state == State::lost;
  }
  [[nodiscard]] bool is_unsettled() const { return attempts && attempts->unsettled; }
  /// An empty name, on either side, fits any.
  [[nodiscard]] bool fits(std::string_view other_kind, std::string_view other_name) const {
    return kind == other_kind && (name.empty() || other_name.empty() || name == other_name);
  }

  friend bool operator==(const Entry&, const Entry&) = default;
};

/// All that is stored about one owned resource. Start with only a `mark` that nothing has borne.
struct Record {
  OwnerMark mark;
  /// Under credentials of another scope, every call fails with `Code::not_mine`.
  std::optional<Scope> scope;
  std::vector<Entry> parts;
  /// Set it in a record that stands in for a lost one, so that `parts` may lack something. The
  /// next search then takes the oldest of each expected name, and a removal waits for the others.
  bool recovered = false;
  /// Since when a removal has found nothing, although a part is unaccounted for.
  std::optional<WallTime> empty_since;

  /// The first part that `is_kept` and `fits`, or null.
  [[nodiscard]] const Entry* find(std::string_view kind, std::string_view name = {}) const;

  /// It ignores other members, so the record can share an object with them.
  static Result<Record> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const Record&, const Record&) = default;
};

}  // namespace davit::owned
