#include <algorithm>

#include <davit/node/placement.hpp>
#include <davit/node/selection.hpp>

namespace davit::node {

std::optional<Scope> recorded_scope(const kube::ObjectMeta& metadata) {
  auto scope = Scope::parse(kube::value_of(metadata.annotations, scope_annotation));
  if (!scope) return std::nullopt;
  return *std::move(scope);
}

Placement placement_of(const kube::Node& node) {
  return {.scope = recorded_scope(node.metadata),
          .name = std::string(kube::value_of(node.metadata.labels, cloud_name_key)),
          .provider_id = node.spec.provider_id};
}

Task<CloudNodes> CloudNodes::of(Clouds clouds, const NamedCloud* cloud) {
  CloudNodes nodes(std::move(clouds), cloud);
  if (nodes.clouds_.are_named()) {
    DAVIT_CO_TRY(nodes.scope_, co_await cloud->cloud.scope());
  }
  co_return nodes;
}

std::optional<bool> CloudNodes::answer_for(const kube::Node& node) const {
  if (!clouds_.are_named()) return true;
  const auto placement = placement_of(node);
  const auto among = clouds_.candidates(placement);
  if (!among || std::ranges::count(*among, cloud_) == 0) return false;
  if (placement.scope) return *placement.scope == scope_;
  // It gets its scope as it is initialized.
  if (!is_initialized(node)) return false;
  // One with no instance, such as bare metal, never gets a scope.
  if (among->size() == 1 || placement.provider_id.empty()) return among->front() == cloud_;
  return std::nullopt;
}

}  // namespace davit::node
