#pragma once

#include <memory>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/kube/node.hpp>

// Which instance a joining Node runs on.
namespace davit::node {

/// By providerID if the Node has one, else by its whole name. `Code::not_found` if there is none.
Task<InstanceStatus> find_exact_match(const Cloud& cloud, const kube::Node& node);

/// For a Node with no providerID and no exact match: the only instance whose name fits the Node's,
/// unless the kubelet reports an address that it lacks. A name in another domain counts only if
/// none fits, and only if the kubelet confirms it. It costs a list of its own.
///
/// `peers` are the Nodes with the same short name. Unless the kubelet confirms the match, it is
/// refused if the instance may be one of theirs.
Task<InstanceStatus> find_loose_match(const Cloud& cloud, const kube::Node& node,
                                      std::vector<std::shared_ptr<const kube::Node>> peers);

/// Whether something beside the name or providerID that it was found by shows that the Node runs on
/// it: the kubelet's addresses, its system UUID, or the name of a Node that has a providerID.
bool is_confirmed(const InstanceStatus& instance, const kube::Node& node);

/// Whether `find_loose_match` may succeed where `find_exact_match` gave `exact`.
bool may_match_loosely(const kube::Node& node, const Result<InstanceStatus>& exact);

}  // namespace davit::node
