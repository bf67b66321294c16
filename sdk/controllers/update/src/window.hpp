#pragma once

#include <bitset>
#include <chrono>

#include <davit/core/json.hpp>
#include <davit/core/time.hpp>

namespace davit::update {

/// A weekly span of UTC in which updates may start: from its start, up to but not at its end.
class Window {
 public:
  /// From `{days: [Sat], start: "22:00", end: "04:00"}`. The days are those on which it opens.
  static Result<Window> from_json(json::View view);

  /// `now` if it is open.
  [[nodiscard]] WallTime next_open(WallTime now) const;

 private:
  Window() = default;

  /// From Sunday.
  std::bitset<7> days_;
  std::chrono::minutes start_{};
  std::chrono::minutes length_{};
};

}  // namespace davit::update
