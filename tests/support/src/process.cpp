#include "support/process.hpp"

#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <sys/prctl.h>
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

bool redirect(int descriptor, const std::filesystem::path& file, int flags) {
  return dup2(open(file.c_str(), flags), descriptor) == descriptor;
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

  const auto arguments = null_terminated(command);
  const auto environment = null_terminated(variables);
  const auto& error_file = options.separate_errors ? errors : output;
  if (access(program.c_str(), X_OK) != 0) {
    throw std::system_error(errno, std::generic_category(), "start " + program);
  }

  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "start " + program);
  if (id_ > 0) return;
  // A test that is killed runs no destructor.
  const bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
                     redirect(STDIN_FILENO, input, O_RDONLY) &&
                     redirect(STDOUT_FILENO, output, O_WRONLY | O_APPEND) &&
                     redirect(STDERR_FILENO, error_file, O_WRONLY | O_APPEND);
  // Or it would hold the test's sockets open.
  closefrom(STDERR_FILENO + 1);
  if (ready) execve(program.c_str(), arguments.data(), environment.data());
  constexpr int cannot_execute = 126;
  _exit(cannot_execute);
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
