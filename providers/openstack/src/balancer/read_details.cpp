#include <set>

#include <davit/core/text.hpp>

#include "read.hpp"
#include "subnet_choice.hpp"
#include "wanted.hpp"

namespace davit::openstack::balancer {
namespace {

Task<std::vector<Subnet>> subnets_of(Source source, std::string network_id) {
  const auto is_on_network = [&](const Subnet& one) { return one.network_id == network_id; };
  co_return co_await source.list<Subnet>(is_on_network, "network_id", {network_id});
}

Task<Subnet> require_subnet(Source source, std::string id) {
  DAVIT_CO_TRY(auto subnet, co_await source.find<Subnet>(id));
  if (subnet && subnet->cidr) co_return *std::move(subnet);
  co_return fail(Code::invalid_argument, "the project has no subnet '{}'", id);
}

Task<std::vector<Port>> ports_of_backends(Source source, std::vector<Backend> backends) {
  std::set<std::string> servers;
  for (const auto& backend : backends) servers.insert(backend.server_id);
  servers.erase("");
  const auto is_theirs = [&](const Port& port) { return servers.contains(port.device_id); };
  co_return co_await source.list<Port>(is_theirs, "device_id", {servers.begin(), servers.end()});
}

/// An address may be in use on several networks, so only a Node's own server tells its subnet.
Task<std::string> subnet_of_first_backend(Source source, std::vector<Backend> backends) {
  constexpr std::size_t most_tried = 8;
  std::erase_if(backends, [](auto& one) { return one.server_id.empty() || one.address.empty(); });
  backends.resize(std::min(backends.size(), most_tried));
  DAVIT_CO_TRY(const auto ports, co_await ports_of_backends(source, backends));
  for (const auto& backend : backends) {
    for (const auto& port : ports) {
      if (auto id = backend.subnet_on(port); !id.empty()) co_return id;
    }
  }
  co_return fail(Code::failed_precondition,
                 "no subnet-id is set, and no Node has an address on a port of its server");
}

/// Empty where Octavia can be left to choose.
Task<std::string> choose_vip_subnet(Source source, const Seen& seen) {
  const auto& settings = seen.settings;
  if (!settings.port_id.empty()) co_return "";
  if (settings.subnet_id.empty() && settings.network_id.empty()) {
    co_return co_await subnet_of_first_backend(source, backends_of(seen));
  }
  if (!seen.spec.ipv6) co_return settings.subnet_id;
  if (!settings.subnet_id.empty()) {
    DAVIT_CO_TRY(const auto subnet, co_await require_subnet(source, settings.subnet_id));
    if (subnet.is_v6()) co_return subnet.id;
    co_return fail(Code::invalid_argument, "the Service is IPv6, and subnet-id {} is not",
                   subnet.id);
  }
  // Octavia would take an IPv4 subnet of the network.
  DAVIT_CO_TRY(const auto subnets, co_await subnets_of(source, settings.network_id));
  for (const auto& subnet : subnets) {
    const auto& address = seen.spec.address;
    if (subnet.is_v6() && (!address || subnet.contains(*address))) co_return subnet.id;
  }
  co_return fail(Code::invalid_argument, "network-id {} has no IPv6 subnet for the Service",
                 settings.network_id);
}

/// Before a listener is deleted for one that would be refused.
Task<void> check_tls_reference(Client client, const Seen& seen) {
  const auto& reference = seen.settings.tls_reference;
  const auto has_it = [&](const Listener& listener) {
    const auto* given = listener.fields.if_contains("default_tls_container_ref");
    return given != nullptr && *given == json::Value(reference);
  };
  if (reference.empty() || seen.settings.container_store != "barbican" ||
      std::ranges::count(seen.spec.ports, "TCP", &LoadBalancerPort::protocol) == 0 ||
      std::ranges::any_of(seen.tree.listeners, has_it)) {
    co_return ok();
  }
  // The token goes to the catalog's key manager, whatever host the reference names.
  const auto segments = text::split(reference, '/');
  const auto kind = segments.size() >= 2 ? segments[segments.size() - 2] : "";
  if ((kind != "containers" && kind != "secrets") || segments.back().empty()) {
    co_return fail(Code::invalid_argument,
                   "default-tls-container-ref must end in containers/ID or secrets/ID");
  }
  const Call call{.service = Service::key_manager,
                  .path = {std::string(kind), std::string(segments.back())}};
  const auto reply = co_await client.send(call);
  if (reply && !reply->refusal) co_return ok();
  auto error = reply ? reply->refusal->error : reply.error();
  if (reply && reply->status == 404) error.code = Code::invalid_argument;
  co_return fail(error.within("default-tls-container-ref"));
}

Task<void> read_own_pools(Source source, Seen& seen) {
  auto& tree = seen.tree;
  for (const auto& listener : tree.listeners) {
    const auto* pool = with_id(tree.pools, listener.pool_id);
    if (pool == nullptr || !is_own(listener, seen.subject()->share)) continue;
    if (!tree.members.contains(pool->id)) {
      DAVIT_CO_TRY(auto members, co_await source.members_of(pool->id));
      tree.members[pool->id] = std::move(members);
    }
    if (pool->monitor_id.empty()) continue;
    DAVIT_CO_TRY(auto monitor, co_await source.find<Monitor>(pool->monitor_id));
    if (monitor) tree.monitors[pool->id] = *std::move(monitor);
  }
  co_return ok();
}

Task<void> read_member_ports(Source source, Seen& seen) {
  DAVIT_CO_TRY(const auto subnet, co_await require_subnet(source, seen.member_subnet_id()));
  seen.member_cidr = subnet.cidr;
  // Even with no group, since this snapshot goes on to plan for the one that it creates.
  DAVIT_CO_TRY(seen.ports, co_await ports_of_backends(source, backends_of(seen)));
  if (seen.groups.empty()) co_return ok();
  DAVIT_CO_TRY(const auto others, co_await ports_with_group(source, seen.groups.front().id));
  for (const auto& port : others) {
    if (with_id(seen.ports, port.id) == nullptr) seen.ports.push_back(port);
  }
  co_return ok();
}

/// The first with the configured subnet, or else with one that is IPv4 or cannot be read.
Task<std::string> detect_floating_network(Source source, std::string subnet_id) {
  const auto fits = [&](const ExternalNetwork& network) {
    return subnet_id.empty() ? !network.subnet_ids.empty() : has(network.subnet_ids, subnet_id);
  };
  const auto networks = co_await source.list<ExternalNetwork>(fits);
  if (!networks) co_return fail(networks.error().within("search for an external network"));
  for (const auto& network : *networks) {
    DAVIT_CO_TRY(const auto subnets, co_await subnets_of(source, network.id));
    if (std::ranges::count_if(subnets, &Subnet::is_v6) < std::ssize(network.subnet_ids)) {
      co_return network.id;
    }
  }
  if (subnet_id.empty()) co_return "";
  co_return fail(Code::invalid_argument, "floating-subnet-id {} is of no external network",
                 subnet_id);
}

Task<void> choose_floating_pool(Source source, Seen& seen) {
  const auto& settings = seen.settings;
  auto& network_id = seen.floating_network_id = settings.floating_network_id;
  if (network_id.empty()) {
    DAVIT_CO_TRY(network_id, co_await detect_floating_network(source, settings.floating_subnet_id));
  }
  // Members of a project often cannot read it, and Neutron checks that it lies in the network.
  if (!settings.floating_subnet_id.empty()) seen.floating_subnets = {{settings.floating_subnet_id}};
  if (network_id.empty() || (settings.floating_subnet + settings.floating_subnet_tags).empty()) {
    co_return ok();
  }
  DAVIT_CO_TRY(auto subnets, co_await subnets_of(source, network_id));
  DAVIT_CO_TRY(seen.floating_subnets, floating_subnets_among(std::move(subnets), settings));
  if (!seen.floating_subnets.empty()) co_return ok();
  co_return fail(
      Code::invalid_argument,
      "no subnet of network {} passes floating-subnet '{}' and floating-subnet-tags '{}'",
      network_id, settings.floating_subnet, settings.floating_subnet_tags);
}

/// Clients know the address, so it is not replaced when the settings come to name another pool.
Task<void> warn_of_other_pool(Source source, Seen& seen, FloatingIpRecord address) {
  const auto& settings = seen.settings;
  bool fits = settings.floating_network_id.empty() ||
              text::equal_ignoring_case(settings.floating_network_id, address.pool);
  const auto parsed = IpAddress::parse(address.address);
  if (fits && parsed &&
      !(settings.floating_subnet_id + settings.floating_subnet + settings.floating_subnet_tags)
           .empty()) {
    DAVIT_CO_TRY(auto subnets, co_await subnets_of(source, address.pool));
    std::erase_if(subnets, [&](const Subnet& subnet) { return !subnet.contains(*parsed); });
    const auto passed = floating_subnets_among(subnets, settings);
    fits = passed && passed->size() == subnets.size();
  }
  if (fits) co_return ok();
  seen.warnings.emplace_back(
      setting_ignored, fmt::format("floating-network-id and floating-subnet count only for a new "
                                   "floating IP, and {} does not fit them",
                                   address.address));
  co_return ok();
}

Task<void> read_floating_pool(Source source, Seen& seen) {
  const auto& attached = seen.subject()->floating_ip;
  if (const auto& wanted = seen.spec.address) {
    const auto is_wanted = [&](const auto& one) { return IpAddress::parse(one.address) == wanted; };
    if (attached && is_wanted(*attached)) co_return ok();
    DAVIT_CO_TRY(const auto listed, co_await source.list<FloatingIpRecord>(
                                        is_wanted, "floating_ip_address", {wanted->to_string()}));
    if (!listed.empty()) seen.requested = listed.front();
  }
  if (attached && with_id(seen.addresses, attached->id) != nullptr) {
    DAVIT_CO_CHECK(co_await warn_of_other_pool(source, seen, *attached));
  }
  if (attached || seen.requested) co_return ok();
  // Even if the Service has a detached address, which may be a duplicate on its way out.
  co_return co_await choose_floating_pool(source, seen);
}

}  // namespace

Task<Tree> read_children(Source source, std::string balancer_id) {
  const auto is_child = [&](const auto& child) { return child.balancer_id == balancer_id; };
  const Strings id{balancer_id};
  Tree tree;
  DAVIT_CO_TRY(tree.listeners, co_await source.list<Listener>(is_child, "loadbalancer_id", id));
  DAVIT_CO_TRY(tree.pools, co_await source.list<Pool>(is_child, "loadbalancer_id", id));
  co_return tree;
}

Task<std::vector<Port>> ports_with_group(Source source, std::string group_id) {
  const auto has_group = [&](const Port& port) { return has(port.groups, group_id); };
  co_return co_await source.list<Port>(has_group, "security_groups", {group_id});
}

Task<void> read_details(Source source, Seen& seen) {
  const auto* balancer = seen.subject();
  if (balancer == nullptr) {
    DAVIT_CO_TRY(seen.vip_subnet_id, co_await choose_vip_subnet(source, seen));
    co_return co_await check_tls_reference(source.client(), seen);
  }
  if (!balancer->is_active()) co_return ok();
  DAVIT_CO_TRY(auto children, co_await read_children(source, balancer->id));
  seen.tree.listeners = std::move(children.listeners);
  seen.tree.pools = std::move(children.pools);
  DAVIT_CO_CHECK(co_await check_tls_reference(source.client(), seen));
  if (seen.target) co_return ok();
  DAVIT_CO_CHECK(co_await read_own_pools(source, seen));
  if (seen.settings.manage_groups) DAVIT_CO_CHECK(co_await read_member_ports(source, seen));
  if (!seen.wants_floating_ip() || !balancer->share.owner) co_return ok();
  co_return co_await read_floating_pool(source, seen);
}

}  // namespace davit::openstack::balancer
