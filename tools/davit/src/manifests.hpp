#pragma once

#include <string_view>
#include <vector>

namespace davit::command {

struct Manifest {
  /// Within tools/manifests.
  std::string_view path;
  std::string_view text;
};

/// In the order of their paths. The build generates this function.
std::vector<Manifest> embedded_manifests();

}  // namespace davit::command
