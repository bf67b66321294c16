#pragma once

#include <map>
#include <string>
#include <vector>

#include "addresses.hpp"
#include "client.hpp"

namespace davit::openstack {

/// By the id of their server.
using PortsByServer = std::map<std::string, std::vector<PortRecord>>;

/// Neutron answers 414 to about 170 ids in one URL.
inline constexpr std::size_t ids_per_request = 120;

/// Lists the Neutron collection of `call` for the items whose `field` is one of `values`.
Task<void> list_where(Client client, Call call, std::string field, std::vector<std::string> values,
                      ItemVisitor visit);

/// The ports of at least those servers, by whichever kind of request is cheaper.
Task<PortsByServer> ports_of(Client client, std::vector<std::string> server_ids);
Task<PortsByServer> ports_of_project(Client client);

/// Whether one list of the project's ports beats asking for those of `count` servers.
bool lists_all_ports(const ProjectFacts& facts, std::size_t count);

/// By id. Makes no request if `ids` is empty.
Task<std::map<std::string, std::string>> network_names(Client client, std::vector<std::string> ids);

/// By their own id. Makes no request if `ids` is empty.
Task<std::map<std::string, Subport>> find_subports(Client client, std::vector<std::string> ids);

}  // namespace davit::openstack
