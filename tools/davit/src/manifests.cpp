#include <algorithm>
#include <array>
#include <set>

#include "embedded.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

/// In the order in which they must be applied.
constexpr std::array<std::string_view, 3> manifest_parts{"crds", "rbac", "deployment"};

std::string_view part_of(const EmbeddedFile& manifest) {
  if (manifest.path.contains("crd")) return "crds";
  return manifest.path == "deployment.yaml" ? "deployment" : "rbac";
}

struct ManifestChoice {
  std::vector<std::string> parts;
  /// The folders to print, beside what all controllers share. Empty for all.
  std::vector<std::string> only;

  [[nodiscard]] bool covers(const EmbeddedFile& manifest) const {
    const auto folder = manifest.path.substr(0, manifest.path.find('/'));
    return only.empty() || !manifest.path.contains('/') || std::ranges::count(only, folder) > 0;
  }
};

std::vector<std::string> manifest_folders() {
  std::set<std::string> folders;
  for (const auto& manifest : embedded_manifests()) {
    if (manifest.path.contains('/'))
      folders.emplace(manifest.path.substr(0, manifest.path.find('/')));
  }
  return {folders.begin(), folders.end()};
}

Task<void> print_manifests(Session& session, ManifestChoice choice) {
  auto& parts = choice.parts;
  if (parts.empty()) parts = {"crds", "rbac"};
  for (const auto part : manifest_parts) {
    if (std::ranges::count(parts, part) == 0) continue;
    for (const auto& manifest : embedded_manifests()) {
      if (part_of(manifest) == part && choice.covers(manifest))
        session.out << "---\n" << manifest.text;
    }
  }
  co_return ok();
}

}  // namespace

void declare_manifests(const Flags& davit) {
  const auto choice = std::make_shared<ManifestChoice>();
  const auto flags =
      davit.subcommand("manifests", "Print the CRDs and RBAC, for 'kubectl apply -f -'",
                       [choice](Session& session) { return print_manifests(session, *choice); });
  flags.arguments("PART", {manifest_parts.begin(), manifest_parts.end()}, choice->parts,
                  "crds, rbac or deployment; by default the first two");
  flags.choices("--only", manifest_folders(), choice->only, "Only what these controllers need");
}

}  // namespace davit::command
