#include "addresses.hpp"

#include <algorithm>
#include <tuple>

namespace davit::openstack {
namespace {

/// An address, and what Nova and Neutron together know of it.
struct Sighting {
  IpAddress ip;
  std::string network;
  std::string network_id;
  int interface_index = 0;
  bool floating = false;
};

Result<IpAddress> parse_reported_ip(const std::string& text) {
  const auto ip = IpAddress::parse(text);
  if (!ip) return fail(Code::bad_reply, "'{}' is no IP address", text);
  return *ip;
}

/// Interfaces added after the creation follow those of the spec.
int interface_index_of(const PortRecord* port, const std::vector<PortRecord>& ports) {
  if (port != nullptr && port->position) return *port->position;
  return static_cast<int>(
      std::ranges::count_if(ports, [](const auto& other) { return other.position.has_value(); }));
}

const PortRecord* port_behind(const ServerAddress& entry, const IpAddress& ip,
                              const std::vector<PortRecord>& ports) {
  for (const auto& port : ports) {
    if (!entry.mac.empty() && port.mac != entry.mac) continue;
    const auto is_it = [&](const auto& fixed) { return IpAddress::parse(fixed.address) == ip; };
    if (entry.floating ? !entry.mac.empty() : std::ranges::any_of(port.fixed_ips, is_it)) {
      return &port;
    }
  }
  return nullptr;
}

/// The addresses whose network has a name, in the order in which the rules apply.
Result<std::vector<Sighting>> named_sightings(const ServerRecord& server,
                                              const std::vector<PortRecord>& ports,
                                              const std::vector<Subport>& subports) {
  std::vector<Sighting> sightings;
  for (const auto& entry : server.addresses) {
    DAVIT_TRY(const auto ip, parse_reported_ip(entry.address));
    const auto* port = port_behind(entry, ip, ports);
    sightings.push_back({.ip = ip,
                         .network = entry.network,
                         .network_id = port != nullptr ? port->network_id : "",
                         .interface_index = interface_index_of(port, ports),
                         .floating = entry.floating});
  }
  for (const auto& [port, network] : subports) {
    for (const auto& fixed : port.fixed_ips) {
      DAVIT_TRY(const auto ip, parse_reported_ip(fixed.address));
      // After every port, so that a trunk never supplies the primary address.
      sightings.push_back({.ip = ip,
                           .network = network,
                           .network_id = port.network_id,
                           .interface_index = static_cast<int>(ports.size())});
    }
  }
  std::ranges::sort(sightings, {}, [](const Sighting& sighting) {
    return std::tie(sighting.network, sighting.ip, sighting.floating, sighting.network_id);
  });
  return sightings;
}

class AddressList {
 public:
  explicit AddressList(bool ipv6_disabled) : ipv6_disabled_(ipv6_disabled) {}

  /// Replaces an entry of the same type and value that names no network.
  void add(AddressType type, const Sighting& sighting) {
    if (ipv6_disabled_ && sighting.ip.is_v6()) return;
    InstanceAddress address{.type = type,
                            .address = sighting.ip.to_string(),
                            .network = sighting.network,
                            .network_id = sighting.network_id,
                            .interface_index = sighting.interface_index};
    const auto same = std::ranges::find_if(addresses_, [&](const auto& other) {
      return other.type == type && other.address == address.address;
    });
    if (same == addresses_.end()) {
      addresses_.push_back(std::move(address));
    } else if (same->network.empty()) {
      *same = std::move(address);
    }
  }

  void remove(const IpAddress& ip) {
    std::erase_if(addresses_,
                  [text = ip.to_string()](const auto& entry) { return entry.address == text; });
  }

  std::vector<InstanceAddress> take() { return std::move(addresses_); }

 private:
  bool ipv6_disabled_;
  std::vector<InstanceAddress> addresses_;
};

void classify(const Sighting& sighting, const Networking& networking, AddressList& list) {
  const auto is_in = [&](const std::vector<std::string>& networks) {
    return std::ranges::find(networks, sighting.network) != networks.end();
  };
  if (sighting.floating) {
    list.add(AddressType::external_ip, sighting);
  } else if (is_in(networking.public_networks)) {
    list.remove(sighting.ip);
    list.add(AddressType::external_ip, sighting);
  } else if (networking.internal_networks.empty() || is_in(networking.internal_networks)) {
    list.add(AddressType::internal_ip, sighting);
  } else {
    list.remove(sighting.ip);
  }
}

}  // namespace

Result<std::vector<InstanceAddress>> derive_addresses(const ServerRecord& server,
                                                      const std::vector<PortRecord>& ports,
                                                      const std::vector<Subport>& subports,
                                                      const Networking& networking) {
  AddressList list(networking.ipv6_disabled);
  for (const auto& port : ports) {
    if (!port.active) continue;
    for (const auto& fixed : port.fixed_ips) {
      DAVIT_TRY(const auto ip, parse_reported_ip(fixed.address));
      list.add(AddressType::internal_ip, {.ip = ip,
                                          .network_id = port.network_id,
                                          .interface_index = interface_index_of(&port, ports)});
    }
  }
  for (const auto& address : server.access_addresses) {
    DAVIT_TRY(const auto ip, parse_reported_ip(address));
    list.add(AddressType::external_ip, {.ip = ip});
  }
  DAVIT_TRY(const auto sightings, named_sightings(server, ports, subports));
  for (const auto& sighting : sightings) classify(sighting, networking, list);

  auto addresses = list.take();
  if (!server.hostname.empty()) {
    addresses.push_back({.type = AddressType::hostname, .address = server.hostname});
  }
  return addresses;
}

}  // namespace davit::openstack
