#include <algorithm>
#include <set>
#include <tuple>

#include <davit/cloud/instance_network_status.hpp>
#include <davit/core/text.hpp>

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
  std::size_t current_rank = 0;
};

template <class T, class Predicate>
std::size_t position_in(const std::vector<T>& list, Predicate is_it) {
  return static_cast<std::size_t>(std::ranges::find_if(list, is_it) - list.begin());
}

RankedAddress rank(const InstanceAddress& address, const AddressPreference& preference) {
  const auto ip = IpAddress::parse(address.address);
  const auto is_given = [&](const IpAddress& given) { return ip == given; };
  const auto holds_it = [&](const Cidr& range) { return ip && range.contains(*ip); };
  const auto is_same = [&](const InstanceAddress& used) {
    return used.type == address.type && ip && IpAddress::parse(used.address) == ip;
  };
  return {.address = &address,
          .ip = ip,
          .provided_rank = position_in(preference.provided, is_given),
          .cidr_rank = position_in(preference.cidr_order, holds_it),
          .current_rank = position_in(preference.current, is_same)};
}

/// The listed addresses, and the unlisted ones that the caller asks for or uses already.
std::vector<RankedAddress> candidates_of(const InstanceStatus& status,
                                         const AddressPreference& preference) {
  const auto is_provided = [&](const auto& one) {
    return one.provided_rank < preference.provided.size();
  };
  const auto is_current = [&](const auto& one) {
    return one.current_rank < preference.current.size();
  };
  std::vector<RankedAddress> ranked;
  ranked.reserve(status.fields().addresses.size());
  for (const auto& address : status.fields().addresses) ranked.push_back(rank(address, preference));
  for (const auto& unlisted : status.fields().unlisted_addresses) {
    const auto kept = rank(unlisted.address, preference);
    if (!unlisted.excluded_by.empty() || !(is_provided(kept) || is_current(kept))) continue;
    std::erase_if(ranked, [&](const RankedAddress& one) {
      return !is_provided(one) && !is_current(one) && one.address->type == kept.address->type &&
             one.address->interface_index == kept.address->interface_index && one.ip && kept.ip &&
             one.ip->is_v6() == kept.ip->is_v6();
    });
    ranked.push_back(kept);
  }
  return ranked;
}

auto order_key(const RankedAddress& ranked, const AddressPreference& preference, bool by_family) {
  const auto& address = *ranked.address;
  const bool in_cidr = ranked.cidr_rank < preference.cidr_order.size();
  const bool second_family = ranked.ip && ranked.ip->is_v6() != preference.ipv6_first;
  return std::tuple(
      ranked.provided_rank, ranked.cidr_rank, in_cidr ? ranked.ip : std::nullopt, address.type,
      !is_on(address, preference.primary_network), by_family && second_family, ranked.current_rank,
      second_family, address.interface_index, std::string_view(address.network), address.secondary,
      ranked.ip, std::string_view(address.address), std::string_view(address.network_id));
}

Result<void> check_provided(const InstanceStatus& status, const std::vector<RankedAddress>& ranked,
                            const AddressPreference& preference) {
  for (const auto& given : preference.provided) {
    if (std::ranges::any_of(ranked, [&](const auto& one) { return one.ip == given; })) continue;
    for (const auto& [address, setting] : status.fields().unlisted_addresses) {
      if (IpAddress::parse(address.address) != given) continue;
      return fail(Code::failed_precondition,
                  "the provided IP {} is an address of instance {}, but the setting {} excludes it",
                  address.address, status.identifier().id, setting);
    }
    std::vector<std::string> known;
    for (const auto& one : ranked) {
      if (one.ip) known.push_back(one.address->address);
    }
    return fail(Code::failed_precondition,
                "the provided IP {} is not an address of instance {}, which has {}",
                given.to_string(), status.identifier().id,
                known.empty() ? "none" : text::join(known, ", "));
  }
  return ok();
}

}  // namespace

Result<InstanceNetworkStatus> InstanceNetworkStatus::of(const InstanceStatus& status,
                                                        const AddressPreference& preference) {
  auto ranked = candidates_of(status, preference);
  // If the first address in use is gone, one of the other family must not move up in its place.
  const bool by_family =
      preference.ipv6_first || std::ranges::count(ranked, 0U, &RankedAddress::current_rank) == 0;
  std::ranges::sort(ranked, {},
                    [&](const auto& one) { return order_key(one, preference, by_family); });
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
