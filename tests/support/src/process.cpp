#include "support/process.hpp"

#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <davit/core/file.hpp>

namespace davit::testing {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string written_to(const std::filesystem::path& file) {
  constexpr std::size_t limit = std::size_t{1} << 30U;
  auto text = read_file(file, limit);
  if (!text) throw std::runtime_error(text.error().message);
  return *std::move(text);
}

}  // namespace

Process::Process(const ProcessOptions& options) {
  auto command = options.command;
  const auto program = command.at(0);
  std::vector<std::string> variables;
  variables.reserve(options.environment.variables.size());
  for (const auto& [name, value] : options.environment.variables) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  const auto input = files_.write("input", options.input);
  const auto output = files_.write("output", "");
  const auto errors = files_.write("errors", "");

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO,
                                   (options.separate_errors ? errors : output).c_str(),
                                   O_WRONLY | O_APPEND, 0);
  // Or it would hold the test's sockets open.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int error = posix_spawn(&id_, program.c_str(), &actions, nullptr,
                                null_terminated(command).data(), null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "start " + program);
}

Process::~Process() {
  if (exit_code()) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// Until it is reaped, its id cannot pass to another process.
void Process::signal(int number) {
  if (!exit_code()) kill(id_, number);
}

std::optional<int> Process::exit_code() {
  int status = 0;
  if (!exit_code_ && waitpid(id_, &status, WNOHANG) == id_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return exit_code_;
}

std::string Process::output() const { return written_to(files_.path() / "output"); }
std::string Process::errors() const { return written_to(files_.path() / "errors"); }

std::optional<int> Process::wait(Duration limit) {
  std::ignore = wait_until([] { return false; }, limit);
  return exit_code();
}

bool Process::wait_until(const std::function<bool()>& condition, Duration limit) {
  constexpr std::chrono::milliseconds recheck(10);
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    if (exit_code() || std::chrono::steady_clock::now() - start >= limit) return condition();
    std::this_thread::sleep_for(recheck);
  }
  return true;
}

bool Process::wait_for_output(std::string_view text, Duration limit) {
  return wait_until([&] { return output().contains(text) || errors().contains(text); }, limit);
}

ProcessResult run_to_end(const ProcessOptions& options, Duration limit) {
  Process process(options);
  const auto exit_code = process.wait(limit);
  if (!exit_code) {
    throw std::runtime_error(fmt::format("{} had not ended after {}:\n{}{}", options.command.at(0),
                                         format_duration(limit), process.output(),
                                         process.errors()));
  }
  return {.exit_code = *exit_code, .output = process.output(), .errors = process.errors()};
}

}  // namespace davit::testing
