#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <davit/core/json.hpp>

// Valid JSON that neither simdjson nor Boost.JSON can hold. It is carried as its own text.
namespace davit::json {

/// In a `Rewritten` text, a string value that starts with this holds an opaque value's text. One
/// that started with it anyway has it twice.
inline constexpr char opaque_mark = '\0';

struct Rewritten {
  std::string text;
  /// How deep the original nests.
  std::size_t depth = 0;
};

/// `text` with marked strings for oversized numbers and for what nests past `depth_limit`, and
/// with U+FFFD for half a surrogate pair. Above that depth, invalid JSON stays invalid.
Rewritten rewrite_opaque(std::string_view text, std::size_t depth_limit);

Value opaque_value(std::string_view text);
/// Empty unless `value` came from `opaque_value`.
std::optional<std::string_view> opaque_text(const Value& value);

}  // namespace davit::json
