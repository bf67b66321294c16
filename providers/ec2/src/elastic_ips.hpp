#pragma once

#include <vector>

#include "client.hpp"

namespace davit::ec2 {

/// With those that this process allocated and EC2 does not show yet.
Task<std::vector<ElasticIp>> list_marked_addresses(Client client, OwnerFilter filter);
Task<std::optional<ElasticIp>> describe_address(Client client, std::string allocation_id);
/// Detaches it first. False if EC2 says that there is no such address.
Task<bool> release_address(Client client, ElasticIp address);
/// One that the user has allocated.
Task<ElasticIp> find_users_address(Client client, std::string text);

Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner);

}  // namespace davit::ec2
