#include "subnets.hpp"

#include <algorithm>

#include <boost/asio/ip/address_v4.hpp>

namespace davit::testing::fake_openstack {
namespace {

std::string nth_address(const Cidr& cidr, std::uint32_t n) {
  const auto first = cidr.network().to_string();
  if (cidr.network().is_v6()) return fmt::format("{}{:x}", first, n);
  namespace ip = boost::asio::ip;
  return ip::address_v4(ip::make_address_v4(first).to_uint() + n).to_string();
}

}  // namespace

bool lies_in(const Item& subnet, std::string_view address) {
  const auto cidr = Cidr::parse(subnet.text("cidr"));
  const auto parsed = IpAddress::parse(address);
  return parsed && (!cidr || cidr->contains(*parsed));
}

const Item* subnet_for(Store& store, std::string_view network, std::string_view address) {
  const Item* usual = nullptr;
  const auto is_v6 = [](const Item& subnet) { return subnet.text("cidr").contains(':'); };
  for (const auto& [id, subnet] : store.all("subnets")) {
    if (subnet.text("network_id") != network) continue;
    if (lies_in(subnet, address)) return &subnet;
    if (usual == nullptr || (is_v6(*usual) && !is_v6(subnet))) usual = &subnet;
  }
  return usual;
}

bool is_allocated(Store& store, std::string_view network, std::string_view address) {
  for (const auto& [id, port] : store.all("ports")) {
    if (port.text("network_id") != network) continue;
    for (const auto& fixed : array_at(port.body(), "fixed_ips")) {
      if (text_at(fixed, "ip_address") == address) return true;
    }
  }
  return !store.ids_where("floatingips", "floating_ip_address", address).empty();
}

std::optional<std::string> pick_address(Store& store, const Item* subnet, std::string usual,
                                        std::size_t number) {
  if (subnet == nullptr || lies_in(*subnet, usual)) return usual;
  const auto cidr = Cidr::parse(subnet->text("cidr")).value();
  const auto host_bits = (cidr.network().is_v6() ? 128 : 32) - cidr.prefix_length();
  // Less the first, the gateway's and the last.
  const auto hosts = std::max(1U << std::min(host_bits, 16U), 3U) - 3;
  for (std::uint32_t tried = 0; tried < hosts; ++tried) {
    auto address = nth_address(cidr, 2 + static_cast<std::uint32_t>((number + tried) % hosts));
    if (!is_allocated(store, subnet->text("network_id"), address)) return address;
  }
  return std::nullopt;
}

void show_subnets_in_network(Store& store, std::string_view id) {
  auto* network = store.find("networks", id);
  if (network == nullptr) return;
  const auto subnets = store.ids_where("subnets", "network_id", id);
  network->edit()["subnets"] = json::Array(subnets.begin(), subnets.end());
}

}  // namespace davit::testing::fake_openstack
