#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read.hpp>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/process.hpp>

namespace davit::kit {
namespace {

using Descriptor = boost::asio::posix::stream_descriptor;

std::unexpected<Error> process_error(int number) {
  auto code = Code::failed_precondition;
  if (number == ENOENT) code = Code::not_found;
  if (number == EACCES) code = Code::permission_denied;
  return fail(code, "{}", std::generic_category().message(number));
}

Result<std::string> find_program(const Command& command) {
  if (command.program.contains('/')) return command.program;
  auto search_path = command.environment.get("PATH");
  if (search_path.empty()) search_path = "/usr/local/bin:/usr/bin:/bin";
  for (const auto directory : text::split(search_path, ':')) {
    // A relative entry would run whatever lies in the working directory.
    if (!directory.starts_with('/')) continue;
    const auto path = std::filesystem::path(directory) / command.program;
    std::error_code ignored;
    if (is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0) return path.string();
  }
  return fail(Code::not_found, "no such program in PATH");
}

Result<std::vector<char*>> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) {
    if (text.contains('\0')) {
      return fail(Code::invalid_argument, "an argument or variable holds a NUL character");
    }
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// A pipe from the program.
struct Pipe {
  explicit Pipe(const Executor& executor) : reader(executor), writer(executor) {}

  Result<void> open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return process_error(errno);
    reader.assign(ends[0]);
    writer.assign(ends[1]);
    reader.non_blocking(true);
    return ok();
  }

  /// Says whether there was anything. It takes no more than a pipe can hold, so that a flood cannot
  /// hold up the executor.
  bool read_into(std::string& text) {
    constexpr std::size_t most = std::size_t{1} << 20U;
    boost::system::error_code no_more;
    return boost::asio::read(reader, boost::asio::dynamic_buffer(text, text.size() + most),
                             no_more) > 0;
  }

  Descriptor reader;
  Descriptor writer;
};

/// Gives the program a process group of its own, default signals and none of our other files.
Result<pid_t> spawn_program(const Command& command, Descriptor output, Descriptor error_output) {
  DAVIT_TRY(const auto path, find_program(command));
  auto arguments = command.arguments;
  arguments.insert(arguments.begin(), command.program);
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment.variables) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  DAVIT_TRY(const auto argv, c_strings(arguments));
  DAVIT_TRY(const auto envp, c_strings(variables));

  posix_spawn_file_actions_t files{};
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, output.native_handle(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, error_output.native_handle(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(
      &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const int error =
      ::posix_spawn(&pid, path.c_str(), &files, &attributes, argv.data(), envp.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) return process_error(error);
  return pid;
}

/// A program that does not outlive this object, unless `pid` is set to zero.
struct Child {
  ~Child() {
    if (pid == 0) return;
    ::kill(-pid, SIGKILL);
    ::kill(pid, SIGKILL);  // It may have left its group.
    while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  pid_t pid = 0;
};

/// Polls, since SIGCHLD belongs to the host, and a daemon left behind may keep the pipes open.
Task<CommandOutcome> run_to_exit(Context context, Command command) {
  constexpr Duration shortest_pause = std::chrono::milliseconds(1);
  constexpr Duration longest_pause = std::chrono::milliseconds(50);
  Pipe output(context.executor);
  Pipe errors(context.executor);
  DAVIT_CO_CHECK(output.open());
  DAVIT_CO_CHECK(errors.open());
  Child child;
  DAVIT_CO_TRY(child.pid,
               spawn_program(command, std::move(output.writer), std::move(errors.writer)));

  const auto limit = command.output_limit;
  CommandOutcome outcome;
  int status = 0;
  for (auto pause = shortest_pause; child.pid != 0;) {
    DAVIT_CO_CHECK(co_await context.clock->sleep_for(pause));
    const auto reaped = ::waitpid(child.pid, &status, WNOHANG);
    if (reaped != 0) child.pid = 0;
    if (reaped < 0) co_return process_error(errno);
    pause = std::min(pause * 2, longest_pause);
    if (output.read_into(outcome.output)) pause = shortest_pause;
    if (errors.read_into(outcome.error_output)) pause = shortest_pause;
    if (outcome.output.size() > limit) {
      co_return fail(Code::bad_reply, "printed more than the limit of {} bytes", limit);
    }
    outcome.error_output.erase(0, std::max(outcome.error_output.size(), limit) - limit);
  }
  outcome.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  co_return outcome;
}

}  // namespace

Task<CommandOutcome> run_command(Context context, Command command) {
  auto outcome =
      co_await with_deadline(*context.clock, command.timeout, run_to_exit(context, command));
  if (!outcome) co_return fail(outcome.error().within("run " + command.program));
  co_return outcome;
}

}  // namespace davit::kit
