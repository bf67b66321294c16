#include "contract.hpp"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class NeutronContract : public OpenStackContract {
 protected:
  Reply make_group(const std::string& name) {
    return create(name, "network/v2.0/security-groups",
                  R"({"security_group":{"name":"$unique","description":"$unique-)" + name + "\"}}");
  }

  Reply make_port(const std::string& name, const std::string& members = "") {
    return create(name, "network/v2.0/ports",
                  R"({"port":{"network_id":"$network","description":"$unique")" + members + "}}");
  }

  static std::string rule(const std::string& members) {
    return R"({"security_group_id":"$group","direction":"ingress",)" + members + "}";
  }

  /// The rule as it is stored, or why it is refused.
  std::string add_rule(const std::string& members) {
    const auto reply = send("POST", "network/v2.0/security-group-rules",
                            R"({"security_group_rule":)" + rule(members) + "}");
    if (reply.status != 201) return reply.outcome();
    values["rule"] = reply["security_group_rule"]["id"].text();
    return show(reply["security_group_rule"],
                {"protocol", "port_range_min", "port_range_max", "remote_ip_prefix"});
  }

  std::vector<std::string> rules_of_group() {
    const auto reply = get("network/v2.0/security-groups/$group");
    std::vector<std::string> rules;
    for (const auto one : reply["security_group"]["security_group_rules"].items()) {
      rules.push_back(show(one, {"direction", "ethertype", "protocol", "remote_group_id"}));
    }
    return rules;
  }
};

TEST_F(NeutronContract, GroupsMayShareANameAndStayWhileAPortHasThem) {
  EXPECT_EQ(make_group("group").status, 201);
  make_group("other");
  EXPECT_THAT(rules_of_group(),
              UnorderedElementsAre("egress IPv4 null null", "egress IPv6 null null"));
  const std::string groups = "network/v2.0/security-groups";
  EXPECT_THAT(listed(groups + "?name=$unique&project_id=$project"), ElementsAre("group", "other"));
  EXPECT_THAT(listed(groups + "?description=$unique-OTHER"), ElementsAre("other"));
  EXPECT_THAT(listed(groups + "?description=$unique"), IsEmpty());
  EXPECT_THAT(listed(groups + "?name=$unique&project_id=another"), IsEmpty());
  EXPECT_THAT(listed(groups + "?id=$group&id=$nothing"), ElementsAre("group"));
  EXPECT_EQ(outcome("POST", groups, R"({"security_group":{"name":"Default"}})"),
            "409 SecurityGroupDefaultAlreadyExists");
  EXPECT_EQ(outcome("POST", groups,
                    R"({"security_group":{"description":")" + std::string(256, 'x') + "\"}}"),
            "400 HTTPBadRequest");

  make_port("port", R"(,"security_groups":["$group"])");
  EXPECT_EQ(outcome("DELETE", groups + "/$group"), "409 SecurityGroupInUse");

  // A rule that names a group does not keep it, and goes with it.
  EXPECT_EQ(add_rule(R"("remote_group_id":"$other")"), "null null null null");
  EXPECT_THAT(rules_of_group(), ::testing::Contains("ingress IPv4 null $other"));
  EXPECT_EQ(outcome("DELETE", groups + "/$other"), "204");
  EXPECT_THAT(rules_of_group(), ::testing::SizeIs(2));

  EXPECT_EQ(outcome("PUT", "network/v2.0/ports/$port", R"({"port":{"security_groups":[]}})"),
            "200");
  EXPECT_EQ(outcome("DELETE", groups + "/$group"), "204");
}

TEST_F(NeutronContract, RulesAreCheckedRespelledAndNeverDoubled) {
  make_group("group");
  const std::string ssh = R"("port_range_min":22,"port_range_max":22,)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {ssh + R"("protocol":"TCP")", "tcp 22 22 null"},
      {ssh + R"("protocol":"6","description":"x")", "409 SecurityGroupRuleExists"},
      {ssh + R"("protocol":"tcp","remote_ip_prefix":"0.0.0.0/0")", "409 SecurityGroupRuleExists"},
      {ssh + R"("protocol":"tcp","remote_ip_prefix":"10.0.0.1")", "tcp 22 22 10.0.0.1/32"},
      {ssh + R"("protocol":"tcp","remote_ip_prefix":"10.0.0.1/8")", "tcp 22 22 10.0.0.1/8"},
      {R"("protocol":"udp","port_range_min":1,"port_range_max":65535)", "udp null null null"},
      {R"("protocol":"icmp","ethertype":"IPv6")", "ipv6-icmp null null null"},
      {R"("protocol":"icmp","port_range_min":8)", "icmp 8 null null"},
      {R"("protocol":4)", "4 null null null"},
      {ssh + R"("protocol":null)", "400 SecurityGroupProtocolRequiredWithPorts"},
      {ssh + R"("protocol":"gre")", "400 SecurityGroupInvalidProtocolForPort"},
      {R"("protocol":"tcp","port_range_min":2,"port_range_max":1)",
       "400 SecurityGroupInvalidPortRange"},
      {R"("protocol":"bogus")", "400 SecurityGroupRuleInvalidProtocol"},
      {R"("remote_ip_prefix":"::/0")", "400 SecurityGroupRuleParameterConflict"},
      {R"("remote_ip_prefix":"10.0.0.0/8","remote_group_id":"$group")",
       "400 SecurityGroupMultipleRemoteEntites"},
      {R"("remote_group_id":"$nothing")", "404 SecurityGroupNotFound"}};
  for (const auto& [members, expected] : cases) EXPECT_EQ(add_rule(members), expected) << members;

  const auto before = rules_of_group().size();
  const auto add_both = [&](const std::string& one, const std::string& other) {
    return outcome("POST", "network/v2.0/security-group-rules",
                   R"({"security_group_rules":[)" + rule(one) + "," + rule(other) + "]}");
  };
  const std::string esp = R"("protocol":"esp")";
  EXPECT_EQ(add_both(esp, R"("protocol":"udp")"), "409 SecurityGroupRuleExists");
  EXPECT_EQ(add_both(esp, esp), "409 DuplicateSecurityGroupRuleInPost");
  EXPECT_EQ(add_both(esp, R"("protocol":"ah")"), "201");
  EXPECT_EQ(outcome("DELETE", "network/v2.0/security-group-rules/$rule"), "204");
  EXPECT_EQ(rules_of_group().size(), before + 1);
}

TEST_F(NeutronContract, PortsAreFilteredAndPagedAndKeepTheirAddress) {
  const auto made = make_port("port");
  make_port("port2");
  EXPECT_EQ(show(made["port"], {"status", "device_id", "port_security_enabled", "project_id"}),
            "DOWN  true $project");
  values["default"] = made["port"]["security_groups"].items().at(0).text();
  EXPECT_EQ(shown("network/v2.0/security-groups/$default", {"name"}), "default");

  const auto first = get("network/v2.0/ports?description=$unique&limit=1&fields=id");
  EXPECT_EQ(first["ports"].items().at(0).members().size(), 1);
  auto both = listed(first["ports_links"].items().at(0)["href"].text());
  both.push_back(show(first["ports"].items().at(0), {"id"}).substr(1));
  EXPECT_THAT(both, UnorderedElementsAre("port", "port2"));

  values["address"] = made["port"]["fixed_ips"].items().at(0)["ip_address"].text();
  const auto refusal = [&](const std::string& members) {
    return outcome("POST", "network/v2.0/ports", R"({"port":{"network_id":)" + members + "}}");
  };
  EXPECT_EQ(refusal(R"("$network","fixed_ips":[{"ip_address":"$address"}])"),
            "409 IpAddressAlreadyAllocated");
  EXPECT_EQ(refusal(R"("$network","security_groups":["$nothing"])"), "404 SecurityGroupNotFound");
  EXPECT_EQ(refusal(R"("$nothing")"), "404 NetworkNotFound");
}

TEST_F(NeutronContract, AFloatingIpMovesOnlyAtItsRevisionAndOutlivesItsPort) {
  make_port("port");
  make_port("port2");
  const std::string addresses = "network/v2.0/floatingips";
  const std::string body =
      R"({"floatingip":{"floating_network_id":"$pool","port_id":"$port","description":"$unique"}})";
  create("address", addresses, body);
  EXPECT_EQ(outcome("POST", addresses, body), "409 FloatingIPPortAlreadyAssociated");
  EXPECT_EQ(outcome("POST", addresses, R"({"floatingip":{"floating_network_id":"$network"}})"),
            "400 BadRequest");
  EXPECT_THAT(listed(addresses + "?description=$unique&port_id=$port"), ElementsAre("address"));

  const auto plain = headers;
  const std::string move = R"({"floatingip":{"port_id":"$port2"}})";
  headers.set("If-Match", "revision_number=" + shown(addresses + "/$address", {"revision_number"}));
  EXPECT_EQ(outcome("PUT", addresses + "/$address", move), "200");
  EXPECT_EQ(outcome("PUT", addresses + "/$address", move), "412 RevisionNumberConstraintFailed");
  headers = plain;
  EXPECT_EQ(shown(addresses + "/$address", {"port_id"}), "$port2");
  EXPECT_EQ(outcome("DELETE", "network/v2.0/ports/$port2"), "204");
  EXPECT_EQ(shown(addresses + "/$address", {"port_id", "fixed_ip_address"}), "null null");
}

}  // namespace
}  // namespace davit::testing
