#include "flavors.hpp"

#include <davit/core/text.hpp>

namespace davit::openstack {
namespace {

/// The id stands in for the name of a flavor that was deleted or is hidden from the project.
Task<std::string> flavor_name_of(Client client, std::string id) {
  auto& known = client.facts().flavor_name_by_id;
  if (known.contains(id)) co_return known[id];
  DAVIT_CO_TRY(const auto turn, co_await client.facts().flavor_lock.acquire());
  if (known.contains(id)) co_return known[id];

  const Call call{.path = {"flavors", id}};
  DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists(call));
  co_return known[id] = reply ? reply->root()["flavor"]["name"].text() : id;
}

/// Empty if no flavor has that name any more.
Task<std::string> flavor_id_of(Client client, std::string name) {
  auto& known = client.facts().flavor_id_by_name;
  if (known.contains(name)) co_return known[name];
  DAVIT_CO_TRY(const auto turn, co_await client.facts().flavor_lock.acquire());
  if (known.contains(name)) co_return known[name];

  const Call call{.path = {"flavors"}};
  const ItemVisitor remember = [&](json::View flavor) {
    known[flavor["name"].text()] = flavor["id"].text();
  };
  DAVIT_CO_CHECK(co_await client.list(call, "flavors", remember));
  co_return known[name];
}

}  // namespace

Task<std::vector<ServerRecord>> with_flavors(Client client, std::vector<ServerRecord> servers) {
  for (auto& server : servers) {
    if (server.flavor_name.empty() && !server.flavor_id.empty()) {
      DAVIT_CO_TRY(server.flavor_name, co_await flavor_name_of(client, server.flavor_id));
    } else if (server.flavor_id.empty() && !text::is_label_value(server.flavor_name)) {
      DAVIT_CO_TRY(server.flavor_id, co_await flavor_id_of(client, server.flavor_name));
    }
  }
  co_return servers;
}

}  // namespace davit::openstack
