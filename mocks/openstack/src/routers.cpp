#include "routers.hpp"

#include <algorithm>

#include "neutron.hpp"
#include "subnets.hpp"

namespace davit::testing::fake_openstack {
namespace {

std::size_t limit_of(const Store& store, std::string_view name, std::size_t usual) {
  const auto quota = store.options.quotas.find(name);
  return quota != store.options.quotas.end() ? quota->second : usual;
}

bool is_connected(Store& store, const Item& router, std::string_view hop) {
  bool connected = false;
  for (const auto& id : store.ids_where("ports", "device_id", router.id)) {
    for (const auto& fixed : array_at(store.all("ports").at(id).body(), "fixed_ips")) {
      if (text_at(fixed, "ip_address") == hop) return false;
      const auto* subnet = store.find("subnets", text_at(fixed, "subnet_id"));
      connected = connected || (subnet != nullptr && lies_in(*subnet, hop));
    }
  }
  return connected;
}

Response set_routes(Store& store, Item& router, json::Array routes) {
  if (const auto most = limit_of(store, "routes", 30); routes.size() > most) {
    return refuse_as_neutron(400, "RoutesExhausted",
                             fmt::format("Unable to complete operation for {}. The number of "
                                         "routes exceeds the maximum {}.",
                                         router.id, most));
  }
  for (const auto& route : routes) {
    if (!Cidr::parse(text_at(route, "destination")) || std::ranges::count(routes, route) > 1) {
      return refuse_as_neutron(400, "HTTPBadRequest", "Invalid input for routes.");
    }
    if (is_connected(store, router, text_at(route, "nexthop"))) continue;
    return refuse_as_neutron(
        400, "InvalidRoutes",
        fmt::format("Invalid format for routes: {}, the nexthop is not connected with router",
                    json::write(routes)));
  }
  store.revise(router)["routes"] = std::move(routes);
  return reply_with(200, "router", router.body());
}

Response add_router_interface(const Exchange& exchange, const Item& router) {
  const auto id = exchange.body["subnet_id"].text();
  const auto* subnet = exchange.usable("subnets", id);
  if (subnet == nullptr) return not_found(*kind_named("subnets"), id);
  const json::Object members{{"network_id", subnet->text("network_id")},
                             {"fixed_ips", array_of({{"subnet_id", id}})},
                             {"device_id", router.id},
                             {"device_owner", "network:router_interface"},
                             {"port_security_enabled", false}};
  const auto port_id = make_port(exchange.store, exchange.project, members).id;
  return reply_with_text(200, json::write(json::Object{{"id", router.id}, {"port_id", port_id}}));
}

}  // namespace

void add_extensions(Store& store) {
  for (const auto* alias : {"allowed-address-pairs", "extraroute", "extraroute-atomic"}) {
    store.put_raw("extensions", {{"id", alias}, {"alias", alias}, {"shared", true}});
  }
}

Response create_router(const Exchange& exchange) {
  json::Object body{{"status", "ACTIVE"}, {"routes", json::Array()}};
  copy_members(exchange.body["router"], {"name", "description"}, body);
  return reply_with(201, "router",
                    exchange.store.put("routers", std::move(body), exchange.project).body());
}

Response update_router(const Exchange& exchange, Item& router) {
  auto& store = exchange.store;
  const auto action = exchange.path.size() > 2 ? exchange.path[2] : "";
  if (action == "add_router_interface") return add_router_interface(exchange, router);
  const bool atomic = action == "add_extraroutes" || action == "remove_extraroutes";
  if (atomic ? store.find("extensions", "extraroute-atomic") == nullptr : !action.empty()) {
    return no_such_path();
  }
  const auto asked = exchange.body["router"]["routes"].to_value();
  if (!asked.is_array())
    return refuse_as_neutron(400, "HTTPBadRequest", "Invalid input for routes.");
  if (!atomic) return set_routes(store, router, asked.get_array());
  auto routes = array_at(router.body(), "routes");
  for (const auto& route : asked.get_array()) {
    routes.erase(std::remove(routes.begin(), routes.end(), route), routes.end());
    if (action == "add_extraroutes") routes.push_back(route);
  }
  return set_routes(store, router, std::move(routes));
}

Refusal check_address_pairs(const Exchange& exchange, json::View asked) {
  const auto most = limit_of(exchange.store, "allowed_address_pairs", 10);
  if (asked["allowed_address_pairs"].items().size() <= most) return std::nullopt;
  return refuse_as_neutron(
      400, "AllowedAddressPairExhausted",
      fmt::format("The number of allowed address pair exceeds the maximum {}.", most));
}

void complete_address_pairs(json::Object& port) {
  const std::string mac(text_at(port, "mac_address"));
  auto* pairs = port.if_contains("allowed_address_pairs");
  if (pairs == nullptr || !pairs->is_array()) return;
  for (auto& pair : pairs->get_array()) {
    if (pair.is_object()) pair.get_object().emplace("mac_address", mac);
  }
}

}  // namespace davit::testing::fake_openstack
