#pragma once

#include "exchange.hpp"

// Each request that changes something in Octavia. One that fails has no effect.
namespace davit::testing::fake_openstack {

/// `pool` is a member's, and otherwise null.
Result<Item*> create_in_octavia(const Exchange& exchange, const Kind& kind, Item* pool);
Result<void> update_in_octavia(const Exchange& exchange, const Kind& kind, Item& item);
Result<void> replace_members(const Exchange& exchange, Item& pool);
Result<void> delete_in_octavia(const Exchange& exchange, const Kind& kind, Item& item);

/// The item with that id, if the project may use it.
Result<Item*> find_in_octavia(const Exchange& exchange, std::string_view collection,
                              std::string_view id);

}  // namespace davit::testing::fake_openstack
