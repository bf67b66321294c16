#pragma once

#include <functional>
#include <string>
#include <vector>

#include "flags.hpp"

namespace davit::command {

/// `davit`, or an operator.
struct Program {
  std::string name;
  std::string description;
  /// Beside the built-in ones.
  std::vector<ProviderEntry> providers;
  std::function<void(const Flags& top)> declare_subcommands;
};

/// Parses the command line, sets up the log, the providers and the signals, and runs the chosen
/// subcommand. Gives the exit status.
int run_program(int argc, const char* const* argv, const Program& program);

}  // namespace davit::command
