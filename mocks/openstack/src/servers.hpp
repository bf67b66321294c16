#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store.hpp"

// The life of a server, and what it does to ports and volumes.
namespace davit::testing::fake_openstack {

inline constexpr std::string_view default_flavor_id = "2";

/// Gives `server` an id, and what else it leaves out. It is in BUILD, and stays so.
Item& make_server(Store& store, std::string_view project, json::Object server);
/// An ACTIVE one, with a port on the default network.
Item& make_running_server(Store& store, std::string_view project, json::Object server);

/// Each of `ports` is the id of one that exists, or the members of one for Nova to make.
void begin_booting(Store& store, Item& server, json::Array ports);
void set_server_status(Store& store, Item& server, std::string_view status);
void begin_deleting_server(Store& store, Item& server);
void erase_server(Store& store, const std::string& id);

/// A server shows the addresses and groups of its ports, so call this when they have changed.
void show_ports_in_server(Store& store, std::string_view id);
/// "active", "stopped" and so on.
std::string vm_state_of(std::string_view status);

}  // namespace davit::testing::fake_openstack
