#include <davit/kit/rest.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

/// Each login takes a second, and gives the token "token-N".
class Rest : public ::testing::Test {
 protected:
  Task<kit::Grant<kit::Credential>> log_in() {
    DAVIT_CO_CHECK(co_await sim.clock().sleep_for(1s));
    if (login_error) co_return fail(*login_error);
    const Secret token(fmt::format("token-{}", ++logins));
    co_return kit::Grant<kit::Credential>{
        .value = std::make_shared<kit::Credential>(kit::Credential::bearer(token))};
  }

  [[nodiscard]] kit::RestClient client() const { return {context, wire, options}; }
  Result<json::Document> get() { return sim.run(client().fetch({.path = {"things"}})); }
  Result<json::Document> post() { return sim.run(client().fetch(creation)); }

  Result<void> list() {
    const auto next = [](json::View page, const http::Headers&) { return page["next"].text(); };
    return sim.run(client().list({.path = {"things"}, .query = {{"page", "1"}}},
                                 {.items = "things", .parameter = "page", .next = next},
                                 [](json::View) { return ok(); }));
  }

  Simulation sim;
  Context context = sim.context();
  std::shared_ptr<ScriptedTransport> wire = std::make_shared<ScriptedTransport>(context);
  int logins = 0;
  std::optional<Error> login_error;
  kit::RestOptions options{
      .url = "https://a.test/",
      .authorize = kit::renewed_credential(context, "Acme", [this] { return log_in(); })};
  kit::EffectTracker effects;
  kit::Call creation{.method = "POST", .path = {"things"}, .effects = &effects};
};

TEST_F(Rest, SegmentsParametersAndBodiesStayText) {
  wire->on("PUT", "/things/*").reply(204);
  const kit::Call call{.method = "PUT",
                       .path = {"things", "a/b?"},
                       .query = {{"q", "x&y=1"}},
                       .body = json::Object{{"name", "\"}"}}};
  EXPECT_THAT(sim.run(client().fetch(call)), IsOk());
  EXPECT_THAT(sim.run(client().fetch({.method = "DELETE", .path = {"things", ""}})),
              FailsWith(Code::invalid_argument));
  ASSERT_EQ(wire->requests().size(), 1U);
  const auto& request = wire->requests().front();
  EXPECT_EQ(request.url, "https://a.test/things/a%2Fb%3F?q=x%26y%3D1");
  EXPECT_EQ(request.body, R"({"name":"\"}"})");
  EXPECT_EQ(request.headers.get("Content-Type"), "application/json");
  EXPECT_EQ(request.headers.get("Authorization"), "Bearer token-1");
}

TEST_F(Rest, OnlyTheServiceItselfCanSayNotFound) {
  wire->on("GET", "/things")
      .reply(404, R"({"message": "no route"})")
      .reply(404, R"({"message": "no such thing", "code": 7})");
  options.read_refusal = [](kit::Refusal& refusal, json::View body, const http::Headers&) {
    refusal.from_service = body["code"].exists();
  };
  EXPECT_THAT(get(), FailsWith(Code::bad_reply, "GET https://a.test/things answered 404: no rou"));
  EXPECT_THAT(get(), FailsWith(Code::not_found, "no such thing"));
  options.read_refusal = nullptr;
  EXPECT_THAT(get(), FailsWith(Code::bad_reply));
}

TEST_F(Rest, AProxyMayAskForPatienceButItsPageIsNotQuoted) {
  wire->on("GET", "/things").reply(429, "<p>echo</p>").header("Retry-After", "7");
  const auto error = get().error();
  EXPECT_EQ(error.code, Code::throttled);
  EXPECT_EQ(error.retry_after, 7s);
  EXPECT_FALSE(error.message.contains("echo"));
}

TEST_F(Rest, A401CausesOneNewLoginAndOneResend) {
  auto& route = wire->on("POST", "/things").reply(401).reply(201, "{}");
  EXPECT_THAT(post(), IsOk());
  EXPECT_EQ(wire->requests().back().headers.get("Authorization"), "Bearer token-2");

  route.reply(401, R"({"message": "token-2 or token-3"})");
  EXPECT_THAT(post(), FailsWith(Code::unauthenticated, "[redacted] or [redacted]"));
  EXPECT_EQ(route.calls(), 4);
  EXPECT_FALSE(effects.outcome_unknown());
}

TEST_F(Rest, AFixedCredentialIsNotSentAgain) {
  options.authorize = kit::fixed_credential(kit::Credential::basic("ann", Secret("owl")));
  wire->on("GET", "/things").reply(401);
  EXPECT_THAT(get(), FailsWith(Code::unauthenticated));
  EXPECT_EQ(wire->requests().size(), 1U);
}

TEST_F(Rest, AnUnchangedCredentialIsSentAgainOnlyIfVerified) {
  const auto& route = wire->on("GET", "/things").reply(401);
  options.authorize = kit::fixed_credential({.reject = [] {}});
  EXPECT_THAT(get(), FailsWith(Code::unauthenticated));
  EXPECT_EQ(route.calls(), 1);
  options.authorize = kit::fixed_credential({.reject = [] {}, .verified = true});
  EXPECT_THAT(get(), FailsWith(Code::unauthenticated));
  EXPECT_EQ(route.calls(), 3);
}

TEST_F(Rest, AChangeWhoseLoginTimedOutHadNoEffect) {
  login_error = Error{.code = Code::deadline_exceeded, .message = "silence"};
  EXPECT_THAT(post(), FailsWith(Code::unreachable, "log in to Acme: silence"));
  EXPECT_FALSE(effects.outcome_unknown());
}

TEST_F(Rest, AChangeWithNoClearAnswerMayHaveTakenEffect) {
  wire->on("POST", "/things").fail(Code::unavailable).reply(502).reply(303).reply(201, "<html>");
  for (int answer = 0; answer < 4; ++answer) {
    effects = {};
    EXPECT_TRUE(may_have_taken_effect(post().error().code)) << answer;
    EXPECT_TRUE(effects.outcome_unknown()) << answer;
  }
}

TEST_F(Rest, AChangeWhoseReplyIsOfTheWrongTypeMayHaveTakenEffect) {
  struct Thing {
    static Result<Thing> from_json(json::View /*view*/) { return fail(Code::not_found, "no id"); }
  };
  wire->on("POST", "/things").reply(201, "{}");
  EXPECT_EQ(sim.run(client().fetch_as<Thing>(creation)).error().code, Code::bad_reply);
  EXPECT_TRUE(effects.outcome_unknown());
}

TEST_F(Rest, ADryRunSendsOnlyReads) {
  context.dry_run = true;
  wire->on("*", "/things").reply(200, "{}");
  EXPECT_THAT(post(), FailsWith(Code::failed_precondition, "dry run"));
  EXPECT_TRUE(wire->requests().empty());
  EXPECT_THAT(get(), IsOk());
  creation.read_only = true;
  EXPECT_THAT(post(), IsOk());
}

TEST_F(Rest, AResendThatWaitedPastTheLeadersDeadlineIsNotSent) {
  wire->on("POST", "/things").reply(401).reply(201, "{}");
  const auto deadline = context.write_fence->add_deadline(sim.clock().after(1500ms));
  EXPECT_THAT(post(), FailsWith(Code::unreachable, "no longer be the leader"));
  EXPECT_EQ(wire->requests().size(), 1U);
}

TEST_F(Rest, AListIsWholeOrFails) {
  wire->on("GET", "/things?page=1").reply(200, R"({"things": [], "next": "2"})");
  const std::vector<std::tuple<int, std::string, Code>> second_pages{
      {500, "", Code::unavailable},
      {404, "", Code::unavailable},
      {200, "", Code::bad_reply},
      {200, "{}", Code::bad_reply},
      {200, R"({"things": [], "next": "2"})", Code::bad_reply}};
  for (const auto& [status, body, code] : second_pages) {
    wire->on("GET", "/things?page=2").reply(status, body);
    EXPECT_THAT(list(), FailsWith(code)) << status << body;
  }
  wire->on("GET", "/things?page=2").reply(200, R"({"things": [1]})");
  EXPECT_THAT(list(), IsOk());
  EXPECT_EQ(wire->requests().back().url, "https://a.test/things?page=2");
}

}  // namespace
}  // namespace davit::testing
