#pragma once

#include <string>
#include <string_view>

#include <davit/cloud/cloud.hpp>
#include <davit/kube/node.hpp>

// Which instance a joining Node runs on.
namespace davit::node {

struct InstanceMatch {
  InstanceStatus instance;
  /// The instance's name, if it is only a shorter or longer form of the Node's and nothing that
  /// the kubelet reports confirms the match.
  std::string unconfirmed_name;
};

/// Whether one is the other with a domain added, or they are equal. Letter case is ignored.
bool names_fit(std::string_view one, std::string_view other);

/// By providerID if the Node has one, else by its whole name. `Code::not_found` if there is none.
Task<InstanceMatch> find_exact_match(Cloud& cloud, const kube::Node& node);

/// For a Node with no providerID and no exact match: the only instance whose name fits the Node's,
/// unless the kubelet reports an address that it lacks. A name in another domain counts only if
/// none fits, and only if the kubelet confirms it. It costs a list of its own.
Task<InstanceMatch> find_loose_match(Cloud& cloud, const kube::Node& node);

/// Whether `find_loose_match` may succeed where `find_exact_match` gave `exact`.
bool may_match_loosely(const kube::Node& node, const Result<InstanceMatch>& exact);

}  // namespace davit::node
