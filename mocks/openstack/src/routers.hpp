#pragma once

#include "exchange.hpp"

// Neutron's routers with their extra routes, and the address pairs that let such traffic through.
namespace davit::testing::fake_openstack {

/// Those that routes use, each with its alias as its id.
void add_extensions(Store& store);

Response create_router(const Exchange& exchange);
/// A PUT of the router, or of an action below it.
Response update_router(const Exchange& exchange, Item& router);

/// Of the allowed address pairs in `asked`.
Refusal check_address_pairs(const Exchange& exchange, json::View asked);
/// Gives the port's own MAC address to each pair that has none.
void complete_address_pairs(json::Object& port);

}  // namespace davit::testing::fake_openstack
