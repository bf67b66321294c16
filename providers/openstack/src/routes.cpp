#include "routes.hpp"

#include <algorithm>

#include <davit/kit/run_each.hpp>

namespace davit::openstack {
namespace {

/// Places in the list of a call's routes.
using RouteIndexes = std::vector<std::size_t>;

enum class RouteChange { add, remove };

/// A list that a PUT replaces, as Neutron spells it, with the revision that guards it.
struct RevisedList {
  json::Array items;
  std::optional<std::int64_t> revision;

  static RevisedList read(json::View resource, std::string_view member) {
    RevisedList list{.revision = resource["revision_number"].as_int()};
    for (const auto item : resource[member].items()) list.items.push_back(item.to_value());
    return list;
  }
};

std::string_view text_in(const json::Value& item, std::string_view key) {
  const auto* member = item.is_object() ? item.get_object().if_contains(key) : nullptr;
  if (member == nullptr || !member->is_string()) return {};
  return member->get_string();
}

/// A refusal for one of Neutron's limits names the option that sets it.
Task<void> put_in_neutron(Client client, Call call) {
  call.method = "PUT";
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
  if (!reply.refusal) co_return ok();
  const auto& kind = reply.refusal->kind;
  if (kind != "RoutesExhausted" && kind != "AllowedAddressPairExhausted") {
    co_return fail(reply.refusal->error);
  }
  co_return fail(Code::quota_exceeded, "{} (the cloud's operator sets it: {} in neutron.conf)",
                 reply.refusal->error.message,
                 kind == "RoutesExhausted" ? "max_routes" : "max_allowed_address_pair");
}

Task<RevisedList> fetch_list(Client client, Call call, std::string member) {
  DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists(call));
  if (!reply) co_return fail(Code::not_found, "there is no {} {}", call.item_key(), call.path[1]);
  const auto resource = reply->root()[call.item_key()];
  if (resource[member].is_array()) co_return RevisedList::read(resource, member);
  co_return fail(Code::bad_reply, "{} {} shows no {}", call.item_key(), call.path[1], member);
}

/// Applies `edit` to the list `member` of a resource, and starts again if another writer was first.
Task<void> edit_list(Client client, Call resource, std::string member, RevisedList list,
                     std::function<void(json::Array&)> edit) {
  constexpr int most_tries = 5;
  for (int tries = 1;; ++tries) {
    auto edited = list.items;
    edit(edited);
    if (edited == list.items) co_return ok();
    auto call = resource;
    call.body[call.item_key()].emplace_object()[member] = std::move(edited);
    if (list.revision)
      call.headers.set("If-Match", fmt::format("revision_number={}", *list.revision));
    auto written = co_await put_in_neutron(client, std::move(call));
    if (written || written.error().code != Code::conflict || tries == most_tries) co_return written;
    DAVIT_CO_TRY(list, co_await fetch_list(client, resource, member));
  }
}

// The router.

Call router_call(const Client& client) { return neutron({"routers", client.config().router_id}); }

std::optional<Route> route_in(const json::Value& item) {
  const auto destination = Cidr::parse(text_in(item, "destination"));
  const auto hop = IpAddress::parse(text_in(item, "nexthop"));
  if (!destination || !hop) return std::nullopt;
  return Route{.destination = *destination, .address = hop};
}

bool is_route(const json::Value& item, const Route& route) {
  const auto shown = route_in(item);
  return shown && shown->fulfils(route);
}

Task<std::vector<std::string>> networks_of_router(Client client) {
  std::set<std::string> networks;
  const ItemVisitor keep = [&](json::View port) { networks.insert(port["network_id"].text()); };
  DAVIT_CO_CHECK(co_await client.list(
      neutron({"ports"}, {{"device_id", client.config().router_id}, {"fields", "network_id"}}),
      keep));
  co_return std::vector(networks.begin(), networks.end());
}

/// Fills `ProjectFacts::router`, unless that is done.
Task<void> discover_router(Client client) {
  const auto& id = client.config().router_id;
  if (id.empty()) co_return fail(Code::failed_precondition, "[Route] router-id is not set");
  if (client.facts().router.id == id) co_return ok();
  std::set<std::string> extensions;
  const ItemVisitor keep = [&](json::View one) { extensions.insert(one["alias"].text()); };
  DAVIT_CO_CHECK(co_await client.list(neutron({"extensions"}), keep));
  const bool atomic = extensions.contains("extraroute-atomic");
  if (!atomic && !extensions.contains("extraroute")) {
    co_return fail(Code::unsupported, "Neutron lacks the extension extraroute, which routes need");
  }
  DAVIT_CO_TRY(auto networks, co_await networks_of_router(client));
  client.facts().router = {.id = id,
                           .atomic = atomic,
                           .address_pairs = extensions.contains("allowed-address-pairs"),
                           .networks = std::move(networks),
                           .networks_read = client.clock().now()};
  co_return ok();
}

Task<RevisedList> fetch_routes(Client client) {
  auto list = co_await fetch_list(client, router_call(client), "routes");
  if (list || list.error().code != Code::not_found) co_return list;
  co_return fail(list.error().within("[Route] router-id"));
}

/// With the extension "extraroute-atomic".
Task<void> put_extra_routes(Client client, std::string action, json::Array items) {
  if (items.empty()) co_return ok();
  auto call = router_call(client);
  call.path.push_back(std::move(action));
  call.body["router"].emplace_object()["routes"] = std::move(items);
  co_return co_await put_in_neutron(client, std::move(call));
}

Task<void> add_to_router(Client client, const std::vector<Route>& routes, RouteIndexes chosen) {
  if (chosen.empty()) co_return ok();
  const auto append = [&](json::Array& items) {
    for (const auto at : chosen) {
      const auto& route = routes[at];
      const auto is_it = [&](const json::Value& item) { return is_route(item, route); };
      if (!route.address || std::ranges::any_of(items, is_it)) continue;
      items.push_back(json::Object{{"destination", route.destination.to_string()},
                                   {"nexthop", route.address->to_string()}});
    }
  };
  if (client.facts().router.atomic) {
    json::Array items;
    append(items);
    co_return co_await put_extra_routes(client, "add_extraroutes", std::move(items));
  }
  DAVIT_CO_TRY(auto list, co_await fetch_routes(client));
  co_return co_await edit_list(client, router_call(client), "routes", std::move(list), append);
}

/// One bad hop, or one route too many, fails a whole request. They are then sent singly.
Task<void> add_what_fits(Client client, const std::vector<Route>& routes, RouteIndexes chosen,
                         RouteResults& results) {
  auto added = co_await add_to_router(client, routes, chosen);
  if (added) co_return ok();
  const auto code = added.error().code;
  if (code != Code::invalid_argument && code != Code::quota_exceeded) co_return added;
  bool go_on = chosen.size() > 1;
  for (const auto at : chosen) {
    if (go_on) added = co_await add_to_router(client, routes, RouteIndexes(1, at));
    go_on = go_on && (added || added.error().code == Code::invalid_argument);
    results[at] = added;
  }
  co_return ok();
}

// The allowed address pairs, without which port security drops a route's traffic. Only the pair of
// a route that this process has seen is removed: one that upstream left behind could be a user's.

struct HopPort {
  std::string id;
  std::string mac;
  bool secured = true;
  RevisedList pairs;

  /// A pair with another MAC address is a user's.
  [[nodiscard]] bool is_pair_for(const Cidr& destination, const json::Value& pair) const {
    return Cidr::parse(text_in(pair, "ip_address")) == destination &&
           text_in(pair, "mac_address") == mac;
  }
  [[nodiscard]] bool has_pair_for(const Cidr& destination) const {
    const auto allows = [&](const json::Value& pair) { return is_pair_for(destination, pair); };
    return std::ranges::any_of(pairs.items, allows);
  }
  [[nodiscard]] bool blocks(const Cidr& destination) const {
    return secured && !has_pair_for(destination);
  }
};

/// By each of their addresses.
using HopPorts = std::map<std::optional<IpAddress>, HopPort>;

/// At least the ports of those hops, in one request. Another network may have the same addresses.
Task<HopPorts> list_hop_ports(Client client, const std::vector<Route>& routes) {
  constexpr std::size_t most_in_url = 80;
  const auto& router = client.facts().router;
  std::set<std::string> hops;
  for (const auto& route : routes) {
    if (route.address) hops.insert("ip_address=" + route.address->to_string());
  }
  HopPorts ports;
  if (router.networks.empty() || hops.empty()) co_return ports;
  auto call = neutron({"ports"});
  for (const auto* field : {"id", "mac_address", "fixed_ips", "port_security_enabled",
                            "allowed_address_pairs", "revision_number"}) {
    call.query.emplace_back("fields", field);
  }
  for (const auto& network : router.networks) call.query.emplace_back("network_id", network);
  if (hops.size() > most_in_url) hops.clear();
  for (const auto& hop : hops) call.query.emplace_back("fixed_ips", hop);
  const ItemVisitor keep = [&](json::View item) {
    const HopPort port{.id = item["id"].text(),
                       .mac = item["mac_address"].text(),
                       .secured = item["port_security_enabled"].as_bool().value_or(true),
                       .pairs = RevisedList::read(item, "allowed_address_pairs")};
    for (const auto fixed : item["fixed_ips"].items()) {
      if (const auto ip = IpAddress::parse(fixed["ip_address"].text())) ports[ip] = port;
    }
  };
  DAVIT_CO_CHECK(co_await client.list(std::move(call), keep));
  co_return ports;
}

/// If a hop has no port, the router may have joined a network. Its networks are then read again,
/// unless that was done within `fresh_for` and showed any.
Task<HopPorts> ports_of_hops(Client client, const std::vector<Route>& routes,
                             Duration fresh_for = Duration::zero()) {
  auto& router = client.facts().router;
  if (!router.address_pairs) co_return HopPorts();
  DAVIT_CO_TRY(auto ports, co_await list_hop_ports(client, routes));
  const auto lacks_port = [&](const Route& one) {
    return one.address && !ports.contains(one.address);
  };
  const auto now = client.clock().now();
  const bool fresh = !router.networks.empty() && now - router.networks_read < fresh_for;
  if (fresh || std::ranges::none_of(routes, lacks_port)) co_return ports;
  DAVIT_CO_TRY(auto networks, co_await networks_of_router(client));
  router.networks_read = now;
  if (networks == router.networks) co_return ports;
  router.networks = std::move(networks);
  co_return co_await list_hop_ports(client, routes);
}

Task<void> change_port_pairs(Client client, HopPort port, std::vector<Cidr> destinations,
                             RouteChange change) {
  const auto edit = [&](json::Array& pairs) {
    for (const auto& destination : destinations) {
      const auto found = std::ranges::find_if(
          pairs, [&](const json::Value& pair) { return port.is_pair_for(destination, pair); });
      if (change == RouteChange::remove && found != pairs.end()) {
        pairs.erase(found);
      } else if (change == RouteChange::add && found == pairs.end()) {
        pairs.push_back(
            json::Object{{"ip_address", destination.to_string()}, {"mac_address", port.mac}});
      }
    }
  };
  const auto changed = co_await edit_list(client, neutron({"ports", port.id}),
                                          "allowed_address_pairs", port.pairs, edit);
  co_return changed ? changed : fail(changed.error().within("change the allowed address pairs"));
}

/// Writes each port once, whatever the number of its routes.
Task<void> change_pairs(Client client, const std::vector<Route>& routes, RouteIndexes chosen,
                        const HopPorts& ports, RouteChange change, RouteResults& results) {
  std::map<std::string, RouteIndexes> by_port;
  for (const auto at : chosen) {
    const auto port = ports.find(routes[at].address);
    if (port != ports.end() && port->second.secured) by_port[port->second.id].push_back(at);
  }
  std::vector<Task<void>> writes;
  for (const auto& [id, indexes] : by_port) {
    std::vector<Cidr> destinations;
    for (const auto at : indexes) destinations.push_back(routes[at].destination);
    writes.push_back(change_port_pairs(client, ports.at(routes[indexes.front()].address),
                                       std::move(destinations), change));
  }
  DAVIT_CO_TRY(const auto written, co_await kit::run_each(client.clock(), std::move(writes)));
  for (auto result = written.begin(); const auto& [id, indexes] : by_port) {
    for (const auto at : indexes) results[at] = *result;
    ++result;
  }
  co_return ok();
}

std::vector<Route> routes_in(const RevisedList& list) {
  std::vector<Route> routes;
  for (const auto& item : list.items) {
    if (auto route = route_in(item)) routes.push_back(*std::move(route));
  }
  return routes;
}

/// Those of `removed` whose pair no other route needs, as one to a second address of the port does.
RouteIndexes with_spare_pair(const std::vector<Route>& removed, const std::vector<Route>& all,
                             const HopPorts& ports) {
  const auto pair_of = [&](const Route& route) {
    return std::pair(ports.contains(route.address) ? ports.at(route.address).id : "",
                     route.destination);
  };
  std::set<std::pair<std::string, Cidr>> needed;
  for (const auto& route : all) {
    if (std::ranges::count(removed, route) == 0) needed.insert(pair_of(route));
  }
  RouteIndexes spare;
  for (std::size_t at = 0; at < removed.size(); ++at) {
    if (!needed.contains(pair_of(removed[at]))) spare.push_back(at);
  }
  return spare;
}

/// The remembered routes that the router no longer has.
std::vector<Route> erased_routes(const RouterFacts& router, const std::vector<Route>& present) {
  auto erased = router.paired;
  for (const auto& route : present) erased.erase({route.destination, route.address});
  std::vector<Route> routes;
  for (const auto& [key, until] : erased) routes.push_back({key.first, key.second});
  return routes;
}

std::vector<Route> both_lists(std::vector<Route> first, const std::vector<Route>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

// A pair bears no mark either. Its route is the only lasting record of it, so a route is added
// before its pair, and removed after it. If a pair outlives its route all the same, a list shows
// that route as blocked, so that the caller adds or removes it again.

Task<std::vector<RouteStatus>> list_router_routes(Client client) {
  DAVIT_CO_CHECK(co_await discover_router(client));
  DAVIT_CO_TRY(const auto list, co_await fetch_routes(client));
  const auto routes = routes_in(list);
  auto& router = client.facts().router;
  const auto erased = erased_routes(router, routes);
  const auto all = both_lists(routes, erased);
  DAVIT_CO_TRY(const auto ports, co_await ports_of_hops(client, all, std::chrono::minutes(10)));
  const auto now = client.clock().now();
  std::erase_if(router.paired, [&](const auto& entry) { return entry.second <= now; });
  router.blocked.clear();
  std::vector<RouteStatus> statuses;
  for (const auto& route : routes) {
    const auto port = ports.find(route.address);
    statuses.push_back({route, port != ports.end() && port->second.blocks(route.destination)});
    if (statuses.back().blocked) router.blocked.emplace(route.destination, route.address);
    router.paired.try_emplace({route.destination, route.address}, now);
  }
  for (const auto at : with_spare_pair(erased, routes, ports)) {
    const auto& route = erased[at];
    const auto port = ports.find(route.address);
    if (port == ports.end() || !port->second.has_pair_for(route.destination)) continue;
    statuses.push_back({route, true});
    router.paired.try_emplace({route.destination, route.address}, now);
  }
  co_return statuses;
}

Task<RouteResults> add_router_routes(Client client, std::vector<Route> routes) {
  DAVIT_CO_CHECK(co_await discover_router(client));
  DAVIT_CO_TRY(const auto ports, co_await ports_of_hops(client, routes));
  auto& router = client.facts().router;
  RouteResults results(routes.size());
  RouteIndexes missing;
  for (std::size_t at = 0; at < routes.size(); ++at) {
    const auto& [destination, hop, instance] = routes[at];
    if (!hop) {
      results[at] = fail(Code::failed_precondition, "the host has no internal IPv{} address",
                         destination.network().is_v6() ? 6 : 4);
    } else if (router.address_pairs && !ports.contains(hop)) {
      results[at] = fail(Code::failed_precondition, "no port on a network of router {} has {}",
                         router.id, hop->to_string());
    } else if (router.blocked.erase({destination, hop}) == 0) {
      missing.push_back(at);
    }
  }
  DAVIT_CO_CHECK(co_await add_what_fits(client, routes, std::move(missing), results));
  RouteIndexes present;
  for (std::size_t at = 0; at < routes.size(); ++at) {
    if (!results[at]) continue;
    present.push_back(at);
    // A write that gets no reply may land after the route has been removed.
    router.paired[{routes[at].destination, routes[at].address}] =
        client.clock().after(std::chrono::minutes(10));
  }
  DAVIT_CO_CHECK(
      co_await change_pairs(client, routes, std::move(present), ports, RouteChange::add, results));
  co_return results;
}

Task<RouteResults> remove_router_routes(Client client, std::vector<Route> routes) {
  DAVIT_CO_CHECK(co_await discover_router(client));
  client.facts().router.blocked.clear();
  DAVIT_CO_TRY(auto list, co_await fetch_routes(client));
  const auto all = routes_in(list);
  DAVIT_CO_TRY(const auto ports, co_await ports_of_hops(client, both_lists(all, routes)));
  RouteResults results(routes.size());
  DAVIT_CO_CHECK(co_await change_pairs(client, routes, with_spare_pair(routes, all, ports), ports,
                                       RouteChange::remove, results));
  std::vector<Route> going;
  for (std::size_t at = 0; at < routes.size(); ++at) {
    if (!results[at]) {
      const auto& error = results[at].error();
      if (error.code != Code::permission_denied && error.code != Code::invalid_argument &&
          error.code != Code::quota_exceeded) {
        continue;
      }
      // Trying again will not help, and a dead route does more harm than a spare pair.
      client.log().warning("a route is removed, but its allowed address pair stays",
                           {{"route", to_string(routes[at])}, {"error", error.message}});
      results[at] = ok();
      client.facts().router.paired.erase({routes[at].destination, routes[at].address});
    }
    going.push_back(routes[at]);
  }
  const auto goes = [&](const json::Value& item) {
    return std::ranges::any_of(going, [&](const Route& route) { return is_route(item, route); });
  };
  if (client.facts().router.atomic) {
    json::Array items;
    std::ranges::copy_if(list.items, std::back_inserter(items), goes);
    DAVIT_CO_CHECK(co_await put_extra_routes(client, "remove_extraroutes", std::move(items)));
    co_return results;
  }
  const auto erase = [&](json::Array& items) {
    items.erase(std::remove_if(items.begin(), items.end(), goes), items.end());
  };
  DAVIT_CO_CHECK(co_await edit_list(client, router_call(client), "routes", std::move(list), erase));
  co_return results;
}

}  // namespace davit::openstack
