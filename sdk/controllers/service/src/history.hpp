#pragma once

#include <optional>
#include <string>

#include "record.hpp"

namespace davit::service {

/// What this process has itself seen of an instance or a binding. A record cannot tell the same:
/// after a restore of etcd it is older than what the broker holds.
struct History {
  /// Whether a creation under the object's id has ever succeeded. An object keeps one id, so that
  /// no replay can make a second resource; this keeps a replay from deleting the first.
  enum class Success {
    unknown,
    /// The object was new, or the broker has said that it holds nothing complete.
    none,
    seen,
  };

  /// The operation that is being polled.
  struct Polling {
    /// `Record::operation_started`, to tell it from an older one that a restore brings back.
    std::optional<WallTime> started;
    TimePoint watched_since;
    /// The broker has accepted it, or shown it in progress.
    bool confirmed = false;
  };

  std::string uid;
  Success success = Success::unknown;
  /// A creation failed in a way that does not prove that it left nothing.
  bool unclear_failure = false;
  std::optional<Polling> polling;
  /// The record has the same, but its write may have failed.
  std::optional<WallTime> next_poll;
  /// When to ask the broker whether it still holds the resource.
  std::optional<TimePoint> next_check;

  /// Whether users may have data in what the broker holds under this id.
  [[nodiscard]] bool may_be_in_use() const { return success != Success::none; }

  /// Learns from the record of the object that now has this name.
  void catch_up(const std::string& object_uid, const Record& record) {
    using enum Success;
    if (uid != object_uid) {
      *this = {.uid = object_uid, .success = record.owner.empty() ? none : unknown};
    }
    if (record.established()) success = record.phase == Phase::gone ? none : seen;
  }
};

}  // namespace davit::service
