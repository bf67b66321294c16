#include "own_ports.hpp"

#include <algorithm>
#include <map>

#include "marks.hpp"
#include "owned.hpp"

namespace davit::openstack {
namespace {

/// A port may date from an earlier spec, such as one with a reference that has been put right.
bool port_fits(const PortRecord& port, const InstanceSpec& spec, std::size_t position) {
  const auto& interface = spec.interfaces[position];
  const auto as_asked = [&](const PortRecord::FixedIp& fixed) {
    return (interface.subnet.empty() || fixed.subnet_id == interface.subnet) &&
           (interface.address.empty() ||
            IpAddress::parse(fixed.address) == IpAddress::parse(interface.address));
  };
  const auto is_applied = [&](const std::string& group) {
    return std::ranges::count(port.security_groups, group) > 0;
  };
  const bool any_address = interface.subnet.empty() && interface.address.empty();
  return port.position == static_cast<int>(position) && port.network_id == interface.network &&
         (any_address || std::ranges::any_of(port.fixed_ips, as_asked)) &&
         std::ranges::all_of(spec.security_groups, is_applied);
}

Call port_create_call(const InstanceSpec& spec, std::size_t position, const OwnerMark& owner,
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
  Call call{.service = Service::network, .path = {"ports"}};
  call.body["port"] = std::move(port);
  return call;
}

}  // namespace

Task<std::vector<PortRecord>> list_marked_ports(Client client, OwnerMark owner) {
  std::map<std::pair<std::string, std::string>, PortRecord> by_age;
  const ItemVisitor keep = [&](json::View port) {
    by_age[{port["created_at"].text(), port["id"].text()}] = PortRecord::read(port);
  };
  DAVIT_CO_CHECK(co_await visit_marked(client, ResourceKind::port, only(owner), keep));
  std::vector<PortRecord> ports;
  ports.reserve(by_age.size());
  for (auto& [age, port] : by_age) ports.push_back(std::move(port));
  co_return ports;
}

Task<std::vector<std::string>> ensure_ports(Client client, InstanceSpec spec, OwnerMark owner,
                                            json::Object options, std::vector<PortRecord> marked) {
  std::vector<std::string> ids(spec.interfaces.size());
  for (std::size_t position = 0; position < ids.size(); ++position) {
    const auto found = std::ranges::find_if(
        marked, [&](const PortRecord& port) { return port_fits(port, spec, position); });
    if (found == marked.end()) continue;
    ids[position] = found->id;
    marked.erase(found);
  }
  // First, since a spare may hold the very address that a new port asks for.
  for (const auto& spare : marked) {
    DAVIT_CO_CHECK(co_await delete_marked(client, ResourceKind::port, spare.id));
  }
  for (std::size_t position = 0; position < ids.size(); ++position) {
    if (!ids[position].empty()) continue;
    const auto call = port_create_call(spec, position, owner, options);
    const auto made = co_await client.create(call, "port");
    if (!made) co_return fail(made.error().within(fmt::format("interfaces[{}]", position)));
    ids[position] = made->root()["port"]["id"].text();
  }
  co_return ids;
}

}  // namespace davit::openstack
