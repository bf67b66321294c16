#pragma once

#include <davit/cloud/capabilities.hpp>

#include "client.hpp"

namespace davit::openstack {

Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner);

}  // namespace davit::openstack
