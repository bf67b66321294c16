#include "support/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>

#include <davit/core/environment.hpp>

namespace davit::testing {

namespace fs = std::filesystem;

TempDir::TempDir() {
  std::string pattern = fs::temp_directory_path() / "davit-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), pattern);
  }
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TempDir::write(const fs::path& name, std::string_view bytes) {
  auto file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

fs::path source_path(std::string_view relative) { return fs::path(DAVIT_SOURCE_DIR) / relative; }

std::optional<fs::path> reference_data(std::string_view relative) {
  const auto chosen = Environment::of_process().get("DAVIT_TEST_DATA");
  auto path = (chosen.empty() ? source_path("../shared/data") : fs::path(chosen)) / relative;
  if (!fs::exists(path)) return std::nullopt;
  return path;
}

}  // namespace davit::testing
