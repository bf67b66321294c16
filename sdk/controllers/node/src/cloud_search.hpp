#pragma once

#include <functional>

#include <davit/cloud/clouds.hpp>
#include <davit/kube/node.hpp>

// Which of several clouds has a Node's instance.
namespace davit::node {

using LooseMatch = std::function<Task<InstanceStatus>(const NamedCloud&)>;

/// `find_exact_match` in every cloud that may have the Node, and `loosely` if none has an exact
/// match. Two matches are `Code::ambiguous`. While a cloud cannot answer, a match in another counts
/// only if the kubelet confirms it, since a providerID is for ever.
Task<InstanceStatus> search_clouds(const Clouds& clouds, const kube::Node& node,
                                   LooseMatch loosely);

/// The cloud to ask about the instance that the Node names. It takes a search only if the Node
/// records no scope, and its providerID fits several clouds.
Task<const NamedCloud*> cloud_of(const Clouds& clouds, const kube::Node& node);
/// The cloud in which a search has found it.
inline Task<const NamedCloud*> cloud_of(const Clouds& clouds, const InstanceStatus& instance) {
  return clouds.serving(
      {.scope = instance.scope(), .provider_id = instance.identifier().provider_id()});
}

}  // namespace davit::node
