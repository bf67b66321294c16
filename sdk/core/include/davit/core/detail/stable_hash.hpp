#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace davit::detail {

/// 64-bit FNV-1a, as 16 hexadecimal digits. Clouds store the results, so they must never change,
/// which rules out `std::hash`. It does not resist an attacker.
inline std::string stable_hash(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace davit::detail
