#pragma once

#include <memory>
#include <vector>

#include <davit/node/controllers.hpp>

namespace davit::node {

/// The last checks before a Node is deleted, and the delete.
class NodeDeleter {
 public:
  /// `options` must outlive it.
  NodeDeleter(runtime::Manager& manager, Cloud cloud, const Options& options);

  /// Fails with the reason why the Node must stay. Otherwise gives the Node as the server had it
  /// just before its instance was confirmed absent once more.
  Task<kube::Node> confirm(const kube::Node& node);
  /// Deletes that very version of the Node.
  Task<void> remove(const kube::Node& node);

 private:
  Task<void> check_the_kubelet_is_silent(const kube::Node& node);
  Task<void> check_a_ready_instance_is_visible(const kube::Node& node);
  [[nodiscard]] std::vector<InstanceIdentifier> pick_witnesses(const kube::Node& node) const;

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  Cloud cloud_;
  const Options* options_;
};

}  // namespace davit::node
