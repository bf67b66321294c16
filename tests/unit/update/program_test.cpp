#include <davit/core/file.hpp>

#include "fleet.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

class UpdaterProgram : public ::testing::Test {
 protected:
  std::filesystem::path script(const std::string& name, std::string_view body) {
    auto path = directory.write(name, fmt::format("#!/bin/sh\n{}\n", body));
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return path;
  }

  /// It can find no program but those in the test's directory.
  std::shared_ptr<update::Updater> updater(const std::filesystem::path& path,
                                           std::vector<std::string> arguments = {}) {
    const auto here = directory.path().string();
    return update::make_program_updater(
        loop.context(), {.path = path,
                         .arguments = std::move(arguments),
                         .environment = {.variables = {{"PATH", here}, {"LOG", here + "/log"}}}});
  }

  std::string log() { return read_file(directory.path() / "log").value_or(""); }

  TempDir directory;
  RealTimeLoop loop;
};

TEST_F(UpdaterProgram, ReadsWhatCheckPrints) {
  const auto program =
      updater(script("u", R"(printf 'Hit:1 x\ncurrent=1.0\r\navailable = 1.1\nboot=b7\nx=y')"));
  const auto versions = loop.run(program->check());
  ASSERT_THAT(versions, IsOk());
  EXPECT_EQ(versions->current, "1.0");
  EXPECT_EQ(versions->available, "1.1");
  EXPECT_EQ(versions->boot_id, "b7");
  EXPECT_THAT(loop.run(updater(script("v", "echo 1.0"))->check()),
              FailsWith(Code::bad_reply, "current=VERSION"));
}

TEST_F(UpdaterProgram, GetsItsArgumentsAsTheyAre) {
  const auto program = updater(script("u", R"(printf '[%s]' "$@" >>"$LOG")"), {"a $HOME; b"});
  EXPECT_THAT(loop.run(program->stage("2")), IsOk());
  EXPECT_THAT(loop.run(program->health()), IsOk());
  EXPECT_EQ(log(), "[a $HOME; b][stage][2][a $HOME; b][health]");
}

TEST_F(UpdaterProgram, FailsWithItsLastWords) {
  const auto program = updater(script("u", "echo noise >&2; echo no space >&2; exit 3"));
  EXPECT_THAT(loop.run(program->stage("2")),
              FailsWith(Code::failed_precondition, "stage exited with status 3: no space"));
  EXPECT_THAT(loop.run(updater(directory.path() / "none")->check()), FailsWith(Code::not_found));
}

TEST_F(UpdaterProgram, MayHaveRebootedIfASignalEndsIt) {
  EXPECT_THAT(loop.run(updater(script("u", "kill $$"))->reboot("2")), FailsWith(Code::unavailable));
}

TEST_F(UpdaterProgram, IsEndedAtItsCallersDeadline) {
  const auto slow = updater(script("u", "exec /bin/sleep 600"));
  EXPECT_THAT(loop.run(with_deadline(loop.clock(), 50ms, slow->health())),
              FailsWith(Code::deadline_exceeded));
}

TEST_F(UpdaterProgram, TheDebianExampleDrivesAptAndSystemd) {
  for (const std::string tool : {"sed", "cat"}) {
    std::filesystem::create_symlink("/bin/" + tool, directory.path() / tool);
  }
  for (const auto* tool : {"apt-get", "dpkg", "systemctl"}) {
    script(tool, R"(echo "${0##*/} $*" >>"$LOG")");
  }
  script("uname", "echo 6.1.0-9-cloud-amd64");
  script("apt-cache", R"([ "$2" = linux-image-cloud-amd64 ] || exit 100
printf '%s\n  Depends: linux-image-6.1.0-28-cloud-amd64\n' "$2")");
  script("linux-version", R"(case $1 in list) echo 6.1.0-28-cloud-amd64;; sort) cat;; esac)");
  const auto example =
      updater(source_path("tools/manifests/updates/examples/debian-kernel-updater"));

  const auto versions = loop.run(example->check());
  ASSERT_THAT(versions, IsOk());
  EXPECT_EQ(versions->current, "6.1.0-9-cloud-amd64");
  EXPECT_EQ(versions->available, "6.1.0-28-cloud-amd64");
  EXPECT_THAT(update::check_version(versions->boot_id), IsOk());
  EXPECT_THAT(loop.run(example->stage(versions->available)), IsOk());
  EXPECT_THAT(loop.run(example->reboot(versions->available)), IsOk());
  EXPECT_THAT(loop.run(example->health()), IsOk());
  EXPECT_THAT(log(), HasSubstr(" linux-image-6.1.0-28-cloud-amd64\nsystemctl reboot\n"));
  EXPECT_THAT(loop.run(example->stage("6.1.0-5-cloud-amd64")),
              FailsWith(Code::failed_precondition, "the next boot would start 6.1.0-28"));
}

}  // namespace
}  // namespace davit::testing
