#include "lookup.hpp"

#include <algorithm>
#include <set>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/quote.hpp>

#include "flavors.hpp"
#include "marked_servers.hpp"
#include "ports.hpp"
#include "servers.hpp"

namespace davit::openstack {
namespace {

/// Nova takes about 70 ms to show one server, and 7 ms for each that it lists.
constexpr double cost_per_listed_server = 0.1;
constexpr double cost_of_empty_list = 1.5;
/// Fewer lookups than this could save less than it costs to ask for the project's size.
constexpr std::size_t fewest_lookups_worth_counting = 8;
constexpr Duration count_lifetime = std::chrono::minutes(15);
/// Assumed where Nova will not tell, until a list does.
constexpr std::int64_t assumed_server_count = 500;

template <class T>
Task<void> keep_outcome(Task<T> task, Result<T>& outcome) {
  outcome = co_await std::move(task);
  co_return ok();
}

bool holds_server(const std::optional<ServerRecord>& found) { return found.has_value(); }
bool holds_server(const std::vector<ServerRecord>& found) { return !found.empty(); }

template <class T>
Task<void> ask_nova(TaskGroup& group, Task<T> servers, Task<void> ports, T& found) {
  group.add(std::move(ports));
  DAVIT_CO_TRY(found, co_await std::move(servers));
  if (!holds_server(found)) group.stop();
  co_return ok();
}

/// Runs both at once. If `servers` fails or finds none, `ports` is not waited for, so an absence
/// never depends on Neutron. A failure of `ports` is left in `found_ports`.
template <class T>
Task<T> beside_ports(Task<T> servers, Task<PortsByServer> ports,
                     Result<PortsByServer>& found_ports) {
  T found;
  TaskGroup group;
  auto asking =
      ask_nova(group, std::move(servers), keep_outcome(std::move(ports), found_ports), found);
  DAVIT_CO_CHECK(co_await group.run(std::move(asking)));
  co_return found;
}

Result<InstanceStatus> make_status(const Client& client, ServerRecord server,
                                   const std::vector<PortRecord>& ports,
                                   const std::map<std::string, Subport>& all_subports) {
  InstanceStatus::Fields fields{.identifier = identify_server(client, server.id),
                                .name = server.name,
                                .state = server.state(),
                                .native_state = server.native_state(),
                                .machine_type = server.flavor_name,
                                .machine_type_id = server.flavor_id,
                                .zone = server.zone,
                                .owner = server.owner,
                                .created = server.created,
                                .metadata = std::move(server.metadata)};
  if (!server.fault.empty()) {
    fields.fault = kit::quotable(server.fault, client.secrets());
  }
  // Neutron's half alone would be a shorter list, and one that `[Networking]` cannot filter.
  if (server.partial) return InstanceStatus::make(std::move(fields));

  std::vector<Subport> subports;
  for (const auto& port : ports) {
    for (const auto& id : port.subport_ids) {
      if (all_subports.contains(id)) subports.push_back(all_subports.at(id));
    }
  }
  auto addresses = derive_addresses(server, ports, subports, client.config().networking);
  if (!addresses) return fail(addresses.error().within("server " + server.id));
  fields.addresses = std::move(addresses->listed);
  fields.unlisted_addresses = std::move(addresses->dropped);
  return InstanceStatus::make(std::move(fields));
}

/// `[Networking]` goes by the names of networks, which come with Nova's addresses. Nova shows none
/// early in a build, and those of a new port late, so Neutron is asked for the names then.
Task<void> add_addresses_that_nova_lacks(Client client, std::vector<ServerRecord>& servers,
                                         PortsByServer& ports) {
  const auto& networking = client.config().networking;
  if (networking.internal_networks.empty() && networking.public_networks.empty()) co_return ok();
  std::vector<std::pair<ServerRecord*, ServerAddress>> lacking;
  std::vector<std::string> network_ids;
  for (auto& server : servers) {
    for (const auto& port : ports[server.id]) {
      for (const auto& fixed : port.fixed_ips) {
        const auto is_it = [&](const ServerAddress& shown) {
          return IpAddress::parse(shown.address) == IpAddress::parse(fixed.address);
        };
        if (server.partial || std::ranges::any_of(server.addresses, is_it)) continue;
        lacking.emplace_back(&server, ServerAddress{.address = fixed.address, .mac = port.mac});
        network_ids.push_back(port.network_id);
      }
    }
  }
  DAVIT_CO_TRY(auto names, co_await network_names(client, network_ids));
  for (std::size_t at = 0; at < lacking.size(); ++at) {
    auto& [server, address] = lacking[at];
    address.network = names[network_ids[at]];
    server->addresses.push_back(std::move(address));
  }
  co_return ok();
}

Task<std::vector<InstanceStatus>> join_ports(Client client, std::vector<ServerRecord> servers,
                                             PortsByServer ports) {
  DAVIT_CO_TRY(servers, co_await with_flavors(client, std::move(servers)));
  DAVIT_CO_CHECK(co_await add_addresses_that_nova_lacks(client, servers, ports));
  std::vector<std::string> subport_ids;
  for (const auto& server : servers) {
    auto& own = ports[server.id];
    std::ranges::sort(own, {}, &PortRecord::id);
    for (const auto& port : own) {
      subport_ids.insert(subport_ids.end(), port.subport_ids.begin(), port.subport_ids.end());
    }
  }
  DAVIT_CO_TRY(const auto subports, co_await find_subports(client, std::move(subport_ids)));

  std::vector<InstanceStatus> statuses;
  statuses.reserve(servers.size());
  for (auto& server : servers) {
    // Each record is freed as its status is made.
    const auto own = std::move(ports[server.id]);
    DAVIT_CO_TRY(const auto status, make_status(client, std::move(server), own, subports));
    statuses.push_back(status);
  }
  co_return statuses;
}

Task<std::vector<InstanceStatus>> list_beside_ports(Client client, ServerPredicate keep,
                                                    Task<PortsByServer> ports) {
  Result<PortsByServer> found_ports;
  auto listing = list_servers(client, {.keep = std::move(keep)});
  DAVIT_CO_TRY(auto servers,
               co_await beside_ports(std::move(listing), std::move(ports), found_ports));
  if (servers.empty()) co_return std::vector<InstanceStatus>();
  if (!found_ports) co_return fail(found_ports.error());
  co_return co_await join_ports(client, std::move(servers), *std::move(found_ports));
}

bool knows_server_count(const Client& client) {
  const auto& counted_at = client.facts().counted_at;
  return counted_at && client.clock().now() - *counted_at < count_lifetime;
}

Task<void> count_servers(Client client) {
  auto& facts = client.facts();
  DAVIT_CO_TRY(const auto turn, co_await facts.count_lock.acquire());
  if (knows_server_count(client)) co_return ok();

  // The lookups that follow will need the microversion.
  const Call call{.path = {"limits"}, .needs_microversion = false};
  Result<json::Document> limits;
  Result<int> microversion;
  std::vector<Task<void>> both;
  both.push_back(keep_outcome(client.fetch(call), limits));
  both.push_back(keep_outcome(client.microversion(), microversion));
  DAVIT_CO_CHECK(co_await run_all(std::move(both)));
  if (!limits && (is_transient(limits.error().code) || limits.error().code == Code::cancelled)) {
    co_return fail(limits.error());
  }
  std::int64_t used = -1;
  if (limits) {
    used = limits->root()["limits"]["absolute"]["totalInstancesUsed"].as_int().value_or(-1);
  }
  facts.server_count = static_cast<std::size_t>(used < 0 ? assumed_server_count : used);
  facts.counted_at = client.clock().now();
  co_return ok();
}

}  // namespace

Task<std::vector<InstanceStatus>> statuses_of(Client client, std::vector<ServerRecord> servers) {
  std::vector<std::string> ids;
  ids.reserve(servers.size());
  for (const auto& server : servers) ids.push_back(server.id);
  DAVIT_CO_TRY(auto ports, co_await ports_of(client, std::move(ids)));
  co_return co_await join_ports(client, std::move(servers), std::move(ports));
}

Task<Lookup> find_instance(Client client, InstanceIdentifier id) {
  if (const auto foreign = out_of_reach(client, id)) co_return *foreign;

  Result<PortsByServer> ports;
  auto getting = get_server(client, id.id);
  auto listing = ports_of(client, std::vector(1, text::to_lower(id.id)));
  DAVIT_CO_TRY(auto server, co_await beside_ports(std::move(getting), std::move(listing), ports));
  if (!server) co_return Absent{client.scope()};
  if (const auto foreign = of_another_project(client, *server)) co_return *foreign;
  if (!ports) co_return fail(ports.error());

  std::vector<ServerRecord> servers;
  servers.push_back(*std::move(server));
  DAVIT_CO_TRY(const auto statuses,
               co_await join_ports(client, std::move(servers), *std::move(ports)));
  co_return statuses.front();
}

Task<std::vector<InstanceStatus>> list_instances(Client client, InstanceFilter filter) {
  std::vector<ServerRecord> servers;
  if (filter.owner) {
    DAVIT_CO_TRY(auto ports, co_await list_marked_ports(client, *filter.owner));
    DAVIT_CO_TRY(servers, co_await list_marked_servers(client, *filter.owner, std::move(ports),
                                                       filter.name.value_or("")));
  } else if (filter.name || filter.short_name) {
    const ServerFilter by_name{.name = filter.name ? filter.name : filter.short_name,
                               .name_is_prefix = !filter.name};
    DAVIT_CO_TRY(servers, co_await list_servers(client, by_name));
  } else {
    co_return co_await list_beside_ports(client, nullptr, ports_of_project(client));
  }
  co_return co_await statuses_of(client, std::move(servers));
}

Task<std::vector<InstanceStatus>> find_instances(Client client, LookupBatch batch) {
  const std::set<std::string_view> ids(batch.ids.begin(), batch.ids.end());
  std::set<std::string> names;
  for (const auto& name : batch.names) names.insert(text::to_lower(name));
  const ServerPredicate wanted = [&](const ServerRecord& server) {
    return ids.contains(server.id) || names.contains(text::to_lower(server.name));
  };

  if (names.empty()) {
    co_return co_await list_beside_ports(client, wanted, ports_of(client, batch.ids));
  }
  if (lists_all_ports(client.facts(), ids.size() + names.size())) {
    co_return co_await list_beside_ports(client, wanted, ports_of_project(client));
  }
  DAVIT_CO_TRY(auto servers, co_await list_servers(client, {.keep = wanted}));
  co_return co_await statuses_of(client, std::move(servers));
}

Task<double> estimate_batch_cost(Client client, std::size_t count) {
  if (!knows_server_count(client)) {
    if (count < fewest_lookups_worth_counting) co_return static_cast<double>(count);
    DAVIT_CO_CHECK(co_await count_servers(client));
  }
  co_return cost_of_empty_list +
      (cost_per_listed_server * static_cast<double>(client.facts().server_count));
}

}  // namespace davit::openstack
