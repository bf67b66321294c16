#include "identity.hpp"

#include <davit/node/names.hpp>
#include <davit/node/placement.hpp>

namespace davit::machine {
namespace {

constexpr std::string_view cluster_id_annotation = "davit.dev/cluster-id";
constexpr std::string_view provider_id_annotation = "davit.dev/provider-id";
constexpr std::string_view spec_hash_annotation = "davit.dev/spec-hash";

template <class T>
InstanceRecord record_in_annotations(const T& object) {
  const auto& annotations = object.metadata.annotations;
  InstanceRecord record{{.scope = node::recorded_scope(object.metadata), .recovered = true}};
  record.mark.cluster = kube::value_of(annotations, cluster_id_annotation);
  record.mark.owner = kube::value_of(annotations, owner_id_annotation);
  record.provider_id = kube::value_of(annotations, provider_id_annotation);
  record.spec_hash = kube::value_of(annotations, spec_hash_annotation);
  return is_own_id(object, record.mark.owner) && record.mark.validate() ? record : InstanceRecord();
}

void mirror_record(kube::ObjectMeta& metadata, const std::string& cluster_id,
                   const InstanceRecord& record) {
  const auto annotate = [&](std::string_view key, const std::string& value) {
    metadata.annotations.erase(std::string(key));
    if (!value.empty()) metadata.annotations.emplace(key, value);
  };
  annotate(cluster_id_annotation, cluster_id);
  annotate(owner_id_annotation, record.mark.owner);
  annotate(node::scope_annotation, record.scope ? record.scope->to_string() : "");
  annotate(provider_id_annotation, record.provider_id);
  annotate(spec_hash_annotation, record.spec_hash);
}

}  // namespace

Machine::Status own_status(const Machine& machine) {
  auto status = machine.status;
  if (!status.instance.parts.empty()) status.instance.legacy = {};
  if (is_own_id(machine, status.instance.mark.owner)) return status;
  if (status.instance.has_mark()) status = {};
  status.instance = record_in_annotations(machine);
  return status;
}

CloudCluster::Status own_status(const CloudCluster& cluster) {
  auto status = cluster.status;
  if (!status.bastion.parts.empty()) status.bastion.legacy = {};
  if (is_own_id(cluster, status.cluster_id)) return status;
  // Conditions beside no id are not a copy's: they say why the cluster is held.
  if (!status.cluster_id.empty()) status = {};
  const auto restored = kube::value_of(cluster.metadata.annotations, cluster_id_annotation);
  if (!is_own_id(cluster, restored)) return status;
  status.cluster_id = restored;
  status.bastion = record_in_annotations(cluster);
  if (cluster.spec.groups) status.groups.record.scope = node::recorded_scope(cluster.metadata);
  return status;
}

void mirror_status(Machine& machine) {
  const auto& record = machine.status.instance;
  if (!has_users_provider_id(machine, record)) machine.spec.provider_id = record.provider_id;
  // An annotation must never prove an adoption, so a restored Machine adopts anew.
  const auto mirrored = record.is_adopted() ? InstanceRecord() : record;
  mirror_record(machine.metadata, mirrored.mark.cluster, mirrored);
}

void mirror_status(CloudCluster& cluster) {
  auto record = cluster.status.bastion;
  if (!record.scope) record.scope = cluster.status.groups.record.scope;
  mirror_record(cluster.metadata, cluster.status.cluster_id, record);
}

std::string new_owner_id(kube::ObjectMeta machine) {
  const auto seed = kube::value_of(machine.annotations, owner_seed_annotation);
  if (!seed.empty()) machine.uid = seed;
  return runtime::derive_owner_id(machine_resource, machine);
}

bool has_users_provider_id(const Machine& machine, const InstanceRecord& record) {
  // A copy of another Machine has the annotation too, and gets an instance of its own.
  const auto ours = kube::value_of(machine.metadata.annotations, provider_id_annotation);
  const auto& given = machine.spec.provider_id;
  return record.provider_id.empty() && !given.empty() && given != ours;
}

}  // namespace davit::machine
