#include "node_link.hpp"

#include <algorithm>
#include <tuple>

#include <davit/node/names.hpp>

namespace davit::machine {
namespace {

constexpr std::string_view nodes_by_instance = "davit.dev/by-instance";

}  // namespace

std::vector<std::string> instance_ids_in(const Cloud& cloud, std::string_view provider_id) {
  const auto parsed = cloud.read_provider_id(provider_id);
  if (!parsed) return {};
  return {parsed->id};
}

NodeLink::NodeLink(std::shared_ptr<kube::Cache<kube::Node>> nodes, const Cloud& cloud)
    : nodes_(std::move(nodes)), cloud_(cloud) {
  nodes_->add_index(std::string(nodes_by_instance), [cloud](const kube::Node& node) {
    return instance_ids_in(cloud, node.spec.provider_id);
  });
}

std::vector<kube::Node> NodeLink::nodes_of(const InstanceRecord& record) const {
  const auto instance = record.identifier(cloud_);
  if (!instance) return {};
  std::vector<kube::Node> linked;
  for (const auto& candidate : nodes_->by_index(nodes_by_instance, instance->id)) {
    auto named = cloud_.read_provider_id(candidate->spec.provider_id).value();
    named.scope =
        scope_from_text(kube::value_of(candidate->metadata.annotations, node::scope_annotation));
    if (named.names_same_instance(*instance)) linked.push_back(*candidate);
  }
  std::ranges::sort(linked, std::greater(), [](const kube::Node& one) {
    return std::tuple(one.is_ready(), one.metadata.creation_timestamp, one.metadata.name);
  });
  return linked;
}

}  // namespace davit::machine
