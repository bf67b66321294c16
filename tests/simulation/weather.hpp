#pragma once

#include "kube_world.hpp"

namespace davit::simulation {

/// Draws how slow the cloud and the broker are, and when the cloud denies what it holds.
void draw_climate(KubeWorld& world);
/// Lays faults in the way of the broker's next requests.
void trouble_broker(KubeWorld& world);

}  // namespace davit::simulation
