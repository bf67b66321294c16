#include <algorithm>
#include <array>
#include <set>

#include <davit/kube/crd.hpp>
#include <davit/machine/names.hpp>
#include <davit/pool/names.hpp>
#include <davit/service/names.hpp>
#include <davit/update/names.hpp>

#include "embedded.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

/// In the order in which they must be applied.
constexpr std::array<std::string_view, 3> manifest_parts{"crds", "rbac", "deployment"};

std::string_view part_of(const EmbeddedFile& manifest) {
  return manifest.path == "deployment.yaml" ? "deployment" : "rbac";
}

struct ManifestChoice {
  std::vector<std::string> parts;
  /// The folders to print, beside what all controllers share. Empty for all.
  std::vector<std::string> only;

  /// A path in tools/manifests.
  [[nodiscard]] bool covers(std::string_view path) const {
    const auto folder = path.substr(0, path.find('/'));
    return only.empty() || !path.contains('/') || std::ranges::count(only, folder) > 0;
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

void print_crds(std::ostream& out, const ManifestChoice& choice) {
  // Deleting a CRD deletes its objects, so no installer may prune one.
  const json::Object keep{{"helm.sh/resource-policy", "keep"},
                          {"argocd.argoproj.io/sync-options", "Prune=false,Delete=false"},
                          {"kustomize.toolkit.fluxcd.io/prune", "disabled"}};
  for (const auto& [folder, crds] :
       {std::pair("machines/", &machine::crds), std::pair("pools/", &pool::crds),
        std::pair("services/", &service::crds), std::pair("updates/", &update::crds)}) {
    if (!choice.covers(folder)) continue;
    for (auto& crd : crds()) {
      crd.at("metadata").as_object()["annotations"] = keep;
      out << kube::to_yaml(crd);
    }
  }
}

Task<void> print_manifests(Session& session, ManifestChoice choice) {
  auto& parts = choice.parts;
  if (parts.empty()) parts = {"crds", "rbac"};
  for (const auto part : manifest_parts) {
    if (std::ranges::count(parts, part) == 0) continue;
    if (part == "crds") print_crds(session.out, choice);
    for (const auto& manifest : embedded_manifests()) {
      if (part_of(manifest) == part && choice.covers(manifest.path))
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
