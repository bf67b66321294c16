#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include <davit/core/result.hpp>

namespace davit {

inline constexpr std::size_t default_file_limit = std::size_t{4} << 20U;

/// The file's bytes. `Code::not_found` if it is missing; every error names the path.
Result<std::string> read_file(const std::filesystem::path& path,
                              std::size_t limit = default_file_limit);

/// A UTF-8 file without its byte order mark, and with "\n" line ends. UTF-16 is refused by name.
Result<std::string> read_text_file(const std::filesystem::path& path,
                                   std::size_t limit = default_file_limit);

/// Reads files that a running program reads again, such as a configuration or a token. Keep one
/// for as long as they are in use, and make the first read through it too.
///
/// Only a regular file is read again. A pipe, such as `<(...)`, would be empty or would block.
class FileReader {
 public:
  /// As `read_text_file`. Later calls for the same path never wait: they give a regular file's
  /// present text, and a pipe's first text.
  Result<std::string> read_text(const std::filesystem::path& path);

 private:
  /// Has a value for each path that was no regular file.
  std::map<std::filesystem::path, std::optional<Result<std::string>>> seen_;
};

}  // namespace davit
