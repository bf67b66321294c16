#pragma once

#include <array>
#include <string>

#include "world.hpp"

// What must hold at every instant. A breach goes to the journal.
namespace davit::simulation {

/// Checks one write to the API server, and counts the states that it reaches.
void check_write(World& world, const kube::Resource& resource, json::View before, json::View after);

/// A manager is about to delete the instance or other resource that has this id.
void check_cloud_deletion(World& world, const std::string& id);
/// Checks the requests that have reached the broker since the last call.
void check_broker_calls(World& world);
/// A manager is about to attach that owner's floating IP.
void check_attachment(World& world, const std::string& instance_id, const OwnerMark& owner);

/// A run of many seeds that misses one of these has proved too little.
inline constexpr auto required_states = std::to_array<std::string_view>({
    "CloudCluster deleted",     "Machine Deleting",
    "Machine Failed",           "Machine Provisioned",
    "Machine Provisioning",     "Machine Running",
    "Machine deleted",          "Node deleted by a manager",
    "Node initialized",         "Node tainted as shut down",
    "NodeShadow Draining",      "NodeShadow Monitoring",
    "NodeShadow Rebooted",      "NodeShadow Staged",
    "NodeShadow deleted",       "ServiceBinding AwaitingCreation",
    "ServiceBinding Deleting",  "ServiceBinding Ready",
    "ServiceBinding deleted",   "ServiceInstance AwaitingCreation",
    "ServiceInstance Deleting", "ServiceInstance Ready",
    "ServiceInstance Updating", "ServiceInstance deleted",
    "bastion destroyed",        "converged",
    "duplicate destroyed",      "host rebooted",
    "leader changed",           "orphan mitigated",
    "restored to Provisioning", "restored to Ready",
    "restored to an update",    "restored to no status",
    "update cap reached",
});

}  // namespace davit::simulation
