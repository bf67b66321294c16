#pragma once

#include <vector>

#include "client.hpp"

namespace davit::ec2 {

/// Elastic IPs, and volumes: an image may ask that one outlive its instance.
Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter);
/// Reads the resource again first, and spares it if its mark has changed.
Task<bool> remove_owned_resource(Client client, OwnedResource resource);

}  // namespace davit::ec2
