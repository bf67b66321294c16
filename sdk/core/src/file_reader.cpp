#include <davit/core/file.hpp>
#include <davit/core/file_reader.hpp>

namespace davit {

Result<std::string> FileReader::read_text(const std::filesystem::path& path) {
  const auto [entry, first] = seen_.try_emplace(path);
  auto& kept = entry->second;
  std::error_code unreadable;
  if (!std::filesystem::is_other(path, unreadable)) {
    // A named pipe is often removed once it has been read.
    if (kept && !std::filesystem::is_regular_file(path, unreadable)) return *kept;
    return read_text_file(path);
  }
  if (first) kept = read_text_file(path);
  if (kept) return *kept;
  return fail(Code::failed_precondition, "read {}: it has become a pipe or a device",
              path.string());
}

}  // namespace davit
