#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <utf8/checked.h>

#include <davit/core/printable.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

/// The joiners U+200C and U+200D are left out, since Persian and emoji need them.
constexpr auto escaped_ranges = std::to_array<std::pair<char32_t, char32_t>>({
    {0x0000, 0x001F},  // C0 controls
    {0x007F, 0x009F},  // DEL and C1 controls
    {0x061C, 0x061C},  // Arabic letter mark
    {0x200B, 0x200B},  // zero-width space
    {0x200E, 0x200F},  // direction marks
    {0x2028, 0x202E},  // line and paragraph separators, embeddings and overrides
    {0x2060, 0x206F},  // invisible operators and isolates
    {0xFEFF, 0xFEFF},  // byte order mark
    {0xFFF9, 0xFFFB},  // annotations
});

bool needs_escape(char32_t point) {
  return std::ranges::any_of(escaped_ranges, [point](const auto& range) {
    return point >= range.first && point <= range.second;
  });
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  const auto valid = text::to_valid_utf8(text);
  std::string shown;
  for (auto next = valid.begin(); next != valid.end();) {
    const auto start = next;
    const std::uint32_t point = utf8::next(next, valid.end());
    if (point == '\t' || point == '\n' || point == '\r') {
      shown += kept.contains(*start) ? *start : ' ';
    } else if ((point < ' ' || point > '~') && needs_escape(point)) {
      shown += fmt::format("\\u{:04x}", point);
    } else {
      shown.append(start, next);
    }
  }
  return shown;
}

}  // namespace davit
