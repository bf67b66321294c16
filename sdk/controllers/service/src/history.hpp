#pragma once

#include <map>
#include <optional>
#include <string>

#include <davit/kube/object.hpp>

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
  /// The record has the same, but the cache may not show it yet.
  std::optional<WallTime> next_poll;
  /// When to ask the broker whether it still holds the resource.
  std::optional<TimePoint> next_check;

  /// Whether users may have data in what the broker holds under this id.
  [[nodiscard]] bool may_be_in_use() const { return success != Success::none; }
};

/// The histories of the objects of one kind.
class Histories {
 public:
  /// For an object that was there before this process began to lead.
  void add_unknown(const kube::ObjectMeta& metadata);
  void clear() { by_object_.clear(); }
  /// Valid until `forget` or `clear`.
  History& of(const kube::ObjectMeta& metadata, const Record& record);
  /// For an object that is gone. One that left its resource behind is remembered, since a restore
  /// may bring it back looking new.
  void forget(const kube::ObjectKey& key);

 private:
  std::map<kube::ObjectKey, History> by_object_;
};

}  // namespace davit::service
