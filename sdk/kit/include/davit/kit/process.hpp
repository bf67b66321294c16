#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include <davit/core/context.hpp>
#include <davit/core/environment.hpp>

/// Running other programs.
namespace davit::kit {

struct Command {
  /// A path, or a name to find in the `PATH` of `environment`. No shell is involved.
  std::string program;
  std::vector<std::string> arguments;
  /// All that the program sees.
  Environment environment;
  Duration timeout = std::chrono::seconds(60);
  /// For standard output, more is an error. Standard error keeps its last so many bytes.
  std::size_t output_limit = std::size_t{1} << 20U;
};

struct CommandOutcome {
  /// As a shell gives it: 128 plus the signal's number if one ended the program.
  int exit_status = 0;
  std::string output;
  std::string error_output;
};

/// Runs the program with empty input until it exits, with any status. Fails with
/// `Code::not_found` if there is no such program and `Code::bad_reply` if it prints too much. On
/// that, the timeout or cancellation, its process group is killed and the program is reaped.
/// Errors show no argument and no output. It needs a real clock.
Task<CommandOutcome> run_command(Context context, Command command);

}  // namespace davit::kit
