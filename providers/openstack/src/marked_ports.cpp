#include "creation.hpp"

namespace davit::openstack {
namespace {

bool has_options(const MarkedPort& port, const json::Object& options) {
  std::set<std::string> allowed;
  if (const auto* pairs = options.if_contains("allowed_address_pairs")) {
    for (const auto& pair : pairs->as_array()) allowed.emplace(pair.at("ip_address").as_string());
  }
  const auto* vnic_type = options.if_contains("binding:vnic_type");
  // Where none is asked for, it is the network's.
  const auto* security = options.if_contains("port_security_enabled");
  return port.allowed_addresses == allowed &&
         port.vnic_type == (vnic_type != nullptr ? vnic_type->as_string().c_str() : "normal") &&
         (security == nullptr || port.port_security == security->as_bool());
}

/// A port may date from an earlier spec, such as one with a reference that has been put right.
bool port_fits(const MarkedPort& marked, const InstanceSpec& spec, std::size_t position) {
  const auto& port = marked.record;
  const auto& interface = spec.interfaces[position];
  const auto as_asked = [&](const PortRecord::FixedIp& fixed) {
    return (interface.subnet.empty() || fixed.subnet_id == interface.subnet) &&
           (interface.address.empty() ||
            IpAddress::parse(fixed.address) == IpAddress::parse(interface.address));
  };
  const bool any_address = interface.subnet.empty() && interface.address.empty();
  const std::set groups(spec.security_groups.begin(), spec.security_groups.end());
  return port.position == static_cast<int>(position) && port.network_id == interface.network &&
         (any_address || std::ranges::any_of(port.fixed_ips, as_asked)) &&
         (groups.empty() || marked.security_groups == groups);
}

json::Object port_request(const InstanceSpec& spec, std::size_t position, const OwnerMark& owner,
                          json::Object port) {
  const auto& interface = spec.interfaces[position];
  port["name"] = port_name(spec.name, position);
  port["description"] = mark_as_description(owner);
  port["network_id"] = interface.network;
  json::Object fixed;
  if (!interface.subnet.empty()) fixed["subnet_id"] = interface.subnet;
  if (const auto address = IpAddress::parse(interface.address)) {
    fixed["ip_address"] = address->to_string();
  }
  if (!fixed.empty()) port["fixed_ips"].emplace_array().emplace_back(std::move(fixed));
  if (!spec.security_groups.empty()) {
    port["security_groups"] = json::Array(spec.security_groups.begin(), spec.security_groups.end());
  }
  return port;
}

}  // namespace

Task<std::vector<MarkedPort>> list_marked_ports(Client client, OwnerMark owner) {
  std::vector<MarkedPort> ports;
  const ItemVisitor keep = [&](json::View port) {
    ports.push_back(
        {.record = PortRecord::read(port),
         .created = port["created_at"].text(),
         .vnic_type = std::string(port["binding:vnic_type"].as_string().value_or("normal")),
         .port_security = port["port_security_enabled"].as_bool()});
    auto& marked = ports.back();
    for (const auto id : port["security_groups"].items()) marked.security_groups.insert(id.text());
    for (const auto pair : port["allowed_address_pairs"].items()) {
      marked.allowed_addresses.insert(pair["ip_address"].text());
    }
  };
  DAVIT_CO_CHECK(co_await visit_marked(client, neutron({"ports"}), only(owner), keep));
  std::ranges::sort(ports, {}, [](auto& port) { return std::tie(port.created, port.record.id); });
  co_return ports;
}

Task<json::Array> ensure_ports(Client client, InstanceSpec spec, OwnerMark owner,
                               json::Object options, std::vector<MarkedPort> marked) {
  std::vector<std::string> ids(spec.interfaces.size());
  for (std::size_t position = 0; position < ids.size(); ++position) {
    const auto found = std::ranges::find_if(marked, [&](const MarkedPort& port) {
      return port_fits(port, spec, position) && has_options(port, options);
    });
    if (found == marked.end()) continue;
    ids[position] = found->record.id;
    marked.erase(found);
  }
  // First, since a spare may hold the very address that a new port asks for.
  for (const auto& spare : marked) {
    DAVIT_CO_CHECK(co_await delete_resource(client, ResourceKind::port, spare.record.id));
  }
  json::Array networks;
  for (std::size_t position = 0; position < ids.size(); ++position) {
    if (ids[position].empty()) {
      const auto request = port_request(spec, position, owner, options);
      const auto made = co_await create_marked(client, ResourceKind::port, request, owner);
      if (!made) co_return fail(made.error().within(fmt::format("interfaces[{}]", position)));
      ids[position] = made->root()["port"]["id"].text();
    }
    networks.emplace_back(json::Object{{"port", ids[position]}});
  }
  co_return networks;
}

}  // namespace davit::openstack
