#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node_shadow.hpp"
#include "window.hpp"

namespace davit::update {

inline constexpr json::Options wait_limits{
    .duration = {std::chrono::seconds(1), std::chrono::days(30)}, .size = {.max = 32}};

// The CRD states no default for a duration, so that a later release can change one.
struct Timeouts {
  DAVIT_STRUCT(Timeouts);
  Duration DAVIT_FIELD(stage, "For staging. By default 30m.", .like = &wait_limits,
                       .schema_default = false) = std::chrono::minutes(30);
  Duration DAVIT_FIELD(drain, "For the drain. By default 30m.", .like = &wait_limits,
                       .schema_default = false) = std::chrono::minutes(30);
  Duration DAVIT_FIELD(reboot, "For the reboot. By default 15m.", .like = &wait_limits,
                       .schema_default = false) = std::chrono::minutes(15);
  Duration DAVIT_FIELD(monitor, "For health to pass. By default 5m.", .like = &wait_limits,
                       .schema_default = false) = std::chrono::minutes(5);
  Duration DAVIT_FIELD(settle, "How long a Node that is going down may be Ready. By default 1m.",
                       .like = &wait_limits, .schema_default = false) = std::chrono::minutes(1);
};

/// One Node's leave to make one attempt. All slots are in one object, whose resource version
/// makes the cap hold whoever writes, and however stale their cache is.
struct Slot {
  DAVIT_STRUCT(Slot);
  std::string DAVIT_FIELD(node, "The name of the Node.", .required = true);
  std::string DAVIT_FIELD(shadow_uid, "Of its NodeShadow.", .name = "shadowUID", .required = true);
  std::int64_t DAVIT_FIELD(attempt, "The attempt that it may make.", .required = true) = 0;
  State DAVIT_FIELD(state, "The last seen while the attempt ran.", .omit_empty = false,
                    .schema_default = false) = State::idle;
  /// The shadow may be deleted at any time after the order.
  std::optional<WallTime> DAVIT_FIELD(reboot_ordered, "Written before the reboot is ordered.",
                                      .whole_seconds = true);
  std::optional<WallTime> DAVIT_FIELD(ended, "Set as its failure is counted, so that is done once.",
                                      .whole_seconds = true);
  std::optional<Cause> DAVIT_FIELD(blocked, "What this Node waits for.");
};

struct NodeRollout {
  static constexpr kube::Resource resource = rollout_resource;
  DAVIT_RESOURCE(NodeRollout, "The policy for Node updates, and the Nodes that are updating.",
                 .columns = {{"Cap", ".spec.maxConcurrent", "integer"},
                             {"Pinned", ".spec.version"},
                             {"Failures", ".status.failures", "integer"},
                             {"Blocked", ".status.blocked.reason"},
                             {"Since", ".status.blocked.since", "date"}},
                 .rules = {{"self.metadata.name == 'default'",
                            "a cluster has one NodeRollout, named default"}});

  /// Only `paused` and `version` are ever written.
  struct Spec {
    DAVIT_STRUCT(Spec);
    bool DAVIT_FIELD(paused, "Starts no update, and calls off those whose reboot has not begun.",
                     .omit_empty = false) = false;
    std::string DAVIT_FIELD(version,
                            "Takes every Node to this version, whatever its updater offers.",
                            .like = &version_text);
    std::int64_t DAVIT_FIELD(max_concurrent, "How many Nodes update at once.", .omit_empty = true,
                             .range = {1, 500}) = 1;
    std::int64_t DAVIT_FIELD(max_failures,
                             "So many failed attempts halt the rollout. 0 never does.",
                             .omit_empty = true, .range = {.min = 0}) = 3;
    std::vector<Window> DAVIT_FIELD(windows,
                                    "When updates may start, in UTC. By default, always. One that "
                                    "has started finishes outside its window.",
                                    .size = {.max = 64});
    Timeouts DAVIT_FIELD(timeouts, "How long each step may take.", .omit_empty = true);
    Duration DAVIT_FIELD(
        backoff, "After a Node's first failure, and doubled with each further one. By default 2m.",
        .like = &wait_limits, .schema_default = false) = std::chrono::minutes(2);
    Duration DAVIT_FIELD(
        load_balancer_wait,
        "Excludes a Node from load balancers for so long before evicting its pods.",
        .duration = {Duration(), std::chrono::days(30)}, .size = {.max = 32}){};
    /// What is wrong with the spec. A bad field keeps its default, so that timeouts still work.
    std::string invalid;

    void on_read_error(const Error& error) { invalid = error.message; }
    Result<void> after_read(json::View view);
  };

  struct Status {
    DAVIT_STRUCT(Status);
    std::vector<Slot> DAVIT_FIELD(slots, "The Nodes that count against maxConcurrent.",
                                  .omit_empty = false);
    std::int64_t DAVIT_FIELD(failures,
                             "Counted towards maxFailures. A resume after a halt, a new pin and a "
                             "finished rollout reset it.",
                             .schema_default = true) = 0;
    std::string DAVIT_FIELD(version, "The pin under which they were counted.");
    std::optional<Cause> DAVIT_FIELD(blocked, "What keeps any further Node from starting.");

    void on_read_error(const Error& /*error*/) {}
  };

  kube::ObjectMeta metadata{.name = std::string(rollout_name)};
  Spec DAVIT_FIELD(spec, "The policy.");
  Status DAVIT_FIELD(status, "Written by the controller.");

  static kube::ObjectKey key() { return {.name = std::string(rollout_name)}; }
  /// Null if there is none.
  [[nodiscard]] const Slot* slot_of(std::string_view node) const;
  [[nodiscard]] bool halted() const;
  /// Why no further reboot may begin.
  [[nodiscard]] std::optional<Cause> why_stopped(WallTime now) const;
  /// Why no update may start, the cap aside.
  [[nodiscard]] std::optional<Cause> why_closed(WallTime now) const;
};

}  // namespace davit::update
