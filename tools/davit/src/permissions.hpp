#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller_table.hpp"

namespace davit::command {

/// Something that the manager must be allowed to do in Kubernetes.
struct Permission {
  std::string group;
  /// "nodes" or "nodes/status".
  std::string resource;
  std::string verb;
  std::string ns;
  std::string name;

  /// "patch nodes/status".
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const Permission&, const Permission&) = default;
};

/// What the shipped roles grant these controllers, and what that lease needs. `reviews` adds what
/// it takes to ask who may read the metrics.
std::set<Permission> permissions_for(const std::vector<ControllerEntry>& controllers,
                                     const std::optional<runtime::LeaderElection>& election,
                                     bool reviews);

Task<bool> is_allowed(kube::Client client, Permission permission);
/// The name that the API server knows us by.
Task<std::string> kubernetes_user(kube::Client client);

}  // namespace davit::command
