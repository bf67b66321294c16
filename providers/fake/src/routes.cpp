#include "world.hpp"

// The fake's route table. A next hop is an address, which one of its instances must have.
namespace davit::fake {
namespace {

Result<void> add_route(std::vector<RouteStatus>& table, const Route& route,
                       const std::vector<InstanceStatus>& instances) {
  if (!route.address) return fail(Code::invalid_argument, "the host has no address of that family");
  const auto hop = route.address->to_string();
  const auto has_hop = [&](const InstanceStatus& instance) {
    return std::ranges::count(instance.fields().addresses, hop, &InstanceAddress::address) > 0;
  };
  if (std::ranges::none_of(instances, has_hop)) {
    return fail(Code::invalid_argument, "no instance has the address {}", hop);
  }
  std::erase_if(table, [&](const RouteStatus& one) { return one.route.fulfils(route); });
  table.push_back({.route = {.destination = route.destination, .address = route.address}});
  return ok();
}

}  // namespace

std::vector<RouteStatus>& FakeProvider::route_table() { return world_->routes; }

Task<std::vector<RouteStatus>> FakeProvider::list_routes() {
  return world_->serve(Operation::list_routes, "",
                       [this] { return Result<std::vector<RouteStatus>>(route_table()); });
}

Task<RouteResults> FakeProvider::add_routes(std::vector<Route> routes) {
  return world_->serve(Operation::add_routes, "", [this, routes = std::move(routes)] {
    const auto hosts = instances();
    Result<RouteResults> results;
    for (const auto& route : routes) results->push_back(add_route(route_table(), route, hosts));
    return results;
  });
}

Task<RouteResults> FakeProvider::remove_routes(std::vector<Route> routes) {
  return world_->serve(Operation::remove_routes, "", [this, routes = std::move(routes)] {
    std::erase_if(route_table(), [&](const RouteStatus& one) {
      return std::ranges::count(routes, one.route) > 0;
    });
    return Result<RouteResults>(RouteResults(routes.size()));
  });
}

}  // namespace davit::fake
