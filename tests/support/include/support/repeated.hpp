#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace davit::testing {

inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

inline std::string repeated(std::string_view piece, std::size_t count) {
  const auto size = piece.size() * count;
  std::string text(piece.substr(0, size));
  text.reserve(size);
  while (text.size() < size) text.append(text, 0, std::min(text.size(), size - text.size()));
  return text;
}

}  // namespace davit::testing
