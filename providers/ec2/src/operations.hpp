#pragma once

#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/security_group.hpp>

#include "client.hpp"

// What the provider's methods run. `Provider` and its capabilities state the contracts.
namespace davit::ec2 {

using Statuses = std::vector<InstanceStatus>;

/// How many values EC2 takes in the filters of one request, as its user guide states.
inline constexpr std::size_t most_filter_values = 200;

Task<Lookup> find_instance(Client client, InstanceIdentifier id);
Task<Statuses> find_instances(Client client, LookupBatch batch);
Task<Statuses> list_instances(Client client, InstanceFilter filter);

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner);
Task<void> check_instance(Client client, InstanceSpec spec,
                          std::optional<FloatingIpSpec> floating_ip);
/// Succeeds if `network` names one VPC or subnet.
Task<void> require_network(Client client, std::string network);
Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner);
Task<void> set_power(Client client, InstanceIdentifier id, bool on);
Task<void> request_reboot(Client client, InstanceIdentifier id, RebootKind kind);
Task<std::string> fetch_console(Client client, InstanceIdentifier id);
/// False if EC2 says that there is no such instance.
Task<bool> terminate_instance(Client client, InstanceIdentifier id);

/// Elastic IPs, and volumes: an image may ask that one outlive its instance.
Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter);
/// Reads the resource again first, and spares it if its mark has changed.
Task<bool> remove_owned_resource(Client client, OwnedResource resource);

Task<std::vector<SecurityGroupStatus>> list_groups(Client client, OwnerFilter filter);
Task<std::optional<SecurityGroupStatus>> find_group(Client client, std::string id);
Task<SecurityGroupStatus> create_group(Client client, std::string name, std::string network,
                                       OwnerMark owner);
Task<void> add_rules(Client client, std::string group_id, std::vector<SecurityRule> rules);
Task<void> remove_rules(Client client, std::string group_id, std::vector<SecurityRule> rules);
Task<bool> delete_group(Client client, std::string id);

}  // namespace davit::ec2
