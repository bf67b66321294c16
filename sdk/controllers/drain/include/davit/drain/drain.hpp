#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/client.hpp>
#include <davit/kube/node.hpp>

/// Empties a Node in passes that never wait. Timeouts and uncordoning are the caller's.
namespace davit::drain {

/// On a pod: "skip" leaves it where it is, and "wait-completed" waits for it to finish by itself.
inline constexpr std::string_view behaviour_label = "cluster.x-k8s.io/drain";

/// A pod that has yet to leave.
struct Blocker {
  /// The most telling first.
  enum class Cause {
    /// The server answered 429, as it does for a disruption budget.
    refused,
    eviction_failed,
    not_completed,
    terminating,
  };

  kube::ObjectKey pod;
  Cause cause = Cause::terminating;
  /// The server's words, which name the budget.
  std::string detail;

  friend bool operator==(const Blocker&, const Blocker&) = default;
};

struct Report {
  /// By cause, then by namespace and name.
  std::vector<Blocker> blockers;

  [[nodiscard]] bool done() const { return blockers.empty(); }
  /// Whether pods are left and all are on their way out, so that the next pass is worth making
  /// soon.
  [[nodiscard]] bool only_terminating() const;
  /// For a condition: the first few pods, each with its cause.
  [[nodiscard]] std::string describe() const;
};

/// Cordons the Node and asks once for the eviction of each pod that must leave. Call it again
/// until the report is `done`; on a drained Node it writes nothing.
///
/// DaemonSet and mirror pods stay. On an unreachable Node, whose kubelet can confirm nothing, pods
/// get one second of grace and then count as gone. No pod is ever deleted directly.
Task<Report> drain_once(kube::Client client, kube::Node node);

/// The names of the volumes still attached to the Node, apart from those of pods that a drain
/// leaves there. None for an unreachable Node, which cannot unmount them.
Task<std::vector<std::string>> volumes_to_detach(kube::Client client, kube::Node node);

}  // namespace davit::drain
