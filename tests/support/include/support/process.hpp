#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include <davit/core/environment.hpp>
#include <davit/core/time.hpp>

#include "support/files.hpp"

namespace davit::testing {

struct ProcessOptions {
  /// The program's path, then its arguments.
  std::vector<std::string> command;
  /// All that the program sees. Nothing is inherited.
  Environment environment;
  /// What it reads on its standard input.
  std::string input;
  /// Keeps its standard error out of `output`, for `errors`.
  bool separate_errors = false;
};

/// A program in the background, with its output in a file. The destructor kills it, and so does
/// the end of the thread that started it.
class Process {
 public:
  static constexpr Duration patience = std::chrono::seconds(240);

  /// Throws if it cannot start.
  explicit Process(const ProcessOptions& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return id_; }
  /// Does nothing once it has ended.
  void signal(int number);
  /// Empty while it runs; 128 plus the signal's number if one ended it.
  std::optional<int> exit_code();

  /// So far.
  [[nodiscard]] std::string output() const;
  [[nodiscard]] std::string errors() const;

  // These block. While an event loop must go on, give its `run_until` the condition instead.

  /// The exit code, or empty if it still runs after `limit`.
  std::optional<int> wait(Duration limit = patience);
  /// Whether `condition` came to hold before the program ended or `limit` passed.
  [[nodiscard]] bool wait_until(const std::function<bool()>& condition, Duration limit = patience);
  [[nodiscard]] bool wait_for_output(std::string_view text, Duration limit = patience);

 private:
  TempDir files_;
  pid_t id_ = 0;
  std::optional<int> exit_code_;
};

struct ProcessResult {
  int exit_code = 0;
  std::string output;
  std::string errors;
};

/// Runs the program to its end. Throws if that takes longer than `limit`.
ProcessResult run_to_end(const ProcessOptions& options, Duration limit = Process::patience);

}  // namespace davit::testing
