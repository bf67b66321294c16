#pragma once

#include "settings.hpp"
#include "wire.hpp"

namespace davit::openstack::balancer {

/// The IPv4 subnets that pass `floating-subnet-id`, or both `floating-subnet` and
/// `floating-subnet-tags`. Fails for a bad pattern.
Result<std::vector<Subnet>> floating_subnets_among(std::vector<Subnet> subnets,
                                                   const Settings& settings);

}  // namespace davit::openstack::balancer
