#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <davit/cloud/routes.hpp>
#include <davit/kube/node.hpp>
#include <davit/node/placement.hpp>
#include <davit/route/controller.hpp>

// The difference between the Nodes and the route table. Nothing here has I/O or a clock.
namespace davit::route {

using Nodes = std::vector<std::shared_ptr<const kube::Node>>;

/// A Node as the next hop of routes.
struct Host {
  std::shared_ptr<const kube::Node> node;
  bool managed = true;
  std::vector<Cidr> pod_cidrs;
  std::optional<InstanceIdentifier> instance;
  /// Its InternalIPs in their order, and all its addresses.
  std::vector<IpAddress> internal_ips;
  std::vector<IpAddress> addresses;
};

std::vector<Cidr> pod_cidrs_of(const kube::Node& node);
/// Those that are not `ours` count as not managed, so two clouds can share a router.
std::vector<Host> hosts_of(const Nodes& nodes, const node::CloudNodes& ours, const Cloud& cloud,
                           const Options& options);

struct NodePlan {
  std::shared_ptr<const kube::Node> node;
  /// Those that are missing or blocked.
  std::vector<Route> add;
  /// Whether each pod CIDR reaches it even without them.
  bool routed = false;
};

struct Plan {
  std::vector<Route> remove;
  /// For each Node whose condition is to be set.
  std::vector<NodePlan> nodes;
};

/// Whether it lies inside a cluster CIDR. A route to all of that, or to more, is a user's.
bool is_in_cluster(const Cidr& destination, const Options& options);

Plan plan_routes(const std::vector<Host>& hosts, const std::vector<RouteStatus>& table,
                 const Options& options);

}  // namespace davit::route
