#include <algorithm>
#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/node.hpp>
#include <davit/testing/node_builder.hpp>

#include "support/davit_program.hpp"

namespace davit::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

ProcessOptions on_path(Words command) {
  command.insert(command.begin(), "/usr/bin/env");
  return {.command = std::move(command), .environment = Environment::of_process()};
}

/// Gives the output, or throws it if the command fails.
std::string succeed(const Words& command) {
  const auto result = run_to_end(on_path(command), std::chrono::minutes(15));
  if (result.exit_code != 0) throw std::runtime_error(command[0] + " failed:\n" + result.output);
  return result.output;
}

/// What an outsider has: an installed Davit, moved since, and a cluster.
class Package : public ::testing::Test {
 protected:
  struct Shared {
    Shared() {
      succeed({"cmake", "--install", DAVIT_BUILD_DIR, "--prefix", files.path() / "installed"});
      fs::rename(files.path() / "installed", prefix);
    }

    TempDir files;
    fs::path prefix = files.path() / "moved prefix";
    KubeBed bed;
  };

  static Shared& shared() {
    static Shared once;
    return once;
  }

  /// Gives the build directory. With no `compiler`, the project chooses.
  static fs::path configure(const fs::path& project, const Words& options,
                            const std::string& compiler) {
    auto directory = project / "build";
    Words command{"-u", "CXX", "cmake", "-GNinja", "-S", project, "-B", directory};
    if (!compiler.empty()) command.push_back("-DCMAKE_CXX_COMPILER=" + compiler);
    command.insert(command.end(), options.begin(), options.end());
    succeed(command);
    return directory;
  }

  static fs::path build(const fs::path& project, const Words& options,
                        const std::string& compiler = DAVIT_COMPILER) {
    auto directory = configure(project, options, compiler);
    succeed(
        {"cmake", "--build", directory, "-j", std::to_string(std::thread::hardware_concurrency())});
    return directory;
  }

  static std::string sanitizer_flag() {
    const std::string sanitizers = DAVIT_SANITIZERS;
    return sanitizers.empty() ? "" : "-fsanitize=" + sanitizers;
  }

  static Words against_the_installation() {
    return {"-DCMAKE_PREFIX_PATH=" + shared().prefix.string(),
            "-DCMAKE_CXX_FLAGS=" + sanitizer_flag()};
  }

  fs::path copy_of_the_examples() {
    auto project = files.path() / "examples";
    fs::copy(source_path("docs/examples"), project);
    return project;
  }

  /// Runs `manager` until it has initialized a new Node, and gives that Node's providerID.
  static std::string initialize(const std::string& name, const Words& manager) {
    auto& bed = shared().bed;
    auto node = NodeBuilder(name).uninitialized().build().to_json();
    node["apiVersion"] = "v1";
    node["kind"] = "Node";
    bed.kubectl({"create", "-f", "-"}, json::write(node));
    auto options = on_path(manager);
    options.environment.variables["KUBECONFIG"] = bed.admin_kubeconfig();
    Process process(options);
    EXPECT_TRUE(process.wait_for_output("Node synced")) << process.output();
    process.signal(SIGTERM);
    EXPECT_EQ(process.wait(), 0) << process.output();
    auto provider_id = bed.kubectl({"get", "node", name, "-ojsonpath={.spec.providerID}"});
    bed.kubectl({"delete", "node", name});
    return provider_id;
  }

  void expect_the_examples_to_work(const fs::path& built) {
    const auto names = files.write("names", "web\n");
    EXPECT_THAT(succeed({built / "state_labeler_test"}), HasSubstr("PASSED  ] 2 tests"));
    EXPECT_THAT(succeed({built / "web_server_test"}), HasSubstr("PASSED  ] 1 test"));
    EXPECT_EQ(initialize("web", {built / "own_manager", "fake", names}), "fake:///vm-00001");
    EXPECT_THAT(succeed({built / "list_instances", names}), HasSubstr("web"));
    EXPECT_FALSE(succeed({"nm", "--demangle", built / "list_instances"}).contains("davit::kube"));
  }

  TempDir files;
  std::string davit = shared().prefix / "bin/davit";
};

TEST_F(Package, AConsumerBuildsFromTheInstalledPackage) {
  expect_the_examples_to_work(build(copy_of_the_examples(), against_the_installation()));
}

TEST_F(Package, TheConsumerOfEachReleaseStillBuildsAndWorks) {
  int releases = 0;
  for (const auto& release : fs::directory_iterator(source_path("tests/compatibility"))) {
    if (!release.is_directory()) continue;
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
  // Only the compiler that built the libraries can link their sanitizers.
  const auto link =
      fmt::format("-DCMAKE_CXX_LINK_EXECUTABLE={} {} <OBJECTS> -o <TARGET> <LINK_LIBRARIES>",
                  DAVIT_COMPILER, sanitizer_flag());
  const auto built = configure(copy_of_the_examples(),
                               {"-DCMAKE_PREFIX_PATH=" + shared().prefix.string(), link}, "g++-12");

  succeed({"cmake", "--build", built, "--target", "list_instances", "web_server"});
  EXPECT_THAT(succeed({built / "web_server", "create", files.path() / "web.json"}),
              HasSubstr("running"));
  EXPECT_THAT(succeed({built / "list_instances", files.write("names", "web\n")}), HasSubstr("web"));
  const auto awaiting = run_to_end(on_path({"cmake", "--build", built, "--target", "own_manager"}),
                                   std::chrono::minutes(5));
  EXPECT_NE(awaiting.exit_code, 0);
  EXPECT_THAT(awaiting.output, HasSubstr("build with GCC 13 or later, or with clang 19"));
}

TEST_F(Package, AConsumerBuildsFromAGitUrl) {
  const auto repository = files.path() / "davit";
  fs::create_directory(repository);
  for (const auto* part : {"CMakeLists.txt", "sdk", "providers", "mocks", "tools"}) {
    fs::copy(source_path(part), repository / part, fs::copy_options::recursive);
  }
  succeed({"git", "-C", repository, "init", "--initial-branch=main"});
  succeed({"git", "-C", repository, "add", "."});
  succeed({"git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com",
           "-c", "commit.gpgsign=false", "commit", "--message=Copy"});

  expect_the_examples_to_work(build(
      copy_of_the_examples(), {"-DDAVIT_URL=file://" + repository.string(),
                               "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"}));
}

TEST_F(Package, TheDebiansDemoRuns) {
  succeed({"cpack", "--config", DAVIT_BUILD_DIR "/CPackConfig.cmake", "-G", "DEB", "-B",
           files.path(), "-D", "CPACK_DEBIAN_FILE_NAME=davit.deb", "-D",
           "CPACK_DEBIAN_COMPRESSION_TYPE=zstd"});
  const auto package = files.path() / "davit.deb";
  succeed({"dpkg-deb", "--extract", package, files.path() / "root"});

  EXPECT_THAT(succeed({"dpkg-deb", "--field", package, "Depends"}), HasSubstr("libssl3"));
  EXPECT_THAT(succeed({files.path() / "root/usr/bin/davit", "demo"}),
              HasSubstr("fake:///vm-00001"));
}

TEST_F(Package, AGeneratedProviderConformsAndInitializesANodeAsAPlugin) {
  const auto project = files.path() / "project";
  succeed({davit, "new-provider", "my-cloud", "--directory", project});
  EXPECT_LT(std::ranges::count(read_file(project / "provider.cpp").value(), '\n'), 100);
  const auto built = build(project, against_the_installation(), "");
  EXPECT_THAT(succeed({"ctest", "--test-dir", built, "-V"}), HasSubstr("100% tests passed"));

  const std::string provider = "--cloud-provider=my-cloud";
  const auto config = "--cloud-config=" + (files.path() / "instances").string();
  const auto plugin = built / "my-cloud.so";
  succeed({built / "davit-my-cloud", "instance", "create", "db", provider, config, "--image=any",
           "--flavor=small"});
  EXPECT_THAT(
      initialize("db", {davit, "--plugin", plugin, "manager", provider, config, "--secure-port=0"}),
      ::testing::StartsWith("my-cloud:///"));

  const auto bytes = read_file(plugin, std::size_t{1} << 30U).value();
  const auto with = [&](std::string_view from, std::string_view to) {
    return text::replace_all(bytes, from, to);
  };
  const std::vector<std::pair<std::string, std::string>> refused{
      {"plain text", "not a shared library"},
      {bytes.substr(0, bytes.size() / 2), "cut short"},
      {with("plugin fingerprint", "xxxxxx fingerprint"), "no Davit plugin"},
      // The new name has the same ELF hash, so the library's own references to it still resolve.
      {with("davit_plugin_entry", "davit_plugin_entsX"), "lacks the symbol davit_plugin_entry"},
      {with("BOOST_VERSION=1", "BOOST_VERSION=9"), "BOOST_VERSION is 9"}};
  for (const auto& [content, reason] : refused) {
    const auto result =
        run_to_end(on_path({davit, "--plugin", files.write("bad.so", content), "providers"}));
    EXPECT_EQ(result.exit_code, 1) << reason;
    EXPECT_THAT(result.output, HasSubstr(reason));
  }
}

TEST_F(Package, NewProviderOverwritesNothing) {
  const auto kept = files.write("provider.cpp", "mine");
  for (const auto* name : {"fine", "Not Fine", "fake"}) {
    EXPECT_EQ(
        run_to_end(on_path({davit, "new-provider", name, "--directory", files.path()})).exit_code,
        1);
  }
  EXPECT_EQ(read_file(kept), "mine");
}

}  // namespace
}  // namespace davit::testing
