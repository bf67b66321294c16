#pragma once

#include <string>
#include <string_view>

#include <davit/cloud/instance_status.hpp>
#include <davit/kube/node.hpp>

namespace davit::testing {

/// `NodeBuilder("web").uninitialized().build()`. Unless told otherwise, the Node is not Ready.
class NodeBuilder {
 public:
  explicit NodeBuilder(std::string name);

  /// As a kubelet registers it, with the taint that asks for initialization.
  NodeBuilder& uninitialized();
  /// With that instance's providerID and scope.
  NodeBuilder& bound_to(const InstanceStatus& instance);
  NodeBuilder& provider_id(std::string provider_id);
  NodeBuilder& ready();
  NodeBuilder& label(std::string_view key, std::string value);
  NodeBuilder& annotation(std::string_view key, std::string value);
  NodeBuilder& taint(std::string_view key, std::string effect = "NoSchedule");
  /// `type` is Kubernetes's: "InternalIP".
  NodeBuilder& address(std::string type, std::string address);

  [[nodiscard]] kube::Node build() const { return node_; }

 private:
  kube::Node node_;
};

}  // namespace davit::testing
