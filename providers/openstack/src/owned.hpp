#pragma once

#include "marks.hpp"
#include "operations.hpp"

// The resources that bear an owner mark.
namespace davit::openstack {

/// None for a resource of another project, which sharing or an administrator's token shows too.
std::optional<OwnerMark> mark_on(const Client& client, Service service, json::View resource);
/// Shows `visit` the project's items of a collection of Neutron or Cinder whose mark passes.
Task<void> visit_marked(Client client, Call call, OwnerFilter filter, ItemVisitor visit);
/// For what is known to be ours. False if the service says that there is no such thing.
Task<bool> delete_resource(Client client, ResourceKind kind, std::string id);

/// Makes a port, a volume or a floating IP, and gives the reply. If that lacks the mark which
/// `members` hold, this fails as `discard_unmarked` does.
Task<json::Document> create_marked(Client client, ResourceKind kind, json::Object members,
                                   OwnerMark owner);
/// Deletes what was just made without its mark, and gives the error that says so. What cannot be
/// deleted yet stays in `Client::unmarked`. What someone else has put to use is left alone.
Task<void> discard_unmarked(Client client, OwnedResource made);
/// Tries again with one of `owner` in `Client::unmarked`. Succeeds only if there is none.
Task<void> discard_earlier_unmarked(Client client, OwnerMark owner);

inline OwnerFilter only(const OwnerMark& mark) { return {mark.cluster, mark.owner}; }

}  // namespace davit::openstack
