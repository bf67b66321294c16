#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace davit::command {

struct Manifest {
  /// As in tools/manifests. Its folder, if any, names the controllers that need it.
  std::string path;
  /// "crds", "rbac", "deployment" or "agent".
  std::string_view part;
  /// YAML documents, each after a "---".
  std::string text;
};

/// What `tools/image` calls this release's image.
std::string default_image();

/// The one source of `davit manifests` and of the chart, in the order in which to apply it.
std::vector<Manifest> all_manifests(const std::string& image);

}  // namespace davit::command
