#include "window.hpp"

#include <algorithm>
#include <array>

#include <davit/core/text.hpp>

namespace davit::update {
namespace {

constexpr std::chrono::days whole_day(1);

Result<std::chrono::minutes> read_time_of_day(json::View window, std::string_view key,
                                              std::string_view latest) {
  const auto text = window[key].text();
  const auto digit = [&](std::size_t at) { return text::is_digit(text[at]); };
  const auto number = [&](std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  if (text.size() != latest.size() || !digit(0) || !digit(1) || text[2] != ':' || !digit(3) ||
      !digit(4) || number(3) >= 60 || text > latest) {
    return fail(Code::invalid_argument, "{} is '{}'; expected 00:00 to {}", key, text, latest);
  }
  return std::chrono::hours(number(0)) + std::chrono::minutes(number(3));
}

}  // namespace

Result<Window> Window::from_json(json::View view) {
  constexpr std::array<std::string_view, 7> names{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  Window window;
  DAVIT_TRY(window.start_, read_time_of_day(view, "start", "23:59"));
  DAVIT_TRY(const auto end, read_time_of_day(view, "end", "24:00"));
  if (end == window.start_) {
    return fail(Code::invalid_argument, "start and end are equal; a whole day is 00:00 to 24:00");
  }
  window.length_ = end - window.start_;
  if (end < window.start_) window.length_ += whole_day;

  if (!view["days"].exists()) window.days_.set();
  for (const auto& day : view["days"].items()) {
    const auto found = std::ranges::find(names, day.text());
    if (found == names.end()) {
      return fail(Code::invalid_argument, "'{}' is no day; expected Mon to Sun", day.text());
    }
    window.days_.set(found - names.begin());
  }
  if (window.days_.none()) {
    return fail(Code::invalid_argument, "days names no day; leave it out for every day");
  }
  return window;
}

WallTime Window::next_open(WallTime now) const {
  // Yesterday's may run past midnight.
  for (auto day = std::chrono::floor<std::chrono::days>(now) - whole_day;; day += whole_day) {
    if (!days_.test(std::chrono::weekday(day).c_encoding())) continue;
    const WallTime opens = day + start_;
    if (now < opens + length_) return std::max(now, opens);
  }
}

}  // namespace davit::update
