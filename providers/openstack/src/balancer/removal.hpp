#pragma once

#include "seen.hpp"

namespace davit::openstack::balancer {

/// As `LoadBalancerSnapshot::remove`. What is kept, or passes to the other Services of a balancer,
/// loses the owner mark instead.
Task<bool> remove_part(Client client, Seen& seen, owned::Part part);

}  // namespace davit::openstack::balancer
