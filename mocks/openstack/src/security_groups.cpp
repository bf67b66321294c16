#include "security_groups.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <expected>

#include <davit/core/text.hpp>

#include "neutron.hpp"

namespace davit::testing::fake_openstack {
namespace {

constexpr std::string_view groups_name = "security-groups";
constexpr std::string_view rules_name = "security-group-rules";

enum Protocol { icmp = 1, tcp = 6, udp = 17, dccp = 33, icmp6 = 58, sctp = 132, udplite = 136 };

constexpr auto protocol_names =
    std::to_array<std::pair<std::string_view, int>>({{"icmp", icmp},
                                                     {"igmp", 2},
                                                     {"ipip", 4},
                                                     {"tcp", tcp},
                                                     {"udp", udp},
                                                     {"dccp", dccp},
                                                     {"gre", 47},
                                                     {"esp", 50},
                                                     {"ah", 51},
                                                     {"ipv6-icmp", icmp6},
                                                     {"icmpv6", icmp6},
                                                     {"ospf", 89},
                                                     {"vrrp", 112},
                                                     {"sctp", sctp},
                                                     {"udplite", udplite}});

std::optional<std::int64_t> small_number(std::string_view text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != text.npos) {
    return std::nullopt;
  }
  return std::strtol(std::string(text).c_str(), nullptr, 10);
}

std::optional<std::int64_t> protocol_number(std::string_view protocol) {
  for (const auto& [name, number] : protocol_names) {
    if (name == protocol) return number;
  }
  const auto number = small_number(protocol);
  return number <= 255 ? number : std::nullopt;
}

/// Neutron takes a number as text too.
std::string scalar_text(json::View value) {
  const auto number = value.as_int();
  return number ? std::to_string(*number) : value.text();
}

std::unexpected<Response> invalid_rule(std::string_view type, std::string_view message) {
  return std::unexpected(refuse_as_neutron(400, type, message));
}

json::Object blank_rule(std::string_view group, std::string_view direction,
                        std::string_view ethertype) {
  return {{"security_group_id", group},
          {"direction", direction},
          {"ethertype", ethertype},
          {"protocol", nullptr},
          {"port_range_min", nullptr},
          {"port_range_max", nullptr},
          {"remote_ip_prefix", nullptr},
          {"remote_group_id", nullptr},
          {"remote_address_group_id", nullptr},
          {"description", nullptr}};
}

std::expected<void, Response> read_port_range(json::View asked, json::Object& rule) {
  if (!asked["port_range_min"].exists() && !asked["port_range_max"].exists()) return {};
  const auto protocol = protocol_number(text_at(rule, "protocol"));
  if (!protocol) {
    return invalid_rule("SecurityGroupProtocolRequiredWithPorts",
                        "Must also specify protocol if port range is given.");
  }
  const auto low = small_number(scalar_text(asked["port_range_min"]));
  const auto high = small_number(scalar_text(asked["port_range_max"]));
  const auto is_among = [&](std::initializer_list<int> numbers) {
    return std::ranges::count(numbers, *protocol) > 0;
  };
  if (is_among({icmp, icmp6})) {
    if (!low || low > 255 || high > 255) {
      return invalid_rule("SecurityGroupInvalidIcmpValue",
                          "Invalid value for ICMP type or code. It must be 0 to 255.");
    }
  } else if (!is_among({tcp, udp, dccp, sctp, udplite})) {
    return invalid_rule("SecurityGroupInvalidProtocolForPort",
                        fmt::format("Ports cannot be specified for protocol {}.", *protocol));
  } else if (low == 0 || high == 0 || low > 65'535 || high > 65'535) {
    return invalid_rule("SecurityGroupInvalidPortValue", "Invalid value for port");
  } else if (!low || !high || low > high) {
    return invalid_rule("SecurityGroupInvalidPortRange",
                        "For TCP/UDP protocols, port_range_min must be <= port_range_max");
  }
  // The whole range is stored as none.
  if (low == 1 && high == 65'535) return {};
  if (low) rule["port_range_min"] = *low;
  if (high) rule["port_range_max"] = *high;
  return {};
}

std::expected<void, Response> read_remote(json::View asked, json::Object& rule) {
  const auto group = asked["remote_group_id"].text();
  auto prefix = asked["remote_ip_prefix"].text();
  if (!group.empty()) rule["remote_group_id"] = group;
  if (prefix.empty()) return {};
  if (!group.empty()) {
    return invalid_rule("SecurityGroupMultipleRemoteEntites",
                        "Only one of remote_ip_prefix or remote_group_id may be provided.");
  }
  const bool is_v6 = prefix.contains(':');
  if (!prefix.contains('/')) prefix += is_v6 ? "/128" : "/32";
  const auto slash = prefix.find('/');
  const auto address = IpAddress::parse(prefix.substr(0, slash));
  if (!address || !Cidr::parse(prefix)) {
    return invalid_rule("InvalidCIDR", fmt::format("Invalid CIDR {} given as IP prefix.", prefix));
  }
  if (is_v6 != (text_at(rule, "ethertype") == "IPv6")) {
    return invalid_rule("SecurityGroupRuleParameterConflict",
                        fmt::format("Conflicting value ethertype {} for CIDR {}",
                                    text_at(rule, "ethertype"), prefix));
  }
  rule["remote_ip_prefix"] = address->to_string() + prefix.substr(slash);
  return {};
}

/// The rule as Neutron would store it.
std::expected<json::Object, Response> read_rule(const Exchange& exchange, json::View asked) {
  const auto direction = asked["direction"].text();
  const auto ethertype = asked["ethertype"].as_string().value_or("IPv4");
  if (direction != "ingress" && direction != "egress") {
    return invalid_rule("HTTPBadRequest", "Invalid input for direction.");
  }
  if (ethertype != "IPv4" && ethertype != "IPv6") {
    return invalid_rule("HTTPBadRequest", "Invalid input for ethertype.");
  }
  if (auto refusal = check_text_lengths(asked)) return std::unexpected(*std::move(refusal));
  const auto group = asked["security_group_id"].text();
  auto rule = blank_rule(group, direction, ethertype);
  rule["description"] = asked["description"].text();

  if (auto protocol = text::to_lower(scalar_text(asked["protocol"])); !protocol.empty()) {
    const auto number = protocol_number(protocol);
    if (!number) {
      return invalid_rule("SecurityGroupRuleInvalidProtocol",
                          fmt::format("Security group rule protocol {} not supported.", protocol));
    }
    if (number == int{icmp6} && ethertype == "IPv4") {
      return invalid_rule("SecurityGroupEthertypeConflictWithProtocol",
                          fmt::format("Invalid ethertype IPv4 for protocol {}.", protocol));
    }
    if (ethertype == "IPv6" && (protocol == "icmp" || protocol == "icmpv6")) protocol = "ipv6-icmp";
    rule["protocol"] = protocol;
  }
  if (auto read = read_port_range(asked, rule); !read) return std::unexpected(read.error());
  if (auto read = read_remote(asked, rule); !read) return std::unexpected(read.error());
  for (const auto& id :
       {group, std::string(asked["remote_group_id"].as_string().value_or(group))}) {
    if (exchange.usable(groups_name, id) == nullptr) {
      return std::unexpected(not_found(*kind_named(groups_name), id));
    }
  }
  return rule;
}

/// What Neutron compares to find a duplicate: all but the description, however it is spelled.
std::string rule_key(const json::Object& rule) {
  const auto prefix = text_at(rule, "remote_ip_prefix");
  const auto port = [&](std::string_view key) {
    const auto* value = rule.if_contains(key);
    return value != nullptr ? json::write(*value) : "null";
  };
  return fmt::format(
      "{} {} {} {} {} {} {} {}", text_at(rule, "security_group_id"), text_at(rule, "direction"),
      text_at(rule, "ethertype"), protocol_number(text_at(rule, "protocol")).value_or(-1),
      port("port_range_min"), port("port_range_max"),
      prefix == "0.0.0.0/0" || prefix == "::/0" ? "" : prefix, text_at(rule, "remote_group_id"));
}

Item& put_rule(Store& store, json::Object rule, std::string_view project) {
  rule["id"] = numbered_id(Series::rule, store.next_number(Series::rule));
  auto& kept = store.put(rules_name, std::move(rule), project);
  show_rules_in_group(store, kept.text("security_group_id"));
  return kept;
}

/// A new group lets everything out.
Item& put_group(Store& store, json::Object group, std::string_view project) {
  group.emplace("name", "");
  group.emplace("stateful", true);
  group.emplace("shared", false);
  auto& kept = store.put(groups_name, std::move(group), project);
  for (const auto* ethertype : {"IPv4", "IPv6"}) {
    put_rule(store, blank_rule(kept.id, "egress", ethertype), project);
  }
  return kept;
}

}  // namespace

std::string default_group_of(Store& store, std::string_view project) {
  for (const auto& [id, group] : store.all(groups_name)) {
    if (group.project == project && group.text("name") == "default") return id;
  }
  auto id = numbered_id(Series::default_group, store.next_number(Series::default_group));
  put_group(store, {{"id", id}, {"name", "default"}, {"description", "Default security group"}},
            project);
  for (const auto* ethertype : {"IPv4", "IPv6"}) {
    auto from_members = blank_rule(id, "ingress", ethertype);
    from_members["remote_group_id"] = id;
    put_rule(store, std::move(from_members), project);
  }
  return id;
}

Response create_group(const Exchange& exchange) {
  const auto asked = exchange.body["security_group"];
  if (text::equal_ignoring_case(asked["name"].text(), "default")) {
    return refuse_as_neutron(409, "SecurityGroupDefaultAlreadyExists",
                             "Default security group already exists.");
  }
  if (auto refusal = check_neutron_quota(exchange, groups_name)) return *std::move(refusal);
  json::Object body;
  copy_members(asked, {"name", "description", "stateful"}, body);
  auto& group = put_group(exchange.store, std::move(body), exchange.project);
  exchange.store.apply_lag(Service::network, group);
  return reply_with(201, "security_group", group.body());
}

Response create_rules(const Exchange& exchange) {
  auto& store = exchange.store;
  const bool bulk = exchange.body["security_group_rules"].is_array();
  auto asked = exchange.body["security_group_rules"].items();
  if (!bulk) asked.push_back(exchange.body["security_group_rule"]);

  std::map<std::string, std::string> ids_by_key;
  for (const auto& [id, rule] : store.all(rules_name)) ids_by_key[rule_key(rule.body())] = id;
  std::vector<json::Object> rules;
  for (const auto one : asked) {
    auto rule = read_rule(exchange, one);
    if (!rule) return rule.error();
    if (const auto [twin, is_new] = ids_by_key.emplace(rule_key(*rule), ""); !is_new) {
      if (twin->second.empty()) {
        return refuse_as_neutron(409, "DuplicateSecurityGroupRuleInPost",
                                 "Duplicate Security Group Rule in POST.");
      }
      return refuse_as_neutron(
          409, "SecurityGroupRuleExists",
          fmt::format("Security group rule already exists. Rule id is {}.", twin->second));
    }
    rules.push_back(*std::move(rule));
  }
  if (auto refusal = check_neutron_quota(exchange, rules_name, rules.size())) {
    return *std::move(refusal);
  }
  json::Array made;
  for (auto& rule : rules)
    made.push_back(put_rule(store, std::move(rule), exchange.project).body());
  if (bulk) return reply_with(201, "security_group_rules", std::move(made));
  return reply_with(201, "security_group_rule", made.front());
}

Refusal check_group_deletion(Store& store, const Item& group) {
  for (const auto& [id, port] : store.all("ports")) {
    if (has_text(array_at(port.body(), "security_groups"), group.id)) {
      return refuse_as_neutron(409, "SecurityGroupInUse",
                               fmt::format("Security Group {} in use.", group.id));
    }
  }
  if (group.text("name") != "default" || store.options.admin) return std::nullopt;
  return refuse_as_neutron(409, "SecurityGroupCannotRemoveDefault",
                           "Insufficient rights for removing default security group.");
}

void erase_group(Store& store, const std::string& id) {
  store.erase(groups_name, id);
  for (const auto* key : {"security_group_id", "remote_group_id"}) {
    for (const auto& rule : store.ids_where(rules_name, key, id)) erase_rule(store, rule);
  }
}

void erase_rule(Store& store, const std::string& id) {
  const std::string group(store.all(rules_name).at(id).text("security_group_id"));
  store.erase(rules_name, id);
  show_rules_in_group(store, group);
}

void show_rules_in_group(Store& store, std::string_view id) {
  auto* group = store.find(groups_name, id);
  if (group == nullptr) return;
  auto& shown = store.revise(*group)["security_group_rules"].emplace_array();
  for (const auto& [rule_id, rule] : store.all(rules_name)) {
    if (rule.text("security_group_id") == id) shown.push_back(rule.body());
  }
}

}  // namespace davit::testing::fake_openstack
