#include "account.hpp"

namespace davit::testing::fake_ec2 {
namespace {

constexpr const char* no_such_table = "InvalidRouteTableID.NotFound";

Attribute table_attribute(const RouteTable& table, std::string_view name) {
  if (name == "vpc-id") return std::string(vpc_id);
  return name == "route-table-id" ? Attribute(table.id) : std::nullopt;
}

std::string target_of(const Account& account, const std::string& target) {
  if (!target.starts_with("i-")) return element("gatewayId", target) + element("state", "active");
  const auto& instances = account.inventory.instances;
  const auto state = instances.contains(target) ? instances.at(target).state : "terminated";
  return element("networkInterfaceId", "eni" + target.substr(1)) +
         element("instanceId", state == "terminated" ? "" : target) +
         element("state", state == "running" ? "active" : "blackhole");
}

RouteTable& named_table(Account& account, const Parameters& request) {
  return account.find(account.inventory.route_tables, request.require("RouteTableId"),
                      no_such_table);
}

std::string named_destination(const Parameters& request) {
  const auto ipv6 = request.get("DestinationIpv6CidrBlock");
  auto destination = ipv6.empty() ? request.require("DestinationCidrBlock") : ipv6;
  if (destination.contains(':') != ipv6.empty()) return destination;
  throw Refusal("InvalidParameterValue", "The destination is of the other family");
}

}  // namespace

std::string create_route_table(Account& account, const Parameters& request) {
  const RouteTable table{account.new_resource("rtb", request.tags_for("route-table")),
                         {{"10.7.0.0/16", "local"}}};
  account.inventory.route_tables.emplace(table.id, table);
  return fmt::format("<routeTable>{}</routeTable>", element("routeTableId", table.id));
}

std::string describe_route_tables(Account& account, const Parameters& request) {
  std::vector<std::string> items;
  for (const auto* table : select(account, request, account.inventory.route_tables, "RouteTableId",
                                  no_such_table, table_attribute)) {
    std::string routes;
    for (const auto& [destination, target] : table->routes) {
      const auto* key =
          destination.contains(':') ? "destinationIpv6CidrBlock" : "destinationCidrBlock";
      routes +=
          fmt::format("<item>{}{}</item>", element(key, destination), target_of(account, target));
    }
    std::string links;
    for (const auto& id : table->subnets) {
      links += fmt::format("<item>{}</item>",
                           id == "main" ? element("main", "true") : element("subnetId", id));
    }
    items.push_back(fmt::format("{}<routeSet>{}</routeSet><associationSet>{}</associationSet>{}",
                                element("routeTableId", table->id), routes, links,
                                tag_set(table->tags)));
  }
  return page_of(account, request, "routeTableSet", items);
}

std::string create_route(Account& account, const Parameters& request) {
  auto& table = named_table(account, request);
  const auto destination = named_destination(request);
  const auto& instance =
      account.find(account.inventory.instances, request.require("InstanceId"), no_such_instance);
  if (instance.interfaces.size() != 1) {
    throw Refusal("InvalidInstanceID", "The instance does not have exactly one interface");
  }
  if (table.routes.contains(destination)) {
    throw Refusal("RouteAlreadyExists",
                  fmt::format("The route identified by {} already exists.", destination));
  }
  if (table.routes.size() >= table.most_routes) {
    throw Refusal("RouteLimitExceeded", "The maximum number of routes has been reached.");
  }
  table.routes[destination] = instance.id;
  return element("return", "true");
}

std::string delete_route(Account& account, const Parameters& request) {
  if (named_table(account, request).routes.erase(named_destination(request)) == 0) {
    throw Refusal("InvalidRoute.NotFound", "The route table has no such route");
  }
  return element("return", "true");
}

std::string modify_instance_attribute(Account& account, const Parameters& request) {
  account.find(account.inventory.instances, request.require("InstanceId"), no_such_instance)
      .source_dest_check = request.require("SourceDestCheck.Value") == "true";
  return element("return", "true");
}

}  // namespace davit::testing::fake_ec2
