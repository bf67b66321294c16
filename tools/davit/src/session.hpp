#pragma once

#include <functional>
#include <ostream>

#include <davit/cloud/registry.hpp>

namespace davit::command {

/// What a subcommand runs with.
struct Session {
  Context context;
  Registry registry;
  Environment environment;
  /// For results.
  std::ostream& out;
  /// For progress.
  std::ostream& err;
  /// If set, the first SIGINT or SIGTERM calls this instead of cancelling the subcommand.
  std::function<void()> on_interrupt;
};

/// Its error is printed, and ends the process with status 1.
using Action = std::function<Task<void>(Session&)>;

}  // namespace davit::command
