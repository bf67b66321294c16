#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <davit/core/declare.hpp>
#include <davit/kube/client.hpp>

/// Watching and steering the rollout from outside the manager.
namespace davit::update {

/// Why something waits or has failed.
struct Cause {
  DAVIT_STRUCT(Cause);
  std::string DAVIT_FIELD(reason, "One word.", .omit_empty = false, .size = {.max = 64});
  std::string DAVIT_FIELD(message, "For people.", .omit_empty = false, .size = {.max = 1024});
  WallTime DAVIT_FIELD(since, "When it began.", .omit_empty = false, .whole_seconds = true);

  /// A Node whose clock is far off must not make its report unreadable.
  void on_read_error(const Error& /*error*/) {}
};

struct NodeProgress {
  std::string node;
  /// "Unknown", "UpToDate", "Waiting", "Failed", "Staging", "Draining", "Rebooting", "Monitoring".
  std::string phase;
  std::string current_version;
  /// Empty if no update is due.
  std::string target_version;
  /// In a row.
  std::int64_t failures = 0;
  /// Of a phase of an update in progress.
  std::optional<WallTime> since;
  std::optional<Cause> blocked;
};

struct Progress {
  std::int64_t slots_in_use = 0;
  std::int64_t max_concurrent = 0;
  std::int64_t failures = 0;
  /// Zero if the rollout never halts.
  std::int64_t max_failures = 0;
  std::string pinned_version;
  /// What keeps any further Node from starting.
  std::optional<Cause> blocked;
  /// By name.
  std::vector<NodeProgress> nodes;
};

Task<Progress> read_progress(kube::Client client);

/// Starts no update, and calls off those whose reboot has not begun.
Task<void> pause_rollout(kube::Client client);
/// Ends a pause, and a halt after too many failures.
Task<void> resume_rollout(kube::Client client);
/// Takes every Node to this version, whatever its updater offers. Empty lifts the pin.
Task<void> pin_version(kube::Client client, std::string version);

}  // namespace davit::update
