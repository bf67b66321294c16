#pragma once

#include <davit/cloud/routes.hpp>

#include "client.hpp"

// The routes of the cluster's route table. `Routes` states the contracts.
namespace davit::ec2 {

std::string why_no_route_table(const Config& config);
Task<std::vector<RouteStatus>> list_table_routes(Client client);
Task<RouteResults> add_table_routes(Client client, std::vector<Route> routes);
Task<RouteResults> remove_table_routes(Client client, std::vector<Route> routes);

}  // namespace davit::ec2
