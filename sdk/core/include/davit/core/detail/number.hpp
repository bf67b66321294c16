#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace davit::detail {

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

}  // namespace davit::detail
