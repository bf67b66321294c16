#pragma once

#include <string>
#include <string_view>

#include <davit/kube/client.hpp>
#include <davit/runtime/conditions.hpp>
#include <davit/runtime/owner_id.hpp>

// What `OwnerGuard` finds out before it lets a reconcile act.
namespace davit::runtime {

/// Timestamps have whole seconds, and may come from different clocks.
inline constexpr Duration timestamp_tolerance = std::chrono::seconds(5);
inline constexpr std::string_view unknown_home = "unknown";
inline constexpr std::string_view other_cluster_reason = "OtherCluster";

/// The annotation is the cluster's UID and `id_suffix`, so it does not count in a copy under
/// another name, which owns nothing of the original's. Empty then, and if it is missing.
std::string_view recorded_home(const kube::Resource& resource, const kube::ObjectMeta& metadata);

/// The recorded home, or `unknown_home` for an object from a backup that names none. Empty for a
/// new object, and for one that an earlier release stored in this cluster.
std::string_view home_of(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                         const Conditions& conditions, bool has_status);

/// For an object that is being deleted: which CRD, its own or an owner's, may have taken it along.
/// Empty if none. A CRD is marked before its objects are, so read the object first.
Task<std::string> find_deleted_definition(kube::Client client, kube::Resource resource,
                                          kube::ObjectMeta metadata);

/// Whether the object has a controller, and nothing has that name and UID.
Task<bool> has_lost_controller(kube::Client client, kube::ObjectMeta metadata);

}  // namespace davit::runtime
