#pragma once

#include <filesystem>
#include <span>

#include <davit/kit/yaml.hpp>
#include <davit/kube/config.hpp>

namespace davit::kube::configuration {

namespace yaml = kit::yaml;
using kit::fail_at;
using kit::say_at;
using kit::Warnings;

/// Merges the files and reads the chosen context into `config`, whose warnings outlast an error.
Result<void> read_kubeconfig(std::span<const std::filesystem::path> files,
                             const ConfigLocation& location, Config& config);

/// Each reads the body of one named entry.
Result<void> read_cluster(const yaml::Node& cluster, Config& config);
Result<void> read_user(const yaml::Node& user, const Environment& environment, Config& config);
/// What a cluster holds for exec plugins; null if nothing.
json::Value exec_extension_of(const yaml::Node& cluster);

/// The path that `value` names, relative to its file. Empty if it names none.
Result<std::filesystem::path> path_of(const yaml::Node& value);
/// The PEM of the file under `key`, which `file` is set to, or of the base64 under "`key`-data".
/// Empty with neither.
Result<std::string> pem_of(const yaml::Node& entry, std::string_view key,
                           std::filesystem::path& file);

/// `server` as a URL, with "https://" if it has no scheme.
Result<std::string> server_url_of(std::string server, const kit::Place& place);

}  // namespace davit::kube::configuration
