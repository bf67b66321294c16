#include <algorithm>

#include <davit/core/file.hpp>

#include "package.hpp"

namespace davit::testing {
namespace {

using ::testing::Not;

class GeneratedOperator : public Package {
 protected:
  /// Runs its tests, and then the program itself with only the rights of its own manifests.
  void expect_it_to_work(const std::string& plural, const fs::path& built) {
    EXPECT_THAT(succeed({"ctest", "--test-dir", built, "-V"}),
                HasSubstr("0 tests failed out of 2"));

    auto& bed = shared().bed;
    const auto name = plural + "-operator";
    const auto sample = project / "config/sample.yaml";
    bed.kubectl({"apply", "-f", project / "config/crd.yaml", "-f", project / "config/rbac.yaml"});
    bed.await_crds();
    Process running(on_path({built / name, "run", "--cloud-provider=fake", "--kubeconfig",
                             account_kubeconfig(bed, files, name, name)}));
    bed.kubectl({"apply", "-f", sample});
    const auto ready =
        bed.try_kubectl({"wait", "--for=condition=Ready", "--timeout=90s", "-f", sample});
    ASSERT_EQ(ready.exit_code, 0) << running.output();
    EXPECT_EQ(bed.kubectl({"get", "-f", sample, "-ojsonpath={.status.instance}"}),
              "fake:///vm-00001");
    EXPECT_THAT(
        bed.kubectl({"get", "lease", name, "-n", name, "-ojsonpath={.spec.holderIdentity}"}),
        Not(::testing::IsEmpty()));
    const auto edit = bed.try_kubectl(
        {"patch", "-f", sample, "--type=merge", "-p", R"({"spec":{"image":"other"}})"});
    EXPECT_THAT(edit.output + edit.errors, HasSubstr("cannot change"));
    EXPECT_THAT(succeed({built / name, "take-over", "--kubeconfig", bed.admin_kubeconfig()}),
                HasSubstr("No object belongs to another cluster"));

    bed.kubectl({"delete", "--timeout=90s", "-f", sample});
    running.signal(SIGTERM);
    EXPECT_EQ(running.wait(), 0);
    EXPECT_THAT(running.output(), Not(::testing::ContainsRegex("warning|error|forbidden")));
    EXPECT_THAT(bed.kubectl({"get", "events", "-n", "default"}), HasSubstr("Running"));
    bed.kubectl({"delete", "events", "--all", "-n", "default"});
  }

  fs::path project = files.path() / "project";
};

TEST_F(GeneratedOperator, BuildsFromTheInstalledPackageAndRunsUnderItsOwnRoles) {
  EXPECT_THAT(succeed({davit, "new-operator", "build-policies", "--group=ci.example.org",
                       "--directory", project}),
              HasSubstr("BuildPolicy of ci.example.org/v1"));
  std::string code;
  for (const auto* file : {"resource.hpp", "reconciler.hpp", "main.cpp"})
    code += read_file(project / file).value();
  EXPECT_LE(std::ranges::count(code, '\n'), 150);
  const auto built = build(project, against_the_installation(), "");

  expect_it_to_work("build-policies", built);
  for (const auto* flag : {"--namespace=", "--namespace=a,b", "--selector=", "--selector=a in b"}) {
    EXPECT_EQ(run_to_end(on_path({built / "build-policies-operator", "run", flag})).exit_code, 2)
        << flag;
  }
}

TEST_F(GeneratedOperator, BuildsFromAGitUrl) {
  const auto repository = files.path() / "davit";
  fs::create_directory(repository);
  for (const auto* part : {"CMakeLists.txt", "sdk", "providers", "mocks", "tools"}) {
    fs::copy(source_path(part), repository / part, fs::copy_options::recursive);
  }
  succeed({"git", "-C", repository, "init", "--initial-branch=main"});
  succeed({"git", "-C", repository, "add", "."});
  succeed({"git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com",
           "-c", "commit.gpgsign=false", "commit", "--message=Copy"});
  // Its kind is also the name of one of Davit's types.
  succeed({davit, "new-operator", "tasks", "--directory", project});

  expect_it_to_work("tasks", build(project, {"-DDAVIT_URL=file://" + repository.string()}));
}

TEST_F(GeneratedOperator, NeedsSoundNamesAndOverwritesNothing) {
  const auto generate = [&](const fs::path& directory, Words words) {
    words.insert(words.begin(), {davit, "new-operator", "--directory", directory});
    return run_to_end(on_path(words)).exit_code;
  };
  for (const Words& bad : {Words{"Widgets"},
                           {"my_widgets"},
                           {"../up"},
                           {"widgets-"},
                           {"1st"},
                           {"specs"},
                           {"on"},
                           {std::string(51, 'a')},
                           {"ok", "--kind=lower"},
                           {"ok", "--kind=A-b"},
                           {"ok", "--group=nodot"}}) {
    EXPECT_EQ(generate(project, bad), 1) << bad.back();
    EXPECT_FALSE(fs::exists(project));
  }
  const auto kept = files.write("main.cpp", "mine");
  EXPECT_EQ(generate(files.path(), {"widgets"}), 1);
  EXPECT_EQ(read_file(kept), "mine");
}

}  // namespace
}  // namespace davit::testing
