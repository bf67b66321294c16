#pragma once

#include "operations.hpp"
#include "ports.hpp"

namespace davit::openstack {

inline constexpr std::string_view provider_name = "openstack";

InstanceIdentifier identify_server(const Client& client, std::string id);
/// Why `id` cannot be looked for with this client, if so.
std::optional<NotMine> out_of_reach(const Client& client, const InstanceIdentifier& id);
/// An administrator's token shows the servers of every project.
std::optional<NotMine> of_another_project(const Client& client, const ServerRecord& server);
/// A server shows no mark while its cell is down. A list may also leave such a server out, as it
/// does with 1,000 servers or more.
Result<void> require_cell_up(const ServerRecord& server);

/// Empty only if Nova itself says that there is no such server.
Task<std::optional<ServerRecord>> get_server(Client client, std::string id);
/// `get_server` before a change: fails with `Code::not_mine` outside the client's scope.
Task<std::optional<ServerRecord>> get_own_server(Client client, InstanceIdentifier id);
/// The same, and fails with `Code::not_found` if there is none.
Task<ServerRecord> require_server(Client client, InstanceIdentifier id);

using ServerPredicate = std::function<bool(const ServerRecord&)>;

/// With nothing set, all of the project's servers.
struct ServerFilter {
  /// In any letter case.
  std::optional<std::string> name;
  bool name_is_prefix = false;
  std::string tag;
  ServerPredicate keep;
};

Task<Servers> list_servers(Client client, ServerFilter filter);
/// The wanted servers that the page holds.
Task<Servers> list_server_page(Client client, PageRequest page);

/// The servers that bear `owner`, whose ports are `ports`. One with no tag, such as release 0.1
/// made, is found through those, or by `name` if that is given. With neither, it is found only by
/// its id, or by a removal that lists the project.
Task<Servers> list_marked_servers(Client client, OwnerMark owner, std::vector<MarkedPort> ports,
                                  std::string name);
/// Notes that the server of `owner`, if there is one, is found without a list of the project. For a
/// while, ports with no server then do not make a search read that list.
void note_findable(const Client& client, const OwnerMark& owner);

/// Asks Neutron for the servers' ports, and joins the two.
Task<Statuses> statuses_of(Client client, Servers servers);

}  // namespace davit::openstack
