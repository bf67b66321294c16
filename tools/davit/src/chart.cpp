#include <yaml-cpp/yaml.h>

#include <davit/core/version.hpp>

#include "manager_settings.hpp"
#include "manifests.hpp"
#include "scaffold.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

std::string chart_description() {
  return fmt::format(R"(apiVersion: v2
name: davit
description: Connects a Kubernetes cluster to its cloud
version: {0}
appVersion: "{0}"
kubeVersion: ">=1.30.0-0"
)",
                     version);
}

/// From each controller's name to the folder of its manifests.
std::string controller_folders() {
  ManagerSettings settings;
  settings.declare(Flags("davit", ""));
  std::string yaml;
  for (const auto& entry : settings.controller_table) {
    yaml += fmt::format("{}: {}\n", entry.name, entry.manifests);
  }
  return yaml;
}

/// Helm lets a user remove a default only if values.yaml has it.
std::string default_node_selector(const Manifest& deployment) {
  auto selector = YAML::Load(deployment.text)["spec"]["template"]["spec"]["nodeSelector"];
  selector.SetStyle(YAML::EmitterStyle::Flow);
  return YAML::Dump(selector);
}

Task<void> write_chart(Session& session, std::string directory) {
  Scaffold chart{.templates = {"chart"},
                 .made_files = {{"Chart.yaml", chart_description()},
                                {"controllers.yaml", controller_folders()}}};
  for (const auto& manifest : all_manifests(default_image())) {
    chart.made_files["manifests/" + manifest.path] = manifest.text;
    if (manifest.part == "deployment") {
      chart.replacements.push_back({"DAVIT_NODE_SELECTOR", default_node_selector(manifest)});
    }
  }
  DAVIT_CO_CHECK(write_scaffold(directory, chart));
  session.out << "Wrote " << directory << ". Its values.yaml describes the settings.\n";
  co_return ok();
}

}  // namespace

void declare_chart(const Flags& davit) {
  const auto directory = std::make_shared<std::string>();
  const auto flags =
      davit.subcommand("chart", "Write the Helm chart that installs Davit",
                       [directory](Session& session) { return write_chart(session, *directory); });
  flags.argument("DIRECTORY", *directory, "A new or empty one");
}

}  // namespace davit::command
