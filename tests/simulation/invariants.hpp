#pragma once

#include "kube_world.hpp"

// What must hold at every instant. A breach goes to the journal.
namespace davit::simulation {

/// Checks one write to the API server, and counts the states that it reaches.
void check_write(KubeWorld& world, const kube::Resource& resource, json::View before,
                 json::View after);

/// Checks the requests that have reached the broker since the last call.
void check_broker_calls(KubeWorld& world);

}  // namespace davit::simulation
