#pragma once

#include <string>
#include <string_view>

#include "exchange.hpp"

namespace davit::testing::fake_openstack {

Response serve_cinder(const Exchange& exchange, const Kind& kind);

/// Fills in what `volume` leaves out. It is available at once.
Item& make_volume(Store& store, std::string_view project, json::Object volume);
/// If it is still "creating" when its time is up, it becomes available.
void begin_building_volume(Store& store, const Item& volume);
void begin_deleting_volume(Store& store, Item& volume);
/// The id of the server that it is attached to, if any.
std::string server_of_volume(const Item& volume);

}  // namespace davit::testing::fake_openstack
