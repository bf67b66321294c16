#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "store.hpp"

// Which addresses a subnet has, and which of them are free.
namespace davit::testing::fake_openstack {

/// A subnet that was added with no CIDR holds any address.
bool lies_in(const Item& subnet, std::string_view address);
/// The network's subnet that holds `address`. If none does, its first for IPv4, or else its first.
const Item* subnet_for(Store& store, std::string_view network, std::string_view address = {});
/// To a port or as a floating IP.
bool is_allocated(Store& store, std::string_view network, std::string_view address);
/// `usual` if it lies in the subnet, or there is none. Otherwise a free address that depends on
/// `number`, so that one is seldom used twice. Empty if the subnet is full.
std::optional<std::string> pick_address(Store& store, const Item* subnet, std::string usual,
                                        std::size_t number);
/// A network lists its subnets, so call this when they have changed.
void show_subnets_in_network(Store& store, std::string_view id);

}  // namespace davit::testing::fake_openstack
