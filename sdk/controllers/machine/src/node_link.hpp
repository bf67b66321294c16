#pragma once

#include <memory>
#include <string>
#include <vector>

#include <davit/kube/cache.hpp>
#include <davit/kube/node.hpp>

#include "instance_record.hpp"

namespace davit::machine {

/// The cloud's id in a providerID, if it has one. A kubelet may spell the rest differently.
std::vector<std::string> instance_ids_in(const Cloud& cloud, std::string_view provider_id);

/// Finds the Nodes of an instance by providerID, never by name.
class NodeLink {
 public:
  NodeLink(std::shared_ptr<kube::Cache<kube::Node>> nodes, const Cloud& cloud);

  /// There are several if the instance has registered under more than one name. The one in use,
  /// by readiness and then by age, is first.
  [[nodiscard]] std::vector<kube::Node> nodes_of(const InstanceRecord& record) const;
  /// While this fails, finding no Node does not mean that there is none.
  [[nodiscard]] Result<void> health() const { return nodes_->health(); }

 private:
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  Cloud cloud_;
};

}  // namespace davit::machine
