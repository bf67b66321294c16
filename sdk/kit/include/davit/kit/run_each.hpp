#pragma once

#include <chrono>
#include <cstddef>
#include <vector>

#include <davit/core/clock.hpp>
#include <davit/core/task.hpp>

namespace davit::kit {

struct RunEachOptions {
  /// How many tasks run at once. Zero counts as one.
  std::size_t at_once = 8;
  /// For each task, from its start. It is well within that of a provider's whole call.
  Duration timeout = std::chrono::seconds(20);
};

/// Gives each task's own result, in their order. Unlike in `run_all`, one that fails or hangs holds
/// up no other. It fails only if it is cancelled.
Task<std::vector<Result<void>>> run_each(Clock& clock, std::vector<Task<void>> tasks,
                                         RunEachOptions options = {});

}  // namespace davit::kit
