#pragma once

#include <string_view>
#include <vector>

#include "world.hpp"

namespace davit::testing {

/// A way to bring a new world, with a manager running, into a state that is worth a sample.
struct Scene {
  /// One that ends in "-settled" must cost no write, and is also restored as a backup.
  std::string_view name;
  void (*play)(World& world);
};

std::vector<Scene> all_scenes();

}  // namespace davit::testing
