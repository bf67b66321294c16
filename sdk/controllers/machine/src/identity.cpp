#include "identity.hpp"

#include <davit/node/names.hpp>
#include <davit/runtime/detail/draft.hpp>

namespace davit::machine {
namespace {

using runtime::detail::hold_deletion;

constexpr std::string_view provider_id_annotation = "davit.dev/provider-id";
constexpr std::string_view spec_hash_annotation = "davit.dev/spec-hash";

template <class T>
bool is_own_id(const T& object, std::string_view id) {
  return runtime::detail::is_id_of(T::resource, object.metadata.key(), id);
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
  if (restored.provider_id.empty()) {
    // The backup was taken before or during a create, of which anything may have come.
    restored.may_have_duplicates = true;
    restored.ledger.expect(ResourceKind::instance, 1);
  }
  return restored;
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
