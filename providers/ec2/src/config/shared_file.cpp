#include "shared_file.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::ec2 {
namespace {

using kit::fail_at;

bool is_comment_sign(char c) { return c == '#' || c == ';'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

/// A comment follows a blank, outside quotes.
std::string_view without_comment(std::string_view value) {
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (is_quote(value[at])) {
      const auto closing = value.find(value[at], at + 1);
      if (closing != std::string_view::npos) at = closing;
    } else if (at > 0 && is_comment_sign(value[at]) &&
               (value[at - 1] == ' ' || value[at - 1] == '\t')) {
      return text::trim(value.substr(0, at));
    }
  }
  return text::trim(value);
}

std::string unquoted(std::string_view value) {
  const bool quoted = value.size() >= 2 && is_quote(value.front()) &&
                      value.find(value.front(), 1) == value.size() - 1;
  return std::string(quoted ? value.substr(1, value.size() - 2) : value);
}

/// Tells an indented key from the rest of a long value, such as "--role=x" or "https://x".
bool looks_like_key(std::string_view line) {
  const auto end = line.find_first_of("=:");
  if (end == std::string_view::npos || line.substr(end).starts_with("://")) return false;
  return std::ranges::all_of(text::trim(line.substr(0, end)), [](char c) {
    return text::is_letter(c) || text::is_digit(c) || c == '_';
  });
}

class SharedFileReader {
 public:
  explicit SharedFileReader(const std::string& source) : place_{source, 0} {}

  Result<std::vector<kit::ini::Section>> read(std::string_view text) {
    for (std::size_t count = 0; !text.empty();) {
      const auto raw = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(raw.size() + 1, text.size()));
      ++place_.line;
      const auto line = text::trim(raw);
      if (line.empty() || is_comment_sign(line.front())) continue;
      if (++count > kit::ini::max_entries) {
        return fail_at(place_, "more than {} keys", kit::ini::max_entries);
      }
      if (line.front() == '[') {
        read_heading(line.substr(1));
      } else if (sections_.empty()) {
        return fail_at(place_, "expected a [section] line before any key");
      } else {
        read_line(line, raw.find_first_not_of(" \t"));
      }
    }
    return std::move(sections_);
  }

 private:
  void read_heading(std::string_view rest) {
    const auto heading = text::trim(rest.substr(0, rest.find(']')));
    const auto name = heading.substr(0, heading.find_first_of(" \t"));
    sections_.push_back({.name = std::string(name),
                         .subsection = unquoted(text::trim(heading.substr(name.size()))),
                         .place = place_});
    key_indent_ = std::string_view::npos;
    if (!rest.contains(']')) add("", fail_at(place_, "expected [section]"));
  }

  void read_line(std::string_view line, std::size_t indent) {
    if (indent <= key_indent_) {
      key_indent_ = indent;
      read_key("", line);
      const auto& entry = sections_.back().entries.back();
      parent_ = entry.value == "" ? entry.key + "." : "";
    } else if (looks_like_key(line)) {
      read_key(parent_, line);
    } else if (auto& value = sections_.back().entries.back().value) {
      value->append(value->empty() ? "" : " ").append(without_comment(line));
    }
  }

  void read_key(const std::string& prefix, std::string_view line) {
    const auto end = line.find_first_of("=:");
    const auto key = text::trim(line.substr(0, end));
    if (end == std::string_view::npos || key.empty() || key.size() > kit::max_key_bytes) {
      add("", fail_at(place_, "expected 'key = value'"));
    } else if (const auto plain = kit::check_unquoted(key, place_); !plain) {
      add("", fail(plain.error()));
    } else {
      const auto name = prefix + text::to_lower(key);
      const auto value = without_comment(line.substr(end + 1));
      // The shell needs a command's quotes.
      add(name, name == "credential_process" ? std::string(value) : unquoted(value));
    }
  }

  void add(std::string key, Result<std::string> value) {
    sections_.back().entries.push_back(
        {.key = std::move(key), .value = std::move(value), .place = place_});
  }

  kit::Place place_;
  std::vector<kit::ini::Section> sections_;
  /// Of the last key that is not nested. A line that is indented further belongs to it.
  std::size_t key_indent_ = 0;
  /// That key and a dot, if it has no value of its own.
  std::string parent_;
};

}  // namespace

Result<std::vector<kit::ini::Section>> parse_shared_file(std::string_view text,
                                                         const std::string& source) {
  DAVIT_CHECK(kit::check_is_text(text, source));
  return SharedFileReader(source).read(text);
}

}  // namespace davit::ec2
