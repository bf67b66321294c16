#pragma once

#include <cstddef>

#include "exchange.hpp"

namespace davit::testing::fake_openstack {

/// `kind` is null for a path that names no collection. `listed_servers` is told how many a list
/// holds.
Response serve_nova(Exchange exchange, const Kind* kind, std::size_t& listed_servers);

}  // namespace davit::testing::fake_openstack
