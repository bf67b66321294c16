#include "scaffold.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include <davit/core/text.hpp>

#include "embedded.hpp"

namespace davit::command {
namespace {

/// The usual name of the compiler that built this program.
std::string own_compiler() {
#ifdef __clang__
  return fmt::format("clang++-{}", __clang_major__);
#else
  return fmt::format("g++-{}", __GNUC__);
#endif
}

std::string fill_in(std::string_view text, const Scaffold& scaffold) {
  std::string filled;
  while (!text.empty()) {
    const auto match = std::ranges::find_if(
        scaffold.replacements, [text](const auto& each) { return text.starts_with(each.from); });
    const bool matched = match != scaffold.replacements.end();
    filled += matched ? match->to : text.substr(0, 1);
    text.remove_prefix(matched ? match->from.size() : 1);
  }
  return filled;
}

/// The text of each file, by its path in the project.
std::map<std::string, std::string> project_files(const Scaffold& scaffold) {
  std::map<std::string, std::string> files;
  for (const auto name : scaffold.templates) {
    const auto folder = fmt::format("{}/", name);
    for (const auto& file : embedded_templates()) {
      if (!file.path.starts_with(folder)) continue;
      files[fill_in(file.path.substr(folder.size()), scaffold)] = fill_in(file.text, scaffold);
    }
  }
  for (const auto& [path, text] : scaffold.made_files) files[path] = fill_in(text, scaffold);
  return files;
}

}  // namespace

Result<void> check_project_name(std::string_view name, std::string_view what) {
  if (!name.empty() && text::is_lower(name[0]) &&
      std::ranges::all_of(name, text::is_dns_character)) {
    return ok();
  }
  return fail(Code::invalid_argument,
              "'{}' cannot name {}: start with a small letter, and go on with those, digits or '-'",
              name, what);
}

Result<void> write_scaffold(const std::filesystem::path& directory, const Scaffold& scaffold) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  const bool empty = !error && std::filesystem::is_empty(directory, error);
  if (error) return fail(Code::invalid_argument, "{}: {}", directory.string(), error.message());
  if (!empty) {
    return fail(Code::already_exists, "{} is not empty, so nothing was written",
                directory.string());
  }
  for (const auto& [name, text] : project_files(scaffold)) {
    const auto path = directory / name;
    std::filesystem::create_directories(path.parent_path(), error);
    if (std::ofstream(path) << text << std::flush) continue;
    return fail(Code::internal, "{} could not be written", path.string());
  }
  return ok();
}

Result<void> write_project(Session& session, const std::filesystem::path& directory,
                           Scaffold scaffold) {
  scaffold.replacements.push_back({"clang++-19", own_compiler()});
  DAVIT_CHECK(write_scaffold(directory, scaffold));
  session.out << "Wrote " << directory.string()
              << ". Its README.md says how to build, test and run it.\n";
  return ok();
}

}  // namespace davit::command
