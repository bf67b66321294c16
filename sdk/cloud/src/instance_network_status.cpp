#include <algorithm>
#include <set>
#include <tuple>

#include <davit/cloud/instance_network_status.hpp>
#include <davit/core/detail/text.hpp>

namespace davit {
namespace {

bool is_on(const InstanceAddress& address, std::string_view network) {
  return !network.empty() && (address.network == network || address.network_id == network);
}

/// An address with its place in each of the caller's lists; past the end if it has none.
struct RankedAddress {
  const InstanceAddress* address = nullptr;
  std::optional<IpAddress> ip;
  std::size_t provided_rank = 0;
  std::size_t cidr_rank = 0;
};

RankedAddress rank(const InstanceAddress& address, const AddressPreference& preference) {
  const auto ip = IpAddress::parse(address.address);
  const auto provided = std::ranges::find_if(preference.provided,
                                             [&](const IpAddress& given) { return ip == given; });
  const auto cidr = std::ranges::find_if(
      preference.cidr_order, [&](const Cidr& range) { return ip && range.contains(*ip); });
  return {.address = &address,
          .ip = ip,
          .provided_rank = static_cast<std::size_t>(provided - preference.provided.begin()),
          .cidr_rank = static_cast<std::size_t>(cidr - preference.cidr_order.begin())};
}

auto order_key(const RankedAddress& ranked, const AddressPreference& preference) {
  const auto& address = *ranked.address;
  const bool in_cidr = ranked.cidr_rank < preference.cidr_order.size();
  const bool second_family = ranked.ip && ranked.ip->is_v6() != preference.ipv6_first;
  return std::tuple(ranked.provided_rank, ranked.cidr_rank, in_cidr ? ranked.ip : std::nullopt,
                    address.type, !is_on(address, preference.primary_network), second_family,
                    address.interface_index, std::string_view(address.network), address.secondary,
                    ranked.ip, std::string_view(address.address),
                    std::string_view(address.network_id));
}

Result<void> check_provided(const InstanceStatus& status, const std::vector<RankedAddress>& ranked,
                            const AddressPreference& preference) {
  for (const auto& given : preference.provided) {
    if (std::ranges::any_of(ranked, [&](const auto& one) { return one.ip == given; })) continue;
    std::vector<std::string> known;
    for (const auto& one : ranked) {
      if (one.ip) known.push_back(one.address->address);
    }
    return fail(Code::failed_precondition,
                "the provided IP {} is not an address of instance {}, which has {}",
                given.to_string(), status.identifier().id,
                known.empty() ? "none" : detail::join(known, ", "));
  }
  return ok();
}

}  // namespace

Result<InstanceNetworkStatus> InstanceNetworkStatus::of(const InstanceStatus& status,
                                                        const AddressPreference& preference) {
  std::vector<RankedAddress> ranked;
  ranked.reserve(status.fields().addresses.size());
  for (const auto& address : status.fields().addresses) ranked.push_back(rank(address, preference));
  std::ranges::sort(ranked, {}, [&](const auto& one) { return order_key(one, preference); });
  DAVIT_CHECK(check_provided(status, ranked, preference));

  InstanceNetworkStatus network;
  std::set<AddressType> provided_types;
  std::set<std::pair<AddressType, std::string_view>> listed;
  for (const auto& one : ranked) {
    const auto& address = *one.address;
    if (one.provided_rank < preference.provided.size()) {
      provided_types.insert(address.type);
    } else if (provided_types.contains(address.type)) {
      continue;
    }
    if (listed.emplace(address.type, address.address).second) network.addresses_.push_back(address);
  }
  return network;
}

std::vector<InstanceAddress> InstanceNetworkStatus::on_network(std::string_view network) const {
  std::vector<InstanceAddress> found;
  for (const auto& address : addresses_) {
    if (is_on(address, network)) found.push_back(address);
  }
  return found;
}

std::optional<InstanceAddress> InstanceNetworkStatus::primary(AddressType type) const {
  const auto found = std::ranges::find(addresses_, type, &InstanceAddress::type);
  if (found == addresses_.end()) return std::nullopt;
  return *found;
}

}  // namespace davit
