#include <algorithm>

#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "package.hpp"

// The projects that `davit new-provider` writes.
namespace davit::testing {
namespace {

auto lines_in(const fs::path& file) { return std::ranges::count(read_file(file).value(), '\n'); }

/// Also that those which a subject may leave out were not skipped.
void expect_the_rules_to_hold(const fs::path& built) {
  const auto output = succeed({"ctest", "--test-dir", built, "-V"});
  EXPECT_THAT(output, HasSubstr("100% tests passed"));
  for (const std::string rule : {"lookup-cannot-tell", "lost-reply", "long-list"}) {
    EXPECT_THAT(output, HasSubstr("held    " + rule));
  }
}

TEST_F(Package, AGeneratedProviderConformsAndInitializesANodeAsAPlugin) {
  const auto project = files.path() / "project";
  succeed({davit, "new-provider", "my-cloud", "--directory", project});
  EXPECT_LT(lines_in(project / "provider.cpp"), 100);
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

TEST_F(Package, AGeneratedRestProviderConformsAndCallsItsFakeAsAPlugin) {
  const auto project = files.path() / "acme";
  succeed({davit, "new-provider", "acme", "--rest", "--directory", project});
  EXPECT_LT(lines_in(project / "provider.cpp"), 130);
  const auto built = configure(project, against_the_installation(), "");
  // `davit-acme` is made of the files that every provider shares, and is slow to link.
  succeed({"cmake", "--build", built, "-j2", "--target", "acme-plugin", "acme-conformance",
           "acme-fake-server"});
  expect_the_rules_to_hold(built);

  Process server(on_path({built / "tests/acme-fake-server"}));
  ASSERT_TRUE(server.wait_for_output("token"));
  EXPECT_THAT(
      succeed({davit, "--plugin", built / "acme.so", "instance", "create", "db",
               "--cloud-provider=acme", "--cloud-config", files.write("acme.yaml", server.output()),
               "--image=linux", "--flavor=small"}),
      HasSubstr("10.0.0.1"));
}

TEST_F(Package, AGeneratedBlockingProviderConformsWithGcc12AndRunsAsAPlugin) {
  const auto project = files.path() / "plain";
  succeed({davit, "new-provider", "plain", "--blocking", "--directory", project});
  const auto built = configure(project, against_the_installation(), "");
  succeed({"cmake", "--build", built, "-j2", "--target", "plain-plugin"});
  EXPECT_THAT(succeed({davit, "--plugin", built / "plain.so", "instance", "create", "db",
                       "--cloud-provider=plain", "--cloud-config", files.path() / "servers",
                       "--image=any", "--flavor=small"}),
              HasSubstr("running"));

  fs::remove_all(built);
  configure_with_gcc_12(project);
  succeed({"cmake", "--build", built, "-j2", "--target", "plain-conformance"});
  expect_the_rules_to_hold(built);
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
