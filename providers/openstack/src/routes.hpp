#pragma once

#include <davit/cloud/routes.hpp>

#include "client.hpp"

// The extra routes of `Config::router_id`. `Routes` states the contracts.
namespace davit::openstack {

Task<std::vector<RouteStatus>> list_router_routes(Client client);
Task<RouteResults> add_router_routes(Client client, std::vector<Route> routes);
Task<RouteResults> remove_router_routes(Client client, std::vector<Route> routes);

}  // namespace davit::openstack
