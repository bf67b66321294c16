#pragma once

#include <string>
#include <string_view>

#include <davit/runtime/detail/owner_id.hpp>

#include "resources.hpp"

// The ids live in the status, which an edit of the object cannot reach, and are mirrored in
// annotations, which a backup keeps. Each id ends in a digest of its object's kind, namespace and
// name, so it holds after a restore, whatever the UID, and not in a copy under another name.
namespace davit::machine {

inline constexpr std::string_view cluster_id_annotation = "davit.dev/cluster-id";
inline constexpr std::string_view owner_id_annotation = "davit.dev/owner-id";

using runtime::detail::digest_of;
using runtime::detail::new_id;

/// The object's status, less any ids of another object, plus those that only its annotations hold.
Machine::Status own_status(const Machine& machine);
CloudCluster::Status own_status(const CloudCluster& cluster);

/// Brings the annotations, the finalizer and a Machine's `spec.providerID` in line with the status.
void mirror_status(Machine& machine);
void mirror_status(CloudCluster& cluster);

/// Empty until the id is stored in both places.
std::string_view settled_cluster_id(const CloudCluster& cluster);

}  // namespace davit::machine
