#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/core/result.hpp>

/// What the readers of configuration files share.
namespace davit::kit {

/// A key may be copied for each value under it, so a long one could multiply a file's size.
inline constexpr std::size_t max_key_bytes = 1024;

/// Where a value was written: a line of a file, or with no line, a file or a variable.
struct Place {
  std::string source;
  int line = 0;

  /// "cloud.conf:7".
  [[nodiscard]] std::string to_string() const;
};

/// "cloud.conf:7: `message`".
template <class... Args>
[[nodiscard]] std::string say_at(const Place& place, fmt::format_string<Args...> format,
                                 Args&&... args) {
  return place.to_string() + ": " + fmt::format(format, std::forward<Args>(args)...);
}

template <class... Args>
[[nodiscard]] std::unexpected<Error> fail_at(const Place& place, fmt::format_string<Args...> format,
                                             Args&&... args) {
  return fail(Error{.code = Code::invalid_argument,
                    .message = say_at(place, format, std::forward<Args>(args)...)});
}

/// A value, and where it was written. An empty one is unset.
struct Setting {
  std::string value;
  Place place;

  [[nodiscard]] bool is_set() const { return !value.empty(); }
  /// By `parse_switch`, and false if it is unset. `name` is for the error.
  [[nodiscard]] Result<bool> as_switch(std::string_view name) const;
  /// Fails unless it is an http or https URL.
  [[nodiscard]] Result<std::string> as_url() const;
};

using Warnings = std::vector<std::string>;

/// `error` followed by `warnings`, since a misspelt key is often why a value is missing.
Error with_warnings(Error error, const Warnings& warnings);

/// Compares without regard to case, '-' or '_'.
bool same_key(std::string_view one, std::string_view other);

/// Whether `key` is one of `names`, by `same_key`.
bool is_among(std::string_view key, std::initializer_list<std::string_view> names);

/// A stray secret looks like a key, so `name` is shown only if it `has_value` and is plain words.
std::string unknown_name_warning(const Place& place, std::string_view noun, std::string_view name,
                                 bool has_value);

/// True, yes, on, 1 and their opposites, in any case.
std::optional<bool> parse_switch(std::string_view text);

/// Refuses control characters, which no text file has, and a Markdown fence pasted with the text.
Result<void> check_is_text(std::string_view text, const std::string& source);

/// Refuses the spaces that come with text copied from a web page, and look like plain ones.
Result<void> check_plain_spaces(std::string_view text, const Place& place);

/// Refuses an unquoted value with such a space, or in a word processor's quotes.
Result<void> check_unquoted(std::string_view value, const Place& place);

}  // namespace davit::kit
