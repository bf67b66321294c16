#pragma once

#include "exchange.hpp"

namespace davit::testing::fake_openstack {

/// Checks a POST to "/servers" as Nova's API does, and starts the boot.
Response create_server(const Exchange& exchange);

Refusal check_tags(const json::Value& tags);
Refusal check_metadata(json::View metadata);

}  // namespace davit::testing::fake_openstack
