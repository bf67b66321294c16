#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "exchange.hpp"

namespace davit::testing::fake_openstack {

Response serve_neutron(const Exchange& exchange, const Kind& kind);

Refusal check_neutron_quota(const Exchange& exchange, std::string_view collection,
                            std::size_t more = 1);
/// Of the name and the description in `asked`.
Refusal check_text_lengths(json::View asked);

/// Fills in what `port` leaves out. Its addresses derive from `number`.
Item& make_port(Store& store, std::string_view project, json::Object port, std::size_t number);
Item& make_port(Store& store, std::string_view project, json::Object port);
/// With the consequences for the resources that refer to it.
void erase_from_neutron(Store& store, std::string_view collection, const std::string& id);

}  // namespace davit::testing::fake_openstack
