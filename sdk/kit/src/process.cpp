#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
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

/// A pipe from the program, and what came through it.
class Capture {
 public:
  enum class Excess { fails, drops_oldest };

  Capture(const Executor& executor, std::size_t limit, Excess excess)
      : reader_(executor), writer_(executor), limit_(limit), excess_(excess) {}

  Result<void> open() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return process_error(errno);
    reader_.assign(ends[0]);
    writer_.assign(ends[1]);
    reader_.non_blocking(true);
    return ok();
  }

  int write_end() { return writer_.native_handle(); }
  std::string take_text() { return std::move(text_); }

  Task<void> follow() {
    writer_.close();
    boost::system::error_code error;
    auto token = boost::asio::redirect_error(boost::asio::use_awaitable, error);
    while (!ended_) {
      co_await reader_.async_wait(Descriptor::wait_read, token);
      if (error) co_return fail(Code::cancelled, "cancelled");
      DAVIT_CO_CHECK(read_available());
    }
    co_return ok();
  }

  /// Reads no more than a pipe can hold, so that a flood cannot hold up the executor.
  Result<void> read_available() {
    constexpr int most_reads = 64;
    std::array<char, 16384> buffer{};
    boost::system::error_code error;
    for (int reads = 0; reads < most_reads && !error; ++reads) {
      text_.append(buffer.data(), reader_.read_some(boost::asio::buffer(buffer), error));
      if (text_.size() <= limit_) continue;
      if (excess_ == Excess::fails) {
        return fail(Code::bad_reply, "printed more than the limit of {} bytes", limit_);
      }
      text_.erase(0, text_.size() - limit_);
    }
    ended_ = error && error != boost::asio::error::would_block;
    return ok();
  }

 private:
  Descriptor reader_;
  Descriptor writer_;
  std::size_t limit_;
  Excess excess_;
  std::string text_;
  bool ended_ = false;
};

/// Gives a program a process group of its own, default signals and none of our other files.
struct SpawnOptions {
  SpawnOptions(int output, int error_output) {
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&files, error_output, STDERR_FILENO);
    ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnOptions(const SpawnOptions&) = delete;
  SpawnOptions& operator=(const SpawnOptions&) = delete;
  ~SpawnOptions() {
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&files);
  }

  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};
};

/// A program that does not outlive this object.
class Child {
 public:
  Child(const Executor& executor, std::size_t output_limit)
      : output_(executor, output_limit, Capture::Excess::fails),
        error_output_(executor, output_limit, Capture::Excess::drops_oldest) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (pid_ == 0) return;
    ::kill(-pid_, SIGKILL);
    ::kill(pid_, SIGKILL);  // It may have left its group.
    while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  Result<void> start(const Command& command) {
    DAVIT_TRY(const auto path, find_program(command));
    auto arguments = command.arguments;
    arguments.insert(arguments.begin(), command.program);
    std::vector<std::string> variables;
    for (const auto& [name, value] : command.environment.variables) {
      variables.push_back(fmt::format("{}={}", name, value));
    }
    DAVIT_TRY(const auto argv, c_strings(arguments));
    DAVIT_TRY(const auto envp, c_strings(variables));
    DAVIT_CHECK(output_.open());
    DAVIT_CHECK(error_output_.open());

    const SpawnOptions options(output_.write_end(), error_output_.write_end());
    pid_t pid = 0;
    const int error = ::posix_spawn(&pid, path.c_str(), &options.files, &options.attributes,
                                    argv.data(), envp.data());
    if (error != 0) return process_error(error);
    pid_ = pid;
    return ok();
  }

  Task<CommandOutcome> finish(Clock& clock) {
    TaskGroup group;
    DAVIT_CO_CHECK(co_await group.run(follow_until_exit(group, clock)));
    DAVIT_CO_CHECK(output_.read_available());
    DAVIT_CO_CHECK(error_output_.read_available());
    CommandOutcome outcome;
    outcome.exit_status = WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_);
    outcome.output = output_.take_text();
    outcome.error_output = error_output_.take_text();
    co_return outcome;
  }

 private:
  /// Polls, since SIGCHLD belongs to the host, and a daemon left behind may keep the pipes open.
  Task<void> follow_until_exit(TaskGroup& group, Clock& clock) {
    constexpr Duration longest_pause = std::chrono::milliseconds(50);
    group.add(output_.follow());
    group.add(error_output_.follow());
    Duration pause = std::chrono::milliseconds(1);
    pid_t reaped = 0;
    while (reaped == 0) {
      DAVIT_CO_CHECK(co_await clock.sleep_for(pause));
      pause = std::min(pause * 2, longest_pause);
      reaped = ::waitpid(pid_, &status_, WNOHANG);
    }
    pid_ = 0;
    if (reaped < 0) co_return process_error(errno);
    group.stop();
    co_return ok();
  }

  Capture output_;
  Capture error_output_;
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace

Task<CommandOutcome> run_command(Context context, Command command) {
  const auto operation = "run " + command.program;
  Child child(context.executor, command.output_limit);
  if (const auto started = child.start(command); !started) {
    co_return fail(started.error().within(operation));
  }
  auto outcome =
      co_await with_deadline(*context.clock, command.timeout, child.finish(*context.clock));
  if (!outcome) co_return fail(outcome.error().within(operation));
  co_return outcome;
}

}  // namespace davit::kit
