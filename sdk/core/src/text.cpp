#include <algorithm>
#include <iterator>
#include <ranges>

#include <boost/beast/core/detail/base64.hpp>
#include <fmt/ranges.h>
#include <simdjson.h>
#include <utf8/checked.h>

#include <davit/core/text.hpp>

namespace davit::text {
namespace {

namespace base64 = boost::beast::detail::base64;

constexpr std::string_view white_space = " \t\r\n\f\v";

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), as_lower);
  return lowered;
}

std::string to_upper(std::string_view text) {
  std::string raised(text);
  std::ranges::transform(raised, raised.begin(), as_upper);
  return raised;
}

bool equal_ignoring_case(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, {}, as_lower, as_lower);
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const auto piece : std::views::split(text, separator))
    pieces.emplace_back(piece.begin(), piece.end());
  return pieces;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  for (const auto piece : split(text, ',')) {
    if (const auto item = trim(piece); !item.empty()) items.emplace_back(item);
  }
  return items;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  if (from.empty()) return std::string(text);
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::optional<bool> parse_bool(std::string_view text) {
  for (const auto* spelling : {"1", "t", "T", "true", "True", "TRUE"}) {
    if (text == spelling) return true;
  }
  for (const auto* spelling : {"0", "f", "F", "false", "False", "FALSE"}) {
    if (text == spelling) return false;
  }
  return std::nullopt;
}

bool is_valid_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::size_t characters_in(std::string_view utf8) {
  return utf8.size() - static_cast<std::size_t>(std::ranges::count_if(utf8, continues_character));
}

std::string to_valid_utf8(std::string_view text) {
  std::string valid;
  utf8::replace_invalid(text.begin(), text.end(), std::back_inserter(valid));
  return valid;
}

std::string abbreviate(std::string_view text, std::size_t limit) {
  constexpr std::string_view ellipsis = "...";
  if (text.size() <= limit) return std::string(text);
  auto end = limit - std::min(limit, ellipsis.size());
  while (end > 0 && continues_character(text[end])) --end;
  return std::string(text.substr(0, end)).append(ellipsis.substr(0, limit));
}

std::string base64_encode(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '=');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return white_space.contains(c); });
  digits.erase(digits.find_last_not_of('=') + 1);
  std::string bytes(digits.size() * 3 / 4, 0);
  const auto read = base64::decode(bytes.data(), digits.data(), digits.size()).second;
  if (read < digits.size() || read % 4 == 1) return std::nullopt;
  return bytes;
}

std::string stable_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace davit::text
