#include "json_opaque.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include <boost/json/parse.hpp>
#include <simdjson.h>

namespace davit::json {
namespace {

/// No JSON text reads as an infinity, so no input can pass for an opaque value.
constexpr double opaque_tag = std::numeric_limits<double>::infinity();

bool is_json_number(std::string_view token) {
  boost::system::error_code error;
  return boost::json::parse(token, error).is_number();
}

std::string significant_digits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase(digits, '.');
  digits.erase(0, digits.find_first_not_of("-0"));
  return digits.erase(digits.find_last_not_of('0') + 1);
}

bool fits_64_bits(std::string_view number) {
  const auto read = [&](auto& into) {
    return std::from_chars(number.data(), number.data() + number.size(), into).ec == std::errc();
  };
  if (number.find_first_of(".eE") == std::string_view::npos) {
    std::int64_t whole = 0;
    std::uint64_t large = 0;
    return read(whole) || read(large);
  }
  double real = 0;
  return read(real) && significant_digits(number) == significant_digits(fmt::to_string(real));
}

/// Whether `text` starts with the escape of a surrogate whose second hex digit is one of these.
bool starts_with_surrogate(std::string_view text, std::string_view second_digits) {
  return text.size() >= 6 && (text.starts_with("\\ud") || text.starts_with("\\uD")) &&
         second_digits.contains(text[3]) &&
         text.substr(4, 2).find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

void append_without_lone_surrogates(std::string& out, std::string_view text) {
  constexpr std::string_view high = "89abAB";
  constexpr std::string_view low = "cdefCDEF";
  for (auto at = text.find('\\'); at != std::string_view::npos; at = text.find('\\')) {
    out += text.substr(0, at);
    text.remove_prefix(at);
    const bool is_high = starts_with_surrogate(text, high);
    const bool is_pair = is_high && starts_with_surrogate(text.substr(6), low);
    if (!is_pair && (is_high || starts_with_surrogate(text, low))) {
      out += "\\ufffd";
      text.remove_prefix(6);
    } else {
      const auto escape = text.substr(0, is_pair ? 12 : 2);
      out += escape;
      text.remove_prefix(escape.size());
    }
  }
  out += text;
}

/// The string or number that `text` starts with, or else its first character.
std::string_view first_token(std::string_view text) {
  if (text.front() == '"') {
    std::size_t end = 1;
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    return text.substr(0, end + 1);
  }
  return text.substr(0, std::max<std::size_t>(text.find_first_not_of("0123456789+-.eE"), 1));
}

bool starts_with_colon(std::string_view text) {
  const auto at = text.find_first_not_of(" \t\r\n");
  return at != std::string_view::npos && text[at] == ':';
}

std::string marked_string(std::string_view text) {
  std::string compact(text.size() + simdjson::SIMDJSON_PADDING, ' ');
  std::size_t size = 0;
  if (simdjson::minify(text.data(), text.size(), compact.data(), size) != simdjson::SUCCESS) {
    return std::string(text);
  }
  return write(Value(opaque_mark + compact.substr(0, size)));
}

}  // namespace

Rewritten rewrite_opaque(std::string_view text, std::size_t depth_limit) {
  Rewritten result;
  auto& out = result.text;
  std::size_t depth = 0;
  std::size_t too_deep_from = 0;
  for (std::size_t at = 0; at < text.size() && result.depth <= max_depth;) {
    const auto token = first_token(text.substr(at));
    if ((token == "[" || token == "{") && depth++ == depth_limit) too_deep_from = at;
    result.depth = std::max(result.depth, depth);
    at += token.size();
    const auto is_key = [&] { return starts_with_colon(text.substr(at)); };
    const bool closes = depth > 0 && (token == "]" || token == "}");

    if (depth > depth_limit) {
      if (closes && depth == depth_limit + 1) {
        out += marked_string(text.substr(too_deep_from, at - too_deep_from));
      }
    } else if (token.starts_with('"')) {
      out += token.starts_with(R"("\u0000)") && !is_key() ? R"("\u0000)" : "\"";
      append_without_lone_surrogates(out, token.substr(1));
    } else if (token.size() > 1 && !fits_64_bits(token) && is_json_number(token) && !is_key()) {
      out += marked_string(token);
    } else {
      out += token;
    }
    if (closes) --depth;
  }
  return result;
}

Value opaque_value(std::string_view text) { return Array{opaque_tag, Value(text)}; }

std::optional<std::string_view> opaque_text(const Value& value) {
  const auto* array = value.if_array();
  if (array == nullptr || array->size() != 2 || !array->back().is_string() ||
      array->front() != Value(opaque_tag)) {
    return std::nullopt;
  }
  return std::string_view(array->back().get_string());
}

}  // namespace davit::json
