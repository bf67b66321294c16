#pragma once

#include <string>
#include <string_view>

#include <davit/kube/object.hpp>
#include <davit/runtime/conditions.hpp>

// The home annotation is "<cluster UID>.<digest of the object's name>", so it does not count in a
// copy under another name, which owns nothing of the original's.
namespace davit::runtime {

/// The home of an object that was restored from a backup which named none.
inline constexpr std::string_view unknown_home = "unknown";
inline constexpr std::string_view other_cluster_reason = "OtherCluster";

std::string home_value(const kube::Resource& resource, const kube::ObjectKey& key,
                       std::string_view cluster_uid);

/// Empty if the annotation is missing, or is another object's.
std::string_view recorded_home(const kube::Resource& resource, const kube::ObjectMeta& metadata);

/// With no status, this shows that the object was restored from a backup.
bool has_id_in_annotations(const kube::Resource& resource, const kube::ObjectMeta& metadata);

/// Whether the status says that the object is another cluster's. It outlasts an edit that drops the
/// annotations, which must not count as a take-over.
bool is_held_for_other_cluster(const Conditions& conditions);

}  // namespace davit::runtime
