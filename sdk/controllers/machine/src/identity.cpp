#include "identity.hpp"

#include <davit/node/names.hpp>
#include <davit/runtime/detail/owner_id.hpp>

#include "node_link.hpp"

namespace davit::machine {
namespace {

constexpr std::size_t hash_digits_in_id = 8;
constexpr std::string_view provider_id_annotation = "davit.dev/provider-id";
constexpr std::string_view spec_hash_annotation = "davit.dev/spec-hash";

template <class T>
bool is_own_id(const T& object, std::string_view id) {
  return runtime::is_id_of(T::resource, object.metadata.key(), id);
}

std::string annotation(const kube::ObjectMeta& metadata, std::string_view key) {
  return std::string(kube::value_of(metadata.annotations, key));
}

void annotate(kube::ObjectMeta& metadata, std::string_view key, const std::string& value) {
  if (value.empty()) {
    metadata.annotations.erase(std::string(key));
  } else {
    metadata.annotations.insert_or_assign(std::string(key), value);
  }
}

template <class T>
InstanceRecord own_record(const T& object, InstanceRecord record) {
  if (!record.parts.empty()) record.legacy.clear();
  if (is_own_id(object, record.mark.owner)) return record;
  const auto& metadata = object.metadata;
  record = {};
  record.mark = {.cluster = annotation(metadata, cluster_id_annotation),
                 .owner = annotation(metadata, owner_id_annotation)};
  if (!is_own_id(object, record.mark.owner) || !record.mark.validate()) return {};
  record.scope = scope_in(metadata);
  record.provider_id = annotation(metadata, provider_id_annotation);
  record.spec_hash = annotation(metadata, spec_hash_annotation);
  record.recovered = true;
  return record;
}

void mirror_record(kube::ObjectMeta& metadata, const InstanceRecord& record) {
  annotate(metadata, owner_id_annotation, record.mark.owner);
  annotate(metadata, node::scope_annotation, record.scope ? record.scope->to_string() : "");
  annotate(metadata, provider_id_annotation, record.provider_id);
  annotate(metadata, spec_hash_annotation, record.spec_hash);
}

}  // namespace

Machine::Status own_status(const Machine& machine) {
  const auto& stored = machine.status;
  const bool copied = stored.instance.has_mark() && !is_own_id(machine, stored.instance.mark.owner);
  auto status = copied ? Machine::Status() : stored;
  status.instance = own_record(machine, stored.instance);
  return status;
}

CloudCluster::Status own_status(const CloudCluster& cluster) {
  auto status = cluster.status;
  if (!status.bastion.parts.empty()) status.bastion.legacy.clear();
  if (is_own_id(cluster, status.cluster_id)) return status;
  // Conditions beside no id are not a copy's: they say why the cluster is held.
  if (!status.cluster_id.empty()) status = {};
  auto restored = annotation(cluster.metadata, cluster_id_annotation);
  if (!is_own_id(cluster, restored)) return status;
  status.cluster_id = std::move(restored);
  status.bastion = own_record(cluster, InstanceRecord());
  return status;
}

void mirror_status(Machine& machine) {
  const auto& record = machine.status.instance;
  if (!has_users_provider_id(machine, record)) machine.spec.provider_id = record.provider_id;
  annotate(machine.metadata, cluster_id_annotation, record.mark.cluster);
  mirror_record(machine.metadata, record);
}

void mirror_status(CloudCluster& cluster) {
  annotate(cluster.metadata, cluster_id_annotation, cluster.status.cluster_id);
  mirror_record(cluster.metadata, cluster.status.bastion);
}

bool has_users_provider_id(const Machine& machine, const InstanceRecord& record) {
  const auto& given = machine.spec.provider_id;
  // A copy of another Machine has the annotation too.
  return record.provider_id.empty() && !given.empty() &&
         given != annotation(machine.metadata, provider_id_annotation);
}

std::string_view stored_cluster_id(const CloudCluster& cluster) {
  const auto& id = cluster.status.cluster_id;
  return is_own_id(cluster, id) ? std::string_view(id) : std::string_view();
}

std::string bastion_hash(const CloudCluster::Spec& spec) {
  return spec.bastion ? runtime::detail::digest_of(spec.bastion->canonical_text) : std::string();
}

std::string new_bastion_id(const CloudCluster& cluster) {
  return fmt::format(
      "{}.{}", bastion_hash(cluster.spec).substr(0, hash_digits_in_id),
      derive_owner_id(cluster_resource, cluster.metadata, cluster.metadata.generation));
}

bool is_bastion_for(const CloudCluster::Spec& spec, std::string_view owner_id) {
  return spec.bastion &&
         owner_id.starts_with(bastion_hash(spec).substr(0, hash_digits_in_id) + ".");
}

}  // namespace davit::machine
