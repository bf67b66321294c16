#pragma once

#include <optional>
#include <string>
#include <vector>

#include <davit/machine/controllers.hpp>
#include <davit/node/controllers.hpp>

#include "connections.hpp"
#include "controller_table.hpp"
#include "endpoints.hpp"

namespace davit::command {

/// The flags of `davit manager`, which `davit doctor` takes too. Once declared, it must not move.
struct ManagerSettings {
  CloudFlags cloud;
  KubeFlags kube;
  EndpointFlags endpoints;
  node::Options nodes;
  machine::Options machines;
  std::string cluster_name = "kubernetes";
  bool leader_elect = true;
  /// Upstream's lease, so that the two never run together by accident.
  runtime::LeaderElection election{.lease_name = "cloud-controller-manager"};
  std::vector<std::string> controller_lists;
  std::vector<ControllerEntry> controller_table;

  void declare(const Flags& flags);
  /// Empty if the manager acts without being elected.
  [[nodiscard]] std::optional<runtime::LeaderElection> leader_election() const;
};

}  // namespace davit::command
