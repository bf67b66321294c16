#include <fmt/ostream.h>

#include <davit/core/text.hpp>

#include "launch.hpp"

namespace davit::ec2 {
namespace {

/// A permission is one rule for each of its remotes.
void read_permission(xml::Element permission, bool egress, std::vector<SecurityRule>& rules) {
  const auto port = [&](const char* name) {
    const auto number = text::parse_number<int>(permission[name].text());
    return number == -1 ? std::nullopt : number;
  };
  const auto add = [&](const char* set, const char* name, std::string SecurityRule::* remote) {
    for (const auto item : permission[set].items()) {
      rules.push_back({.egress = egress,
                       .protocol = permission["ipProtocol"].text(),
                       .port_min = port("fromPort"),
                       .port_max = port("toPort"),
                       .description = item["description"].text()});
      rules.back().*remote = item[name].text();
    }
  };
  add("ipRanges", "cidrIp", &SecurityRule::remote_cidr);
  add("ipv6Ranges", "cidrIpv6", &SecurityRule::remote_cidr);
  add("groups", "groupId", &SecurityRule::remote_group);
  add("prefixListIds", "prefixListId", &SecurityRule::remote_group);
}

/// EC2 would accept these, and allow more than they say.
Result<void> check_honoured(const SecurityRule& rule) {
  const auto& protocol = rule.protocol;
  if (rule.port_min && protocol != "tcp" && protocol != "udp" && protocol != "icmp" &&
      protocol != "58") {
    return fail(Code::invalid_argument, "rule '{}': EC2 has no ports for this protocol",
                fmt::streamed(rule));
  }
  if (!rule.ipv6 || rule.remote_group.empty()) return ok();
  return fail(Code::invalid_argument,
              "rule '{}': on EC2 a rule that names a group covers IPv4 and IPv6; give it no family",
              fmt::streamed(rule));
}

}  // namespace

void write_permission(Call& call, std::size_t number, const SecurityRule& rule) {
  const auto prefix = fmt::format("IpPermissions.{}.", number);
  call.set(prefix + "IpProtocol", rule.protocol.empty() ? "-1" : rule.protocol);
  const bool has_ports = rule.protocol == "tcp" || rule.protocol == "udp";
  call.set(prefix + "FromPort", std::to_string(rule.port_min.value_or(has_ports ? 0 : -1)));
  call.set(prefix + "ToPort", std::to_string(rule.port_max.value_or(has_ports ? 65535 : -1)));
  auto remote = std::pair("IpRanges.1.", "CidrIp");
  if (rule.remote_cidr.contains(':')) remote = {"Ipv6Ranges.1.", "CidrIpv6"};
  if (!rule.remote_group.empty()) remote = {"Groups.1.", "GroupId"};
  if (rule.remote_group.starts_with("pl-")) remote = {"PrefixListIds.1.", "PrefixListId"};
  call.set(prefix + remote.first + remote.second, rule.remote_cidr + rule.remote_group);
  call.set(prefix + remote.first + "Description", rule.description);
}

SecurityGroupStatus read_group(xml::Element item) {
  SecurityGroupStatus group{.id = item["groupId"].text(),
                            .name = item["groupName"].text(),
                            .owner = mark_in_tags(tags_of(item))};
  for (const auto one : item["ipPermissions"].items()) read_permission(one, false, group.rules);
  for (const auto one : item["ipPermissionsEgress"].items())
    read_permission(one, true, group.rules);
  return group;
}

Task<std::vector<SecurityGroupStatus>> list_groups(Client client, OwnerFilter filter) {
  const auto call = describe_marked("DescribeSecurityGroups", filter);
  DAVIT_CO_TRY(const auto items, co_await client.list(call, "securityGroupInfo"));
  std::vector<SecurityGroupStatus> groups;
  for (const auto item : items) groups.push_back(read_group(item));
  std::erase_if(groups, [&](auto& group) { return !group.owner || !filter.passes(*group.owner); });
  co_return groups;
}

Task<std::optional<SecurityGroupStatus>> find_group(Client client, std::string id) {
  const auto call = Call("DescribeSecurityGroups").set("GroupId.1", id);
  DAVIT_CO_TRY(const auto reply, co_await client.send(call));
  if (reply.refused_with("InvalidGroup.NotFound")) co_return std::nullopt;
  if (reply.refusal) co_return fail(reply.refusal->error);
  auto group = read_group(reply.document.root()["securityGroupInfo"]["item"]);
  if (group.id == id) co_return group;
  co_return fail(Code::bad_reply, "DescribeSecurityGroups does not describe {}", id);
}

Task<SecurityGroupStatus> create_group(Client client, std::string name, std::string network,
                                       OwnerMark owner) {
  if (network.empty()) network = "default";
  DAVIT_CO_TRY(const auto vpc, co_await resolve_vpc(client, network));
  Call call("CreateSecurityGroup");
  call.set("GroupName", name).set("GroupDescription", "Managed by Davit").set("VpcId", vpc);
  call.tag("security-group", mark_as_tags(owner));
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
  if (reply.refused_with("InvalidGroup.Duplicate")) {
    // It may be this very request's, which something on the way has sent twice.
    Call search("DescribeSecurityGroups");
    search.filter("vpc-id", vpc).filter("group-name", pattern_for(name, LetterCase::any));
    const auto alike = co_await client.list(std::move(search), "securityGroupInfo");
    for (const auto item : alike.value_or(Items())) {
      const auto group = read_group(item);
      if (!text::equal_ignoring_case(group.name, name)) continue;
      if (group.owner == owner) co_return group;
      co_return fail(Code::already_exists, "{} has that name in {}, without our owner mark",
                     group.id, vpc);
    }
  } else if (reply.refusal) {
    co_return fail(reply.refusal->error);
  } else if (auto id = reply.document.root()["groupId"].text(); !id.empty()) {
    co_return SecurityGroupStatus{.id = std::move(id), .name = name, .owner = owner};
  }
  client.effects().note_unknown();
  co_return fail(Code::unavailable, "EC2 has a group of that name, and does not show which");
}

Task<void> add_rules(Client client, std::string group_id, std::vector<SecurityRule> rules) {
  for (const auto& rule : rules) DAVIT_CO_CHECK(check_honoured(rule));
  for (const bool egress : {false, true}) {
    Call call(egress ? "AuthorizeSecurityGroupEgress" : "AuthorizeSecurityGroupIngress");
    call.set("GroupId", group_id);
    std::size_t count = 0;
    for (const auto& rule : rules) {
      if (rule.egress == egress) write_permission(call, ++count, rule);
    }
    if (count == 0) continue;
    DAVIT_CO_TRY(const bool added,
                 co_await client.send_unless("InvalidPermission.Duplicate", call));
    if (!added) co_return fail(Code::already_exists, "{} has one of the rules already", group_id);
  }
  co_return ok();
}

// One at a time, since a rule that is gone already fails the whole request.
Task<void> remove_rules(Client client, std::string group_id, std::vector<SecurityRule> rules) {
  for (const auto& rule : rules) {
    Call call(rule.egress ? "RevokeSecurityGroupEgress" : "RevokeSecurityGroupIngress");
    write_permission(call.set("GroupId", group_id), 1, rule);
    DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
    if (reply.refusal && reply.refusal->error.code != Code::not_found) {
      co_return fail(reply.refusal->error);
    }
  }
  co_return ok();
}

Task<bool> delete_group(Client client, std::string id) {
  const auto call = Call("DeleteSecurityGroup").set("GroupId", id);
  DAVIT_CO_TRY(const auto reply, co_await client.send(call));
  if (!reply.refusal || reply.refused_with("InvalidGroup.NotFound")) co_return !reply.refusal;
  if (!reply.refused_with("DependencyViolation")) co_return fail(reply.refusal->error);
  // EC2 says the same of a member and of a rule.
  const auto search = Call("DescribeNetworkInterfaces").filter("group-id", id);
  DAVIT_CO_TRY(const auto members, co_await client.list(search, "networkInterfaceSet"));
  if (members.empty())
    co_return fail(Code::conflict, "another group's rule names security group {}", id);
  co_return fail(Code::failed_precondition, "security group {} is in use by {}", id,
                 members.front()["networkInterfaceId"].text());
}

}  // namespace davit::ec2
