#pragma once

#include <filesystem>

#include <davit/cloud/registry.hpp>

namespace davit::command {

/// Runs none of the file's code unless its fingerprint is ours. It stays loaded for good.
Result<ProviderEntry> load_plugin(const std::filesystem::path& file);

}  // namespace davit::command
