#pragma once

#include <string>
#include <string_view>

#include <davit/kube/object.hpp>
#include <davit/runtime/conditions.hpp>

// The home annotation is "<cluster UID>.<digest of the object's name>", so it does not count in a
// copy under another name, which owns nothing of the original's.
namespace davit::runtime {

inline constexpr std::string_view unknown_home = "unknown";
inline constexpr std::string_view other_cluster_reason = "OtherCluster";

std::string home_value(const kube::Resource& resource, const kube::ObjectKey& key,
                       std::string_view cluster_uid);

/// Empty if the annotation is missing, or is another object's.
std::string_view recorded_home(const kube::Resource& resource, const kube::ObjectMeta& metadata);

/// The recorded home, or `unknown_home` for an object from a backup that names none. Empty for a
/// new object, and for one that an earlier release stored in this cluster.
std::string_view home_of(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                         const Conditions& conditions, bool has_status);

}  // namespace davit::runtime
