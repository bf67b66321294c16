#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <davit/kube/crd.hpp>
#include <davit/kube/node.hpp>
#include <davit/update/names.hpp>
#include <davit/update/rollout.hpp>

namespace davit::update {

/// In a spec, the state to reach; in a status, the one reached. Draining is the controller's work,
/// so no agent reports it.
BOOST_DEFINE_ENUM_CLASS(State, idle, staged, draining, rebooted, monitoring)

/// How an attempt ended. One that is withdrawn is no failure.
BOOST_DEFINE_ENUM_CLASS(Outcome, none, succeeded, failed, withdrawn)

inline constexpr json::Options version_text{.pattern = "^[A-Za-z0-9][A-Za-z0-9._+:~-]{0,127}$"};

/// The agent's reason when `health` fails.
inline constexpr std::string_view unhealthy_reason = "Unhealthy";
/// Its reason for giving up an order that the Node has outlived, as after a restore of etcd.
inline constexpr std::string_view outdated_reason = "OrderOutdated";

struct NodeShadow {
  static constexpr kube::Resource resource = shadow_resource;
  DAVIT_RESOURCE(NodeShadow, "The update of the Node of the same name.",
                 .columns = {{"Wanted", ".spec.state"},
                             {"Reached", ".status.state"},
                             {"Current", ".status.currentVersion"},
                             {"Available", ".status.availableVersion"},
                             {"Blocked", ".spec.blocked.reason"},
                             {"Since", ".spec.blocked.since", "date"}});

  struct Spec {
    DAVIT_STRUCT(Spec);
    State DAVIT_FIELD(state, "The state to reach.", .omit_empty = false,
                      .schema_default = false) = State::idle;
    /// So no report and no slot can be taken for a later attempt's.
    std::int64_t DAVIT_FIELD(attempt, "Counts up with each attempt.", .omit_empty = false,
                             .range = {.min = 0}) = 0;
    std::string DAVIT_FIELD(version, "What the latest attempt installs.", .like = &version_text);
    std::optional<WallTime> DAVIT_FIELD(since, "When the state began.", .whole_seconds = true);
    Outcome DAVIT_FIELD(outcome, "How the latest attempt ended.", .schema_default = false,
                        .values = {"", "Succeeded", "Failed", "Withdrawn"}) = Outcome::none;
    std::int64_t DAVIT_FIELD(failures, "Failed attempts in a row.", .omit_empty = false,
                             .range = {.min = 0}) = 0;
    std::optional<Cause> DAVIT_FIELD(last_failure, "Kept until an attempt succeeds.");
    std::optional<Cause> DAVIT_FIELD(blocked, "What it waits for, the rollout's limits aside.");
    // Unlike the Node's annotations, these two give no leave to undo anything. They only make the
    // Node count against the cap.
    bool DAVIT_FIELD(cordoned, "An update has cordoned the Node.") = false;
    bool DAVIT_FIELD(excluded, "An update has excluded it from load balancers.") = false;
    bool DAVIT_FIELD(awaiting_health,
                     "It may have rebooted, and is cordoned until healthy.") = false;
    std::int64_t DAVIT_FIELD(recheck, "Raised to ask the agent if the update is still needed.") = 0;
  };

  struct Status {
    DAVIT_STRUCT(Status);
    State DAVIT_FIELD(state, "The state reached.", .omit_empty = false,
                      .schema = R"({"enum": ["Idle", "Staged", "Rebooted", "Monitoring"]})",
                      .schema_default = false) = State::idle;
    std::int64_t DAVIT_FIELD(attempt, "The attempt reported on.", .omit_empty = false,
                             .range = {.min = 0}) = 0;
    std::string DAVIT_FIELD(current_version, "What the Node runs.", .like = &version_text);
    std::string DAVIT_FIELD(available_version, "What its updater offers.", .like = &version_text);
    std::string DAVIT_FIELD(reboot_claim, "Written before the reboot, so that none is repeated.",
                            .size = {.max = 64});
    std::string DAVIT_FIELD(boot_id, "At staging, and then at that claim.", .name = "bootID",
                            .size = {.max = 128});
    bool DAVIT_FIELD(failed, "The agent has given the attempt up, for its problem.") = false;
    std::optional<Cause> DAVIT_FIELD(problem, "What the updater has last failed at.");
    std::int64_t DAVIT_FIELD(recheck, "The last that was answered, if the agent answers any.") = 0;
  };

  kube::ObjectMeta metadata;
  Spec DAVIT_FIELD(spec, "Written by the controller.");
  /// Left out until there is a report, so that the first one writes `state` and `attempt`.
  Status DAVIT_FIELD(status, "Written by the Node's agent.", .omit_empty = true);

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
};

std::string to_string(State state);
/// What goes on while a spec asks for that state: "Staging".
std::string_view activity(State state);

/// A version becomes a program's argument, so it must not look like a flag or a path.
Result<void> check_version(std::string_view version);

/// With its message cut to the length that the resources allow.
Cause make_cause(std::string reason, std::string_view message, WallTime since);
/// `next`, dated from `previous` if that has the same reason.
std::optional<Cause> continued(const std::optional<Cause>& previous, std::optional<Cause> next);

}  // namespace davit::update
