#include "ports.hpp"

namespace davit::openstack {

Task<void> list_where(Client client, Call call, std::string field, std::vector<std::string> values,
                      ItemVisitor visit) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  for (std::size_t first = 0; first < values.size(); first += ids_per_request) {
    auto chunk = call;
    for (auto at = first; at < std::min(first + ids_per_request, values.size()); ++at) {
      chunk.query.emplace_back(field, values[at]);
    }
    DAVIT_CO_CHECK(co_await client.list(chunk, visit));
  }
  co_return ok();
}

Task<PortsByServer> ports_of(Client client, std::optional<std::vector<std::string>> server_ids) {
  PortsByServer ports;
  const auto call = neutron({"ports"}, PortRecord::fields());
  const ItemVisitor keep = [&](json::View item) {
    if (const auto server = item["device_id"].text(); !server.empty()) {
      ports[server].push_back(PortRecord::read(item));
    }
  };
  auto listing = server_ids ? list_where(client, call, "device_id", *std::move(server_ids), keep)
                            : client.list(call, keep);
  DAVIT_CO_CHECK(co_await std::move(listing));
  co_return ports;
}

}  // namespace davit::openstack
