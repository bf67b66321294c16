#include "creation.hpp"

namespace davit::openstack {
namespace {

bool has_server(const Servers& servers, const std::string& id) {
  return std::ranges::count(servers, id, &ServerRecord::id) > 0;
}

bool may_bear(const ServerRecord& server, const OwnerMark& owner) {
  return server.partial || server.owner == owner;
}

Task<void> add_listed(Client client, ServerFilter filter, OwnerMark owner, Servers& servers) {
  filter.keep = [&](const ServerRecord& server) {
    return may_bear(server, owner) && !has_server(servers, server.id);
  };
  DAVIT_CO_TRY(const auto listed, co_await list_servers(client, std::move(filter)));
  servers.insert(servers.end(), listed.begin(), listed.end());
  co_return ok();
}

/// A list may leave a server out for a while, so it takes lists well apart to give one up.
void note_unlisted(const Client& client, const OwnerMark& owner) {
  const auto now = client.clock().now();
  auto& unlisted = client.facts().unlisted_since;
  std::erase_if(unlisted,
                [&](const auto& entry) { return now - entry.second > std::chrono::hours(24); });
  const auto since = unlisted.try_emplace(owner, now).first->second;
  if (now - since >= std::chrono::minutes(5)) note_findable(client, owner);
}

}  // namespace

void note_findable(const Client& client, const OwnerMark& owner) {
  client.facts().findable_until[owner] = client.clock().after(std::chrono::minutes(30));
}

Task<Servers> list_marked_servers(Client client, OwnerMark owner, std::vector<MarkedPort> ports,
                                  std::string name) {
  DAVIT_CO_TRY(const int microversion, co_await client.microversion());
  const bool has_tags = microversion >= tags_microversion;
  Servers servers;
  const ServerFilter by_tag{.tag = has_tags ? mark_as_tag(owner) : ""};
  DAVIT_CO_CHECK(co_await add_listed(client, by_tag, owner, servers));
  if (!servers.empty()) note_findable(client, owner);

  std::set<std::string> names;
  if (servers.empty() && !name.empty()) names.insert(std::move(name));
  // A bound port names its server. Nova binds none while it builds, or if that fails, but the
  // port's name starts with the server's.
  for (const auto& port : ports) {
    const auto& device = port.record.device_id;
    if (has_server(servers, device)) continue;
    names.insert(port.record.name.substr(0, port.record.name.rfind('-')));
    if (device.empty()) continue;
    DAVIT_CO_TRY(auto server, co_await get_server(client, device));
    if (server && may_bear(*server, owner) && !of_another_project(client, *server)) {
      servers.push_back(*std::move(server));
      note_findable(client, owner);
    }
  }
  if (!has_tags) names.clear();  // The first list was of the whole project.
  for (const auto& one : names) {
    const bool is_cut = one.ends_with("...");
    const ServerFilter by_name{.name = one.substr(0, one.size() - (is_cut ? 3 : 0)),
                               .name_is_prefix = is_cut};
    DAVIT_CO_CHECK(co_await add_listed(client, by_name, owner, servers));
  }
  auto& findable = client.facts().findable_until;
  std::erase_if(findable, [&](const auto& entry) { return entry.second < client.clock().now(); });
  // The last resort, for a server with no tag and no bound port that has been renamed.
  if (!findable.contains(owner) && has_tags && servers.empty() && !ports.empty()) {
    DAVIT_CO_CHECK(co_await add_listed(client, ServerFilter(), owner, servers));
    if (servers.empty()) note_unlisted(client, owner);
  }
  if (!servers.empty()) client.facts().unlisted_since.erase(owner);
  for (const auto& server : servers) DAVIT_CO_CHECK(require_cell_up(server));
  co_return servers;
}

}  // namespace davit::openstack
