#include <algorithm>

#include <davit/cloud/routes.hpp>

#include "rules.hpp"

namespace davit::testing::conformance {
namespace {

using RouteTable = std::vector<RouteStatus>;

/// Makes the change, and gives the result for the last of `routes`.
Result<void> change_routes(Trial& trial, Task<RouteResults> (Routes::*change)(std::vector<Route>),
                           const std::vector<Route>& routes) {
  DAVIT_TRY(const auto results, trial.call(change, routes));
  if (results.size() != routes.size()) {
    return broken("{} routes gave {} results", routes.size(), results.size());
  }
  if (routes.size() > 1 && results.front()) return broken("a route with no next hop was accepted");
  return results.back();
}

/// Waits until the table is `before` and `count` of `wanted`.
Result<void> await_routes(Trial& trial, const RouteTable& before, const Route& wanted, int count) {
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto table, trial.call(&Routes::list_routes));
    int found = 0;
    RouteTable others;
    for (const auto& one : table) {
      if (!one.route.fulfils(wanted)) {
        others.push_back(one);
      } else if (one.blocked) {
        return broken("{} is blocked at its host", shown(wanted));
      } else {
        ++found;
      }
    }
    if (!std::ranges::is_permutation(others, before)) return broken("other routes have changed");
    if (found == count) return ok();
    return broken("{} is listed {} times, and not {}", shown(wanted), found, count);
  });
}

Result<void> check_added_route(Trial& trial, const RouteTable& before, const Route& wanted,
                               const Route& elsewhere) {
  for (int time = 0; time < 2; ++time) {
    DAVIT_CHECK(change_routes(trial, &Routes::add_routes, {{wanted.destination}, wanted}));
    DAVIT_CHECK(await_routes(trial, before, wanted, 1));
  }
  DAVIT_CHECK(change_routes(trial, &Routes::remove_routes, {elsewhere}));
  return await_routes(trial, before, wanted, 1);
}

Result<Route> route_to(Trial& trial, const Cidr& destination, const InstanceIdentifier& id) {
  DAVIT_TRY(const auto host, trial.find_present(id));
  Route route{.destination = destination, .instance = host.identifier()};
  for (const auto& one : host.fields().addresses) {
    const auto ip = IpAddress::parse(one.address);
    if (!route.address && ip && one.type == AddressType::internal_ip &&
        ip->is_v6() == destination.network().is_v6()) {
      route.address = ip;
    }
  }
  return route;
}

}  // namespace

Result<void> check_routes(Trial& trial) {
  const auto destination = Cidr::parse(trial.subject.route_destination);
  if (!destination) return broken("`route_destination` is no CIDR");
  DAVIT_TRY(const auto wanted, route_to(trial, *destination, trial.first.id));
  DAVIT_TRY(const auto elsewhere, route_to(trial, *destination, trial.neighbour.id));
  DAVIT_TRY(const auto before, trial.call(&Routes::list_routes));
  const auto added = check_added_route(trial, before, wanted, elsewhere);

  // Also the clean-up.
  DAVIT_TRY(const auto table, trial.call(&Routes::list_routes));
  for (const auto& one : table) {
    for (int time = 0; time < 2 && one.route.fulfils(wanted); ++time) {
      DAVIT_CHECK(change_routes(trial, &Routes::remove_routes, {one.route}));
    }
  }
  DAVIT_CHECK(added);
  return await_routes(trial, before, wanted, 0);
}

}  // namespace davit::testing::conformance
