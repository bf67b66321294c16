#include <davit/core/file.hpp>
#include <davit/kit/process.hpp>
#include <davit/testing/event_loop.hpp>
#include <davit/testing/matchers.hpp>

#include "support/files.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using kit::Command;

class Commands : public ::testing::Test {
 protected:
  static Command shell(const std::string& script) {
    return {.program = "sh", .arguments = {"-c", script}};
  }
  auto run(const Command& command) { return loop.run(run_command(loop.context(), command)); }
  Task<void> run_for_effect(Command command) {
    DAVIT_CO_CHECK(co_await run_command(loop.context(), std::move(command)));
    co_return ok();
  }

  RealTimeLoop loop;
  TempDir files;
};

TEST_F(Commands, GetOnlyTheirArgumentsAndVariablesAndNoInput) {
  auto command = shell(R"(cat; printf '%s|' "$0" "$GIVEN" "$HOME"; echo oops >&2; exit 3)");
  command.arguments.emplace_back("a b; $GIVEN");
  command.environment.variables["GIVEN"] = "x=y";
  const auto outcome = run(command).value();
  EXPECT_EQ(outcome.output, "a b; $GIVEN|x=y||");
  EXPECT_EQ(outcome.error_output, "oops\n");
  EXPECT_EQ(outcome.exit_status, 3);
}

TEST_F(Commands, ASignalShowsInTheStatus) {
  EXPECT_EQ(run(shell("kill -9 $$")).value().exit_status, 137);
}

TEST_F(Commands, ThatCannotStartSayWhy) {
  EXPECT_THAT(run({.program = "davit-no-such-program"}), FailsWith(Code::not_found, "PATH"));
  EXPECT_THAT(run({.program = files.write("plain", "")}),
              FailsWith(Code::permission_denied, "/plain"));
  EXPECT_THAT(run(shell(std::string(1, '\0'))), FailsWith(Code::invalid_argument, "NUL"));
}

TEST_F(Commands, OutputIsReadWhileTheyRunUpToALimit) {
  auto command = shell("printf '%200000s' a; printf '%300000s' z >&2");
  command.output_limit = 200'000;
  const auto outcome = run(command).value();
  EXPECT_EQ(outcome.output.size(), 200'000);
  EXPECT_EQ(outcome.error_output.size(), 200'000);
  EXPECT_TRUE(outcome.error_output.ends_with('z'));
  EXPECT_THAT(run(shell("yes")), FailsWith(Code::bad_reply, "limit of 1048576 bytes"));
}

TEST_F(Commands, HaveADeadline) {
  auto command = shell("exec sleep 600");
  command.timeout = 50ms;
  EXPECT_THAT(run(command), FailsWith(Code::deadline_exceeded, "run sh: no answer in 50ms"));
}

TEST_F(Commands, CancellingEndsTheirChildrenToo) {
  const auto file = files.path() / "child";
  auto running =
      loop.start(run_for_effect(shell("sleep 600 & printf %s $! >" + file.string() + "; wait")));
  ASSERT_TRUE(loop.run_until([&] { return !read_file(file).value_or("").empty(); }, 1min));
  const auto state = "/proc/" + read_file(file).value() + "/stat";
  running.stop();
  EXPECT_TRUE(
      loop.run_until([&] { return read_file(state).value_or(") Z").contains(") Z"); }, 1min));
}

}  // namespace
}  // namespace davit::testing
