#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/address.hpp>
#include <davit/cloud/instance_identifier.hpp>
#include <davit/core/task.hpp>

namespace davit {

/// Sends the traffic for `destination` to a host. A caller gives what it knows of the host, and a
/// provider uses and shows the one member by which its cloud names a next hop. A route that is
/// shown with neither has lost its host.
struct Route {
  Cidr destination;
  std::optional<IpAddress> address;
  std::optional<InstanceIdentifier> instance;

  /// For a route that a provider has shown: whether it is what `wanted` asks for.
  [[nodiscard]] bool fulfils(const Route& wanted) const;

  friend bool operator==(const Route&, const Route&) = default;
};

struct RouteStatus {
  Route route;
  /// Only half of it is in place, as when the cloud's check against spoofing would drop this
  /// traffic at the host. Adding the route again mends that.
  bool blocked = false;

  friend bool operator==(const RouteStatus&, const RouteStatus&) = default;
};

/// One for each route of a call, in their order.
using RouteResults = std::vector<Result<void>>;

/// A capability of a provider: the one route table that its configuration names. Routes bear no
/// owner mark, so the caller decides which are its own. A change may be repeated, keeps what others
/// have written, and goes on past a route that fails.
class Routes {
 public:
  virtual ~Routes() = default;

  /// Empty if a table is configured, or else what is missing.
  [[nodiscard]] virtual std::string why_routes_are_off() const { return {}; }

  /// Every route to a host, whoever made it, or an error: never a short list.
  virtual Task<std::vector<RouteStatus>> list_routes() = 0;
  /// Also lets each host send and receive the traffic of its destination. It replaces no route.
  virtual Task<RouteResults> add_routes(std::vector<Route> routes) = 0;
  /// The routes are as a list showed them. Succeeds for one that is gone, or now leads elsewhere.
  virtual Task<RouteResults> remove_routes(std::vector<Route> routes) = 0;
};

/// "10.244.1.0/24 via 10.0.0.7".
std::string to_string(const Route& route);
std::ostream& operator<<(std::ostream& out, const Route& route);
std::ostream& operator<<(std::ostream& out, const RouteStatus& status);

}  // namespace davit
