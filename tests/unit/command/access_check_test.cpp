#include "access_check.hpp"

#include <davit/core/concurrency.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

class MetricsAccess : public ::testing::Test {
 protected:
  MetricsAccess() {
    token_reviews->call([](const http::Request& request) {
      const bool good = request.body.contains("good");
      return http::Response{
          .status = 201,
          .body = good ? R"({"status": {"authenticated": true, "user": {"username": "ann",
                                        "groups": ["g"], "extra": {"scopes": ["s"]}}}})"
                       : R"({"status": {"user": {}}})"};
    });
  }

  ScriptedTransport::Route& access_reviews() {
    return api->on("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews");
  }

  Task<void> check(const std::string& token) {
    http::Request request;
    request.headers.set("Authorization", "Bearer " + token);
    return access.check(request, "/metrics", "");
  }

  Simulation sim;
  std::shared_ptr<ScriptedTransport> api = std::make_shared<ScriptedTransport>(sim.context());
  ScriptedTransport::Route* token_reviews =
      &api->on("POST", "/apis/authentication.k8s.io/v1/tokenreviews");
  kube::Client client{sim.context(), api, "https://api.test"};
  command::AccessCheck access{client, client, {}};
};

constexpr const char* allowing_review = R"({"status": {"allowed": true}})";

TEST_F(MetricsAccess, KeepsAnswersForTenSecondsAndPassesTheWholeUserOn) {
  access_reviews().reply(201, allowing_review).reply(201, R"({"status": {"allowed": false}})");
  EXPECT_THAT(sim.run(check("good")), IsOk());
  EXPECT_THAT(api->requests().back().body,
              ::testing::HasSubstr(R"("user":"ann","groups":["g"],"extra":{"scopes":["s"]})"));
  sim.run_for(9s);
  EXPECT_THAT(sim.run(check("good")), IsOk());
  EXPECT_EQ(api->requests().size(), 2U);
  sim.run_for(1s);
  EXPECT_THAT(sim.run(check("good")), FailsWith(Code::permission_denied, "\"ann\" may not get"));
}

TEST_F(MetricsAccess, RefusesWhenItCannotAskAndLogsNoToken) {
  api->on("POST", "/apis/authentication.k8s.io/v1/tokenreviews")
      .reply(403, R"({"kind": "Status", "code": 403, "message": "no review of good-MARKED"})")
      .hang();
  for (int time = 0; time < 2; ++time) {
    EXPECT_THAT(sim.run(check("good-MARKED")), FailsWith(Code::unavailable, "could not be asked"));
  }
  EXPECT_THAT(sim.logs(), ::testing::HasSubstr("no review of"));
  EXPECT_FALSE(sim.logs().contains("MARKED"));
}

TEST_F(MetricsAccess, AFloodOfBadTokensIsBoundedAndSparesAKnownReader) {
  access_reviews().reply(201, allowing_review);
  ASSERT_THAT(sim.run(check("good")), IsOk());
  std::map<Code, int> refusals;
  std::vector<Job> flood;
  flood.reserve(500);
  for (int number = 0; number < 500; ++number) {
    flood.push_back(spawn(sim.context().executor, check(std::to_string(number)),
                          [&](const Result<void>& result) { ++refusals[result.error().code]; }));
  }
  EXPECT_THAT(sim.run(check("good")), IsOk());
  sim.run_for(5s);
  EXPECT_LE(token_reviews->calls(), 110);
  EXPECT_EQ(refusals[Code::unauthenticated] + refusals[Code::throttled], 500);
}

TEST(AnswerCache, DropsRefusalsWhenItIsFull) {
  command::AnswerCache cache;
  const TimePoint now;
  const std::string padding(30'000, 'x');
  cache.add("good", {.expires = now + 1s}, now);
  for (int number = 0; number < 100; ++number) {
    cache.add(std::to_string(number) + padding, {.is_refusal = true, .expires = now + 1s}, now);
  }
  EXPECT_TRUE(cache.find("good", now));
  EXPECT_TRUE(cache.find("99" + padding, now));
  EXPECT_FALSE(cache.find("50" + padding, now));
}

}  // namespace
}  // namespace davit::testing
