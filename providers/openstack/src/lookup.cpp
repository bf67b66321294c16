#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/quote.hpp>

#include "servers.hpp"

namespace davit::openstack {
namespace {

template <class T>
Task<void> keep_outcome(Task<T> task, Result<T>& outcome) {
  outcome = co_await std::move(task);
  co_return ok();
}

/// The id stands in for the name of a flavor that was deleted or is hidden from the project.
Task<std::string> flavor_name_of(Client client, std::string id) {
  auto& known = client.facts().flavor_name_by_id;
  if (known.contains(id)) co_return known[id];
  DAVIT_CO_TRY(const auto turn, co_await client.facts().flavor_lock.acquire());
  if (known.contains(id)) co_return known[id];

  DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists({.path = {"flavors", id}}));
  co_return known[id] = reply ? reply->root()["flavor"]["name"].text() : id;
}

/// Empty if no flavor has that name any more.
Task<std::string> flavor_id_of(Client client, std::string name) {
  auto& known = client.facts().flavor_id_by_name;
  if (known.contains(name)) co_return known[name];
  DAVIT_CO_TRY(const auto turn, co_await client.facts().flavor_lock.acquire());
  if (known.contains(name)) co_return known[name];

  const ItemVisitor remember = [&](json::View flavor) {
    known[flavor["name"].text()] = flavor["id"].text();
  };
  DAVIT_CO_CHECK(co_await client.list({.path = {"flavors"}}, remember));
  co_return known[name];
}

Result<InstanceStatus> make_status(const Client& client, ServerRecord server,
                                   std::vector<PortRecord> ports, NetworkDetails& details) {
  InstanceStatus::Fields fields{.identifier = identify_server(client, server.id),
                                .name = server.name,
                                .state = server.state(),
                                .native_state = server.native_state(),
                                .machine_type = server.flavor_name,
                                .machine_type_id = server.flavor_id,
                                .zone = server.zone,
                                .owner = server.owner,
                                .created = server.created,
                                .metadata = std::move(server.metadata),
                                .may_be_copy = server.may_be_copy};
  if (!server.fault.empty()) fields.fault = kit::quotable(server.fault, client.secrets());
  // Neutron's half alone would be a shorter list, and one that `[Networking]` cannot filter.
  if (server.partial) return InstanceStatus::make(std::move(fields));
  std::ranges::sort(ports, {}, &PortRecord::id);
  const auto added = add_addresses(server, ports, details, client.config().networking, fields);
  if (!added) return fail(added.error().within("server " + server.id));
  return InstanceStatus::make(std::move(fields));
}

Task<Statuses> join_ports(Client client, Servers servers, PortsByServer ports) {
  DAVIT_CO_TRY(auto details, co_await find_network_details(client, servers, ports));
  Statuses statuses;
  statuses.reserve(servers.size());
  for (auto& server : servers) {
    if (server.flavor_name.empty() && !server.flavor_id.empty()) {
      DAVIT_CO_TRY(server.flavor_name, co_await flavor_name_of(client, server.flavor_id));
    } else if (server.flavor_id.empty() && !text::is_label_value(server.flavor_name)) {
      DAVIT_CO_TRY(server.flavor_id, co_await flavor_id_of(client, server.flavor_name));
    }
    client.known_servers().note(server, client.clock().now());
    // Each record is freed as its status is made.
    auto own = std::move(ports[server.id]);
    DAVIT_CO_TRY(const auto status,
                 make_status(client, std::move(server), std::move(own), details));
    statuses.push_back(status);
  }
  co_return statuses;
}

Task<void> ask_nova(TaskGroup& group, Task<Servers> servers, Task<void> ports, Servers& found) {
  group.add(std::move(ports));
  DAVIT_CO_TRY(found, co_await std::move(servers));
  if (found.empty()) group.stop();
  co_return ok();
}

/// Runs `asking` and `ports_of` at once. If the first fails or finds none, the second is not waited
/// for, so an absence never depends on Neutron.
Task<Statuses> beside_ports(Client client, Task<Servers> asking,
                            std::optional<std::vector<std::string>> ids) {
  Servers servers;
  Result<PortsByServer> ports;
  TaskGroup group;
  auto listing = keep_outcome(ports_of(client, std::move(ids)), ports);
  DAVIT_CO_CHECK(
      co_await group.run(ask_nova(group, std::move(asking), std::move(listing), servers)));
  if (servers.empty()) co_return Statuses();
  if (!ports) co_return fail(ports.error());
  co_return co_await join_ports(client, std::move(servers), *std::move(ports));
}

Task<Servers> get_unless_foreign(Client client, std::string id, std::optional<NotMine>& foreign) {
  DAVIT_CO_TRY(const auto server, co_await get_server(client, id));
  if (server) foreign = of_another_project(client, *server);
  co_return server && !foreign ? Servers(1, *server) : Servers();
}

}  // namespace

Task<Statuses> statuses_of(Client client, Servers servers) {
  std::vector<std::string> ids;
  ids.reserve(servers.size());
  for (const auto& server : servers) ids.push_back(server.id);
  DAVIT_CO_TRY(auto ports, co_await ports_of(client, std::move(ids)));
  co_return co_await join_ports(client, std::move(servers), std::move(ports));
}

Task<Lookup> find_instance(Client client, InstanceIdentifier id) {
  auto foreign = out_of_reach(client, id);
  if (foreign) co_return *foreign;
  auto asking = get_unless_foreign(client, id.id, foreign);
  DAVIT_CO_TRY(const auto found, co_await beside_ports(client, std::move(asking),
                                                       std::vector(1, text::to_lower(id.id))));
  if (foreign) co_return *foreign;
  co_return found.empty() ? Lookup(Absent{client.scope()}) : found.front();
}

Task<Statuses> list_instances(Client client, InstanceFilter filter) {
  Servers servers;
  if (filter.owner) {
    DAVIT_CO_TRY(auto ports, co_await list_marked_ports(client, *filter.owner));
    DAVIT_CO_TRY(servers, co_await list_marked_servers(client, *filter.owner, std::move(ports),
                                                       filter.name.value_or("")));
  } else if (filter.name || filter.short_name) {
    const ServerFilter by_name{.name = filter.name ? filter.name : filter.short_name,
                               .name_is_prefix = !filter.name};
    DAVIT_CO_TRY(servers, co_await list_servers(client, by_name));
  } else {
    co_return co_await beside_ports(client, list_servers(client, {}), std::nullopt);
  }
  co_return co_await statuses_of(client, std::move(servers));
}

Task<Statuses> read_instance_page(Client client, PageRequest page) {
  auto ids = page.ids;
  return beside_ports(client, list_server_page(client, std::move(page)), std::move(ids));
}

}  // namespace davit::openstack
