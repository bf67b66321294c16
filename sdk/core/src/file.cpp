#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

std::unexpected<Error> file_error(const std::filesystem::path& path, int number) {
  auto code = Code::invalid_argument;
  if (number == ENOENT) code = Code::not_found;
  if (number == EACCES) code = Code::permission_denied;
  return fail(code, "read {}: {}", path.string(), std::generic_category().message(number));
}

std::unexpected<Error> too_large(const std::filesystem::path& path, std::size_t limit) {
  return fail(Code::invalid_argument, "read {}: larger than the limit of {} bytes", path.string(),
              limit);
}

}  // namespace

Result<std::string> read_file(const std::filesystem::path& path, std::size_t limit) {
  // The system would open the path up to the NUL, which is another file.
  if (path.native().contains('\0')) {
    return fail(Code::invalid_argument, "read {}: the path goes on after a NUL", path.c_str());
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             &std::fclose);
  if (!file) return file_error(path, errno);
  // A pipe or a device has no size, and is read up to the limit.
  std::error_code no_size;
  if (file_size(path, no_size) > limit && !no_size) return too_large(path, limit);
  std::string bytes;
  std::array<char, 8192> buffer{};
  while (const auto size = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    bytes.append(buffer.data(), size);
    if (bytes.size() > limit) return too_large(path, limit);
  }
  if (std::ferror(file.get()) != 0) return file_error(path, errno);
  return bytes;
}

Result<std::string> read_text_file(const std::filesystem::path& path, std::size_t limit) {
  DAVIT_TRY(auto text, read_file(path, limit));
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return fail(Code::invalid_argument, "read {}: it is UTF-16; save it as UTF-8", path.string());
  }
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  return text::replace_all(text::replace_all(text, "\r\n", "\n"), "\r", "\n");
}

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
