#include "manifests.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <davit/core/text.hpp>
#include <davit/core/version.hpp>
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
constexpr std::array<std::string_view, 4> manifest_parts{"crds", "rbac", "deployment", "agent"};

std::string_view part_of(const EmbeddedFile& manifest) {
  if (manifest.path == "agent-daemonset.yaml") return "agent";
  return manifest.path == "deployment.yaml" ? "deployment" : "rbac";
}

std::vector<Manifest> crd_manifests() {
  // Deleting a CRD deletes its objects, so no installer may prune one.
  const json::Object keep{{"helm.sh/resource-policy", "keep"},
                          {"argocd.argoproj.io/sync-options", "Prune=false,Delete=false"},
                          {"kustomize.toolkit.fluxcd.io/prune", "disabled"}};
  std::vector<Manifest> manifests;
  for (const auto& [folder, crds] :
       {std::pair("machines", &machine::crds), std::pair("pools", &pool::crds),
        std::pair("services", &service::crds), std::pair("updates", &update::crds)}) {
    manifests.push_back({.path = fmt::format("{}/crds.yaml", folder), .part = "crds"});
    for (auto& crd : crds()) {
      crd.at("metadata").as_object()["annotations"] = keep;
      manifests.back().text += kube::to_yaml(crd);
    }
  }
  return manifests;
}

struct ManifestChoice {
  std::vector<std::string> parts;
  /// The folders to print, beside what all controllers share. Empty for all.
  std::vector<std::string> only;
  std::string image = default_image();

  [[nodiscard]] bool covers(const Manifest& manifest) const {
    const auto folder = manifest.path.substr(0, manifest.path.find('/'));
    return std::ranges::count(parts, manifest.part) > 0 &&
           (only.empty() || folder == manifest.path || std::ranges::count(only, folder) > 0);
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
  if (choice.image.empty()) co_return fail(Code::invalid_argument, "--image is empty");
  if (choice.parts.empty()) choice.parts = {"crds", "rbac"};
  for (const auto& manifest : all_manifests(choice.image)) {
    if (choice.covers(manifest)) session.out << manifest.text;
  }
  co_return ok();
}

}  // namespace

std::string default_image() { return fmt::format("localhost/davit:{}", version); }

std::vector<Manifest> all_manifests(const std::string& image) {
  const auto quoted_image = json::write(json::Value(image));
  auto manifests = crd_manifests();
  for (const auto part : manifest_parts) {
    for (const auto& file : embedded_manifests()) {
      if (part_of(file) != part) continue;
      manifests.push_back(
          {.path = std::string(file.path),
           .part = part,
           .text = "---\n" + text::replace_all(file.text, "DAVIT_IMAGE", quoted_image)});
    }
  }
  return manifests;
}

void declare_manifests(const Flags& davit) {
  const auto choice = std::make_shared<ManifestChoice>();
  const auto flags =
      davit.subcommand("manifests", "Print what installs Davit, for 'kubectl apply -f -'",
                       [choice](Session& session) { return print_manifests(session, *choice); });
  flags.arguments("PART", {manifest_parts.begin(), manifest_parts.end()}, choice->parts,
                  "crds, rbac, deployment or agent; by default the first two");
  flags.choices("--only", manifest_folders(), choice->only, "Only what these controllers need");
  flags.text("--image", "NAME", choice->image, "For the deployment and the agent");
}

}  // namespace davit::command
