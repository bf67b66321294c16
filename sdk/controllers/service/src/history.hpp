#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <davit/kit/quote.hpp>

#include "parameters.hpp"

namespace davit::service {

/// What this process has itself seen of an instance or a binding. A record cannot tell the same:
/// after a restore of etcd it is older than what the broker holds.
struct History {
  /// Whether a creation under the object's id has ever succeeded. An object keeps one id, so that
  /// no replay can make a second resource; this keeps a replay from deleting the first. The
  /// specification advises a new id after a mitigation.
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
  /// The parameters from Secrets, by their digest. A broker may quote them after they have changed.
  std::map<std::string, std::vector<Secret>> sent_secrets;

  /// Whether users may have data in what the broker holds under this id.
  [[nodiscard]] bool may_be_in_use() const { return success != Success::none; }

  /// Learns from the record of the object that now has this name.
  void catch_up(const std::string& object_uid, const Record& record,
                const Result<Parameters>& parameters) {
    using enum Success;
    if (uid != object_uid) {
      *this = {.uid = object_uid, .success = record.owner.empty() ? none : unknown};
    }
    if (record.established()) success = record.phase == Phase::gone ? none : seen;
    std::erase_if(sent_secrets, [&](const auto& sent) {
      return sent.first != record.applied.secrets_digest &&
             sent.first != record.attempted.secrets_digest;
    });
    if (parameters) sent_secrets[parameters->config.secrets_digest] = parameters->secrets;
  }
};

using Histories = std::map<kube::ObjectKey, History>;

/// The secrets that a broker may quote in its words about one object.
struct KnownSecrets {
  std::vector<Secret> values;
  /// False if the broker may know one that we no longer do.
  bool complete = true;

  void add_sent(const Record& record, const History& history) {
    for (const auto& digest : {record.applied.secrets_digest, record.attempted.secrets_digest}) {
      const bool known = digest.empty() || history.sent_secrets.contains(digest);
      if (!known && record.broker_may_hold_it()) complete = false;
    }
    for (const auto& [digest, sent] : history.sent_secrets) {
      values.insert(values.end(), sent.begin(), sent.end());
    }
  }

  /// "`ours`: `theirs`", fit for a status, an event or a log.
  [[nodiscard]] std::string quote(const std::string& ours, std::string_view theirs) const {
    if (theirs.empty()) return ours;
    if (complete) return ours + ": " + kit::quotable(theirs, values);
    return ours +
           " (the broker's words are withheld: they may quote a parameter Secret that has changed)";
  }
};

}  // namespace davit::service
