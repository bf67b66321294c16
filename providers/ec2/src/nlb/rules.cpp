#include <davit/core/text.hpp>

#include "state.hpp"

// Security group rules. In the members' groups, only a description says whose a rule is.
namespace davit::ec2::nlb {
namespace {

using Rules = std::vector<SecurityRule>;

constexpr const char* client_rule = "kubernetes.io/rule/nlb/client=";
/// One that several balancers need goes with the one that added it, and comes back at the next
/// check for drift.
constexpr const char* health_rule = "kubernetes.io/rule/nlb/health=";
/// All balancers share these.
constexpr const char* mtu_rule = "kubernetes.io/rule/nlb/mtu";

SecurityRule allow(std::string_view protocol, int port, std::string cidr,
                   std::string description = {}) {
  return {.protocol = protocol == "UDP" ? "udp" : "tcp",
          .port_min = port,
          .port_max = port,
          .remote_cidr = std::move(cidr),
          .description = std::move(description)};
}

/// ICMP's "fragmentation needed".
SecurityRule allow_mtu_discovery(std::string cidr, std::string description = {}) {
  return {.protocol = "icmp",
          .port_min = 3,
          .port_max = 4,
          .remote_cidr = std::move(cidr),
          .description = std::move(description)};
}

/// EC2 refuses a second rule for the same traffic, whatever its description.
bool holds(const Rules& rules, const SecurityRule& rule) {
  const auto traffic = [](const SecurityRule& one) {
    return std::tie(one.protocol, one.port_min, one.port_max, one.remote_cidr, one.remote_group);
  };
  return std::ranges::any_of(rules, [&](const auto& one) { return traffic(one) == traffic(rule); });
}

bool is_for(const SecurityRule& rule, const std::string& name) {
  return !name.empty() &&
         (rule.description == client_rule + name || rule.description == health_rule + name);
}

void add_missing(RuleChange& change, const Group& group, const Rules& wanted) {
  for (const auto& rule : wanted) {
    if (!holds(group.ingress, rule) && !holds(change.add, rule)) change.add.push_back(rule);
  }
}

/// The balancer's rules that are not `wanted`, and the MTU rules that only they needed.
Rules surplus(const Group& group, const std::string& name, const Rules& wanted) {
  Rules gone;
  Rules kept = wanted;
  for (const auto& rule : group.ingress) {
    (is_for(rule, name) && !holds(wanted, rule) ? gone : kept).push_back(rule);
  }
  const auto has_client = [](const Rules& rules, const std::string& cidr) {
    return std::ranges::any_of(rules, [&](const SecurityRule& rule) {
      return rule.description.starts_with(client_rule) && rule.remote_cidr == cidr;
    });
  };
  for (const auto& rule : group.ingress) {
    const auto& cidr = rule.remote_cidr;
    if (rule.description == mtu_rule && has_client(gone, cidr) && !has_client(kept, cidr)) {
      gone.push_back(rule);
    }
  }
  return gone;
}

RuleChange change_member_group(const State& state, const Group& group, bool uses_own_group) {
  const auto& options = state.options;
  auto sources = options.ranges;
  // The traffic then comes from the balancer's addresses, and its own group has filtered it.
  if (uses_own_group && !options.is_open_to_all() &&
      tag_value(options.group_attributes, preserve_client_ip) == "false") {
    for (const auto& subnet : state.subnets) sources.push_back(subnet.cidr);
  }
  const auto check_port = text::parse_number<int>(options.health_check.at("HealthCheckPort"));
  Rules needed;
  Rules checks;
  for (const auto& port : options.ports) {
    for (const auto& cidr : sources) {
      needed.push_back(allow(port.protocol, port.member_port, cidr, client_rule + state.name));
      needed.push_back(allow_mtu_discovery(cidr, mtu_rule));
    }
    for (const auto& subnet : state.subnets) {
      checks.push_back(allow("TCP", check_port.value_or(port.member_port), subnet.cidr,
                             health_rule + state.name));
    }
  }
  // A check of a port that is open to all needs no rule, but one that it has may stay.
  auto allowed = needed;
  for (const auto& check : checks) {
    allowed.push_back(check);
    if (!holds(needed, allow("TCP", check.port_min.value_or(0), anywhere))) needed.push_back(check);
  }
  RuleChange change{.remove = surplus(group, state.name, allowed)};
  add_missing(change, group, needed);
  return change;
}

RuleChange change_own_group(const State& state, const Group& group) {
  Rules wanted;
  for (const auto& cidr : state.options.ranges) {
    for (const auto& port : state.options.ports)
      wanted.push_back(allow(port.protocol, port.number, cidr));
    wanted.push_back(allow_mtu_discovery(cidr));
  }
  RuleChange change{.remove = group.ingress};
  std::erase_if(change.remove, [&](const SecurityRule& rule) { return holds(wanted, rule); });
  add_missing(change, group, wanted);
  return change;
}

/// The one with the cluster's tag, or else its only one. Empty if that leaves a choice.
std::string group_to_open(const State& state, const InstanceRecord& instance) {
  auto ids = instance.security_groups;
  if (ids.size() > 1) {
    std::erase_if(ids, [&](const std::string& id) {
      return !state.groups.contains(id) ||
             !has_cluster_tag(state.groups.at(id).tags, state.cluster_id);
    });
  }
  return ids.size() == 1 ? ids.front() : "";
}

bool is_within(const Cidr& inner, const Cidr& outer) {
  return outer.contains(inner.network()) && outer.prefix_length() <= inner.prefix_length();
}

bool is_private(const Cidr& cidr) {
  const auto ranges = {"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16"};
  return std::ranges::any_of(ranges, [&](const char* text) {
    const auto range = Cidr::parse(text);
    return range && is_within(cidr, *range);
  });
}

/// Whether a rule that is not ours lets clients outside the source ranges reach a member's port.
bool lets_others_in(const State& state, const SecurityRule& rule) {
  const auto cidr = Cidr::parse(rule.remote_cidr);
  if (!cidr || cidr->network().is_v6() || is_for(rule, state.name)) return false;
  // Hosts with private addresses do not come through a public balancer.
  if (!state.options.internal && is_private(*cidr)) return false;
  const auto holds_it = [&](const Cidr& range) { return is_within(*cidr, range); };
  const auto is_reached = [&](const Port& port) {
    return rule.protocol == "-1" ||
           (rule.protocol == allow(port.protocol, 0, "").protocol &&
            rule.port_min <= port.member_port && port.member_port <= rule.port_max);
  };
  return std::ranges::none_of(state.spec.source_ranges, holds_it) &&
         std::ranges::any_of(state.options.ports, is_reached);
}

}  // namespace

std::map<std::string, RuleChange> change_rules(const State& state, bool uses_own_group,
                                               std::vector<LoadBalancerWarning>& warnings) {
  std::map<std::string, RuleChange> changes;
  if (uses_own_group && !state.own_group.empty()) {
    changes[state.own_group] = change_own_group(state, state.groups.at(state.own_group));
  }
  if (!state.config.member_rules) return changes;
  std::set<std::string> to_open;
  std::vector<std::string> undecided;
  for (const auto& [id, instance] : state.instances) {
    const auto group = group_to_open(state, instance);
    if (group.empty() && !instance.security_groups.empty()) undecided.push_back(id);
    to_open.insert(group);
  }
  if (!undecided.empty()) {
    warnings.emplace_back(
        "LoadBalancerSecurityGroupUnknown",
        fmt::format(
            "no rule lets traffic in to {}: give exactly one of an instance's security "
            "groups the tag {}{}",
            text::abbreviate(text::join(undecided, ", "), 200), cluster_tag_prefix,
            state.cluster_id.empty() ? "ID, and set KubernetesClusterID" : state.cluster_id));
  }
  // A member that EC2 does not show may depend on any group that has our rules.
  const bool unsure = !undecided.empty() || state.instances.size() < state.members.size();
  for (const auto& [id, group] : state.groups) {
    auto ours = rules_to_remove(group, state.name);
    if (to_open.contains(id) || (unsure && !ours.empty())) {
      changes[id] = change_member_group(state, group, uses_own_group);
    } else if (!ours.empty()) {
      changes[id] = {.remove = std::move(ours)};
    }
  }
  return changes;
}

std::vector<SecurityRule> rules_to_remove(const Group& group, const std::string& name) {
  return surplus(group, name, {});
}

std::string why_members_cannot_filter(const State& state) {
  if (state.options.is_open_to_all()) return {};
  if (!state.config.member_rules) return "the cloud config sets DisableSecurityGroupIngress";
  if (tag_value(state.options.group_attributes, preserve_client_ip) == "false") {
    return fmt::format("{} is false", preserve_client_ip);
  }
  std::set<std::string> ids;
  for (const auto& [id, instance] : state.instances) {
    ids.insert(instance.security_groups.begin(), instance.security_groups.end());
  }
  for (const auto& [id, group] : state.groups) {
    if (!ids.contains(id)) continue;
    for (const auto& rule : group.ingress) {
      if (lets_others_in(state, rule)) {
        return fmt::format("{} lets {} reach a node port", id, rule.remote_cidr);
      }
    }
  }
  return {};
}

}  // namespace davit::ec2::nlb
