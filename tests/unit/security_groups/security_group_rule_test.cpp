#include "security_group_fixture.hpp"

namespace davit::testing {
namespace {

/// The rules that one item with these members gives, or its error.
std::string read_rule(std::string_view members, std::string_view direction = "ingress") {
  const auto document = json::Document::parse(
      fmt::format(R"([{{"name": "r", "direction": "{}", {}}}])", direction, members));
  const auto rules =
      to_security_rules(json::read<std::vector<SecurityRuleSpec>>(document.value().root()).value());
  if (!rules) return rules.error().message;
  std::string text;
  for (const auto& rule : *rules) {
    EXPECT_EQ(rule.canonical().value(), rule);
    text += fmt::format("{}{}", text.empty() ? "" : "; ", fmt::streamed(rule));
  }
  return text;
}

TEST(SecurityRules, HaveOneSpelling) {
  const std::map<std::string, std::string> cases{
      {R"("protocol": "TCP", "portRangeMin": 22)", "ingress tcp 22-22 0.0.0.0/0"},
      {R"("protocol": "17", "portRangeMin": 1, "portRangeMax": 65535)", "ingress udp 0.0.0.0/0"},
      {R"("protocol": "tcp", "portRangeMin": 0, "portRangeMax": 65535)", "ingress tcp 0.0.0.0/0"},
      {R"("protocol": "ipip", "remoteIPPrefix": "10.1.2.3/8")", "ingress 4 10.0.0.0/8"},
      {R"("protocol": "icmp", "portRangeMin": 8)", "ingress icmp 8 0.0.0.0/0"},
      {R"("protocol": "icmp", "portRangeMin": 3, "portRangeMax": 0)", "ingress icmp 3-0 0.0.0.0/0"},
      {R"("protocol": "icmp", "etherType": "IPv6")", "ingress 58 ::/0"},
      {R"("remoteIPPrefix": "2001:DB8:0::1/32")", "ingress any 2001:db8::/32"},
      {R"("remoteGroupID": "g1", "etherType": "IPv6")", "ingress any g1 IPv6"},
      {R"("remoteManagedGroups": ["a", "b"])", "ingress any a; ingress any b"}};
  for (const auto& [members, rule] : cases) EXPECT_EQ(read_rule(members), rule) << members;
  EXPECT_EQ(read_rule(R"("protocol": "any")", "egress"), "egress any 0.0.0.0/0");
}

TEST(SecurityRules, AreRefusedByName) {
  const std::map<std::string, std::string> cases{
      {R"("protocol": "tpc")", "'tpc' is no protocol"},
      {R"("protocol": "256")", "'256' is no protocol"},
      {R"("protocol": "0")", "'0' is no protocol"},
      {R"("protocol": "hopopt")", "'hopopt' is no protocol"},
      {R"("protocol": 112)", "protocol: expected a string"},
      {R"("protocol": "tcp", "portRangeMin": "22")", "portRangeMin: expected a whole number"},
      {R"("remoteIpPrefix": "10.0.0.0/8")", "remoteIpPrefix: there is no such field"},
      {R"("remoteIPPrefix": null)", "remoteIPPrefix: it is null"},
      {R"("portRangeMin": 22)", "ports need a protocol"},
      {R"("protocol": "tcp", "portRangeMax": 22)", "a range within"},
      {R"("protocol": "tcp", "portRangeMin": 23, "portRangeMax": 22)", "a range within"},
      {R"("protocol": "tcp", "portRangeMin": 4294967318)", "from 0 to 65535"},
      {R"("protocol": "icmp", "portRangeMax": 1)", "a type and a code"},
      {R"("remoteIPPrefix": "10.0.0.1")", "'10.0.0.1' is no CIDR"},
      {R"("remoteIPPrefix": "10.0.0.0/8", "etherType": "IPv6")", "is no IPv6 CIDR"},
      {R"("remoteIPPrefix": "::/0", "etherType": "IPv4")", "etherType"},
      {R"("remoteIPPrefix": "::/0", "remoteManagedGroups": ["a"])", "only one kind of remote"},
      {R"("remoteIPPrefix": "")", "remote is empty"},
      {R"("remoteManagedGroups": [])", "remote is empty"},
      {R"("remoteManagedGroups": [""])", "remote is empty"}};
  for (const auto& [members, cause] : cases) {
    EXPECT_THAT(read_rule(members), AllOf(HasSubstr("rule 'r'"), HasSubstr(cause))) << members;
  }
  EXPECT_THAT(read_rule(R"("protocol": "tcp")", "in"), HasSubstr("direction"));
}

}  // namespace
}  // namespace davit::testing
