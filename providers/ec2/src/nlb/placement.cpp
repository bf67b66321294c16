#include <davit/core/text.hpp>

#include "state.hpp"

// The instances behind a balancer, and the subnets that it stands in.
namespace davit::ec2::nlb {
namespace {

bool has_labels(const LoadBalancerMember& member, const Tags& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& label) {
    const auto found = member.labels.find(label.first);
    return found != member.labels.end() && (label.second.empty() || found->second == label.second);
  });
}

/// The ids of the clusters that it is tagged for.
std::set<std::string> clusters_in(const Tags& tags) {
  std::set<std::string> ids;
  for (const auto& [key, value] : tags) {
    if (key.starts_with(cluster_tag_prefix)) ids.insert(key.substr(cluster_tag_prefix.size()));
  }
  return ids;
}

void skip_member(State& state, std::string_view name, std::string_view why) {
  state.options.warnings.emplace_back("LoadBalancerMemberSkipped",
                                      fmt::format("{} is no target: {}", name, why));
}

Task<void> read_members(const Client& client, State& state) {
  for (const auto& member : state.spec.members) {
    if (!member.instance || !has_labels(member, state.options.member_labels)) continue;
    const auto in_scope = require_same_scope(client, *member.instance);
    if (in_scope) state.members.insert(member.instance->id);
    if (!in_scope) skip_member(state, member.name, in_scope.error().message);
  }
  DAVIT_CO_CHECK(co_await describe_where(client, "instance-id", state.members, state.instances));
  std::set<std::string> vpcs;
  std::set<std::string> clusters;
  for (const auto& [id, instance] : state.instances) {
    if (!instance.status) state.members.erase(id);
    if (!instance.status || instance.interfaces.empty()) continue;
    vpcs.insert(instance.interfaces.front().vpc);
    clusters.merge(clusters_in(instance.status->fields().metadata));
  }
  state.cluster_id = client.config().cluster_id;
  if (state.cluster_id.empty() && clusters.size() == 1) state.cluster_id = *clusters.begin();
  if (state.vpc.empty()) state.vpc = state.config.vpc;
  if (state.vpc.empty() && vpcs.size() == 1) state.vpc = *vpcs.begin();
  if (state.vpc.empty()) {
    co_return fail(Code::failed_precondition,
                   "the members are in {} VPCs; name one with VPC in the cloud config",
                   vpcs.size());
  }
  for (const auto& [id, instance] : state.instances) {
    if (instance.interfaces.empty() || instance.interfaces.front().vpc == state.vpc) continue;
    state.members.erase(id);
    skip_member(state, id, "it is outside " + state.vpc);
  }
  std::erase_if(state.instances, [&](auto& entry) { return !state.members.contains(entry.first); });
  co_return ok();
}

/// A subnet is public if its route table, or else the main one, leads to an internet gateway.
Task<void> note_public(const Client& client, const std::string& vpc, std::vector<Subnet>& subnets) {
  const auto call = Call("DescribeRouteTables").filter("vpc-id", vpc);
  DAVIT_CO_TRY(const auto tables, co_await client.list(call, "routeTableSet"));
  std::map<std::string, bool> by_subnet;
  for (const auto table : tables) {
    const bool is_public = std::ranges::any_of(texts_of(table["routeSet"], "gatewayId"),
                                               [](auto& id) { return id.starts_with("igw-"); });
    for (const auto link : table["associationSet"].items()) {
      by_subnet[link["main"].text() == "true" ? "main" : link["subnetId"].text()] = is_public;
    }
  }
  for (auto& subnet : subnets) {
    subnet.is_public = by_subnet[by_subnet.contains(subnet.id) ? subnet.id : "main"];
  }
  co_return ok();
}

/// In the annotation's order, which its lists of addresses follow.
Result<std::vector<Subnet>> named_subnets(const State& state, const std::vector<Subnet>& all) {
  std::vector<Subnet> named;
  for (const auto& name : state.options.subnets) {
    const auto goes_by = [&](const Subnet& one) {
      return one.id == name || tag_value(one.tags, "Name") == name;
    };
    if (const auto count = std::ranges::count_if(all, goes_by); count != 1) {
      return fail(Code::invalid_argument, "{}subnets: {} has {} subnets with the id or name '{}'",
                  annotation_prefix, state.vpc, count, name);
    }
    named.push_back(*std::ranges::find_if(all, goes_by));
  }
  return named;
}

/// To move a balancer would drop its connections, or change its addresses.
void keep_placement(State& state, const std::vector<Subnet>& all) {
  const auto zones = state.balancer.item["AvailabilityZones"];
  const auto ids = texts_of(zones, "SubnetId");
  std::ranges::copy_if(all, std::back_inserter(state.subnets),
                       [&](const Subnet& one) { return ids.contains(one.id); });
  auto& options = state.options;
  const auto warn_unless = [&](bool same, std::string_view annotation) {
    if (same) return;
    options.warnings.push_back(ignored(annotation, "it counts only for a new load balancer"));
  };
  const auto named = named_subnets(state, all);
  warn_unless(options.subnets.empty() ||
                  (named && std::ranges::is_permutation(*named, ids, {}, &Subnet::id)),
              "subnets");
  const auto addresses = [&](const char* member) {
    std::set<std::string> values;
    for (const auto zone : zones.items())
      values.merge(texts_of(zone["LoadBalancerAddresses"], member));
    values.erase("");
    return values;
  };
  warn_unless(std::ranges::is_permutation(options.allocations, addresses("AllocationId")),
              "eip-allocations");
  warn_unless(
      options.private_addresses.empty() ||
          std::ranges::is_permutation(options.private_addresses, addresses("PrivateIPv4Address")),
      "private-ipv4-addresses");
}

}  // namespace

std::vector<Subnet> choose_subnets(std::vector<Subnet> all, std::string_view region,
                                   const std::string& cluster_id, bool internal) {
  std::erase_if(all, [&](const Subnet& one) {
    // Local and Wavelength Zones, whose names are longer, take no network load balancer.
    return one.zone.size() != region.size() + 1 || (!internal && !one.is_public) ||
           (!cluster_id.empty() && !clusters_in(one.tags).empty() &&
            !has_cluster_tag(one.tags, cluster_id));
  });
  const auto* role = internal ? "kubernetes.io/role/internal-elb" : "kubernetes.io/role/elb";
  std::ranges::sort(all, {}, [&](const Subnet& one) {
    return std::tuple(one.zone, !one.tags.contains(role), !has_cluster_tag(one.tags, cluster_id),
                      one.id);
  });
  all.erase(std::ranges::unique(all, {}, &Subnet::zone).begin(), all.end());
  return all;
}

Task<void> read_placement(Client client, State& state) {
  DAVIT_CO_CHECK(co_await read_members(client, state));
  const auto call = Call("DescribeSubnets").filter("vpc-id", state.vpc);
  DAVIT_CO_TRY(const auto items, co_await client.list(call, "subnetSet"));
  std::vector<Subnet> all;
  for (const auto item : items) {
    all.emplace_back(item["subnetId"].text(), item["availabilityZone"].text(),
                     item["cidrBlock"].text(), tags_of(item));
  }
  const bool internal = state.options.internal;
  if (!state.balancer.id.empty()) {
    keep_placement(state, all);
  } else if (!state.options.subnets.empty()) {
    DAVIT_CO_TRY(state.subnets, named_subnets(state, all));
  } else {
    if (!internal) DAVIT_CO_CHECK(co_await note_public(client, state.vpc, all));
    state.subnets =
        choose_subnets(std::move(all), client.scope().region, state.cluster_id, internal);
  }
  co_return ok();
}

}  // namespace davit::ec2::nlb
