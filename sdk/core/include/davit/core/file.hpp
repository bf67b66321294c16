#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include <davit/core/result.hpp>

namespace davit {

inline constexpr std::size_t default_file_limit = std::size_t{4} << 20U;

/// The file's bytes. `Code::not_found` if it is missing; every error names the path.
Result<std::string> read_file(const std::filesystem::path& path,
                              std::size_t limit = default_file_limit);

/// The file as UTF-8 with "\n" line ends, whichever byte order mark (UTF-8 or UTF-16) and line
/// ends it was saved with.
Result<std::string> read_text_file(const std::filesystem::path& path,
                                   std::size_t limit = default_file_limit);

}  // namespace davit
