#include <algorithm>
#include <array>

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

Task<void> print_manifests(Session& session, std::vector<std::string> parts) {
  if (parts.empty()) parts = {"crds", "rbac"};
  for (const auto& part : parts) {
    if (std::ranges::count(manifest_parts, part) > 0) continue;
    co_return fail(Code::invalid_argument, "unknown part '{}'; expected crds, rbac or deployment",
                   part);
  }
  for (const auto part : manifest_parts) {
    if (std::ranges::count(parts, part) == 0) continue;
    for (const auto& manifest : embedded_manifests()) {
      if (part_of(manifest) == part) session.out << "---\n" << manifest.text;
    }
  }
  co_return ok();
}

}  // namespace

void declare_manifests(const Flags& davit) {
  const auto parts = std::make_shared<std::vector<std::string>>();
  davit
      .subcommand("manifests", "Print the CRDs and RBAC, for 'kubectl apply -f -'",
                  [parts](Session& session) { return print_manifests(session, *parts); })
      .arguments("PART", *parts, "crds, rbac or deployment; by default the first two");
}

}  // namespace davit::command
