#include "changes.hpp"

#include "../owned.hpp"
#include "memory.hpp"

namespace davit::openstack::balancer {
namespace {

/// So that one call stays well within its deadline.
constexpr std::size_t ports_per_call = 24;

Task<void> set_group_of_port(Client client, std::string group_id, std::string id, bool present) {
  // The groups of all Services go to the same ports, and a PUT replaces the whole list.
  DAVIT_CO_TRY(const auto turn, co_await Memory::of(client).lock(id));
  for (int tries = 1;; ++tries) {
    DAVIT_CO_TRY(auto port, co_await Source(client).find<Port>(id));
    if (!port || has(port->groups, group_id) == present) co_return ok();
    std::erase(port->groups, group_id);
    if (present) port->groups.push_back(group_id);
    const auto updated = co_await client.update(
        neutron({"ports", id}), wrapped("security_groups", as_array(port->groups)), port->revision);
    if (updated) co_return ok();
    if (updated.error().code != Code::conflict || tries == 3) co_return fail(updated.error());
  }
}

void note_address(Seen& seen, const FloatingIpRecord& address) {
  for (auto& own : seen.addresses) {
    if (own.id == address.id) own = address;
  }
  if (seen.requested && seen.requested->id == address.id) seen.requested.reset();
  if (!seen.current) return;
  seen.current->floating_ip.reset();
  if (address.port == seen.current->port_id) seen.current->floating_ip = address;
}

/// Tries the subnets in turn.
Task<json::Document> allocate_address(Client client, json::Object fields,
                                      std::vector<Subnet> subnets) {
  for (std::size_t next = 0;;) {
    if (next < subnets.size()) fields["subnet_id"] = subnets[next++].id;
    auto made = co_await client.create(neutron({"floatingips"}), fields);
    if (made || next == subnets.size() || may_have_taken_effect(made.error().code)) co_return made;
  }
}

}  // namespace

Task<Semaphore::Permit> turn_if_unchanged(Client client, SeenBalancer balancer) {
  DAVIT_CO_TRY(auto turn, co_await Memory::of(client).lock(balancer.id));
  DAVIT_CO_TRY(const auto fresh, co_await Source(client).find<Balancer>(balancer.id));
  if (!fresh || fresh->status != balancer.status || fresh->tags != balancer.tags) turn.reset();
  co_return turn;
}

Task<bool> send_to_octavia(Client client, std::string balancer_id, Write write) {
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(write.call)));
  if (!reply.refusal) co_return true;
  // Only the words tell a busy balancer from a duplicate, and they may be in any language.
  if (reply.status == 409) {
    DAVIT_CO_TRY(const auto fresh, co_await Source(client).find<Balancer>(balancer_id));
    if (fresh && fresh->is_busy()) co_return false;
    // Octavia can leave a pool pending for ever, and take no child until the pool is updated.
    if (!write.stuck_pool_id.empty()) {
      DAVIT_CO_CHECK(co_await client.update(octavia("PUT", {"pools", write.stuck_pool_id}),
                                            wrapped("admin_state_up", true)));
      co_return false;
    }
  }
  co_return fail(reply.refusal->error);
}

Task<bool> set_group_of_ports(Client client, std::string group_id, Strings port_ids, bool present) {
  const bool all = port_ids.size() <= ports_per_call;
  if (!all) port_ids.resize(ports_per_call);
  for (const auto& id : port_ids) {
    DAVIT_CO_CHECK(co_await set_group_of_port(client, group_id, id, present));
  }
  co_return all;
}

Task<Reply> create_balancer(Client client, Seen& seen, json::Object fields) {
  DAVIT_CO_TRY(const auto made,
               co_await client.create(octavia("POST", {"loadbalancers"}), std::move(fields)));
  auto balancer = Balancer::read(made.root()["loadbalancer"]);
  balancer.status = "PENDING_CREATE";  // Even if it is not, its children have yet to be read.
  seen.current = SeenBalancer{balancer, share_in(balancer, seen.who, true)};
  co_return part_of(balancer);
}

Task<Reply> tag_balancer(Client client, Seen& seen) {
  auto balancer = *seen.subject();
  const Pending changed{fmt::format("load balancer {} has just been changed", balancer.id)};
  DAVIT_CO_TRY(const auto turn, co_await turn_if_unchanged(client, balancer));
  if (!turn) co_return changed;
  if (seen.target && balancer.floating_ip) {
    // The last Service to leave deletes the address first.
    DAVIT_CO_TRY(const auto address,
                 co_await Source(client).find<FloatingIpRecord>(balancer.floating_ip->id));
    if (!address) co_return changed;
  }
  const auto tags = as_array(tags_with(balancer, balancer.share.name, seen.who.mark));
  const Write write{.call = octavia("PUT", {"loadbalancers", balancer.id},
                                    wrapped("loadbalancer", wrapped("tags", tags)))};
  DAVIT_CO_TRY(const bool sent, co_await send_to_octavia(client, balancer.id, write));
  if (!sent) co_return changed;
  balancer.status = "PENDING_UPDATE";
  seen.current = balancer;
  seen.target.reset();
  co_return part_of(balancer);
}

Task<Reply> write_to_balancer(Client client, Seen& seen, Write write) {
  auto balancer = *seen.subject();
  // Where the Service is alone, nobody has written since it read.
  auto waiting = balancer.share.others.empty() ? Memory::of(client).lock(balancer.id)
                                               : turn_if_unchanged(client, balancer);
  DAVIT_CO_TRY(const auto turn, co_await std::move(waiting));
  bool sent = false;
  if (turn) {
    DAVIT_CO_TRY(sent, co_await send_to_octavia(client, balancer.id, write));
  }
  balancer.status = "PENDING_UPDATE";
  seen.current = std::move(balancer);
  if (sent && !write.pool_id.empty()) {
    seen.tree.members[write.pool_id] = std::move(write.members);
    Memory::of(client).service(seen.who.mark, client.clock().now()).expected = seen;
  }
  co_return owned::Part();
}

Task<Reply> create_address(Client client, Seen& seen) {
  const auto& who = seen.who;
  // One request allocates, marks and attaches, so an address that cannot be attached is not kept.
  json::Object fields{{"floating_network_id", seen.floating_network_id},
                      {"port_id", seen.subject()->port_id},
                      {"description", with_mark_as_suffix(who.address_description(), who.mark)}};
  auto subnets = seen.floating_subnets;
  if (seen.spec.address) {
    fields["floating_ip_address"] = seen.spec.address->to_string();
    subnets.clear();
  }
  const auto made = co_await allocate_address(client, std::move(fields), std::move(subnets));
  if (!made && seen.spec.address) {
    co_return fail(
        made.error().within(fmt::format("the project has no floating IP {}, and cannot allocate it",
                                        seen.spec.address->to_string())));
  }
  DAVIT_CO_CHECK(made);
  const auto address = FloatingIpRecord::read(made->root()["floatingip"]);
  if (mark_in_suffix(address.description) != who.mark) {
    DAVIT_CO_CHECK(co_await delete_resource(client, ResourceKind::floating_ip, address.id));
    co_return fail(Code::failed_precondition,
                   "the network service made floating IP {} without the owner mark that was sent "
                   "in its description, so it was deleted; the cloud must keep that field",
                   address.id);
  }
  seen.addresses.push_back(address);
  note_address(seen, address);
  co_return part_of(address);
}

Task<Reply> change_address(Client client, Seen& seen, FloatingIpRecord address,
                           json::Object fields) {
  DAVIT_CO_TRY(const auto reply, co_await client.update(neutron({"floatingips", address.id}),
                                                        std::move(fields), address.revision));
  note_address(seen, FloatingIpRecord::read(reply.root()["floatingip"]));
  co_return owned::Part();
}

Task<Reply> create_managed_group(Client client, Seen& seen) {
  const auto& who = seen.who;
  const json::Object fields{
      {"name", who.group_name},
      {"description", with_mark_as_suffix(who.group_description(), who.mark)}};
  DAVIT_CO_TRY(const auto made, co_await client.create(neutron({"security-groups"}), fields));
  seen.groups = {Group::read(made.root()["security_group"])};
  co_return part_of(seen.groups.front());
}

Task<Reply> change_group(Client client, Seen& seen, GroupChanges changes) {
  auto& group = seen.groups.front();
  // Adding first blocks nothing that stays allowed. But if it fails, what is barred must still go.
  Result<void> added;
  if (!changes.missing_rules.empty()) {
    added = co_await add_rules(client, group.id, changes.missing_rules);
  }
  DAVIT_CO_CHECK(co_await remove_rules(client, changes.extra_rules));
  DAVIT_CO_CHECK(added);
  std::erase_if(group.rules, [&](auto& rule) { return with_id(changes.extra_rules, rule.id); });
  std::ranges::copy(changes.missing_rules, std::back_inserter(group.rules));

  DAVIT_CO_TRY(const bool joined,
               co_await set_group_of_ports(client, group.id, changes.joining, true));
  DAVIT_CO_TRY(const bool left,
               co_await set_group_of_ports(client, group.id, changes.leaving, false));
  if (!joined || !left) co_return Pending{"more ports await security group " + group.id};
  for (auto& port : seen.ports) {
    if (has(changes.joining, port.id)) port.groups.push_back(group.id);
    if (has(changes.leaving, port.id)) std::erase(port.groups, group.id);
  }
  co_return owned::Part();
}

}  // namespace davit::openstack::balancer
