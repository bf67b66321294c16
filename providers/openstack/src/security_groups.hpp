#pragma once

#include <davit/cloud/security_group.hpp>

#include "client.hpp"

// The capability `SecurityGroups`, on Neutron.
namespace davit::openstack {

Task<std::vector<SecurityGroupStatus>> list_groups(Client client, OwnerFilter filter);
Task<std::optional<SecurityGroupStatus>> find_group(Client client, std::string id);
Task<SecurityGroupStatus> create_group(Client client, std::string name, OwnerMark owner);
Task<void> add_rules(Client client, std::string group_id, std::vector<SecurityRule> rules);
Task<void> remove_rules(Client client, std::vector<SecurityRule> rules);
Task<bool> delete_group(Client client, std::string id);

}  // namespace davit::openstack
