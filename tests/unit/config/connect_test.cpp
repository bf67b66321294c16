#include <davit/core/file.hpp>
#include <davit/kube/config.hpp>
#include <davit/kube/node.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

#include "config_files.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Real time, which a test can move forward for the credentials' sake.
class HastenedClock final : public Clock {
 public:
  explicit HastenedClock(Clock& real) : real_(&real) {}
  [[nodiscard]] TimePoint now() const override { return real_->now() + lead; }
  [[nodiscard]] WallTime wall_now() const override { return real_->wall_now() + lead; }
  std::unique_ptr<Alarm> call_at(TimePoint when, std::function<void()> action) override {
    return real_->call_at(when - lead, std::move(action));
  }

  Duration lead{};

 private:
  Clock* real_;
};

template <class Loop>
class Connecting : public ::testing::Test {
 protected:
  Connecting() {
    server.on("*", "/api/v1/nodes/*").call([this](const http::Request& request) {
      sent.emplace_back(request.headers.get("Authorization").value_or("none"));
      return http::Response{.status = sent.back() == revoked ? 401 : 200, .body = "{}"};
    });
  }
  ~Connecting() override { EXPECT_FALSE(loop.logs().contains("owl")) << loop.logs(); }

  kube::Client connect(kube::ClientOptions options = {}) {
    return kube::connect(context, config, options, server.factory()).value();
  }
  static Task<void> get_node(kube::Client client) {
    kube::Target target{.resource = kube::Node::resource, .key = {.name = "n"}};
    DAVIT_CO_CHECK(co_await client.get(std::move(target)));
    co_return ok();
  }
  Result<void> get(const kube::Client& client) { return loop.run(get_node(client)); }

  Loop loop;
  Context context = loop.context();
  TempDir files;
  ScriptedTransport server{context};
  kube::Config config{.server = "https://api.test"};
  std::vector<std::string> sent;
  std::string revoked;
};

using Tokens = Connecting<Simulation>;

TEST_F(Tokens, AFixedOneIsNotTriedTwice) {
  config.token = Secret("owl");
  config.impersonation.add("Impersonate-User", "bo");
  revoked = "Bearer owl";
  EXPECT_THAT(get(connect()), FailsWith(Code::unauthenticated));
  EXPECT_THAT(sent, ElementsAre("Bearer owl"));
  EXPECT_EQ(server.requests().at(0).headers.get("Impersonate-User"), "bo");
}

TEST_F(Tokens, AreHiddenWhereTheServerQuotesThem) {
  config.token = Secret("owl-1");
  const std::string refusal = R"({"kind": "Status", "message": "Bearer owl-1 is banned"})";
  server.on("GET", "/api/v1/pods").reply(403, refusal);
  const auto client = connect().with_options({});
  const kube::Resource pods{.version = "v1", .plural = "pods"};
  const auto hidden = FailsWith(Code::permission_denied, "Bearer [redacted] is banned");

  EXPECT_THAT(loop.run(client.list(pods, {}, nullptr)), hidden);
  EXPECT_THAT(loop.run(client.watch(pods, {}, "1", {})), hidden);
}

TEST_F(Tokens, AFileWinsAndIsReadAgainEachMinute) {
  config.token = Secret("owl0");
  config.token_file = files.write("token", "owl1\r\n");
  const auto client = connect();
  EXPECT_THAT(get(client), IsOk());
  files.write("token", "owl2");
  loop.run_for(59s);
  EXPECT_THAT(get(client), IsOk());
  loop.run_for(1s);
  EXPECT_THAT(get(client), IsOk());
  EXPECT_THAT(sent, ElementsAre("Bearer owl1", "Bearer owl1", "Bearer owl2"));
}

TEST_F(Tokens, AFileSwappedBySymlinkIsUsedAsSoonAsTheOldTokenIsRefused) {
  config.token_file = files.path() / "token";
  create_symlink(files.write("one/token", "owl1"), config.token_file);
  const auto client = connect();
  EXPECT_THAT(get(client), IsOk());
  create_symlink(files.write("two/token", "owl2"), files.path() / "next");
  rename(files.path() / "next", config.token_file);
  revoked = "Bearer owl1";
  EXPECT_THAT(get(client), IsOk());
  EXPECT_THAT(sent, ElementsAre("Bearer owl1", "Bearer owl1", "Bearer owl2"));
}

TEST_F(Tokens, AFileMustBeGoodAtFirstAndMayBreakLater) {
  config.token_file = files.path() / "token";
  EXPECT_THAT(kube::connect(context, config, {}, server.factory()),
              FailsWith(Code::not_found, "/token"));
  files.write("token", "owl1");
  const auto client = connect();
  files.write("token", "");
  loop.run_for(2min);
  EXPECT_THAT(get(client), IsOk());
  EXPECT_THAT(sent, ElementsAre("Bearer owl1"));
  EXPECT_THAT(loop.logs(), HasSubstr("keeping the last API token"));
}

TEST_F(Tokens, WinOverAPassword) {
  config.username = "bo";
  config.password = Secret("owl");
  EXPECT_THAT(get(connect()), IsOk());
  config.token = Secret("owl");
  EXPECT_THAT(get(connect()), IsOk());
  EXPECT_THAT(sent, ElementsAre("Basic Ym86b3ds", "Bearer owl"));
}

TEST_F(Tokens, NoCredentialGoesOutWithoutTls) {
  config = {.server = "http://api.test",
            .tls = {.client_certificate = "c", .client_key = Secret("owl")},
            .token = Secret("owl"),
            .token_file = files.write("token", "owl"),
            .username = "bo"};
  EXPECT_THAT(get(connect()), IsOk());
  config = {.server = "HTTP://api.test",
            .exec = kube::ExecPlugin{.command = "davit-no-such-plugin"}};
  EXPECT_THAT(get(connect()), IsOk());
  EXPECT_THAT(sent, ElementsAre("none", "none"));
  EXPECT_EQ(server.factory_calls().at(0).tls, http::TlsOptions());
  EXPECT_THAT(loop.logs(), HasSubstr("credentials are not sent without TLS"));
}

class ExecPlugins : public Connecting<RealTimeLoop> {
 protected:
  ExecPlugins() { context.clock = clock; }

  /// The script runs in `files`, with the number of its run in $N.
  void use_script(const std::string& script) {
    const auto prelude = "cd " + files.path().string() + "; printf x >>runs; N=$(wc -c <runs); ";
    config.exec = kube::ExecPlugin{.api_version = "client.authentication.k8s.io/v1",
                                   .command = "sh",
                                   .arguments = {"-c", prelude + script}};
  }
  static std::string printing(const std::string& status) {
    return "cat <<END\n"
           R"({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {)" +
           status + "}}\nEND";
  }
  static std::string token_until(const std::string& time) {
    return printing(R"("token": "owl$N", "expirationTimestamp": ")" + time + '"');
  }
  std::size_t runs() { return read_file(files.path() / "runs").value_or("").size(); }
  Result<void> get_many(const kube::Client& client) {
    std::vector<Task<void>> calls(32);
    for (auto& call : calls) call = get_node(client);
    return loop.run(run_all(std::move(calls)));
  }

  std::shared_ptr<HastenedClock> clock = std::make_shared<HastenedClock>(loop.clock());
  const std::string fresh_token = printing(R"("token": "owl$N")");
};

TEST_F(ExecPlugins, ATokenIsKeptUntilItExpires) {
  use_script(token_until(format_timestamp(clock->wall_now() + 1h)));
  const auto client = connect();
  EXPECT_EQ(runs(), 0);
  for (const auto lead : {0min, 50min, 61min}) {
    clock->lead = lead;
    EXPECT_THAT(get(client), IsOk());
  }
  EXPECT_THAT(sent, ElementsAre("Bearer owl1", "Bearer owl1", "Bearer owl2"));
}

TEST_F(ExecPlugins, MayPrintYaml) {
  use_script(
      "printf 'apiVersion: client.authentication.k8s.io/v1\\r\\nkind: ExecCredential\\r\\n"
      "status: {token: owl}'");
  EXPECT_THAT(get(connect()), IsOk());
  EXPECT_THAT(sent, ElementsAre("Bearer owl"));
}

TEST_F(ExecPlugins, AFarExpiryMeansNever) {
  for (const auto* time :
       {"0001-01-01T00:00:00Z", "2999-01-01T00:00:00Z", "9999-12-31T23:59:59Z"}) {
    use_script(token_until(time));
    const auto client = connect();
    EXPECT_THAT(get(client), IsOk());
    EXPECT_THAT(get(client), IsOk());
  }
  EXPECT_EQ(runs(), 3);
}

TEST_F(ExecPlugins, ConcurrentCallsShareOneRunAndOneRenewal) {
  use_script(fresh_token);
  const auto client = connect();
  EXPECT_THAT(get_many(client), IsOk());
  EXPECT_EQ(runs(), 1);
  revoked = "Bearer owl1";
  EXPECT_THAT(get_many(client), IsOk());
  EXPECT_EQ(runs(), 2);
  EXPECT_EQ(std::ranges::count(sent, "Bearer owl2"), 32);
  EXPECT_EQ(std::ranges::count(sent, "none"), 0);
}

TEST_F(ExecPlugins, ANewCertificateGetsNewConnections) {
  use_script(printing(R"("clientCertificateData": "cert$N", "clientKeyData": "owl")"));
  server.on("GET", "/api/v1/nodes/n").reply(401).reply(200, "{}");
  EXPECT_THAT(get(connect()), IsOk());
  EXPECT_EQ(server.factory_calls().at(1).tls.client_certificate, "cert1");
  EXPECT_EQ(server.factory_calls().at(2).tls.client_certificate, "cert2");
}

TEST_F(ExecPlugins, LearnOfTheClusterOnlyIfTheyAsk) {
  use_script("printf %s \"$KUBERNETES_EXEC_INFO\" >info; " + fresh_token);
  const std::string start =
      R"({"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","spec":{"interactive":false)";
  EXPECT_THAT(get(connect()), IsOk());
  EXPECT_THAT(read_file(files.path() / "info"), IsOkAnd(start + "}}"));
  if (config.exec) config.exec->provide_cluster_info = true;
  EXPECT_THAT(get(connect()), IsOk());
  EXPECT_THAT(read_file(files.path() / "info"),
              IsOkAnd(start + R"(,"cluster":{"server":"https://api.test","config":null}}})"));
}

TEST_F(ExecPlugins, AFailureSaysWhyShowsNoOutputAndSendsNothing) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"echo owl; echo owl >&2; exit 7", "exit status 7"},
      {"echo {owl", "not valid YAML"},
      {replaced(fresh_token, "/v1", "/v1beta1"), "no ExecCredential of"},
      {printing(""), "needs a token"},
      {printing(R"("clientKeyData": "owl")"), "needs a token"},
      {printing(R"("token": "owl\r\nX: y")"), "one word"},
      {token_until("owl"), "RFC 3339"},
      {"yes owl", "more than the limit"}};
  for (const auto& [script, cause] : cases) {
    use_script(script);
    const auto result = get(connect());
    EXPECT_THAT(result, FailsWith(Code::unauthenticated)) << script;
    EXPECT_THAT(result, IsRefusedAt("sh", cause)) << script;
  }
  config.exec =
      kube::ExecPlugin{.command = "davit-no-such-plugin", .install_hint = "apt install it\n"};
  EXPECT_THAT(get(connect()), FailsWith(Code::unauthenticated, "PATH; apt install it"));
  EXPECT_TRUE(sent.empty());
}

TEST_F(ExecPlugins, AFailedOneRunsAgainAfterABackOff) {
  use_script("[ $N = 1 ] && exit 1; " + fresh_token);
  const auto client = connect();
  for (int i = 0; i < 3; ++i) EXPECT_THAT(get(client), FailsWith(Code::unauthenticated));
  EXPECT_EQ(runs(), 1);
  clock->lead = 2s;
  EXPECT_THAT(get(client), IsOk());
}

TEST_F(ExecPlugins, ASlowOneCostsACallItsDeadlineAndServesTheNext) {
  use_script("until [ -e go ]; do sleep 0.01; done; " + fresh_token);
  const auto client = connect();
  EXPECT_THAT(get(client.with_options({.request_timeout = 50ms})),
              FailsWith(Code::unreachable, "no credentials in 50ms"));
  files.write("go", "");
  EXPECT_THAT(get(client), IsOk());
  EXPECT_THAT(sent, ElementsAre("Bearer owl1"));
}

TEST_F(ExecPlugins, OneThatStillRunsEndsWithItsClient) {
  use_script("printf %s $$ >pid; exec sleep 600");
  std::string id;
  {
    const auto call = loop.start(get_node(connect()));
    ASSERT_TRUE(loop.run_until(
        [&] { return !(id = read_file(files.path() / "pid").value_or("")).empty(); }, 1min));
  }
  EXPECT_TRUE(loop.run_until([&] { return !std::filesystem::exists("/proc/" + id); }, 30s));
}

TEST_F(ExecPlugins, DoNotRunBesideOtherCredentials) {
  use_script(fresh_token);
  config.token = Secret("owl");
  EXPECT_THAT(get(connect()), IsOk());
  EXPECT_EQ(runs(), 0);
}

}  // namespace
}  // namespace davit::testing
