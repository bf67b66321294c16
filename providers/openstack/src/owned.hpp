#pragma once

#include <string>
#include <vector>

#include <davit/cloud/capabilities.hpp>

#include "client.hpp"

// The ports, volumes and floating IPs that bear an owner mark.
namespace davit::openstack {

/// Shows `visit` the project's resources of that kind whose mark passes `filter`.
Task<void> visit_marked(Client client, ResourceKind kind, OwnerFilter filter, ItemVisitor visit);
/// For what is known to be ours. False if the service says that there is no such thing.
Task<bool> delete_resource(Client client, ResourceKind kind, std::string id);

/// Makes a port, a volume or a floating IP, and gives the reply. If that lacks the mark which
/// `call` carries, this fails as `discard_unmarked` does.
Task<json::Document> create_marked(Client client, ResourceKind kind, Call call, OwnerMark owner);
/// Deletes what was just made without its mark, and gives the error that says so. What cannot be
/// deleted yet stays in `Client::unmarked`. What someone else has put to use is left alone.
Task<void> discard_unmarked(Client client, OwnedResource made);
/// Tries again with one of `owner` in `Client::unmarked`. Succeeds only if there is none.
Task<void> discard_earlier_unmarked(Client client, OwnerMark owner);

Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter);
/// Reads the resource again first, and spares it if its mark has changed or a server uses it.
Task<bool> remove_owned_resource(Client client, OwnedResource resource);

inline OwnerFilter only(const OwnerMark& mark) {
  return {.cluster = mark.cluster, .owner = mark.owner};
}

}  // namespace davit::openstack
