#pragma once

#include <davit/cloud/security_group.hpp>

#include "client.hpp"

// The capability `SecurityGroups`.
namespace davit::ec2 {

Task<std::vector<SecurityGroupStatus>> list_groups(Client client, OwnerFilter filter);
Task<std::optional<SecurityGroupStatus>> find_group(Client client, std::string id);
Task<SecurityGroupStatus> create_group(Client client, std::string name, std::string network,
                                       OwnerMark owner);
Task<void> add_rules(Client client, std::string group_id, std::vector<SecurityRule> rules);
Task<void> remove_rules(Client client, std::string group_id, std::vector<SecurityRule> rules);
Task<bool> delete_group(Client client, std::string id);

}  // namespace davit::ec2
