#include "package.hpp"

namespace davit::testing {
namespace {

TEST_F(Package, AConsumerBuildsFromTheInstalledPackage) {
  expect_the_examples_to_work(build(copy_of_the_examples(), against_the_installation()));
}

TEST_F(Package, TheConsumerOfEachReleaseStillBuildsAndWorks) {
  int releases = 0;
  for (const auto& release : fs::directory_iterator(source_path("tests/compatibility"))) {
    if (!fs::exists(release.path() / "consumer")) continue;
    ++releases;
    const auto project = files.path() / release.path().filename();
    fs::copy(release.path() / "consumer", project);
    const auto built = build(project, against_the_installation());

    EXPECT_THAT(succeed({built / "unit_tests"}), HasSubstr("[  PASSED  ]"));
    EXPECT_EQ(initialize("web", {built / "embedder"}), "toy:///toy-1");
    const Words create{"instance",
                       "create",
                       "db",
                       "--cloud-provider=toy",
                       "--image=any",
                       "--flavor=small",
                       "--floating-ip=public"};
    for (auto command :
         {Words{built / "embedder"}, Words{davit, "--plugin", built / "libplugin.so"}}) {
      command.insert(command.end(), create.begin(), create.end());
      EXPECT_THAT(succeed(command), HasSubstr("10.0.0.2,203.0.113.3"));
    }
  }
  EXPECT_GT(releases, 0);
}

TEST_F(Package, OnlyTestsNeedGoogleTest) {
  auto options = against_the_installation();
  options.insert(options.begin(),
                 {"cmake", "-S", copy_of_the_examples(), "-B", files.path() / "b",
                  "-DCMAKE_CXX_COMPILER=" DAVIT_COMPILER, "-DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON"});
  EXPECT_THAT(succeed(options), HasSubstr("Generating done"));
}

TEST_F(Package, Gcc12IsRefusedForDavitItself) {
  const auto result = run_to_end(on_path(
      {"cmake", "-S", source_path(""), "-B", files.path() / "b", "-DCMAKE_CXX_COMPILER=g++-12"}));

  EXPECT_NE(result.exit_code, 0);
  EXPECT_THAT(result.output, HasSubstr("clang-19"));
}

TEST_F(Package, AConsumerOnGcc12MayBlockButNotAwait) {
  const auto built = configure_with_gcc_12(copy_of_the_examples());

  succeed({"cmake", "--build", built, "--target", "list_instances", "web_server"});
  EXPECT_THAT(succeed({built / "web_server", "create", files.path() / "web.json"}),
              HasSubstr("running"));
  EXPECT_THAT(succeed({built / "list_instances", files.write("names", "web\n")}), HasSubstr("web"));
  const auto awaiting = run_to_end(on_path({"cmake", "--build", built, "--target", "own_manager"}),
                                   std::chrono::minutes(5));
  EXPECT_NE(awaiting.exit_code, 0);
  EXPECT_THAT(awaiting.output, HasSubstr("build with GCC 13 or later, or with clang 19"));
}

TEST_F(Package, TheDebianHasTheFilesThatTheManualApplies) {
  const auto contents = succeed({"dpkg-deb", "--contents", shared().deb});
  for (const std::string file :
       {"machines/examples/machine.yaml", "services/examples/database.yaml",
        "updates/examples/debian-kernel-updater"}) {
    EXPECT_THAT(contents, HasSubstr("/usr/share/doc/davit/tools/manifests/" + file));
  }
}

TEST_F(Package, TheDebiansDemoRuns) {
  EXPECT_THAT(succeed({"dpkg-deb", "--field", shared().deb, "Depends"}), HasSubstr("libssl3"));
  EXPECT_THAT(succeed({davit, "demo"}), HasSubstr("fake:///vm-00001"));
}

}  // namespace
}  // namespace davit::testing
