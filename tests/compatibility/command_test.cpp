#include <gmock/gmock.h>

#include <davit/core/text.hpp>
#include <davit/http/server.hpp>
#include <davit/http/url.hpp>
#include <davit/testing/event_loop.hpp>

#include "releases.hpp"
#include "support/davit_program.hpp"

namespace davit::testing {
namespace {

/// A line that starts with a space goes on with the command before it.
std::vector<std::vector<std::string>> commands_in(const std::filesystem::path& file) {
  std::vector<std::vector<std::string>> commands;
  for (const auto& line : sample_lines(file)) {
    if (!line.starts_with(' ')) commands.emplace_back();
    for (const auto word : text::split(text::trim(line), ' ')) {
      commands.back().emplace_back(word);
    }
  }
  return commands;
}

// Neither run gets past the parser. Asked for help, it still refuses a bad value; and it names the
// first word that it does not know.
TEST(ReleasedCommands, StillParse) {
  for (const auto& file : released("commands.txt")) {
    for (auto words : commands_in(file)) {
      // The sample gives "x" to the flags that its release ignored. These need a real value.
      for (auto& word : words) {
        if (word == "--tls-min-version=x") word = "--tls-min-version=VersionTLS12";
        if (word.ends_with("-ttl=x")) word.replace(word.size() - 1, 1, "10s");
      }
      words.emplace_back("--help");
      const auto helped = run_to_end(davit_command(words));
      EXPECT_EQ(helped.exit_code, 0) << helped.output;
      words.back() = "--first-unknown";
      EXPECT_THAT(run_to_end(davit_command(words)).output,
                  ::testing::HasSubstr("unknown flag '--first-unknown'"));
    }
  }
}

TEST(ReleasedRoutes, StillAnswer) {
  RealTimeLoop loop;
  const auto port =
      http::Url::parse(
          http::Server::listen(loop.context(), http::ServerOptions(), nullptr).value()->url())
          .value()
          .port;
  Process manager(davit_command({"manager", "--cloud-provider=fake", "--dry-run",
                                 "--authorization-always-allow-paths=/*",
                                 "--bind-address=127.0.0.1", fmt::format("--secure-port={}", port),
                                 "--kubeconfig", upgraded_cluster().admin_kubeconfig()}));
  http::TransportOptions options;
  options.tls.skip_verification = true;
  const auto transport = http::make_transport(loop.context(), options).value();
  const auto get = [&](std::string_view path) {
    const http::Request request{.method = "GET",
                                .url = fmt::format("https://127.0.0.1:{}{}", port, path)};
    return loop.run(transport->send(request)).value_or(http::Response{.status = 0});
  };
  ASSERT_TRUE(manager.wait_until([&] { return get("/readyz").status == 200; })) << manager.output();

  for (const auto& file : released("routes.txt")) {
    for (const auto& line : sample_lines(file)) {
      const auto space = line.find(' ');
      const auto response = get(line.substr(0, space));
      EXPECT_EQ(response.status, 200) << line;
      EXPECT_THAT(response.body, ::testing::ContainsRegex(line.substr(space + 1)));
    }
  }
}

}  // namespace
}  // namespace davit::testing
