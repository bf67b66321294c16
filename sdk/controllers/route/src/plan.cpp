#include "plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <davit/node/selection.hpp>

namespace davit::route {
namespace {

Route route_to(const Host& host, const Cidr& destination) {
  Route route{.destination = destination, .instance = host.instance};
  const auto ip =
      std::ranges::find(host.internal_ips, destination.network().is_v6(), &IpAddress::is_v6);
  if (ip != host.internal_ips.end()) route.address = *ip;
  return route;
}

bool leads_to(const Route& shown, const Host& host) {
  if (shown.address) return std::ranges::count(host.addresses, *shown.address) > 0;
  return shown.instance && host.instance && shown.instance->names_same_instance(*host.instance);
}

class Planner {
 public:
  Planner(const std::vector<Host>& hosts, const std::vector<RouteStatus>& table) : hosts_(&hosts) {
    for (const auto& status : table) by_destination_[status.route.destination].push_back(&status);
  }

  NodePlan plan_for(const Host& host) {
    NodePlan plan{.node = host.node, .routed = true};
    for (const auto& destination : host.pod_cidrs) {
      const auto wanted = route_to(host, destination);
      const auto& shown = by_destination_[destination];
      const auto exact = std::ranges::find_if(
          shown, [&](const RouteStatus* one) { return one->route.fulfils(wanted); });
      if (exact != shown.end()) needed_.insert(*exact);
      if (exact != shown.end() && !(*exact)->blocked) continue;

      // Until the wanted route works, another that may reach the Node stays.
      bool served = false;
      bool hop_is_known = true;
      for (const auto* one : shown) {
        const bool cannot_tell = may_lead_to_unknown_hop(one->route, wanted);
        if (!cannot_tell && !leads_to(one->route, host)) continue;
        needed_.insert(one);
        served = served || !one->blocked;
        hop_is_known = hop_is_known && !cannot_tell;
      }
      if (hop_is_known) plan.add.push_back(wanted);
      plan.routed = plan.routed && served;
    }
    return plan;
  }

  /// Once `plan_for` has seen every host that is managed.
  [[nodiscard]] bool is_needed(const RouteStatus& status) const {
    return needed_.contains(&status) || std::ranges::any_of(*hosts_, [&](const Host& host) {
             return !host.managed &&
                    (leads_to(status.route, host) ||
                     std::ranges::count(host.pod_cidrs, status.route.destination) > 0);
           });
  }

 private:
  /// The Node lacks, perhaps for a moment, what this cloud names a hop by, and no other has the
  /// hop.
  [[nodiscard]] bool may_lead_to_unknown_hop(const Route& shown, const Route& wanted) const {
    const bool unknown = shown.address ? !wanted.address : shown.instance && !wanted.instance;
    return unknown &&
           std::ranges::none_of(*hosts_, [&](const Host& host) { return leads_to(shown, host); });
  }

  const std::vector<Host>* hosts_;
  std::map<Cidr, std::vector<const RouteStatus*>> by_destination_;
  std::set<const RouteStatus*> needed_;
};

}  // namespace

std::vector<Cidr> pod_cidrs_of(const kube::Node& node) {
  std::vector<Cidr> cidrs;
  // The API server lets no other text in, and fills this list from `podCIDR`.
  for (const auto& text : node.spec.pod_cidrs) {
    if (const auto cidr = Cidr::parse(text)) cidrs.push_back(*cidr);
  }
  return cidrs;
}

std::vector<Host> hosts_of(const Nodes& nodes, const node::CloudNodes& ours, const Cloud& cloud,
                           const Options& options) {
  std::vector<Host> hosts;
  hosts.reserve(nodes.size());
  for (const auto& one : nodes) {
    Host host{.node = one,
              .managed = node::is_managed(*one, options.selector) && ours.has(*one),
              .pod_cidrs = pod_cidrs_of(*one)};
    if (!one->spec.provider_id.empty()) {
      if (auto id = cloud.read_provider_id(one->spec.provider_id)) host.instance = *std::move(id);
    }
    for (const auto& [type, text] : one->status.addresses) {
      const auto ip = IpAddress::parse(text);
      if (!ip) continue;
      host.addresses.push_back(*ip);
      if (type == to_string(AddressType::internal_ip)) host.internal_ips.push_back(*ip);
    }
    hosts.push_back(std::move(host));
  }
  return hosts;
}

bool is_in_cluster(const Cidr& destination, const Options& options) {
  return std::ranges::any_of(options.cluster_cidrs, [&](const Cidr& cluster) {
    return cluster.contains(destination.network()) &&
           destination.prefix_length() > cluster.prefix_length();
  });
}

Plan plan_routes(const std::vector<Host>& hosts, const std::vector<RouteStatus>& table,
                 const Options& options) {
  Planner planner(hosts, table);
  Plan plan;
  for (const auto& host : hosts) {
    if (host.managed && !host.pod_cidrs.empty()) plan.nodes.push_back(planner.plan_for(host));
  }
  for (const auto& status : table) {
    if (is_in_cluster(status.route.destination, options) && !planner.is_needed(status)) {
      plan.remove.push_back(status.route);
    }
  }
  // A Node without a pod CIDR is told only if it loses a route.
  for (const auto& host : hosts) {
    const auto is_its = [&](const Route& route) { return leads_to(route, host); };
    if (host.pod_cidrs.empty() && std::ranges::any_of(plan.remove, is_its)) {
      plan.nodes.push_back({.node = host.node});
    }
  }
  return plan;
}

}  // namespace davit::route
