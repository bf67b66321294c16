#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kit/config_text.hpp>

/// INI files. No error quotes the file, which may hold secrets.
namespace davit::kit::ini {

/// Sections and keys together.
inline constexpr std::size_t max_entries = 10'000;

struct Entry {
  /// As typed. Compare it with `same_key`.
  std::string key;
  /// An error where the author probably meant something else than the format says, such as an
  /// unquoted value that '#' cuts short. So only a value that is used can fail its file.
  Result<std::string> value;
  /// There was no '='. In gcfg that sets a switch and empties a list.
  bool bare = false;
  /// The value is unquoted, and a space and a comment follow it.
  bool ends_at_comment = false;
  Place place;

  /// False for a bare word or a line of base64, either of which may be a stray secret.
  [[nodiscard]] bool has_value() const {
    return !bare && value.value_or("").find_first_not_of('=') != std::string::npos;
  }
};

/// `[name]`, `[name "subsection"]` or `[name subsection]`.
struct Section {
  std::string name;
  std::string subsection;
  Place place;
  std::vector<Entry> entries;
};

/// Reads Go's gcfg, as in cloud.conf: double quotes, escapes within them, and a final backslash
/// that continues the line. Lines end in "\n". Sections and keys may repeat, and keep their order.
Result<std::vector<Section>> parse(std::string_view text, const std::string& source);

}  // namespace davit::kit::ini
