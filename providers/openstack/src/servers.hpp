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

/// Empty only if Nova itself says that there is no such server.
Task<std::optional<ServerRecord>> get_server(Client client, std::string id);
/// `get_server` before a change: fails with `Code::not_mine` outside the client's scope.
Task<std::optional<ServerRecord>> get_own_server(Client client, InstanceIdentifier id);

using ServerPredicate = std::function<bool(const ServerRecord&)>;
enum class NameMatch { whole, prefix };

/// The project's servers that pass `keep`, and that have `name`, in any letter case, if it is set.
Task<std::vector<ServerRecord>> list_servers(Client client, std::optional<std::string> name,
                                             ServerPredicate keep,
                                             NameMatch match = NameMatch::whole);
Task<std::vector<std::string>> list_server_ids(Client client);
/// Whatever their names. Fails while a cell is down, since its servers show no mark.
Task<std::vector<ServerRecord>> list_marked_servers(Client client, OwnerMark owner);

Task<void> delete_server(Client client, InstanceIdentifier id);
Task<void> set_server_power(Client client, InstanceIdentifier id, bool on);

}  // namespace davit::openstack
