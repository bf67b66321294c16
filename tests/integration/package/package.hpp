#pragma once

#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include <davit/kube/node.hpp>
#include <davit/testing/node_builder.hpp>

#include "support/davit_program.hpp"

namespace davit::testing {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using Words = std::vector<std::string>;

inline ProcessOptions on_path(Words command) {
  command.insert(command.begin(), "/usr/bin/env");
  return {.command = std::move(command), .environment = Environment::of_process()};
}

/// Gives the output, or throws it if the command fails.
inline std::string succeed(const Words& command) {
  const auto result = run_to_end(on_path(command), std::chrono::minutes(15));
  if (result.exit_code != 0) throw std::runtime_error(command[0] + " failed:\n" + result.output);
  return result.output;
}

/// What an outsider has: the files of the .deb, at another prefix than its own, and a cluster.
class Package : public ::testing::Test {
 protected:
  struct Shared {
    Shared() {
      succeed({"cpack", "--config", DAVIT_BUILD_DIR "/CPackConfig.cmake", "-G", "DEB", "-B",
               files.path(), "-D", "CPACK_DEBIAN_FILE_NAME=davit.deb", "-D",
               "CPACK_DEBIAN_COMPRESSION_TYPE=zstd"});
      fs::remove_all(files.path() / "_CPack_Packages");
      succeed({"dpkg-deb", "--extract", deb, files.path() / "root"});
      fs::rename(files.path() / "root/usr", prefix);
    }

    TempDir files;
    fs::path deb = files.path() / "davit.deb";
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

  static fs::path configure_with_gcc_12(const fs::path& project) {
    // Only the compiler that built the libraries can link their sanitizers.
    const auto link =
        fmt::format("-DCMAKE_CXX_LINK_EXECUTABLE={} {} <OBJECTS> -o <TARGET> <LINK_LIBRARIES>",
                    DAVIT_COMPILER, sanitizer_flag());
    return configure(project, {"-DCMAKE_PREFIX_PATH=" + shared().prefix.string(), link}, "g++-12");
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

}  // namespace davit::testing
