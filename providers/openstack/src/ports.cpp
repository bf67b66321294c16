#include "ports.hpp"

#include <algorithm>

namespace davit::openstack {
namespace {

Call port_list_call() {
  return {.service = Service::network, .path = {"ports"}, .query = PortRecord::fields()};
}

ItemVisitor group_ports_into(PortsByServer& ports) {
  return [&ports](json::View item) {
    if (const auto server = item["device_id"].text(); !server.empty()) {
      ports[server].push_back(PortRecord::read(item));
    }
  };
}

}  // namespace

Task<void> list_where(Client client, Call call, std::string field, std::vector<std::string> values,
                      ItemVisitor visit) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  for (std::size_t first = 0; first < values.size(); first += ids_per_request) {
    auto chunk = call;
    for (auto at = first; at < std::min(first + ids_per_request, values.size()); ++at) {
      chunk.query.emplace_back(field, values[at]);
    }
    DAVIT_CO_CHECK(co_await client.list(chunk, call.path.front(), visit));
  }
  co_return ok();
}

bool lists_all_ports(const ProjectFacts& facts, std::size_t count) {
  return count > ids_per_request && count * 3 >= facts.server_count;
}

Task<PortsByServer> ports_of_project(Client client) {
  PortsByServer ports;
  const auto call = port_list_call();
  const auto visit = group_ports_into(ports);
  DAVIT_CO_CHECK(co_await client.list(call, "ports", visit));
  co_return ports;
}

Task<PortsByServer> ports_of(Client client, std::vector<std::string> server_ids) {
  if (lists_all_ports(client.facts(), server_ids.size())) {
    co_return co_await ports_of_project(client);
  }
  PortsByServer ports;
  const auto call = port_list_call();
  const auto visit = group_ports_into(ports);
  DAVIT_CO_CHECK(co_await list_where(client, call, "device_id", std::move(server_ids), visit));
  co_return ports;
}

Task<std::map<std::string, std::string>> network_names(Client client,
                                                       std::vector<std::string> ids) {
  std::map<std::string, std::string> names;
  const Call networks{.service = Service::network,
                      .path = {"networks"},
                      .query = {{"fields", "id"}, {"fields", "name"}}};
  const ItemVisitor keep_name = [&](json::View item) {
    names[item["id"].text()] = item["name"].text();
  };
  DAVIT_CO_CHECK(co_await list_where(client, networks, "id", std::move(ids), keep_name));
  co_return names;
}

Task<std::map<std::string, Subport>> find_subports(Client client, std::vector<std::string> ids) {
  std::map<std::string, Subport> subports;
  std::vector<std::string> network_ids;
  const auto ports = port_list_call();
  const ItemVisitor keep_port = [&](json::View item) {
    network_ids.push_back(item["network_id"].text());
    subports[item["id"].text()].port = PortRecord::read(item);
  };
  DAVIT_CO_CHECK(co_await list_where(client, ports, "id", std::move(ids), keep_port));

  DAVIT_CO_TRY(auto names, co_await network_names(client, network_ids));
  for (auto& [id, subport] : subports) subport.network = names[subport.port.network_id];
  co_return subports;
}

}  // namespace davit::openstack
