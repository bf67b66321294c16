#pragma once

#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/paged_lookup.hpp>
#include <davit/cloud/security_group.hpp>

#include "client.hpp"

// What the provider's methods run. `Provider` and its capabilities state the contracts.
namespace davit::openstack {

using Statuses = std::vector<InstanceStatus>;

Task<Lookup> find_instance(Client client, InstanceIdentifier id);
Task<Statuses> list_instances(Client client, InstanceFilter filter);
Task<BriefList> list_servers_briefly(Client client, ListFilter filter, std::size_t limit);
Task<Statuses> read_instance_page(Client client, PageRequest page);

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner);
Task<void> check_instance(Client client, InstanceSpec spec,
                          std::optional<FloatingIpSpec> floating_ip);
Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner);
Task<void> set_power(Client client, InstanceIdentifier id, bool on);
Task<void> request_reboot(Client client, InstanceIdentifier id, RebootKind kind);
Task<std::string> fetch_console(Client client, InstanceIdentifier id);
/// False if Nova says that there is no such server. With an `owner`, it must bear that mark.
Task<bool> delete_server(Client client, InstanceIdentifier id, std::optional<OwnerMark> owner);

Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter);
/// Reads the resource again first, and spares it if its mark has changed or a server uses it.
Task<bool> remove_owned_resource(Client client, OwnedResource resource);

/// All but its owner.
SecurityGroupStatus read_security_group(json::View item);
Task<std::vector<SecurityGroupStatus>> list_groups(Client client, OwnerFilter filter);
Task<std::optional<SecurityGroupStatus>> find_group(Client client, std::string id);
Task<SecurityGroupStatus> create_group(Client client, std::string name, OwnerMark owner);
Task<void> add_rules(Client client, std::string group_id, std::vector<SecurityRule> rules);
Task<void> remove_rules(Client client, std::vector<SecurityRule> rules);
Task<bool> delete_group(Client client, std::string id);

/// A failed login is a finding too, and then the last.
Task<std::vector<Finding>> diagnose_session(std::shared_ptr<Session> session);

}  // namespace davit::openstack
