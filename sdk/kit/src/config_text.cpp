#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/config_text.hpp>

namespace davit::kit {
namespace {

std::string folded_key(std::string_view key) {
  auto folded = text::to_lower(key);
  std::erase_if(folded, [](char character) { return character == '-' || character == '_'; });
  return folded;
}

/// Such as "ipv6-only" or "RoleARN", and unlike most secrets.
bool is_plain_words(std::string_view name) {
  constexpr std::size_t longest = 48;
  auto rest = folded_key(name);
  const auto digits = std::erase_if(rest, text::is_digit);
  return name.size() <= longest && digits <= 1 && !rest.empty() &&
         rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz.") == std::string::npos;
}

}  // namespace

std::string Place::to_string() const {
  return line > 0 ? fmt::format("{}:{}", source, line) : source;
}

Result<bool> Setting::as_switch(std::string_view name) const {
  if (const auto on = parse_switch(is_set() ? value : "false")) return *on;
  return fail_at(place, "{} must be true or false", name);
}

Result<std::string> Setting::as_url() const {
  const auto url = http::Url::parse(value);
  if (!url) return fail_at(place, "{}", url.error().message);
  return value;
}

Error with_warnings(Error error, const Warnings& warnings) {
  constexpr std::size_t most_shown = 5;
  const auto shown = std::span(warnings).first(std::min(warnings.size(), most_shown));
  if (!shown.empty()) error.message += fmt::format(" (also: {})", text::join(shown, " | "));
  return error;
}

bool same_key(std::string_view one, std::string_view other) {
  return folded_key(one) == folded_key(other);
}

bool is_among(std::string_view key, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return same_key(key, name); });
}

std::string unknown_name_warning(const Place& place, std::string_view noun, std::string_view name,
                                 bool has_value) {
  if (has_value && is_plain_words(name))
    return say_at(place, "unknown {} '{}' is ignored", noun, name);
  return say_at(place, "unknown {} is ignored", noun);
}

std::optional<bool> parse_switch(std::string_view text) {
  const auto word = text::to_lower(text);
  if (word == "yes" || word == "y" || word == "on") return true;
  if (word == "no" || word == "n" || word == "off") return false;
  return text::parse_bool(word);
}

Result<void> check_is_text(std::string_view text, const std::string& source) {
  int line = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') {
      ++line;
    } else if (static_cast<unsigned char>(text[at]) < ' ' && text[at] != '\t') {
      return fail_at({source, line}, "a control character; save the file as UTF-8 text");
    } else if ((at == 0 || text[at - 1] == '\n') && text.substr(at).starts_with("```")) {
      return fail_at({source, line}, "a Markdown fence; remove the lines that start with ```");
    }
  }
  return ok();
}

Result<void> check_plain_spaces(std::string_view text, const Place& place) {
  for (const std::string_view blank : {"\u00A0", "\u200B", "\u202F", "\uFEFF"}) {
    if (text.contains(blank)) {
      return fail_at(place, "a non-breaking or zero-width space; retype the line, or quote it");
    }
  }
  return ok();
}

Result<void> check_unquoted(std::string_view value, const Place& place) {
  for (const std::string_view quote : {"\u201C", "\u201E", "\u2018"}) {
    if (value.starts_with(quote)) {
      return fail_at(place, "the value is in typographic quotes; use plain double quotes");
    }
  }
  return check_plain_spaces(value, place);
}

}  // namespace davit::kit
