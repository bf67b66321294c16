#pragma once

#include <string_view>
#include <vector>

// Files that the build puts into the program, in the order of their paths.
namespace davit::command {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

/// Those of tools/manifests.
std::vector<EmbeddedFile> embedded_manifests();
/// Those of tools/templates.
std::vector<EmbeddedFile> embedded_templates();

}  // namespace davit::command
