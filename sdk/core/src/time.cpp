#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>

#include <fmt/format.h>

#include <davit/core/text.hpp>
#include <davit/core/time.hpp>

namespace davit {
namespace {

namespace chrono = std::chrono;

struct TimeUnit {
  std::string_view name;
  std::int64_t nanoseconds;
};

constexpr std::int64_t second_ns = 1'000'000'000;
constexpr std::array<TimeUnit, 8> time_units{{{"ns", 1},
                                              {"us", 1'000},
                                              {"µs", 1'000},
                                              {"μs", 1'000},
                                              {"ms", 1'000'000},
                                              {"s", second_ns},
                                              {"m", 60 * second_ns},
                                              {"h", 3600 * second_ns}}};

/// Callers subtract one timestamp from another, and a `Duration` holds only 292 years.
constexpr chrono::sys_days first_timestamp = chrono::year(1970) / 1 / 1;
constexpr chrono::sys_days end_of_timestamps = chrono::year(2201) / 1 / 1;

std::string_view take_prefix(std::string_view& text, std::size_t size) {
  const auto prefix = text.substr(0, size);
  text.remove_prefix(prefix.size());
  return prefix;
}

std::string_view take_digits(std::string_view& text) {
  return take_prefix(text, text::leading_digits(text).size());
}

bool take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || !characters.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

/// `unit` times 0.`digits`, rounded down.
std::int64_t fraction_of(std::int64_t unit, std::string_view digits) {
  std::int64_t share = 0;
  for (auto at = digits.size(); at-- > 0;) share = (share + unit * (digits[at] - '0')) / 10;
  return share;
}

std::optional<std::int64_t> take_duration_term(std::string_view& text) {
  const auto whole_digits = take_digits(text);
  const auto fraction = take_one_of(text, ".") ? take_digits(text) : std::string_view();
  const auto name = take_prefix(text, text.find_first_of(".0123456789"));
  const auto* unit = std::ranges::find(time_units, name, &TimeUnit::name);
  const auto whole = text::parse_number<std::int64_t>(whole_digits.empty() ? "0" : whole_digits);
  std::int64_t term = 0;
  if ((whole_digits.empty() && fraction.empty()) || unit == time_units.end() || !whole ||
      __builtin_mul_overflow(*whole, unit->nanoseconds, &term) ||
      __builtin_add_overflow(term, fraction_of(unit->nanoseconds, fraction), &term)) {
    return std::nullopt;
  }
  return term;
}

/// `value / scale` in decimal, without trailing zeros.
std::string decimal(std::uint64_t value, std::uint64_t scale) {
  auto fraction = std::to_string(scale + value % scale).substr(1);
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return fmt::format("{}{}{}", value / scale, fraction.empty() ? "" : ".", fraction);
}

std::string date_and_time(chrono::sys_seconds time, std::string_view suffix) {
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     suffix);
}

/// Reads "2030-01-02T03:04:05".
std::optional<chrono::sys_seconds> take_date_and_time(std::string_view& text) {
  bool valid = true;
  const auto field = [&](std::string_view separators, std::size_t width) {
    const bool separated = separators.empty() || take_one_of(text, separators);
    const auto digits = take_digits(text);
    valid = valid && separated && digits.size() == width;
    return text::parse_number<int>(digits).value_or(0);
  };
  const chrono::year year(field("", 4));
  const auto month = year / field("-", 2);
  const auto date = month / field("-", 2);
  const chrono::hours hour(field("Tt ", 2));
  const chrono::minutes minute(field(":", 2));
  const chrono::seconds second(field(":", 2));
  if (!valid || !date.ok() || hour.count() > 23 || minute.count() > 59 || second.count() > 59) {
    return std::nullopt;
  }
  return chrono::sys_days(date) + hour + minute + second;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  take_one_of(text, "+-");
  if (text == "0") return Duration::zero();
  if (text.empty()) return std::nullopt;
  std::int64_t total = 0;
  while (!text.empty()) {
    const auto term = take_duration_term(text);
    if (!term || __builtin_add_overflow(total, *term, &total)) return std::nullopt;
  }
  return Duration(negative ? -total : total);
}

std::string format_duration(Duration duration) {
  constexpr std::uint64_t second = second_ns;
  const std::string sign = duration.count() < 0 ? "-" : "";
  auto size = static_cast<std::uint64_t>(duration.count());
  if (duration.count() < 0) size = -size;

  if (size == 0) return "0s";
  if (size < 1'000) return fmt::format("{}{}ns", sign, size);
  if (size < 1'000'000) return sign + decimal(size, 1'000) + "µs";
  if (size < second) return sign + decimal(size, 1'000'000) + "ms";
  const auto minutes = size / (60 * second);
  const auto seconds = decimal(size % (60 * second), second);
  if (minutes == 0) return fmt::format("{}{}s", sign, seconds);
  if (minutes < 60) return fmt::format("{}{}m{}s", sign, minutes, seconds);
  return fmt::format("{}{}h{}m{}s", sign, minutes / 60, minutes % 60, seconds);
}

std::optional<WallTime> parse_timestamp(std::string_view text) {
  const auto local = take_date_and_time(text);
  const auto fraction = take_one_of(text, ".") ? take_digits(text) : std::string_view("0");
  const auto zone = text.empty() ? "Z" : text::to_upper(text);
  std::tm fields{};
  if (!local || fraction.empty() ||
      ::strptime(zone.c_str(), "%z", &fields) != zone.c_str() + zone.size()) {
    return std::nullopt;
  }
  const auto time = *local - chrono::seconds(fields.tm_gmtoff);
  if (time < first_timestamp || time >= end_of_timestamps) return std::nullopt;
  return time + Duration(fraction_of(second_ns, fraction));
}

std::string format_timestamp(WallTime time) {
  return date_and_time(chrono::floor<chrono::seconds>(time), "Z");
}

std::string format_timestamp_micros(WallTime time) {
  const auto seconds = chrono::floor<chrono::seconds>(time);
  return date_and_time(seconds, fmt::format(".{:06}Z", (time - seconds).count() / 1000));
}

}  // namespace davit
