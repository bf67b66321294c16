#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <davit/node/controllers.hpp>

namespace davit::node {

/// The last checks before a Node is deleted, and the delete.
class NodeDeletionGuard {
 public:
  /// `options` must outlive it.
  NodeDeletionGuard(runtime::Manager& manager, Cloud cloud, const Options& options);

  /// Reads the kubelet's Lease as an absence begins, so that `confirm` can tell if it has changed.
  Task<void> note_lease(const kube::Node& node);
  void forget(const std::string& uid) { lease_renewals_.erase(uid); }
  void forget_all() { lease_renewals_.clear(); }

  /// Fails with the reason why the Node must stay. Otherwise gives the Node as the server had it
  /// just before its instance was confirmed absent once more.
  Task<kube::Node> confirm(const kube::Node& node);
  /// Deletes that very version of the Node.
  Task<void> remove(const kube::Node& node);

 private:
  Task<std::string> read_lease_renewal(const kube::Node& node);
  Task<void> check_the_kubelet_is_silent(const kube::Node& node);
  Task<void> check_a_ready_instance_is_visible(const kube::Node& node);
  [[nodiscard]] std::vector<InstanceIdentifier> pick_witnesses(const kube::Node& node) const;

  kube::Client client_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  Cloud cloud_;
  const Options* options_;
  /// The `renewTime` last read, by the Node's UID.
  std::map<std::string, std::string> lease_renewals_;
};

}  // namespace davit::node
