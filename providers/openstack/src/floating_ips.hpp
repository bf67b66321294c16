#pragma once

#include <davit/cloud/capabilities.hpp>

#include "client.hpp"

namespace davit::openstack {

Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner);
/// Resolves what `attach_address` would. The references of `instance` are ids.
Task<void> check_address(Client client, FloatingIpSpec spec, InstanceSpec instance);

}  // namespace davit::openstack
