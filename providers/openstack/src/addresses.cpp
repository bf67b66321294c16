#include <tuple>

#include "ports.hpp"

namespace davit::openstack {
namespace {

/// Interfaces added after the creation follow those of the spec.
int interface_index_of(const PortRecord* port, const std::vector<PortRecord>& ports) {
  if (port != nullptr && port->position) return *port->position;
  return static_cast<int>(
      std::ranges::count_if(ports, [](const auto& other) { return other.position.has_value(); }));
}

/// Whether one of `entries` has that address, in any spelling.
bool holds_ip(const auto& entries, const std::string& address) {
  const auto ip = IpAddress::parse(address);
  return std::ranges::any_of(entries,
                             [&](auto& one) { return IpAddress::parse(one.address) == ip; });
}

const PortRecord* port_behind(const ServerAddress& entry, const std::vector<PortRecord>& ports) {
  for (const auto& port : ports) {
    if (!entry.mac.empty() && port.mac != entry.mac) continue;
    if (entry.floating ? !entry.mac.empty() : holds_ip(port.fixed_ips, entry.address)) return &port;
  }
  return nullptr;
}

/// `[Networking]` goes by the names of networks, which come with Nova's addresses. Nova shows none
/// early in a build, and those of a new port late, so Neutron is asked for the names then.
bool needs_network_name(const ServerRecord& server, const std::string& address,
                        const Networking& networking) {
  return !(networking.internal_networks.empty() && networking.public_networks.empty()) &&
         !server.partial && !holds_ip(server.addresses, address);
}

/// The addresses whose network has a name, in the order in which the rules apply.
std::vector<InstanceAddress> named_addresses(const ServerRecord& server,
                                             const std::vector<PortRecord>& ports,
                                             NetworkDetails& details,
                                             const Networking& networking) {
  std::vector<InstanceAddress> named;
  for (const auto& entry : server.addresses) {
    const auto* port = port_behind(entry, ports);
    named.push_back({.type = entry.floating ? AddressType::external_ip : AddressType::internal_ip,
                     .address = entry.address,
                     .network = entry.network,
                     .network_id = port != nullptr ? port->network_id : "",
                     .interface_index = interface_index_of(port, ports)});
  }
  const auto add = [&](const std::string& address, const std::string& network_id, int index) {
    named.push_back({.address = address,
                     .network = details.network_names[network_id],
                     .network_id = network_id,
                     .interface_index = index});
  };
  for (const auto& port : ports) {
    for (const auto& fixed : port.fixed_ips) {
      if (!needs_network_name(server, fixed.address, networking)) continue;
      add(fixed.address, port.network_id, interface_index_of(&port, ports));
    }
    // After every port, so that a trunk never supplies the primary address.
    for (const auto& id : port.subport_ids) {
      const auto& subport = details.subports[id];
      for (const auto& fixed : subport.fixed_ips) {
        add(fixed.address, subport.network_id, static_cast<int>(ports.size()));
      }
    }
  }
  std::ranges::sort(named, {}, [](const InstanceAddress& one) {
    return std::tie(one.network, one.type, one.network_id, one.interface_index);
  });
  return named;
}

/// Applies the rules to one report of an address. It may overrule an earlier one.
Result<void> add_report(InstanceAddress report, bool is_named, const Networking& networking,
                        InstanceStatus::Fields& fields) {
  const auto ip = IpAddress::parse(report.address);
  if (!ip) return fail(Code::bad_reply, "'{}' is no IP address", report.address);
  const auto text = report.address = ip->to_string();
  auto& listed = fields.addresses;
  const auto is_it = [&](const InstanceAddress& one) { return one.address == text; };

  std::string excluded_by = networking.ipv6_disabled && ip->is_v6() ? "ipv6-support-disabled" : "";
  if (is_named && report.type == AddressType::internal_ip &&
      !gives_internal_ip(networking, report.network)) {
    std::erase_if(listed, is_it);
    if (is_among(networking.public_networks, report.network)) {
      report.type = AddressType::external_ip;
    } else {
      excluded_by = "internal-network-name";
    }
  }
  const auto same = std::ranges::find_if(
      listed, [&](const InstanceAddress& one) { return is_it(one) && one.type == report.type; });
  if (!excluded_by.empty()) {
    std::erase_if(fields.unlisted_addresses, [&](const auto& one) { return is_it(one.address); });
    fields.unlisted_addresses.push_back({std::move(report), std::move(excluded_by)});
  } else if (same == listed.end()) {
    listed.push_back(std::move(report));
  } else if (same->network.empty()) {
    *same = std::move(report);
  }
  return ok();
}

}  // namespace

bool gives_internal_ip(const Networking& networking, const std::string& network) {
  return !is_among(networking.public_networks, network) &&
         (networking.internal_networks.empty() || is_among(networking.internal_networks, network));
}

Task<NetworkDetails> find_network_details(Client client, const Servers& servers,
                                          PortsByServer& ports) {
  std::vector<std::string> subport_ids;
  std::vector<std::string> network_ids;
  for (const auto& server : servers) {
    for (const auto& port : ports[server.id]) {
      subport_ids.insert(subport_ids.end(), port.subport_ids.begin(), port.subport_ids.end());
      for (const auto& fixed : port.fixed_ips) {
        if (!needs_network_name(server, fixed.address, client.config().networking)) continue;
        network_ids.push_back(port.network_id);
      }
    }
  }
  NetworkDetails details;
  const ItemVisitor keep_port = [&](json::View port) {
    network_ids.push_back(port["network_id"].text());
    details.subports[port["id"].text()] = PortRecord::read(port);
  };
  const ItemVisitor keep_name = [&](json::View network) {
    details.network_names[network["id"].text()] = network["name"].text();
  };
  const auto subports = neutron({"ports"}, PortRecord::fields());
  const auto networks = neutron({"networks"}, {{"fields", "id"}, {"fields", "name"}});
  DAVIT_CO_CHECK(co_await list_where(client, subports, "id", subport_ids, keep_port));
  DAVIT_CO_CHECK(co_await list_where(client, networks, "id", network_ids, keep_name));
  co_return details;
}

Result<void> add_addresses(const ServerRecord& server, const std::vector<PortRecord>& ports,
                           NetworkDetails& details, const Networking& networking,
                           InstanceStatus::Fields& fields) {
  for (const auto& port : ports) {
    if (!port.active) continue;
    for (const auto& fixed : port.fixed_ips) {
      const InstanceAddress report{.address = fixed.address,
                                   .network_id = port.network_id,
                                   .interface_index = interface_index_of(&port, ports)};
      DAVIT_CHECK(add_report(report, false, networking, fields));
    }
  }
  for (const auto& address : server.access_addresses) {
    DAVIT_CHECK(add_report({AddressType::external_ip, address}, false, networking, fields));
  }
  for (auto& report : named_addresses(server, ports, details, networking)) {
    DAVIT_CHECK(add_report(std::move(report), true, networking, fields));
  }
  if (const auto name = fields.metadata.find("hostname"); name != fields.metadata.end()) {
    fields.addresses.push_back({AddressType::hostname, name->second});
  }
  return ok();
}

}  // namespace davit::openstack
