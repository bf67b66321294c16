#include "owned.hpp"

namespace davit::openstack {
namespace {

SecurityRule read_neutron_rule(json::View rule) {
  const auto port = [&](std::string_view key) {
    return rule[key].as_int().transform([](auto number) { return static_cast<int>(number); });
  };
  return {.egress = rule["direction"].text() == "egress",
          .ipv6 = rule["ethertype"].text() == "IPv6",
          .protocol = rule["protocol"].text(),
          .port_min = port("port_range_min"),
          .port_max = port("port_range_max"),
          .remote_cidr = rule["remote_ip_prefix"].text(),
          .remote_group = rule["remote_group_id"].text() + rule["remote_address_group_id"].text(),
          .description = rule["description"].text(),
          .id = rule["id"].text()};
}

json::Object write_neutron_rule(const std::string& group_id, const SecurityRule& rule) {
  json::Object object{{"security_group_id", group_id},
                      {"direction", rule.egress ? "egress" : "ingress"},
                      {"ethertype", rule.ipv6 ? "IPv6" : "IPv4"},
                      {"description", rule.description}};
  if (!rule.protocol.empty()) object["protocol"] = rule.protocol;
  if (rule.port_min) object["port_range_min"] = *rule.port_min;
  if (rule.port_max) object["port_range_max"] = *rule.port_max;
  if (!rule.remote_cidr.empty()) object["remote_ip_prefix"] = rule.remote_cidr;
  if (!rule.remote_group.empty()) object["remote_group_id"] = rule.remote_group;
  return object;
}

SecurityGroupStatus read_group(const Client& client, json::View item) {
  auto group = read_security_group(item);
  group.owner = mark_on(client, Service::network, item);
  return group;
}

}  // namespace

SecurityGroupStatus read_security_group(json::View item) {
  SecurityGroupStatus group{.id = item["id"].text(),
                            .name = item["name"].text(),
                            .created = parse_timestamp(item["created_at"].text())};
  for (const auto rule : item["security_group_rules"].items()) {
    group.rules.push_back(read_neutron_rule(rule));
  }
  return group;
}

Task<std::vector<SecurityGroupStatus>> list_groups(Client client, OwnerFilter filter) {
  std::vector<SecurityGroupStatus> groups;
  const ItemVisitor keep = [&](json::View item) { groups.push_back(read_group(client, item)); };
  DAVIT_CO_CHECK(co_await visit_marked(client, neutron({"security-groups"}), filter, keep));
  co_return groups;
}

Task<std::optional<SecurityGroupStatus>> find_group(Client client, std::string id) {
  DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists(neutron({"security-groups", id})));
  if (!reply) co_return std::nullopt;
  co_return read_group(client, reply->root()["security_group"]);
}

Task<SecurityGroupStatus> create_group(Client client, std::string name, OwnerMark owner) {
  const json::Object group{{"name", name}, {"description", mark_as_description(owner)}};
  DAVIT_CO_TRY(const auto made, co_await client.create(neutron({"security-groups"}), group));
  co_return read_group(client, made.root()["security_group"]);
}

Task<void> add_rules(Client client, std::string group_id, std::vector<SecurityRule> rules) {
  Call call{.service = Service::network, .method = "POST", .path = {"security-group-rules"}};
  auto& list = call.body["security_group_rules"].emplace_array();
  for (const auto& rule : rules) list.emplace_back(write_neutron_rule(group_id, rule));
  DAVIT_CO_TRY(auto reply, co_await client.send(std::move(call)));
  if (!reply.refusal) co_return ok();
  auto& error = reply.refusal->error;
  if (reply.refusal->kind == "SecurityGroupRuleExists") error.code = Code::already_exists;
  if (reply.refusal->kind == "SecurityGroupNotFound") error.code = Code::invalid_argument;
  co_return fail(error);
}

Task<void> remove_rules(Client client, std::vector<SecurityRule> rules) {
  for (const auto& rule : rules) {
    DAVIT_CO_CHECK(co_await client.remove(neutron({"security-group-rules", rule.id})));
  }
  co_return ok();
}

// Neutron deletes the rules that name it, and answers 409 while a port has it.
Task<bool> delete_group(Client client, std::string id) {
  co_return co_await client.remove(neutron({"security-groups", id}));
}

}  // namespace davit::openstack
