#pragma once

#include <algorithm>

#include "client.hpp"
#include "records.hpp"

// Neutron's half of what is known of a server.
namespace davit::openstack {

/// Neutron answers 414 to about 170 ids in one URL.
inline constexpr std::size_t ids_per_request = 120;

/// By the id of their server.
using PortsByServer = std::map<std::string, std::vector<PortRecord>>;

/// Lists a collection for the items whose `field` is one of `values`. With none, it asks nothing.
Task<void> list_where(Client client, Call call, std::string field, std::vector<std::string> values,
                      ItemVisitor visit);

/// The ports of those servers, or else of all.
Task<PortsByServer> ports_of(Client client, std::optional<std::vector<std::string>> server_ids);

/// A port that bears an owner mark, with all that a spec may have asked of it.
struct MarkedPort {
  PortRecord record;
  std::string created;
  std::set<std::string> security_groups;
  std::set<std::string> allowed_addresses;
  std::string vnic_type;
  std::optional<bool> port_security;
};

/// Oldest first.
Task<std::vector<MarkedPort>> list_marked_ports(Client client, OwnerMark owner);

/// What Nova does not show, each by its id.
struct NetworkDetails {
  /// The ports that trunks carry.
  std::map<std::string, PortRecord> subports;
  std::map<std::string, std::string> network_names;
};

/// It seldom needs a request.
Task<NetworkDetails> find_network_details(Client client, const Servers& servers,
                                          PortsByServer& ports);
/// Gives `fields` the server's addresses, under the rules of upstream's cloud controller manager.
Result<void> add_addresses(const ServerRecord& server, const std::vector<PortRecord>& ports,
                           NetworkDetails& details, const Networking& networking,
                           InstanceStatus::Fields& fields);

inline bool is_among(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

bool gives_internal_ip(const Networking& networking, const std::string& network);

}  // namespace davit::openstack
