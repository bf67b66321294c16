#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/answers.hpp>

#include "client.hpp"
#include "records.hpp"

namespace davit::openstack {

inline constexpr std::string_view provider_name = "openstack";

InstanceIdentifier identify_server(const Client& client, std::string id);
/// Why `id` cannot be looked for with this client, if so.
std::optional<NotMine> out_of_reach(const Client& client, const InstanceIdentifier& id);
/// An administrator's token shows the servers of every project.
std::optional<NotMine> of_another_project(const Client& client, const ServerRecord& server);
/// A server shows no mark while its cell is down.
Result<void> require_cell_up(const ServerRecord& server);

/// Empty only if Nova itself says that there is no such server.
Task<std::optional<ServerRecord>> get_server(Client client, std::string id);
/// `get_server` before a change: fails with `Code::not_mine` outside the client's scope.
Task<std::optional<ServerRecord>> get_own_server(Client client, InstanceIdentifier id);

using ServerPredicate = std::function<bool(const ServerRecord&)>;

/// With nothing set, all of the project's servers.
struct ServerFilter {
  /// In any letter case.
  std::optional<std::string> name;
  bool name_is_prefix = false;
  std::string tag;
  ServerPredicate keep;
};

Task<std::vector<ServerRecord>> list_servers(Client client, ServerFilter filter);
Task<std::vector<std::string>> list_server_ids(Client client);

/// False if Nova says that there is no such server. With an `owner`, it must bear that mark.
Task<bool> delete_server(Client client, InstanceIdentifier id, std::optional<OwnerMark> owner);
Task<void> set_server_power(Client client, InstanceIdentifier id, bool on);

}  // namespace davit::openstack
