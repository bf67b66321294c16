#pragma once

#include <davit/kube/client.hpp>
#include <davit/kube/node.hpp>

// A Node's condition `NetworkUnavailable`.
namespace davit::route {

/// Whether it says already what `write_routed` would.
bool says_routed(const kube::Node& node, bool routed);

/// Fails with `Code::not_found` if the Node is gone, or another has taken its name.
Task<void> write_routed(kube::Client client, kube::ObjectMeta node, bool routed);

}  // namespace davit::route
