#include "removal.hpp"

#include <davit/core/text.hpp>

#include "../owned.hpp"
#include "changes.hpp"
#include "read.hpp"

namespace davit::openstack::balancer {
namespace {

/// Whether the Service is the last on a balancer holds only while this is held.
Task<Semaphore::Permit> turn_to_remove(Client client, SeenBalancer balancer) {
  DAVIT_CO_TRY(auto turn, co_await turn_if_unchanged(client, balancer));
  if (turn) co_return turn;
  co_return fail(Code::failed_precondition, "load balancer {} has just been changed", balancer.id);
}

Task<bool> remove_address(Client client, Seen& seen, FloatingIpRecord address) {
  const auto* holder = seen.balancer_at(address.port);
  const auto vacated = seen.vacated_ports.find(address.port);
  Semaphore::Permit turn;
  bool in_use = !address.port.empty();
  if (holder != nullptr) {
    DAVIT_CO_TRY(turn, co_await turn_to_remove(client, *holder));
    in_use = !holder->ends_with_service();
  } else if (vacated != seen.vacated_ports.end()) {
    if (!vacated->second) {
      co_return fail(Code::failed_precondition,
                     "floating IP {} is attached to a load balancer that cannot be found",
                     address.address);
    }
    in_use = false;
  }
  bool found = true;
  if (!in_use && !seen.settings.keep_floating_ip) {
    DAVIT_CO_TRY(found, co_await delete_resource(client, ResourceKind::floating_ip, address.id));
  } else {
    // Under upstream's description, the last Service of the balancer deletes it.
    const bool passes_on =
        holder != nullptr && !holder->share.others.empty() && !seen.settings.keep_floating_ip;
    const auto description =
        passes_on ? passed_on_description(address, seen.who, *holder) : seen.who.kept_description();
    json::Object fields{{"description", description}};
    if (!in_use) fields["port_id"] = nullptr;
    if (description != address.description) {
      DAVIT_CO_CHECK(co_await client.update(neutron({"floatingips", address.id}), std::move(fields),
                                            address.revision));
    }
  }
  std::erase_if(seen.addresses, [&](const auto& own) { return own.id == address.id; });
  if (found && !in_use && seen.current && seen.current->port_id == address.port) {
    seen.current->floating_ip.reset();
  }
  co_return found;
}

Task<bool> remove_balancer(Client client, Seen& seen, SeenBalancer balancer) {
  const auto wait = [&](std::string_view why) {
    return fail(Code::failed_precondition, "load balancer {} {}", balancer.id, why);
  };
  const bool last = balancer.ends_with_service();
  const auto& others = balancer.share.others;
  if (balancer.is_deleting()) co_return true;
  if (balancer.is_busy()) co_return wait("is in " + balancer.status);
  if (balancer.is_broken() && !last) {
    co_return wait("is in ERROR, and others use it; have it failed over, or delete it");
  }
  // When a Service moves, the engine goes on to the balancer even if its address could not go.
  if (seen.wants_to_move() && balancer.floating_ip &&
      with_id(seen.addresses, balancer.floating_ip->id)) {
    DAVIT_CO_CHECK(co_await remove_address(client, seen, *balancer.floating_ip));
  }
  DAVIT_CO_TRY(const auto turn, co_await turn_to_remove(client, balancer));
  // A broken balancer takes no change to a child.
  const bool cascade = last && (seen.settings.cascade || balancer.is_broken());
  if (!cascade) {
    DAVIT_CO_TRY(const auto tree, co_await read_children(Source(client), balancer.id));
    if (const auto write = next_deletion(tree, balancer.share, last)) {
      DAVIT_CO_CHECK(co_await send_to_octavia(client, balancer.id, *write));
      co_return wait("has been asked to " + write->description);
    }
  }
  auto call = octavia("DELETE", {"loadbalancers", balancer.id});
  if (cascade) call.query.emplace_back("cascade", "true");
  if (last) co_return co_await client.remove(std::move(call));
  const auto tags = tags_without(balancer, balancer.share.name, seen.who.mark);
  if (tags == balancer.tags) co_return wait("is also used by " + text::join(others, ", "));
  DAVIT_CO_CHECK(co_await client.update(std::move(call), wrapped("tags", as_array(tags))));
  co_return true;
}

Task<bool> remove_group(Client client, std::string id) {
  DAVIT_CO_TRY(const auto ports, co_await ports_with_group(Source(client), id));
  Strings port_ids;
  for (const auto& port : ports) port_ids.push_back(port.id);
  DAVIT_CO_TRY(const bool all, co_await set_group_of_ports(client, id, port_ids, false));
  if (all) co_return co_await delete_group(client, id);
  co_return fail(Code::failed_precondition, "security group {} is being taken off {} ports", id,
                 ports.size());
}

}  // namespace

Task<bool> remove_part(Client client, Seen& seen, owned::Part part) {
  if (const auto* address = with_id(seen.addresses, part.id)) {
    co_return co_await remove_address(client, seen, *address);
  }
  for (const auto* balancer : seen.balancers()) {
    if (balancer->id == part.id) co_return co_await remove_balancer(client, seen, *balancer);
  }
  if (with_id(seen.groups, part.id) == nullptr) {
    co_return fail(Code::not_mine, "{} {} is not known to be this Service's", part.kind, part.id);
  }
  DAVIT_CO_TRY(const bool found, co_await remove_group(client, part.id));
  std::erase_if(seen.groups, [&](const Group& group) { return group.id == part.id; });
  co_return found;
}

}  // namespace davit::openstack::balancer
