#pragma once

#include "diff.hpp"

// The requests that change something. Each brings `seen` up to date with what it has done.
namespace davit::openstack::balancer {

using Reply = owned::Step::Reply;

Task<Reply> create_balancer(Client client, Seen& seen, json::Object fields);
/// Puts the Service's tags on `seen.subject()`.
Task<Reply> tag_balancer(Client client, Seen& seen);
Task<Reply> write_to_balancer(Client client, Seen& seen, Write write);

Task<Reply> create_address(Client client, Seen& seen);
Task<Reply> change_address(Client client, Seen& seen, FloatingIpRecord address,
                           json::Object fields);

Task<Reply> create_managed_group(Client client, Seen& seen);
/// It changes only so many ports, and is `Pending` if more are left.
Task<Reply> change_group(Client client, Seen& seen, GroupChanges changes);

/// The turn to write to a balancer, after a fresh read. Null if it is gone, or if its status or its
/// tags are no longer those of `balancer`.
Task<Semaphore::Permit> turn_if_unchanged(Client client, SeenBalancer balancer);
/// False if the balancer has turned out to be busy, or the write's pool had to be freed first.
Task<bool> send_to_octavia(Client client, std::string balancer_id, Write write);
/// Gives the group to the first of these ports, or takes it from them. False if more are left.
Task<bool> set_group_of_ports(Client client, std::string group_id, Strings port_ids, bool present);

}  // namespace davit::openstack::balancer
