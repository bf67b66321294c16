#include "identity.hpp"

#include <array>
#include <span>

#include <openssl/sha.h>

#include <davit/node/names.hpp>
#include <davit/runtime/finalizers.hpp>

namespace davit::machine {
namespace {

constexpr std::string_view provider_id_annotation = "davit.dev/provider-id";
constexpr std::string_view spec_hash_annotation = "davit.dev/spec-hash";

std::string id_suffix(const kube::Resource& resource, const kube::ObjectKey& key) {
  return "." + digest_of(fmt::format("{}/{}", resource.kind, key.to_string()));
}

template <class T>
bool is_own_id(const T& object, std::string_view id) {
  return id.ends_with(id_suffix(T::resource, object.metadata.key()));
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
InstanceRecord own_record(const T& object, const InstanceRecord& in_status) {
  if (is_own_id(object, in_status.mark.owner)) return in_status;
  const auto& metadata = object.metadata;
  InstanceRecord restored{.mark = {.cluster = annotation(metadata, cluster_id_annotation),
                                   .owner = annotation(metadata, owner_id_annotation)},
                          .scope = scope_from_text(annotation(metadata, node::scope_annotation)),
                          .provider_id = annotation(metadata, provider_id_annotation),
                          .spec_hash = annotation(metadata, spec_hash_annotation)};
  if (!is_own_id(object, restored.mark.owner) || !restored.mark.validate()) return {};
  return restored;
}

void mirror_record(kube::ObjectMeta& metadata, const InstanceRecord& record) {
  annotate(metadata, owner_id_annotation, record.mark.owner);
  annotate(metadata, node::scope_annotation, record.scope ? record.scope->to_string() : "");
  annotate(metadata, provider_id_annotation, record.provider_id);
  annotate(metadata, spec_hash_annotation, record.spec_hash);
}

void hold_deletion(kube::ObjectMeta& metadata, std::string_view finalizer) {
  if (!metadata.deletion_timestamp && !runtime::has_finalizer(metadata, finalizer)) {
    metadata.finalizers.emplace_back(finalizer);
  }
}

}  // namespace

std::string digest_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::string digits;
  for (const auto byte : std::span(digest).first<8>()) digits += fmt::format("{:02x}", byte);
  return digits;
}

std::string new_id(const kube::Resource& resource, const kube::ObjectKey& key, Random& random) {
  return random.uuid() + id_suffix(resource, key);
}

Machine::Status own_status(const Machine& machine) {
  const auto& stored = machine.status;
  const bool copied = stored.instance.has_mark() && !is_own_id(machine, stored.instance.mark.owner);
  auto status = copied ? Machine::Status() : stored;
  status.instance = own_record(machine, stored.instance);
  return status;
}

CloudCluster::Status own_status(const CloudCluster& cluster) {
  if (is_own_id(cluster, cluster.status.cluster_id)) return cluster.status;
  auto restored = annotation(cluster.metadata, cluster_id_annotation);
  if (!is_own_id(cluster, restored)) return {};
  return {.cluster_id = std::move(restored), .bastion = own_record(cluster, InstanceRecord())};
}

void mirror_status(Machine& machine) {
  const auto& record = machine.status.instance;
  annotate(machine.metadata, cluster_id_annotation, record.mark.cluster);
  mirror_record(machine.metadata, record);
  machine.spec.provider_id = record.provider_id;
  hold_deletion(machine.metadata, machine_finalizer);
}

void mirror_status(CloudCluster& cluster) {
  annotate(cluster.metadata, cluster_id_annotation, cluster.status.cluster_id);
  mirror_record(cluster.metadata, cluster.status.bastion);
  hold_deletion(cluster.metadata, cluster_finalizer);
}

std::string_view settled_cluster_id(const CloudCluster& cluster) {
  const auto& id = cluster.status.cluster_id;
  const bool mirrored = kube::value_of(cluster.metadata.annotations, cluster_id_annotation) == id;
  return mirrored && is_own_id(cluster, id) ? std::string_view(id) : std::string_view();
}

}  // namespace davit::machine
