#include "window.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::update {
namespace {

constexpr std::chrono::days whole_day(1);

Result<std::chrono::minutes> read_time_of_day(std::string_view key, std::string_view text,
                                              std::string_view latest) {
  const auto digit = [&](std::size_t at) { return text::is_digit(text[at]); };
  const auto number = [&](std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  if (text.size() != latest.size() || !digit(0) || !digit(1) || text[2] != ':' || !digit(3) ||
      !digit(4) || number(3) >= 60 || text > latest) {
    return fail(Code::invalid_argument, "{} is '{}'; expected 00:00 to {}", key, text, latest);
  }
  return std::chrono::hours(number(0)) + std::chrono::minutes(number(3));
}

}  // namespace

Result<void> Window::after_read(json::View /*view*/) {
  DAVIT_TRY(offset, read_time_of_day("start", start, "23:59"));
  DAVIT_TRY(const auto closes, read_time_of_day("end", end, "24:00"));
  if (closes == offset) return fail(Code::invalid_argument, "{}", not_empty);
  length = closes - offset;
  if (closes < offset) length += whole_day;
  if (!days || !days->empty()) return ok();
  return fail(Code::invalid_argument, "days names no day; leave it out for every day");
}

WallTime Window::next_open(WallTime now) const {
  // Yesterday's may run past midnight.
  for (auto day = std::chrono::floor<std::chrono::days>(now) - whole_day;; day += whole_day) {
    const auto weekday = static_cast<Day>(std::chrono::weekday(day).iso_encoding() - 1);
    if (days && std::ranges::count(*days, weekday) == 0) continue;
    const WallTime opens = day + offset;
    if (now < opens + length) return std::max(now, opens);
  }
}

}  // namespace davit::update
