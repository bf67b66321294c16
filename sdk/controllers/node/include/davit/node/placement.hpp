#pragma once

#include <optional>

#include <davit/cloud/clouds.hpp>
#include <davit/kube/node.hpp>

// Which cloud a Node is in.
namespace davit::node {

/// What `scope_annotation` says. Empty if there is none, or it cannot be read.
std::optional<Scope> recorded_scope(const kube::ObjectMeta& metadata);
/// Its recorded scope, its label `cloud_name_key` and its providerID.
Placement placement_of(const kube::Node& node);

/// Tells the Nodes of one cloud from the others. A cloud with no name has them all.
class CloudNodes {
 public:
  /// `cloud` is one of `clouds.all()`. It asks only that cloud, for its scope.
  static Task<CloudNodes> of(Clouds clouds, const NamedCloud* cloud);

  [[nodiscard]] bool has(const kube::Node& node) const { return answer_for(node) == true; }
  /// Also true for a Node that records no scope yet, and whose providerID fits several clouds.
  [[nodiscard]] bool may_have(const kube::Node& node) const { return answer_for(node) != false; }
  [[nodiscard]] const Scope& scope() const { return scope_; }

 private:
  CloudNodes(Clouds clouds, const NamedCloud* cloud) : clouds_(std::move(clouds)), cloud_(cloud) {}

  [[nodiscard]] std::optional<bool> answer_for(const kube::Node& node) const;

  Clouds clouds_;
  const NamedCloud* cloud_;
  Scope scope_;
};

}  // namespace davit::node
