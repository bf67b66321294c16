#pragma once

#include <vector>

#include "client.hpp"

namespace davit::ec2 {

/// With those that this process allocated and EC2 does not show yet.
Task<std::vector<ElasticIp>> list_marked_addresses(Client client, OwnerFilter filter);
/// Detaches it first.
Task<void> release_address(Client client, ElasticIp address);

Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner);

}  // namespace davit::ec2
