#pragma once

#include <cstdint>
#include <functional>

#include "world.hpp"

namespace davit::simulation {

// Each is a storm of faults and changes, and then calm until all has converged. It ends at the
// first violation.
Outcome run_balancer_seed(std::uint64_t seed, bool keep_history);
Outcome run_cluster_seed(std::uint64_t seed, bool keep_history);
Outcome run_embedder_seed(std::uint64_t seed, bool keep_history);
Outcome run_pool_seed(std::uint64_t seed, bool keep_history);
Outcome run_routes_seed(std::uint64_t seed, bool keep_history);

/// Stops the faults, and calls `tick_and_check` until it keeps succeeding or time is up.
void await_convergence(World& world, const std::function<Result<void>()>& tick_and_check);

}  // namespace davit::simulation
