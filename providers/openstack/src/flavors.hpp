#pragma once

#include "client.hpp"
#include "records.hpp"

namespace davit::openstack {

/// Fills in each flavor's name, and its id where the name is unfit for a label. Nova is asked
/// about a flavor once.
Task<std::vector<ServerRecord>> with_flavors(Client client, std::vector<ServerRecord> servers);

}  // namespace davit::openstack
