#include "wire.hpp"

#include "../owned.hpp"

namespace davit::openstack::balancer {
namespace {

/// Upstream leaves an empty tag where it removes the last.
Strings strings_in(json::View list) {
  Strings strings;
  for (const auto item : list.items()) {
    if (auto one = item.text(); !one.empty()) strings.push_back(std::move(one));
  }
  return strings;
}

Strings sorted(Strings strings) {
  std::ranges::sort(strings);
  return strings;
}

json::Object fields_of(json::View item) {
  auto value = item.to_value();
  return value.is_object() ? std::move(value.get_object()) : json::Object();
}

std::string balancer_of(json::View child) {
  const auto parents = child["loadbalancers"].items();
  return parents.empty() ? "" : parents.front()["id"].text();
}

int port_of(json::View child) {
  return static_cast<int>(child["protocol_port"].as_int().value_or(0));
}

/// A null means the default, which some requests take only by leaving the field out.
json::Object with_fields(json::Object object, const json::Object& fields) {
  for (const auto& [key, value] : fields) {
    if (!value.is_null()) object[key] = value;
  }
  return object;
}

}  // namespace

json::Object wrapped(std::string_view key, json::Value fields) {
  json::Object body;
  body[key] = std::move(fields);
  return body;
}

json::Array as_array(const Strings& strings) {
  json::Array array;
  for (const auto& one : strings) array.emplace_back(one);
  return array;
}

Balancer Balancer::read(json::View item) {
  return {.id = item["id"].text(),
          .name = item["name"].text(),
          .description = item["description"].text(),
          .status = item["provisioning_status"].text(),
          .provider = item["provider"].text(),
          .address = IpAddress::parse(item["vip_address"].text()),
          .port_id = item["vip_port_id"].text(),
          .subnet_id = item["vip_subnet_id"].text(),
          .network_id = item["vip_network_id"].text(),
          .flavor_id = item["flavor_id"].text(),
          .zone = item["availability_zone"].text(),
          .tags = sorted(strings_in(item["tags"])),
          .enabled = item["admin_state_up"].as_bool().value_or(true),
          .listener_count = item["listeners"].items().size(),
          .created = parse_timestamp(item["created_at"].text())};
}

bool Listener::collides_with(const Listener& other) const {
  const auto is_tcp = [](const std::string& name) { return name != "UDP" && name != "SCTP"; };
  return port == other.port &&
         (protocol == other.protocol || (is_tcp(protocol) && is_tcp(other.protocol)));
}

Listener Listener::read(json::View item) {
  Listener listener{.id = item["id"].text(),
                    .name = item["name"].text(),
                    .balancer_id = balancer_of(item),
                    .protocol = item["protocol"].text(),
                    .port = port_of(item),
                    .pool_id = item["default_pool_id"].text(),
                    .tags = strings_in(item["tags"]),
                    .fields = fields_of(item)};
  auto ranges = strings_in(item["allowed_cidrs"]);
  for (auto& range : ranges) {
    if (const auto cidr = Cidr::parse(range)) range = cidr->to_string();
  }
  listener.fields["allowed_cidrs"] = as_array(sorted(std::move(ranges)));
  listener.fields["insert_headers"] = fields_of(item["insert_headers"]);
  return listener;
}

Pool Pool::read(json::View item) {
  Pool pool{.id = item["id"].text(),
            .name = item["name"].text(),
            .balancer_id = balancer_of(item),
            .protocol = item["protocol"].text(),
            .status = item["provisioning_status"].text(),
            .monitor_id = item["healthmonitor_id"].text(),
            .has_listener = !item["listeners"].items().empty(),
            .fields = fields_of(item)};
  if (const auto type = item["session_persistence"]["type"]; type.exists()) {
    pool.fields["session_persistence"] = wrapped("type", type.to_value());
  }
  return pool;
}

Monitor Monitor::read(json::View item) {
  return {.id = item["id"].text(),
          .name = item["name"].text(),
          .type = item["type"].text(),
          .fields = fields_of(item)};
}

Member Member::read(json::View item) {
  const auto address = IpAddress::parse(item["address"].text());
  return {.id = item["id"].text(),
          .name = item["name"].text(),
          .address = address ? address->to_string() : item["address"].text(),
          .port = port_of(item),
          .subnet_id = item["subnet_id"].text(),
          .fields = fields_of(item)};
}

json::Object to_json(const Listener& listener) {
  json::Object object{
      {"name", listener.name}, {"protocol", listener.protocol}, {"protocol_port", listener.port}};
  if (!listener.tags.empty()) object["tags"] = as_array(listener.tags);
  return with_fields(std::move(object), listener.fields);
}

json::Object to_json(const Pool& pool) {
  return with_fields({{"name", pool.name}, {"protocol", pool.protocol}}, pool.fields);
}

json::Object to_json(const Monitor& monitor) {
  return with_fields({{"name", monitor.name}, {"type", monitor.type}}, monitor.fields);
}

json::Object to_json(const Member& member) {
  json::Object object{
      {"name", member.name}, {"address", member.address}, {"protocol_port", member.port}};
  if (!member.subnet_id.empty()) object["subnet_id"] = member.subnet_id;
  return with_fields(std::move(object), member.fields);
}

json::Array to_json(const std::vector<Member>& members) {
  json::Array array;
  for (const auto& member : members) array.emplace_back(to_json(member));
  return array;
}

ExternalNetwork ExternalNetwork::read(json::View item) {
  return {.id = item["id"].text(), .subnet_ids = strings_in(item["subnets"])};
}

Subnet Subnet::read(json::View item) {
  return {.id = item["id"].text(),
          .name = item["name"].text(),
          .network_id = item["network_id"].text(),
          .cidr = Cidr::parse(item["cidr"].text()),
          .tags = strings_in(item["tags"])};
}

Port Port::read(json::View item) {
  return {PortRecord::read(item), strings_in(item["security_groups"]),
          item["port_security_enabled"].as_bool().value_or(true), item["revision_number"].as_int()};
}

http::Query Port::fields() {
  auto query = PortRecord::fields();
  for (const auto* field : {"security_groups", "port_security_enabled", "revision_number"}) {
    query.emplace_back("fields", field);
  }
  return query;
}

Group Group::read(json::View item) {
  Group group{read_security_group(item)};
  group.owner = mark_in_suffix(item["description"].text());
  return group;
}

}  // namespace davit::openstack::balancer
