#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Text helpers for Davit's own libraries. Not part of the stable API.
namespace davit::detail {

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view one, std::string_view other);
std::string_view trim(std::string_view text);
/// Keeps empty pieces; gives none for empty text.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);
/// With an empty `from`, gives `text` as it is.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Go's spellings: 1, t, T, true, True, TRUE and their opposites.
std::optional<bool> parse_bool(std::string_view text);

bool is_valid_utf8(std::string_view text);
std::size_t characters_in(std::string_view utf8);
/// Puts U+FFFD for each byte that is no UTF-8.
std::string to_valid_utf8(std::string_view text);
/// At most `limit` bytes, cut between characters and ending in "..." if cut.
std::string abbreviate(std::string_view text, std::size_t limit);

std::string base64_encode(std::string_view bytes);
/// Skips white space. Empty if `text` is no base64.
std::optional<std::string> base64_decode(std::string_view text);

/// The entry of `known` that `word` most likely misspells, if any is close.
std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known);

}  // namespace davit::detail
