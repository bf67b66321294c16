#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/kit/ini.hpp>

namespace davit::kit::ini {
namespace {

bool is_blank(char character) { return character == ' ' || character == '\t'; }
bool starts_comment(char character) { return character == '#' || character == ';'; }

class Reader {
 public:
  Reader(std::string_view text, const std::string& source) : rest_(text), place_{source, 1} {}

  Result<std::vector<Section>> read_sections() {
    std::vector<Section> sections;
    for (std::size_t entries = 0; !rest_.empty(); next_line()) {
      skip_blanks();
      if (at_end_of_content()) continue;
      if (++entries > max_entries) return fail_at(place_, "more than {} keys", max_entries);
      if (peek() == '[') {
        DAVIT_TRY(auto section, read_header());
        sections.push_back(std::move(section));
      } else if (sections.empty()) {
        return fail_at(place_, "expected a [section] line before any key");
      } else {
        DAVIT_TRY(auto entry, read_entry());
        sections.back().entries.push_back(std::move(entry));
      }
    }
    return sections;
  }

 private:
  /// The end of the text reads as the end of a line.
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return ahead < rest_.size() ? rest_[ahead] : '\n';
  }
  [[nodiscard]] bool at_end_of_content() const { return peek() == '\n' || starts_comment(peek()); }

  std::string_view take(std::size_t count) {
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_until(std::string_view stops) { return take(rest_.find_first_of(stops)); }
  void skip_blanks() { take(rest_.find_first_not_of(" \t")); }
  void next_line() {
    take_until("\n");
    take(1);
    ++place_.line;
  }

  Result<Section> read_header() {
    take(1);
    skip_blanks();
    Section section{.name = std::string(take_until(" \t\"]\n")), .place = place_};
    skip_blanks();
    if (peek() == '"') {
      DAVIT_TRY(section.subsection, read_quoted());
      skip_blanks();
    } else {
      section.subsection = text::trim(take_until("]\n"));
    }
    if (section.name.empty() || peek() != ']') return fail_at(place_, "expected [section]");
    take(1);
    skip_blanks();
    if (!at_end_of_content()) return fail_at(place_, "expected nothing after [section]");
    return section;
  }

  Result<Entry> read_entry() {
    Entry entry{.key = std::string(take_until(" \t=:#;\n")), .place = place_};
    if (entry.key.size() > max_key_bytes) {
      return fail_at(place_, "a key is longer than {} bytes", max_key_bytes);
    }
    DAVIT_CHECK(check_unquoted(entry.key, place_));
    skip_blanks();
    entry.bare = at_end_of_content();
    if (entry.bare) return entry;
    if (entry.key.empty() || peek() != '=') return fail_at(place_, "expected 'key = value'");
    take(1);
    DAVIT_CHECK(read_value(entry));
    if (entry.value && !text::is_valid_utf8(*entry.value)) {
      entry.value = fail_at(entry.place, "not UTF-8; save the file as UTF-8");
    }
    return entry;
  }

  Result<void> read_value(Entry& entry) {
    bool after_blank = is_blank(peek());
    bool after_quote = false;
    skip_blanks();
    const bool starts_quoted = peek() == '"';
    std::string text;
    std::size_t length = 0;  // without unquoted blanks at the end
    while (!at_end_of_content()) {
      after_blank = is_blank(peek());
      if (!after_blank) after_quote = peek() == '"';
      DAVIT_TRY(const auto piece, read_piece());
      text += piece;
      if (!after_blank) length = text.size();
    }
    text.resize(length);

    entry.ends_at_comment = starts_comment(peek()) && !after_quote;
    // In "key = #x", nothing but the would-be comment can be the value.
    const bool touches_value = !after_blank || (text.empty() && !is_blank(peek(1)));
    if (entry.ends_at_comment && touches_value) {
      entry.value = fail_at(place_,
                            "'#' or ';' would cut this unquoted value short; put the value in "
                            "double quotes, or a space before the comment");
    } else if (starts_quoted) {
      entry.value = std::move(text);
    } else {
      entry.value = checked_unquoted(std::move(text));
    }
    return ok();
  }

  [[nodiscard]] Result<std::string> checked_unquoted(std::string text) const {
    DAVIT_CHECK(check_unquoted(text, place_));
    if (text.size() >= 2 && text.starts_with('\'') && text.ends_with('\'')) {
      return fail_at(place_, "single quotes would be part of the value; use double quotes");
    }
    return text;
  }

  /// A character, a quoted run or a continued line.
  Result<std::string> read_piece() {
    if (peek() == '"') return read_quoted();
    if (peek() != '\\') return std::string(take(1));
    if (peek(1) == '"') return std::string(take(2).substr(1));
    if (peek(1) != '\n') {
      return fail_at(place_, R"(a stray backslash; put the value in double quotes and write \\)");
    }
    next_line();
    return std::string();
  }

  Result<std::string> read_quoted() {
    constexpr std::string_view escapes = "\\\"nt";
    constexpr std::string_view meanings = "\\\"\n\t";
    std::string text;
    take(1);
    while (true) {
      text += take_until("\"\\\n");
      if (peek() == '\n') return fail_at(place_, R"(a quote is not closed; write \" for one)");
      if (take(1) == "\"") return text;
      const auto escape = escapes.find(peek());
      if (escape == std::string_view::npos) {
        return fail_at(place_, R"(an unknown escape; write \\ for a backslash)");
      }
      text += meanings[escape];
      take(1);
    }
  }

  std::string_view rest_;
  Place place_;
};

}  // namespace

Result<bool> Entry::as_switch() const {
  DAVIT_TRY(auto text, value);
  return Setting{bare ? "true" : std::move(text), place}.as_switch(key);
}

std::string Entry::unknown_key_warning() const {
  // A bare word or a line of base64, which ends in '=', may be a stray secret.
  const bool has_value = value.value_or("").find_first_not_of('=') != std::string::npos;
  return unknown_name_warning(place, "key", key, has_value);
}

Result<std::vector<Entry>> Section::read(
    std::initializer_list<std::pair<std::string_view, Setting*>> targets) const {
  std::vector<Entry> others;
  for (const auto& entry : entries) {
    const auto* target = std::ranges::find_if(
        targets, [&](const auto& one) { return same_key(one.first, entry.key); });
    if (target == targets.end()) {
      others.push_back(entry);
      continue;
    }
    DAVIT_TRY(auto value, entry.value);
    if (!value.empty()) *target->second = {std::move(value), entry.place};
  }
  return others;
}

Result<std::vector<Section>> parse(std::string_view text, const std::string& source) {
  DAVIT_CHECK(check_is_text(text, source));
  return Reader(text, source).read_sections();
}

}  // namespace davit::kit::ini
