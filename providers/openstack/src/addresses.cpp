#include "addresses.hpp"

#include <algorithm>
#include <tuple>

namespace davit::openstack {
namespace {

/// An address, and what Nova and Neutron together know of it.
struct ReportedAddress {
  IpAddress ip;
  std::string network;
  std::string network_id;
  int interface_index = 0;
  bool floating = false;

  [[nodiscard]] InstanceAddress as_address(AddressType type) const {
    return {.type = type,
            .address = ip.to_string(),
            .network = network,
            .network_id = network_id,
            .interface_index = interface_index};
  }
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
Result<std::vector<ReportedAddress>> named_addresses(const ServerRecord& server,
                                                     const std::vector<PortRecord>& ports,
                                                     const std::vector<Subport>& subports) {
  std::vector<ReportedAddress> entries;
  for (const auto& entry : server.addresses) {
    DAVIT_TRY(const auto ip, parse_reported_ip(entry.address));
    const auto* port = port_behind(entry, ip, ports);
    entries.push_back({.ip = ip,
                       .network = entry.network,
                       .network_id = port != nullptr ? port->network_id : "",
                       .interface_index = interface_index_of(port, ports),
                       .floating = entry.floating});
  }
  for (const auto& [port, network] : subports) {
    for (const auto& fixed : port.fixed_ips) {
      DAVIT_TRY(const auto ip, parse_reported_ip(fixed.address));
      // After every port, so that a trunk never supplies the primary address.
      entries.push_back({.ip = ip,
                         .network = network,
                         .network_id = port.network_id,
                         .interface_index = static_cast<int>(ports.size())});
    }
  }
  std::ranges::sort(entries, {}, [](const ReportedAddress& reported) {
    return std::tie(reported.network, reported.ip, reported.floating, reported.network_id);
  });
  return entries;
}

class AddressList {
 public:
  explicit AddressList(bool ipv6_disabled) : ipv6_disabled_(ipv6_disabled) {}

  /// Replaces an entry of the same type and value that names no network.
  void add(AddressType type, const ReportedAddress& reported) {
    if (ipv6_disabled_ && reported.ip.is_v6()) {
      drop(type, reported, "ipv6-support-disabled");
      return;
    }
    auto address = reported.as_address(type);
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

  void drop(AddressType type, const ReportedAddress& reported, std::string setting) {
    remove(reported.ip);
    auto address = reported.as_address(type);
    std::erase_if(dropped_,
                  [&](const auto& one) { return one.address.address == address.address; });
    dropped_.push_back({.address = std::move(address), .excluded_by = std::move(setting)});
  }

  DerivedAddresses take() { return {std::move(addresses_), std::move(dropped_)}; }

 private:
  bool ipv6_disabled_;
  std::vector<InstanceAddress> addresses_;
  std::vector<UnlistedAddress> dropped_;
};

void classify(const ReportedAddress& reported, const Networking& networking, AddressList& list) {
  const auto is_in = [&](const std::vector<std::string>& networks) {
    return std::ranges::find(networks, reported.network) != networks.end();
  };
  if (reported.floating) {
    list.add(AddressType::external_ip, reported);
  } else if (is_in(networking.public_networks)) {
    list.remove(reported.ip);
    list.add(AddressType::external_ip, reported);
  } else if (networking.internal_networks.empty() || is_in(networking.internal_networks)) {
    list.add(AddressType::internal_ip, reported);
  } else {
    list.drop(AddressType::internal_ip, reported, "internal-network-name");
  }
}

}  // namespace

Result<DerivedAddresses> derive_addresses(const ServerRecord& server,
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
  DAVIT_TRY(const auto entries, named_addresses(server, ports, subports));
  for (const auto& reported : entries) classify(reported, networking, list);

  auto addresses = list.take();
  if (!server.hostname.empty()) {
    addresses.listed.push_back({.type = AddressType::hostname, .address = server.hostname});
  }
  return addresses;
}

}  // namespace davit::openstack
