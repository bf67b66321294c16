#pragma once

#include <algorithm>
#include <chrono>

#include <davit/core/declare.hpp>
#include <davit/core/text.hpp>

namespace davit::update {

BOOST_DEFINE_ENUM_CLASS(Day, mon, tue, wed, thu, fri, sat, sun)

inline constexpr std::chrono::days whole_day(1);

inline Result<std::chrono::minutes> read_time_of_day(std::string_view key, std::string_view text,
                                                     std::string_view latest) {
  const auto digit = [&](std::size_t at) { return text::is_digit(text[at]); };
  const auto number = [&](std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  if (text.size() != latest.size() || !digit(0) || !digit(1) || text[2] != ':' || !digit(3) ||
      !digit(4) || number(3) >= 60 || text > latest) {
    return fail(Code::invalid_argument, "{} is '{}'; expected 00:00 to {}", key, text, latest);
  }
  return std::chrono::hours(number(0)) + std::chrono::minutes(number(3));
}

/// A weekly span of UTC in which updates may start: from its start, up to but not at its end.
struct Window {
  static constexpr auto not_empty = "start and end are equal; a whole day is 00:00 to 24:00";
  DAVIT_STRUCT(Window, "", .rules = {{"self.start != self.end", not_empty}});
  std::optional<std::vector<Day>> DAVIT_FIELD(days, "On which it opens. By default every day.",
                                              .size = {.min = 1});
  std::string DAVIT_FIELD(start, "When it opens, such as 22:00.",
                          .pattern = "^([01][0-9]|2[0-3]):[0-5][0-9]$", .required = true,
                          .size = {.max = 5});
  std::string DAVIT_FIELD(end, "If it is before the start, it is on the next day.",
                          .pattern = "^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$", .required = true,
                          .size = {.max = 5});
  /// These follow from the fields.
  std::chrono::minutes offset{};
  std::chrono::minutes length{};

  Result<void> after_read(json::View /*view*/) {
    DAVIT_TRY(offset, read_time_of_day("start", start, "23:59"));
    DAVIT_TRY(const auto closes, read_time_of_day("end", end, "24:00"));
    if (closes == offset) return fail(Code::invalid_argument, "{}", not_empty);
    length = closes - offset;
    if (closes < offset) length += whole_day;
    if (!days || !days->empty()) return ok();
    return fail(Code::invalid_argument, "days names no day; leave it out for every day");
  }

  /// `now` if it is open. Only for one that was read without an error.
  [[nodiscard]] WallTime next_open(WallTime now) const {
    // Yesterday's may run past midnight.
    for (auto day = std::chrono::floor<std::chrono::days>(now) - whole_day;; day += whole_day) {
      const auto weekday = static_cast<Day>(std::chrono::weekday(day).iso_encoding() - 1);
      if (days && std::ranges::count(*days, weekday) == 0) continue;
      const WallTime opens = day + offset;
      if (now < opens + length) return std::max(now, opens);
    }
  }
};

}  // namespace davit::update
