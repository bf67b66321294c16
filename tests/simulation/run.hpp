#pragma once

#include <cstdint>

#include "journal.hpp"

namespace davit::simulation {

/// A storm of faults and changes, and then calm until all has converged. It ends at the first
/// violation.
Outcome run_seed(std::uint64_t seed, bool keep_history);

}  // namespace davit::simulation
