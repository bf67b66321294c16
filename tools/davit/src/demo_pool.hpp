#pragma once

#include <ostream>

#include <davit/core/result.hpp>

namespace davit::command {

/// The demo's second part: a pool of three replaces the Machine of a Node that falls silent.
Result<void> show_pool_healing(std::ostream& out);

}  // namespace davit::command
