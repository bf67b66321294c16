#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "session.hpp"

namespace davit::command {

/// A project to be made from the files of tools/templates.
struct Scaffold {
  struct Replacement {
    std::string_view from;
    std::string to;
  };

  /// Folders of tools/templates. A file of a later one replaces that of an earlier one.
  std::vector<std::string_view> templates;
  /// Made in paths and in text, in one pass. Of two that match at one place, the first wins.
  std::vector<Replacement> replacements;
  /// Further files by path, which are filled in as a template's are.
  std::map<std::string, std::string> made_files;
};

/// Refuses a name that could not stand in a providerID, a DNS name or a CMake target. `what` is
/// such as "a provider".
Result<void> check_project_name(std::string_view name, std::string_view what);

/// Writes into a directory that is new or empty.
Result<void> write_scaffold(const std::filesystem::path& directory, const Scaffold& scaffold);

/// The same for a C++ project, and tells the user. The templates' `clang++-19` becomes the compiler
/// that built this program.
Result<void> write_project(Session& session, const std::filesystem::path& directory,
                           Scaffold scaffold);

}  // namespace davit::command
