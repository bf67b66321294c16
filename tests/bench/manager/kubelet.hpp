#pragma once

#include <cstddef>
#include <string>

#include <davit/core/json.hpp>

namespace davit::bench {

struct NodeShape {
  bool ready = true;
  /// With all that a kubelet reports after some use, 50 images included.
  bool realistic = false;
};

std::string node_name(std::size_t number);

/// What that Node's kubelet registers.
json::Object kubelets_node(std::size_t number, NodeShape shape);

}  // namespace davit::bench
