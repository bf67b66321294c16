#include <algorithm>
#include <ostream>

#include <fmt/ostream.h>

#include <davit/cloud/security_group.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

/// By number, but for the three that every cloud knows by name.
Result<std::string> canonical_protocol(std::string_view given, bool ipv6) {
  // The names that Neutron accepts, and so may show.
  static const std::map<std::string, int> numbers{
      {"icmp", 1},        {"igmp", 2},       {"ipip", 4},     {"tcp", 6},
      {"egp", 8},         {"udp", 17},       {"dccp", 33},    {"ipv6-encap", 41},
      {"ipv6-route", 43}, {"ipv6-frag", 44}, {"rsvp", 46},    {"gre", 47},
      {"esp", 50},        {"ah", 51},        {"icmpv6", 58},  {"ipv6-icmp", 58},
      {"ipv6-nonxt", 59}, {"ipv6-opts", 60}, {"ospf", 89},    {"vrrp", 112},
      {"pgm", 113},       {"sctp", 132},     {"udplite", 136}};
  const auto name = text::to_lower(given);
  if (name.empty() || name == "any" || name == "-1") return "";
  const auto number =
      numbers.contains(name) ? numbers.at(name) : text::parse_number<int>(name).value_or(-1);
  // Some of Neutron's firewalls read 0 as any protocol, and the others as IPv6's hop-by-hop
  // options.
  if (number < 1 || number > 255) {
    return fail(Code::invalid_argument, "'{}' is no protocol's name, or number from 1 to 255",
                given);
  }
  if (number == 1) return ipv6 ? "58" : "icmp";
  if (number == 6 || number == 17) return number == 6 ? "tcp" : "udp";
  return std::to_string(number);
}

Result<SecurityRule> with_canonical_ports(SecurityRule rule) {
  if (!rule.port_min && !rule.port_max) return rule;
  const auto& protocol = rule.protocol;
  const int first = rule.port_min.value_or(-1);
  const int last = rule.port_max.value_or(first);
  if (protocol == "icmp" || protocol == "58") {
    if (std::min(first, last) >= 0 && std::max(first, last) <= 255) return rule;
    return fail(Code::invalid_argument, "an ICMP rule takes a type and a code, from 0 to 255");
  }
  if (protocol != "tcp" && protocol != "udp" && protocol != "33" && protocol != "132" &&
      protocol != "136") {
    return fail(Code::invalid_argument, "ports need a protocol that has them, such as tcp");
  }
  rule.port_max = last;
  if ((first == 0 || first == 1) && last == 65535) {
    rule.port_min = rule.port_max = std::nullopt;
  } else if (first < 1 || last < first || last > 65535) {
    return fail(Code::invalid_argument, "the ports must be a range within 1 to 65535");
  }
  return rule;
}

Result<std::vector<SecurityRule>> rules_of(const SecurityRuleSpec& spec) {
  DAVIT_CHECK(spec.readable);
  SecurityRule rule{.egress = spec.direction == "egress",
                    .ipv6 = spec.ether_type == "IPv6",
                    .protocol = spec.protocol,
                    .port_min = spec.port_range_min,
                    .port_max = spec.port_range_max,
                    .remote_cidr = spec.remote_cidr.value_or(""),
                    .remote_group = spec.remote_group.value_or(""),
                    .description = spec.description.value_or(spec.name)};
  if (spec.ether_type == "IPv4" && rule.remote_cidr.contains(':')) {
    return fail(Code::invalid_argument, "etherType must be IPv4 or IPv6, as remoteIPPrefix is");
  }
  std::vector<SecurityRule> rules;
  for (const auto& key : spec.remote_managed_groups.value_or(std::vector<std::string>())) {
    rules.emplace_back(rule).remote_managed_group = key;
  }
  if (rules.empty()) rules.push_back(std::move(rule));
  const bool names_remote = spec.remote_cidr || spec.remote_group || spec.remote_managed_groups;
  for (auto& one : rules) {
    // A template that left it blank must not open the port to everyone.
    if (names_remote && (one.remote_cidr + one.remote_group + one.remote_managed_group).empty()) {
      return fail(Code::invalid_argument, "its remote is empty; leave it out to allow any address");
    }
    DAVIT_TRY(one, one.canonical());
  }
  return rules;
}

}  // namespace

Result<SecurityRule> SecurityRule::canonical() const {
  const int remotes = !remote_cidr.empty() + !remote_group.empty() + !remote_managed_group.empty();
  if (remotes > 1) return fail(Code::invalid_argument, "a rule takes only one kind of remote");
  auto rule = *this;
  if (remotes == 0) rule.remote_cidr = ipv6 ? "::/0" : "0.0.0.0/0";
  if (!rule.remote_cidr.empty()) {
    const auto cidr = Cidr::parse(rule.remote_cidr);
    if (cidr) rule.remote_cidr = cidr->to_string();
    rule.ipv6 = rule.remote_cidr.contains(':');
    if (!cidr || (ipv6 && !rule.ipv6)) {
      return fail(Code::invalid_argument, "'{}' is no {}CIDR", remote_cidr, ipv6 ? "IPv6 " : "");
    }
  }
  DAVIT_TRY(rule.protocol, canonical_protocol(protocol, rule.ipv6));
  return with_canonical_ports(std::move(rule));
}

std::ostream& operator<<(std::ostream& out, const SecurityRule& rule) {
  out << (rule.egress ? "egress " : "ingress ") << (rule.protocol.empty() ? "any" : rule.protocol);
  if (rule.port_min) out << ' ' << *rule.port_min;
  if (rule.port_max) out << '-' << *rule.port_max;
  out << ' ' << rule.remote_cidr << rule.remote_group << rule.remote_managed_group;
  return out << (rule.ipv6 && rule.remote_cidr.empty() ? " IPv6" : "");
}

Result<std::vector<SecurityRule>> to_security_rules(const std::vector<SecurityRuleSpec>& list) {
  std::vector<SecurityRule> all;
  for (const auto& item : list) {
    const auto rules = rules_of(item);
    if (!rules) return fail(rules.error().within(fmt::format("rule '{}'", item.name)));
    all.insert(all.end(), rules->begin(), rules->end());
  }
  return all;
}

}  // namespace davit
