#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace davit {

/// The only source of chance, so that a seed replays a run. Not for keys or passwords.
class Random {
 public:
  virtual ~Random() = default;

  virtual std::uint64_t next() = 0;

  /// Uniform in [0, 1).
  double fraction();
  /// A version 4 UUID.
  std::string uuid();
};

std::shared_ptr<Random> make_seeded_random(std::uint64_t seed);
std::shared_ptr<Random> make_system_random();

}  // namespace davit
