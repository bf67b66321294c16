#include "routes.hpp"

#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/kit/run_each.hpp>

#include "resources.hpp"

namespace davit::ec2 {
namespace {

struct RouteTable {
  std::string id;
  /// Those that lead to an instance, or did. A table has one route for each destination.
  std::map<Cidr, Route> routes;
  /// The error of a create that found it full.
  std::optional<Error> full;
};

std::optional<Route> route_to_host(xml::Element item) {
  const auto destination =
      Cidr::parse(item["destinationCidrBlock"].text() + item["destinationIpv6CidrBlock"].text());
  if (!destination) return std::nullopt;
  if (auto id = item["instanceId"].text(); !id.empty()) {
    return Route{.destination = *destination,
                 .instance = {{.provider = std::string(provider_name), .id = std::move(id)}}};
  }
  // A route outlives its instance, and then names only the interface.
  if (item["state"].text() != "blackhole" || item["networkInterfaceId"].text().empty()) {
    return std::nullopt;
  }
  return Route{.destination = *destination};
}

Task<RouteTable> find_route_table(Client client) {
  const auto& config = client.config();
  if (const auto off = why_no_route_table(config); !off.empty()) {
    co_return fail(Code::failed_precondition, "{}", off);
  }
  const bool by_id = !config.route_table_id.empty();
  Call call("DescribeRouteTables");
  if (by_id) {
    call.filter("route-table-id", pattern_for(config.route_table_id));
  } else {
    call.filter("tag-key",
                std::vector<std::string>{pattern_for(cluster_tag_key(config)), legacy_cluster_tag});
  }
  DAVIT_CO_TRY(const auto items, co_await client.list(std::move(call), "routeTableSet"));
  RouteTable table;
  std::vector<std::string> ids;
  for (const auto item : items) {
    const auto id = item["routeTableId"].text();
    if (by_id ? id != config.route_table_id : !has_cluster_tag(tags_of(item), config.cluster_id))
      continue;
    ids.push_back(table.id = id);
    for (const auto one : item["routeSet"].items()) {
      if (const auto route = route_to_host(one)) table.routes.emplace(route->destination, *route);
    }
  }
  if (ids.size() == 1) co_return table;
  if (by_id) {
    co_return fail(Code::not_found, "RouteTableID: there is no route table {}",
                   config.route_table_id);
  }
  if (ids.empty()) {
    co_return fail(Code::not_found, "no route table has the tag {}: tag one, or set RouteTableID",
                   cluster_tag_key(config));
  }
  co_return fail(Code::ambiguous, "the route tables {} all have the tag {}: set RouteTableID",
                 text::join(ids, ", "), cluster_tag_key(config));
}

Call about_route(std::string action, const RouteTable& table, const Cidr& destination) {
  return Call(std::move(action))
      .set("RouteTableId", table.id)
      .set(destination.network().is_v6() ? "DestinationIpv6CidrBlock" : "DestinationCidrBlock",
           destination.to_string());
}

Task<void> add_table_route(Client client, RouteTable& table, Route route) {
  if (!route.instance) co_return fail(Code::failed_precondition, "the host names no instance");
  DAVIT_CO_CHECK(require_same_scope(client, *route.instance));
  const auto id = route.instance->id;
  const auto shown = table.routes.find(route.destination);
  if (shown == table.routes.end() || !shown->second.fulfils(route)) {
    if (table.full) co_return fail(*table.full);
    const auto made = co_await client.fetch(
        about_route("CreateRoute", table, route.destination).set("InstanceId", id));
    if (!made && made.error().code == Code::quota_exceeded) {
      table.full = made.error();
      table.full->message += " (the quota is \"Routes per route table\")";
      co_return fail(*table.full);
    }
    if (!made) co_return fail(made.error());
  }
  DAVIT_CO_CHECK(co_await client.fetch(
      Call("ModifyInstanceAttribute").set("InstanceId", id).set("SourceDestCheck.Value", "false")));
  co_return ok();
}

/// The source/destination check stays off: nothing tells who else needs that.
Task<void> remove_table_route(Client client, const RouteTable& table, Route route) {
  // A deletion names no target, so it would also take a route that has replaced this one.
  const auto shown = table.routes.find(route.destination);
  if (shown == table.routes.end() || shown->second != route) co_return ok();
  DAVIT_CO_CHECK(co_await client.send_unless("InvalidRoute.NotFound",
                                             about_route("DeleteRoute", table, route.destination)));
  co_return ok();
}

Task<RouteResults> change_table(Client client, std::vector<Route> routes,
                                std::function<Task<void>(Client, RouteTable&, Route)> change) {
  DAVIT_CO_TRY(auto table, co_await find_route_table(client));
  std::vector<Task<void>> changes;
  changes.reserve(routes.size());
  for (auto& route : routes) changes.push_back(change(client, table, std::move(route)));
  auto all = kit::run_each(*client.session().context().clock, std::move(changes));
  co_return co_await std::move(all);
}

}  // namespace

std::string why_no_route_table(const Config& config) {
  if (!config.route_table_id.empty() || !config.cluster_id.empty()) return {};
  return "neither RouteTableID nor KubernetesClusterID is set";
}

Task<std::vector<RouteStatus>> list_table_routes(Client client) {
  DAVIT_CO_TRY(const auto table, co_await find_route_table(client));
  std::set<std::string> ids;
  for (const auto& [destination, route] : table.routes) {
    if (route.instance) ids.insert(route.instance->id);
  }
  RecordsById hosts;
  DAVIT_CO_CHECK(co_await describe_where(client, "instance-id", std::move(ids), hosts));
  std::vector<RouteStatus> statuses;
  for (const auto& [destination, route] : table.routes) {
    const auto host = route.instance ? hosts.find(route.instance->id) : hosts.end();
    statuses.push_back({route, host != hosts.end() && host->second.source_dest_check});
  }
  co_return statuses;
}

Task<RouteResults> add_table_routes(Client client, std::vector<Route> routes) {
  return change_table(std::move(client), std::move(routes), add_table_route);
}

Task<RouteResults> remove_table_routes(Client client, std::vector<Route> routes) {
  return change_table(std::move(client), std::move(routes), remove_table_route);
}

}  // namespace davit::ec2
