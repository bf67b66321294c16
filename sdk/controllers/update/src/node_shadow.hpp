#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <davit/kube/node.hpp>
#include <davit/update/names.hpp>
#include <davit/update/rollout.hpp>

namespace davit::update {

/// In a spec, the state to reach; in a status, the one reached. Draining is the controller's work,
/// so no agent reports it.
enum class State { idle, staged, draining, rebooted, monitoring };

/// How an attempt ended. One that is withdrawn is no failure.
enum class Outcome { none, succeeded, failed, withdrawn };

/// The agent's reason when `health` fails.
inline constexpr std::string_view unhealthy_reason = "Unhealthy";
/// Its reason for giving up an order that the Node has outlived, as after a restore of etcd.
inline constexpr std::string_view outdated_reason = "OrderOutdated";

struct NodeShadow {
  static constexpr kube::Resource resource = shadow_resource;

  /// The controller's.
  struct Spec {
    State state = State::idle;
    /// Counts up, so that no report and no slot can be taken for a later attempt's.
    std::int64_t attempt = 0;
    std::string version;
    /// When `state` began.
    std::optional<WallTime> since;
    Outcome outcome = Outcome::none;
    /// In a row.
    std::int64_t failures = 0;
    std::optional<Cause> last_failure;
    std::optional<Cause> blocked;
    /// The Node's cordon, or its exclusion from load balancers, is an update's. Unlike the Node's
    /// annotations, these give no leave to undo it. They only make it count against the cap.
    bool cordoned = false;
    bool excluded = false;
    /// The Node may have rebooted, and `health` has not passed since. Its cordon stays.
    bool awaiting_health = false;
    /// Raised to ask the agent whether the Node still needs this update.
    std::int64_t recheck = 0;

    friend bool operator==(const Spec&, const Spec&) = default;
  };

  /// The agent's.
  struct Status {
    State state = State::idle;
    std::int64_t attempt = 0;
    std::string current_version;
    std::string available_version;
    /// Written before the reboot is called, so that no later agent calls it again.
    std::string reboot_claim;
    /// When the version was staged, and then when that claim was made.
    std::string boot_id;
    /// The agent has given this attempt up, for `problem`.
    bool failed = false;
    std::optional<Cause> problem;
    /// The last `Spec::recheck` that was answered. Zero from an agent that answers none.
    std::int64_t recheck = 0;

    friend bool operator==(const Status&, const Status&) = default;
  };

  kube::ObjectMeta metadata;
  Spec spec;
  Status status;

  static NodeShadow for_node(const kube::Node& node);
  /// False for another Node of the same name.
  [[nodiscard]] bool belongs_to(const kube::Node& node) const;
  [[nodiscard]] bool in_progress() const { return spec.state != State::idle; }
  /// Whether the agent has reached the state that this attempt asks for.
  [[nodiscard]] bool reached() const;
  /// For an idle shadow: whether the agent has reported since the last attempt ended.
  [[nodiscard]] bool agent_is_idle() const { return reached() && status != Status(); }
  [[nodiscard]] bool reports(std::string_view problem) const {
    return status.problem && status.problem->reason == problem;
  }
  /// The version to update to. Empty if there is none, or the agent has yet to report.
  [[nodiscard]] std::string_view target(std::string_view pinned) const;

  static Result<NodeShadow> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

std::string_view to_string(State state);
std::optional<State> parse_state(std::string_view text);
/// What goes on while a spec asks for that state: "Staging".
std::string_view activity(State state);

/// A version becomes a program's argument, so it must not look like a flag or a path.
Result<void> check_version(std::string_view version);

/// With its message cut to the length that the resources allow.
Cause make_cause(std::string reason, std::string_view message, WallTime since);
/// `next`, dated from `previous` if that has the same reason.
std::optional<Cause> continued(const std::optional<Cause>& previous, std::optional<Cause> next);

}  // namespace davit::update
