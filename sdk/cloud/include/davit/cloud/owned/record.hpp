#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/instance_identifier.hpp>
#include <davit/cloud/owner_mark.hpp>
#include <davit/core/declare.hpp>

namespace davit::owned {

/// The requests that may have made a part, by this side's clock.
struct Attempts {
  DAVIT_STRUCT(Attempts);
  WallTime DAVIT_FIELD(first, "The first request that may have made it.",
                       .name = "firstAttemptTime", .omit_empty = false);
  WallTime DAVIT_FIELD(last, "The last request that may have made it.", .name = "lastAttemptTime",
                       .omit_empty = false);
  bool DAVIT_FIELD(unsettled, "The last request may still take effect.") = false;
  bool DAVIT_FIELD(
      doubted,
      "The outcome of a request never became known, so what it made may show at any time.") = false;
};

/// One part of an owned resource, such as a server or its port.
struct Entry {
  DAVIT_STRUCT(Entry);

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
  BOOST_DESCRIBE_NESTED_ENUM(State, expected, created, present, lost, duplicate, removed)

  std::string DAVIT_FIELD(kind, "Such as instance, port or volume.");
  std::string DAVIT_FIELD(name, "Its name in the cloud. Empty for any.");
  std::string DAVIT_FIELD(id, "Its id in the cloud, once that is known.");
  std::string DAVIT_FIELD(handle, "What else it is known by: a providerID or an IP address.");
  State DAVIT_FIELD(state, "What is known of it.", .omit_empty = false,
                    .schema_default = false) = State::expected;
  std::optional<WallTime> DAVIT_FIELD(created, "When it was made, by the cloud's clock.",
                                      .name = "createTime");
  /// Dropped once they can have made nothing else.
  std::optional<Attempts> DAVIT_FIELD(attempts, "", .inlined = true);
  std::optional<WallTime> DAVIT_FIELD(absent_since, "Since when the cloud answers not-found.");
  bool DAVIT_FIELD(adopted, "Someone else made it, so it bears no mark.") = false;

  /// Whether it is the one to keep of its kind and name, and its id is known.
  [[nodiscard]] bool is_kept() const {
    return state == State::created || state == State::present || state == State::lost;
  }
  [[nodiscard]] bool is_unsettled() const { return attempts && attempts->unsettled; }
  /// An empty name, on either side, fits any.
  [[nodiscard]] bool fits(std::string_view other_kind, std::string_view other_name) const {
    return kind == other_kind && (name.empty() || other_name.empty() || name == other_name);
  }
  [[nodiscard]] Result<void> after_read(json::View view) const;
};

/// All that is stored about one owned resource. Start with only a `mark` that nothing has borne.
/// `from_json` ignores other members, so the record can share an object with them.
struct Record {
  DAVIT_STRUCT(Record);
  OwnerMark mark;
  DAVIT_FIELD_AT(mark.cluster, "The first half of the owner mark.", .name = "clusterID");
  DAVIT_FIELD_AT(mark.owner, "The second half of the owner mark.", .name = "ownerID");
  /// Under credentials of another scope, every call fails with `Code::not_mine`.
  std::optional<Scope> DAVIT_FIELD(scope, "The region and project that hold the parts.");
  std::vector<Entry> DAVIT_FIELD(parts, "What has been made in the cloud, or may have been.");
  /// Set it in a record that stands in for a lost one. The next search then takes the oldest of
  /// each expected name, and a removal waits for the others.
  bool DAVIT_FIELD(recovered, "Rebuilt, as from a backup, so parts may lack some.") = false;
  std::optional<WallTime> DAVIT_FIELD(empty_since,
                                      "Since when a removal has found less than it expected.");

  /// The first part that `is_kept` and `fits`, or null.
  [[nodiscard]] const Entry* find(std::string_view kind, std::string_view name = {}) const;
};

}  // namespace davit::owned
