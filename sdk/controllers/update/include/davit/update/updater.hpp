#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include <davit/core/context.hpp>
#include <davit/core/environment.hpp>
#include <davit/core/task.hpp>

namespace davit::update {

/// A version is up to 128 letters, digits and `._+:~-`, and starts with a letter or a digit.
struct Versions {
  /// What is running, which staging does not change.
  std::string current;
  /// What the Node should run. Empty, or the same as `current`, if it is up to date.
  std::string available;
  /// Differs after each boot. Without it, only the timeout finds a boot into the wrong version.
  std::string boot_id;
};

/// Updates one machine's operating system. The agent makes one call at a time.
class Updater {
 public:
  virtual ~Updater() = default;

  /// Called every few seconds while a reboot is awaited.
  virtual Task<Versions> check() = 0;

  /// Prepares `version` for the next boot, while pods still run. It may be called again, also
  /// after being cut short.
  virtual Task<void> stage(std::string version) = 0;

  /// Starts the reboot. Called at most once for an attempt, on a drained Node. After an error that
  /// `may_have_taken_effect`, the reboot is awaited all the same.
  virtual Task<void> reboot(std::string version) = 0;

  /// After the reboot, called until it succeeds or the attempt times out.
  virtual Task<void> health() = 0;
};

struct Program {
  /// A path, or a name to find in the `PATH` of `environment`.
  std::string path;
  /// Come before the verb.
  std::vector<std::string> arguments;
  /// All that the program sees.
  Environment environment;
};

/// Runs the program, with no shell, as `check`, `stage VERSION`, `reboot VERSION` and `health`.
/// `check` prints the lines `current=`, `available=` and `boot=`. It needs a real clock. A call
/// that is cancelled, as by the agent's timeouts, kills the program's process group.
std::shared_ptr<Updater> make_program_updater(Context context, Program program);

}  // namespace davit::update
