#pragma once

#include <chrono>

#include <davit/core/declare.hpp>

namespace davit::update {

BOOST_DEFINE_ENUM_CLASS(Day, mon, tue, wed, thu, fri, sat, sun)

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

  Result<void> after_read(json::View view);
  /// `now` if it is open. Only for one that was read without an error.
  [[nodiscard]] WallTime next_open(WallTime now) const;
};

}  // namespace davit::update
