#pragma once

#include <vector>

#include <davit/cloud/address.hpp>
#include <davit/kube/node.hpp>

namespace davit::route {

/// A Node with what only routes need, so that a manager without them does not cache it.
struct RoutedNode : kube::Node {
  std::vector<Cidr> pod_cidrs;
  /// Whole, since a patch replaces the list.
  json::Array conditions;

  /// Whether the condition `NetworkUnavailable` says already what `set_routed` would.
  [[nodiscard]] bool says_routed(bool routed) const;
  void set_routed(bool routed, WallTime now);

  static Result<RoutedNode> from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;
};

}  // namespace davit::route
