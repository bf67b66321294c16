#pragma once

#include <davit/runtime/owner_id.hpp>

#include "resources.hpp"

// The ids live in the status, which an edit of the object cannot reach, and are mirrored in
// annotations, which a backup keeps. Each id ends in a digest of its object's kind, namespace and
// name, so it holds after a restore, whatever the UID, and not in a copy under another name. An
// object that has none recorded derives its ids from its UID.
namespace davit::machine {

inline constexpr std::string_view cluster_id_annotation = "davit.dev/cluster-id";
inline constexpr std::string_view owner_id_annotation = "davit.dev/owner-id";

using runtime::derive_owner_id;

/// The object's status, less any ids of another object, plus those that only its annotations hold.
Machine::Status own_status(const Machine& machine);
CloudCluster::Status own_status(const CloudCluster& cluster);

/// Brings the annotations and a Machine's `spec.providerID` in line with the status.
void mirror_status(Machine& machine);
void mirror_status(CloudCluster& cluster);

/// Whether `spec.providerID` names an instance that no Machine was given. It is never overwritten.
bool has_users_provider_id(const Machine& machine, const InstanceRecord& record);
/// Empty until the status has it.
std::string_view stored_cluster_id(const CloudCluster& cluster);

/// Of the bastion that the spec asks for. Empty if it asks for none.
std::string bastion_hash(const CloudCluster::Spec& spec);
/// Starts with part of the hash, so a bastion that a restore of etcd has left unrecorded still
/// shows what it was made from.
std::string new_bastion_id(const CloudCluster& cluster);
/// Whether that owner id says that its bastion was made from this spec.
bool is_bastion_for(const CloudCluster::Spec& spec, std::string_view owner_id);

}  // namespace davit::machine
