#include <tuple>

#include <davit/core/text.hpp>

#include "account.hpp"

namespace davit::testing::fake_ec2 {
namespace {

Attribute group_attribute(const SecurityGroup& group, std::string_view name) {
  if (name == "group-id") return group.id;
  if (name == "group-name") return group.name;
  if (name == "vpc-id") return std::string(vpc_id);
  return std::nullopt;
}

SecurityGroup& named_group(Account& account, const Parameters& request) {
  return account.find(account.inventory.security_groups, request.require("GroupId"), no_such_group);
}

bool names_group(const Rule& rule) { return rule.peer.starts_with("sg-"); }

/// The description takes no part.
auto permission_of(const Rule& rule) {
  return std::tuple(rule.egress, rule.protocol, rule.from_port, rule.to_port, rule.peer);
}

std::vector<Rule> rules_asked_for(const Parameters& request) {
  std::vector<Rule> rules;
  for (const auto& permission : request.members("IpPermissions")) {
    Rule rule{.egress = request.get("Action").ends_with("Egress"),
              .protocol = request.require(permission + "IpProtocol")};
    const auto port = [&](const char* name) {
      const auto number = text::parse_number<int>(request.get(permission + name));
      if (number ||
          !(rule.protocol == "tcp" || rule.protocol == "udp" || rule.protocol == "icmp")) {
        return rule.protocol == "-1" ? -1 : number.value_or(-1);
      }
      throw Refusal("InvalidParameterValue", "This protocol needs both from and to ports");
    };
    rule.from_port = port("FromPort");
    rule.to_port = port("ToPort");
    for (const auto& [list, member] :
         {std::pair("IpRanges", "CidrIp"), {"Ipv6Ranges", "CidrIpv6"}, {"Groups", "GroupId"}}) {
      for (const auto& peer : request.members(permission + list)) {
        rule.peer = request.require(peer + member);
        rule.description = request.get(peer + "Description");
        rules.push_back(rule);
      }
    }
  }
  return rules;
}

std::string permissions_of(const SecurityGroup& group, bool egress) {
  std::string xml;
  for (const auto& rule : group.rules) {
    if (rule.egress != egress) continue;
    xml += "<item>" + element("ipProtocol", rule.protocol);
    if (rule.protocol != "-1") {
      xml +=
          fmt::format("<fromPort>{}</fromPort><toPort>{}</toPort>", rule.from_port, rule.to_port);
    }
    auto names = std::pair("ipRanges", "cidrIp");
    if (rule.peer.contains(':')) names = {"ipv6Ranges", "cidrIpv6"};
    if (names_group(rule)) names = {"groups", "groupId"};
    xml += fmt::format("<{0}><item>{1}{2}</item></{0}></item>", names.first,
                       element(names.second, rule.peer), element("description", rule.description));
  }
  return xml;
}

}  // namespace

std::string create_security_group(Account& account, const Parameters& request) {
  auto& groups = account.inventory.security_groups;
  if (const auto vpc = request.get("VpcId"); !vpc.empty() && vpc != vpc_id) {
    throw Refusal("InvalidVpcID.NotFound", "The VPC does not exist");
  }
  const auto name = request.require("GroupName");
  if (std::ranges::any_of(groups, [&](const auto& entry) { return entry.second.name == name; })) {
    throw Refusal("InvalidGroup.Duplicate",
                  fmt::format("The security group '{}' already exists", name));
  }
  SecurityGroup group{account.new_resource("sg", request.tags_for("security-group")), name,
                      request.require("GroupDescription")};
  group.rules = {{.egress = true, .protocol = "-1", .peer = "0.0.0.0/0"}};
  groups.emplace(group.id, group);
  return element("groupId", group.id) + tag_set(group.tags);
}

std::string describe_security_groups(Account& account, const Parameters& request) {
  std::vector<std::string> items;
  for (const auto* one : select(account, request, account.inventory.security_groups, "GroupId",
                                no_such_group, group_attribute)) {
    items.push_back(
        fmt::format("{}{}{}{}{}<ipPermissions>{}</ipPermissions>"
                    "<ipPermissionsEgress>{}</ipPermissionsEgress>",
                    element("groupId", one->id), element("groupName", one->name),
                    element("groupDescription", one->description), element("vpcId", vpc_id),
                    tag_set(one->tags), permissions_of(*one, false), permissions_of(*one, true)));
  }
  return page_of(account, request, "securityGroupInfo", items);
}

std::string delete_security_group(Account& account, const Parameters& request) {
  auto& inventory = account.inventory;
  const auto id = named_group(account, request).id;
  const auto uses_it = [&](const auto& entry) {
    return std::ranges::count(entry.second.security_groups, id) > 0;
  };
  const auto refers_to_it = [&](const auto& entry) {
    return entry.first != id && std::ranges::count(entry.second.rules, id, &Rule::peer) > 0;
  };
  if (std::ranges::any_of(inventory.instances, uses_it) ||
      std::ranges::any_of(inventory.load_balancers, uses_it) ||
      std::ranges::any_of(inventory.security_groups, refers_to_it)) {
    throw Refusal("DependencyViolation", fmt::format("resource {} has a dependent object", id));
  }
  inventory.security_groups.erase(id);
  return element("return", "true");
}

// These two change all of the rules or none.
std::string authorize_rules(Account& account, const Parameters& request) {
  auto& group = named_group(account, request);
  auto rules = group.rules;
  for (auto& rule : rules_asked_for(request)) {
    if (names_group(rule))
      account.find(account.inventory.security_groups, rule.peer, no_such_group);
    if (std::ranges::count(rules, permission_of(rule), permission_of) > 0) {
      throw Refusal("InvalidPermission.Duplicate", "The specified rule already exists");
    }
    rules.push_back(std::move(rule));
  }
  group.rules = std::move(rules);
  return element("return", "true");
}

std::string revoke_rules(Account& account, const Parameters& request) {
  auto& group = named_group(account, request);
  auto rules = group.rules;
  for (const auto& rule : rules_asked_for(request)) {
    const auto is_it = [&](const Rule& one) { return permission_of(one) == permission_of(rule); };
    if (std::erase_if(rules, is_it) > 0) continue;
    throw Refusal("InvalidPermission.NotFound", "The rule does not exist in this group");
  }
  group.rules = std::move(rules);
  return element("return", "true");
}

}  // namespace davit::testing::fake_ec2
