#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include <boost/locale/encoding_utf.hpp>
#include <sys/stat.h>

#include <davit/core/file.hpp>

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

Result<std::string> from_utf16(std::string_view bytes, const std::filesystem::path& path) {
  namespace conv = boost::locale::conv;
  const std::size_t high = bytes.starts_with('\xFE') ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[at + high]) * 256 +
                                   static_cast<unsigned char>(bytes[at + 1 - high]));
  }
  const auto broken = [&] {
    return fail(Code::invalid_argument, "read {}: broken UTF-16; save it as UTF-8", path.string());
  };
  if (bytes.size() % 2 != 0) return broken();
  try {
    return conv::utf_to_utf<char>(units, conv::stop);
  } catch (const conv::conversion_error&) {
    return broken();
  }
}

std::string with_unix_line_ends(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  char previous = 0;
  for (const char character : text) {
    if (character != '\n' || previous != '\r') result += character == '\r' ? '\n' : character;
    previous = character;
  }
  return result;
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
  struct stat status{};
  if (fstat(fileno(file.get()), &status) == 0 && S_ISREG(status.st_mode) &&
      std::cmp_greater(status.st_size, limit)) {
    return too_large(path, limit);
  }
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
    DAVIT_TRY(text, from_utf16(text, path));
  } else if (text.starts_with("\xEF\xBB\xBF")) {
    text.erase(0, 3);
  }
  return with_unix_line_ends(text);
}

}  // namespace davit
