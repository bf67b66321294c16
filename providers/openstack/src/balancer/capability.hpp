#pragma once

#include <davit/cloud/load_balancer.hpp>

#include "../client.hpp"

// What the provider's methods for `LoadBalancers` run. That interface states the contracts.
namespace davit::openstack::balancer {

Task<std::string> why_off(std::shared_ptr<Session> session);
std::vector<owned::Kind> kinds();
Task<std::shared_ptr<LoadBalancerSnapshot>> read_snapshot(Client client, LoadBalancerSpec spec,
                                                          owned::Record record, owned::Depth depth);
Task<MarkedParts> list_parts(Client client, OwnerFilter filter);

/// Of Octavia, and of the networks and subnets that the configuration names.
Task<void> add_findings(Client client, std::vector<Finding>& findings);

}  // namespace davit::openstack::balancer
