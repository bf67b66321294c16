#pragma once

#include <davit/runtime/owner_id.hpp>

#include "resources.hpp"

// The ids live in the status, which an edit of the object cannot reach, and are mirrored in
// annotations, which a backup keeps. They hold only under their own object's name: see `is_id_of`.
namespace davit::machine {

inline constexpr std::string_view owner_id_annotation = "davit.dev/owner-id";

/// The object's status, less any ids of another object, plus those that only its annotations hold.
Machine::Status own_status(const Machine& machine);
CloudCluster::Status own_status(const CloudCluster& cluster);

/// Brings the annotations and a Machine's `spec.providerID` in line with the status.
void mirror_status(Machine& machine);
void mirror_status(CloudCluster& cluster);

std::string new_owner_id(kube::ObjectMeta machine);
/// Whether a user has set `spec.providerID` of a Machine that has no instance.
bool has_users_provider_id(const Machine& machine, const InstanceRecord& record);

template <class T>
bool is_own_id(const T& object, std::string_view id) {
  return runtime::is_id_of(T::resource, object.metadata.key(), id);
}

}  // namespace davit::machine
