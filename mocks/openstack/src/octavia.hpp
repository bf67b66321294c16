#pragma once

#include <string_view>

#include "exchange.hpp"

namespace davit::testing::fake_openstack {

Response describe_octavia_versions(const Store& store, std::string_view origin);
Response serve_octavia(Exchange exchange);

}  // namespace davit::testing::fake_openstack
