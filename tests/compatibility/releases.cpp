#include "releases.hpp"

#include <algorithm>
#include <fstream>
#include <stdexcept>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "support/davit_program.hpp"

namespace davit::testing {

namespace fs = std::filesystem;

std::vector<fs::path> released(std::string_view name) {
  std::vector<fs::path> files;
  for (const auto& release : fs::directory_iterator(source_path("tests/compatibility"))) {
    const auto path = release.path() / name;
    if (fs::is_regular_file(path)) files.push_back(path);
    if (!fs::is_directory(path)) continue;
    files.insert(files.end(), fs::directory_iterator(path), fs::directory_iterator());
  }
  if (files.empty()) throw std::runtime_error(fmt::format("no release has {}", name));
  std::ranges::sort(files);
  return files;
}

void save_sample(const fs::path& name, std::string_view text) {
  const auto directory = Environment::of_process().get("DAVIT_NEW_SAMPLES");
  if (directory.empty()) return;
  const auto file = directory / name;
  fs::create_directories(file.parent_path());
  if (!(std::ofstream(file) << text << std::flush)) {
    throw std::runtime_error(file.string() + " could not be written");
  }
}

json::Document sample_document(const fs::path& file) {
  return json::Document::parse(read_file(file).value()).value();
}

std::vector<std::string> sample_lines(const fs::path& file) {
  const auto text = read_text_file(file).value();
  std::vector<std::string> lines;
  for (const auto line : text::split(text, '\n')) {
    if (!line.empty() && !line.starts_with('#')) lines.emplace_back(line);
  }
  return lines;
}

json::Object object_in(std::string_view text) {
  const auto document = json::Document::parse(text).value();
  return document.root().to_value().as_object();
}

KubeBed& upgraded_cluster() {
  struct Upgraded : KubeBed {
    Upgraded() { apply_manifests(*this); }
  };
  static Upgraded bed;
  return bed;
}

}  // namespace davit::testing
