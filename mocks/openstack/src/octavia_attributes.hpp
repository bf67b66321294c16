#pragma once

#include <string_view>

#include "store.hpp"

// What Octavia lets a request say about one resource. An error's code stands for Octavia's status.
namespace davit::testing::fake_openstack {

/// The whole of a new resource: what `asked` says, and defaults. Its parent and children are left
/// to the caller.
Result<json::Object> read_new(const Store& store, std::string_view collection, json::View asked);
/// `item` as an update would leave it. A null restores the default.
Result<json::Object> read_update(const Store& store, std::string_view collection, json::View asked,
                                 const Item& item);
bool has_attribute(std::string_view collection, std::string_view name);

/// Whether the attributes agree with each other, and with the balancer's address and provider.
Result<void> check_listener(const json::Object& listener, const Item& balancer);
Result<void> check_pool(const json::Object& pool, const Item& balancer);
Result<void> check_monitor(const Store& store, const json::Object& monitor, const Item& pool,
                           const Item& balancer);
Result<void> check_protocols_fit(const json::Object& listener, const json::Object& pool);

}  // namespace davit::testing::fake_openstack
