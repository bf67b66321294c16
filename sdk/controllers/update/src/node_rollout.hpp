#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "node_shadow.hpp"
#include "window.hpp"

namespace davit::update {

struct Timeouts {
  Duration stage = std::chrono::minutes(30);
  Duration drain = std::chrono::minutes(30);
  Duration reboot = std::chrono::minutes(15);
  Duration monitor = std::chrono::minutes(5);
  /// How long a Node that is going down may still show as Ready.
  Duration settle = std::chrono::minutes(1);
};

/// One Node's leave to make one attempt. All slots are in one object, whose resource version
/// makes the cap hold whoever writes, and however stale their cache is.
struct Slot {
  std::string node;
  std::string shadow_uid;
  std::int64_t attempt = 0;
  /// The last seen while the attempt ran.
  State state = State::idle;
  /// Written before the order is given, since the shadow may be deleted at any time after.
  std::optional<WallTime> reboot_ordered;
  /// Set in the write that counts the attempt's failure, so that it counts once.
  std::optional<WallTime> ended;
  std::optional<Cause> blocked;

  friend bool operator==(const Slot&, const Slot&) = default;
};

struct NodeRollout {
  static constexpr kube::Resource resource = rollout_resource;

  /// The operator's. Only `paused` and `version` are ever written.
  struct Spec {
    bool paused = false;
    std::string version;
    std::int64_t max_concurrent = 1;
    std::int64_t max_failures = 3;
    std::vector<Window> windows;
    Timeouts timeouts;
    /// After a Node's first failure. It doubles with each further one.
    Duration backoff = std::chrono::minutes(2);
    /// Zero leaves load balancers alone.
    Duration load_balancer_wait{};
    /// What is wrong with the spec. A bad field keeps its default, so that timeouts still work.
    std::string invalid;
  };

  struct Status {
    std::vector<Slot> slots;
    std::int64_t failures = 0;
    /// The pin under which `failures` were counted.
    std::string version;
    std::optional<Cause> blocked;

    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata{.name = std::string(rollout_name)};
  Spec spec;
  Status status;

  static kube::ObjectKey key() { return {.name = std::string(rollout_name)}; }
  /// Null if there is none.
  [[nodiscard]] const Slot* slot_of(std::string_view node) const;
  [[nodiscard]] bool halted() const;
  /// Why no further reboot may begin.
  [[nodiscard]] std::optional<Cause> why_stopped(WallTime now) const;
  /// Why no update may start, the cap aside.
  [[nodiscard]] std::optional<Cause> why_closed(WallTime now) const;

  static Result<NodeRollout> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

}  // namespace davit::update
