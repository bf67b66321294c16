#include "run.hpp"

#include <algorithm>

namespace davit::simulation {

void await_convergence(World& world, const std::function<Result<void>()>& tick_and_check) {
  // Long enough for a request that was still on its way to land.
  constexpr Duration hold = request_timeout;
  world.stormy = false;
  world.journal.note("run", "the faults stop");
  auto unsettled_at = world.faults_end = std::max(world.faults_end, world.now());
  std::string difference;
  const auto end = world.faults_end + time_to_converge;
  while (world.now() < end && !world.journal.violated()) {
    if (const auto converged = tick_and_check(); !converged) {
      unsettled_at = world.now();
      difference = converged.error().message;
    } else if (world.now() - std::max(unsettled_at, world.faults_end) > hold) {
      world.journal.reached("converged");
      return;
    }
  }
  world.journal.violation("{} after the last fault, {}", format_duration(time_to_converge),
                          difference);
}

}  // namespace davit::simulation
