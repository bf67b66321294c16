#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connections.hpp"
#include "controller_table.hpp"
#include "endpoints.hpp"

namespace davit::command {

inline constexpr const char* upstream_lease = "cloud-controller-manager";

/// The flags that `davit manager` and an operator share. Once declared, it must not move.
struct ManagerFlags {
  CloudFlags cloud;
  KubeFlags kube;
  EndpointFlags endpoints;
  std::string cluster_name = "kubernetes";
  bool leader_elect = true;
  /// Upstream's lease, so that the two never run together by accident.
  runtime::LeaderElection election{.lease_name = upstream_lease};
  /// But for the election.
  runtime::ManagerOptions options;

  // In the help, the controllers' own flags come between these two.
  void declare_connections(const Flags& flags, bool with_cloud = true);
  void declare_serving(const Flags& flags);
  /// Empty if the manager acts without being elected.
  [[nodiscard]] std::optional<runtime::LeaderElection> leader_election() const;
};

/// Runs the controllers and the endpoints until the process is interrupted.
Task<void> run_controllers(Session& session, const ManagerFlags& settings,
                           std::vector<ControllerEntry> controllers);

}  // namespace davit::command
