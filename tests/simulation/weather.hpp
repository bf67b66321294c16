#pragma once

#include "world.hpp"

namespace davit::simulation {

/// Draws how slow the cloud and the broker are, and when the cloud denies what it holds.
void draw_climate(World& world);
/// Lays faults in the way of the broker's next requests.
void trouble_broker(World& world);
/// Perhaps gives a Machine a second instance, out of a create whose outcome it never learnt.
void land_stragglers(World& world);
void end_storm(World& world);

}  // namespace davit::simulation
