#pragma once

#include <davit/cloud/provider.hpp>

#include "client.hpp"

namespace davit::openstack {

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner);
Task<void> check_instance(Client client, InstanceSpec spec,
                          std::optional<FloatingIpSpec> floating_ip);

}  // namespace davit::openstack
