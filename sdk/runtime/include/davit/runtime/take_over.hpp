#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/client.hpp>
#include <davit/runtime/conditions.hpp>

namespace davit::runtime {

/// The UID of the namespace `kube-system`, which tells one Kubernetes cluster from another.
Task<std::string> read_cluster_uid(kube::Client client);

/// Whether the object may belong to another cluster than the one with this UID. `OwnerGuard` holds
/// such an object, but need not have seen it yet.
bool has_other_home(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                    const Conditions& conditions, bool has_status, std::string_view cluster_uid);

/// Makes this cluster the home of each object of the kind that `OwnerGuard` holds for another, in
/// the namespace `ns` or in all. Gives their keys. Deletions that were held then go on.
Task<std::vector<kube::ObjectKey>> take_over(kube::Client client, kube::Resource resource,
                                             std::string ns = "");

}  // namespace davit::runtime
