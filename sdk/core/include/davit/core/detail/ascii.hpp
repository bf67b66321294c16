#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

// Classes of characters that, unlike <cctype>'s, ignore the locale. Not part of the stable API.
namespace davit::detail {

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

}  // namespace davit::detail
