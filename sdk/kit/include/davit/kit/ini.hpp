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

  /// A bare key is true. Errors show the key, so call it only for one that you know.
  [[nodiscard]] Result<bool> as_switch() const;
  /// The warning for a key that you do not know.
  [[nodiscard]] std::string unknown_key_warning() const;
};

/// `[name]`, `[name "subsection"]` or `[name subsection]`.
struct Section {
  std::string name;
  std::string subsection;
  Place place;
  std::vector<Entry> entries;

  /// Gives each target the last value of its key that is not empty. Returns the other entries.
  [[nodiscard]] Result<std::vector<Entry>> read(
      std::initializer_list<std::pair<std::string_view, Setting*>> targets) const;
};

/// Reads Go's gcfg, as in cloud.conf: double quotes, escapes within them, and a final backslash
/// that continues the line. Lines end in "\n". Sections and keys may repeat, and keep their order.
Result<std::vector<Section>> parse(std::string_view text, const std::string& source);

}  // namespace davit::kit::ini
