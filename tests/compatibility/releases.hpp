#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>

#include "support/kube_bed.hpp"

namespace davit::testing {

/// That file of each release's folder, or the files in it if it is a directory. Throws if there
/// is none.
std::vector<std::filesystem::path> released(std::string_view name);

/// Writes one of today's samples under `$DAVIT_NEW_SAMPLES`, if that is set.
void save_sample(const std::filesystem::path& name, std::string_view text);

json::Document sample_document(const std::filesystem::path& file);
/// Without comments and empty lines.
std::vector<std::string> sample_lines(const std::filesystem::path& file);
json::Object object_in(std::string_view text);

/// A real API server with today's manifests.
KubeBed& upgraded_cluster();

}  // namespace davit::testing
