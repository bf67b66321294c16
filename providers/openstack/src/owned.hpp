#pragma once

#include <string>
#include <vector>

#include <davit/cloud/capabilities.hpp>

#include "client.hpp"

// The ports, volumes and floating IPs that bear an owner mark.
namespace davit::openstack {

/// Shows `visit` the project's resources of that kind whose mark passes `filter`.
Task<void> visit_marked(Client client, ResourceKind kind, OwnerFilter filter, ItemVisitor visit);
/// For what was just seen to bear the mark. Succeeds if it is gone already.
Task<void> delete_marked(Client client, ResourceKind kind, std::string id);

Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter);
/// Reads the resource again first, and spares it if its mark has changed or a server uses it.
Task<void> remove_owned_resource(Client client, OwnedResource resource);

inline OwnerFilter only(const OwnerMark& mark) {
  return {.cluster = mark.cluster, .owner = mark.owner};
}

}  // namespace davit::openstack
