#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Text helpers. Unlike <cctype>'s, they ignore the locale.
namespace davit::text {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_letter(char c) { return is_lower(c) || is_upper(c); }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

constexpr char as_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr char as_upper(char c) { return is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c; }

// Kubernetes' rules, which providers need without linking its client.

inline constexpr std::size_t max_label_length = 63;

constexpr bool is_dns_character(char c) { return is_lower(c) || is_digit(c) || c == '-'; }
constexpr bool is_label_character(char c) {
  return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
}

constexpr bool is_label_value(std::string_view text) {
  return text.empty() ||
         (text.size() <= max_label_length && is_alphanumeric(text.front()) &&
          is_alphanumeric(text.back()) && std::ranges::all_of(text, is_label_character));
}

/// All of `text` as a decimal `Number`, in any locale. Empty if it is none or does not fit. A space
/// or a '+' is refused, and so is a '-' for an unsigned type.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  if (error != std::errc() || end != last) return std::nullopt;
  return number;
}

/// The decimal digits that start `text`.
constexpr std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of("0123456789"));
}

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view one, std::string_view other);
std::string_view trim(std::string_view text);
/// Keeps empty pieces; gives none for empty text.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The items between commas, trimmed, without empty ones.
std::vector<std::string> split_list(std::string_view text);
std::string join(std::span<const std::string> pieces, std::string_view separator);
/// With an empty `from`, gives `text` as it is.
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// For a message: what `name_of` gives for each item, but past `most` only "and 7 more".
template <class Items, class NameOf = std::identity>
std::string list(const Items& items, NameOf name_of = {}, std::size_t most = std::string::npos,
                 std::string_view separator = ", ") {
  std::vector<std::string> names;
  for (const auto& item : items) {
    if (names.size() < most) names.emplace_back(std::invoke(name_of, item));
  }
  if (items.size() > most) names.push_back("and " + std::to_string(items.size() - most) + " more");
  return join(names, separator);
}

/// Go's spellings: 1, t, T, true, True, TRUE and their opposites.
std::optional<bool> parse_bool(std::string_view text);

bool is_valid_utf8(std::string_view text);
std::size_t characters_in(std::string_view utf8);
/// Puts U+FFFD for each broken character and each stray byte.
std::string to_valid_utf8(std::string_view text);
/// At most `limit` bytes, cut between characters and ending in "..." if cut.
std::string abbreviate(std::string_view text, std::size_t limit);

std::string base64_encode(std::string_view bytes);
/// Skips white space. Empty if `text` is no base64.
std::optional<std::string> base64_decode(std::string_view text);

/// 64-bit FNV-1a, as 16 hexadecimal digits. Clouds store the results, so they must never change,
/// which rules out `std::hash`. It does not resist an attacker.
std::string stable_hash(std::string_view bytes);

}  // namespace davit::text
