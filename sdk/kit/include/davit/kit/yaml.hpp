#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kit/config_text.hpp>

/// YAML as a plain tree. No error quotes the file, which may hold secrets.
namespace davit::kit::yaml {

inline constexpr std::size_t max_depth = 64;

enum class Kind { null, scalar, list, map };

/// A value, with aliases and `<<` merges resolved.
struct Node {
  Kind kind = Kind::null;
  /// A scalar as typed: "0123", "yes", "1e3". For null: "null", "~" or nothing.
  std::string text;
  bool quoted = false;
  /// Set for a member of a map.
  std::string key;
  /// For a member of a map, its key's place.
  Place place;
  /// A list's items or a map's members, in order.
  std::vector<Node> children;

  /// The member whose key is `name`, by `same_key`; a null node if there is none.
  const Node& operator[](std::string_view name) const;
  [[nodiscard]] bool is_null() const { return kind == Kind::null; }

  /// Fails unless this is of that kind, or null.
  [[nodiscard]] Result<void> expect(Kind expected) const;
  /// Null is empty.
  [[nodiscard]] Result<std::string> as_text() const;
  /// Null is false.
  [[nodiscard]] Result<bool> as_switch() const;

  /// Expects a map. Warns of each key that is not `known`, or that it has in two spellings.
  [[nodiscard]] Result<void> check_keys(std::initializer_list<std::string_view> known,
                                        Warnings& warnings) const;
};

/// Reads one document, with "\n" line ends. A repeated key is an error.
Result<Node> parse(std::string_view text, const std::string& source);
/// As kubectl reads YAML: the last of a repeated key counts, later documents do not, and nor does
/// a tag that it does not know. Warns of such keys and tags, and of odd spaces and quotes.
Result<Node> parse_leniently(std::string_view text, const std::string& source, Warnings& warnings);
/// `parse` of `read_text_file`, whose size limit applies.
Result<Node> read(const std::filesystem::path& path);

}  // namespace davit::kit::yaml
