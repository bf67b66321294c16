#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store.hpp"

// The life of a load balancer and its children, which name each other as the API shows them.
namespace davit::testing::fake_openstack {

inline constexpr std::string_view provisioning = "provisioning_status";

/// The items that `parent` lists under `collection`.
std::vector<Item*> linked(Store& store, const Item& parent, std::string_view collection);
Item* monitor_of(Store& store, const Item& pool);
/// A balancer is its own.
Item& balancer_of(Store& store, const Item& item);

/// These leave the new item PENDING_CREATE.
Item& put_balancer(Store& store, json::Object body, std::string_view project);
/// `parent` is a balancer for a listener or a pool, and a pool for a member or a monitor.
Item& put_child(Store& store, std::string_view collection, json::Object body, Item& parent);
/// Call this when a listener's default pool has changed.
void show_listeners_in_pools(Store& store, const Item& balancer);

void set_provisioning(Store& store, Item& item, std::string_view status);
/// Gives the balancer a PENDING status, and has the worker end it in its time.
void begin_change(Store& store, Item& balancer, std::string_view status);
/// Completes what is pending in the balancer's children, and cancels what the worker was to do.
void end_change(Store& store, Item& balancer, std::string_view status);
/// At once, with its children. A balancer's own port goes too.
void erase_from_octavia(Store& store, std::string_view collection, const std::string& id);

}  // namespace davit::testing::fake_openstack
