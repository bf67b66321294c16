#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "run.hpp"

namespace davit::simulation {

struct Scenario {
  std::string_view name;
  Outcome (*run)(std::uint64_t seed, bool keep_history);
  std::span<const Fault* const> own_faults;
  /// A run of many seeds that misses one of these has proved too little.
  std::span<const std::string_view> required_states;
  /// Common faults that it gives no opportunity.
  std::span<const Fault* const> idle_faults;
};

inline constexpr auto cluster_states = std::to_array<std::string_view>({
    "CloudCluster deleted",
    "Machine Deleting",
    "Machine Failed",
    "Machine Provisioned",
    "Machine Provisioning",
    "Machine Running",
    "Machine deleted",
    "Node deleted by a manager",
    "Node initialized",
    "Node tainted as shut down",
    "NodeShadow Draining",
    "NodeShadow Monitoring",
    "NodeShadow Rebooted",
    "NodeShadow Staged",
    "NodeShadow deleted",
    "ServiceBinding AwaitingCreation",
    "ServiceBinding Deleting",
    "ServiceBinding Ready",
    "ServiceBinding deleted",
    "ServiceInstance AwaitingCreation",
    "ServiceInstance Deleting",
    "ServiceInstance Ready",
    "ServiceInstance Updating",
    "ServiceInstance deleted",
    "bastion destroyed",
    "converged",
    "host rebooted",
    "leader changed",
    "orphan mitigated",
    "restored to Provisioning",
    "restored to Ready",
    "restored to an update",
    "restored to no status",
    "update cap reached",
    "copy spared",
    "security group deleted",
});

inline constexpr auto embedder_states = std::to_array<std::string_view>({
    "converged",
    "copy spared",
    "copy with the same name",
    "duplicate destroyed",
    "hidden resource outlived its owner",
    "instance lost",
    "instance replaced",
});

inline constexpr auto routes_states = std::to_array<std::string_view>(
    {"Node left", "address changed", "converged", "drift", "leader changed", "route removed"});

inline constexpr auto pool_states = std::to_array<std::string_view>({
    "MachineDeployment deleted",
    "MachineSet deleted",
    "converged",
    "host rebooted",
    "leader changed",
    "pool rolled during an update",
    "pool surged",
    "pool used maxUnavailable",
    "unhealthy Machine replaced",
});

inline constexpr auto balancer_states = std::to_array<std::string_view>({
    "Service deleted",
    "Service retyped",
    "annotations stripped",
    "balancer deleted by hand",
    "balancer shared",
    "converged",
    "leader changed",
    "members removed by hand",
});

inline constexpr std::array scenarios{
    Scenario{"cluster", run_cluster_seed, faults::of_cluster, cluster_states},
    Scenario{"embedder", run_embedder_seed, faults::of_embedder, embedder_states},
    Scenario{"routes", run_routes_seed, faults::of_routes, routes_states, faults::of_creates},
    Scenario{"pools", run_pool_seed, faults::of_pools, pool_states},
    Scenario{"balancer", run_balancer_seed, faults::of_balancers, balancer_states}};

/// A cluster's seed costs about as much as twenty of the others.
inline const Scenario& scenario_of(std::uint64_t seed) {
  if (seed % 100 == 75) return scenarios[2];
  if (seed % 100 == 25) return scenarios[3];
  if (seed % 100 == 50) return scenarios[4];
  return scenarios[seed % 100 == 0 ? 0 : 1];
}

}  // namespace davit::simulation
