#include "node_link.hpp"

#include <algorithm>
#include <tuple>

#include <davit/node/names.hpp>

namespace davit::machine {

std::vector<std::string> instance_ids_in(const Cloud& cloud, std::string_view provider_id) {
  const auto parsed = cloud.read_provider_id(provider_id);
  return parsed ? std::vector{parsed->id} : std::vector<std::string>();
}

std::optional<Scope> scope_in(const kube::ObjectMeta& metadata) {
  const auto scope = Scope::parse(kube::value_of(metadata.annotations, node::scope_annotation));
  return scope ? std::optional(*scope) : std::nullopt;
}

std::vector<kube::Node> nodes_of(const InstanceRecord& record, const Cloud& cloud,
                                 const kube::Cache<kube::Node>& nodes) {
  auto instance = cloud.read_provider_id(record.provider_id);
  if (!instance) return {};
  instance->scope = record.scope;
  std::vector<kube::Node> linked;
  for (const auto& candidate : nodes.by_index(by_instance, instance->id)) {
    auto named = cloud.read_provider_id(candidate->spec.provider_id).value();
    named.scope = scope_in(candidate->metadata);
    if (named.names_same_instance(*instance)) linked.push_back(*candidate);
  }
  std::ranges::sort(linked, std::greater(), [](const kube::Node& one) {
    return std::tuple(one.is_ready(), one.metadata.creation_timestamp, one.metadata.name);
  });
  return linked;
}

}  // namespace davit::machine
