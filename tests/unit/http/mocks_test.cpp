#include <davit/testing/mock_transport.hpp>
#include <davit/testing/scripted_transport.hpp>

#include "loopback.hpp"

namespace davit::http {
namespace {

using testing::ScriptedTransport;

class Script : public ::testing::Test {
 protected:
  Result<Response> get(const std::string& path) {
    return sim.run(cloud.send({.url = "https://a.test" + path}));
  }

  testing::Simulation sim;
  ScriptedTransport cloud{sim.context()};
};

TEST_F(Script, GivesAnswersInOrderAndRepeatsTheLast) {
  auto& route = cloud.on("GET", "/servers/*");
  route.fail(Code::unreachable).reply(429).header("Retry-After", "3").after(2s).reply(200, "{}");
  EXPECT_THAT(get("/servers/7"), FailsWith(Code::unreachable));
  EXPECT_EQ(get("/servers/7").value().headers.get("Retry-After"), "3");
  for (int i = 0; i < 2; ++i) EXPECT_THAT(get("/servers/8"), Replies(200, "{}"));
  EXPECT_EQ(sim.elapsed(), 4s);
  EXPECT_EQ(route.calls(), 4);
  EXPECT_EQ(cloud.requests("*", "/servers/7").size(), 2);
}

TEST_F(Script, PrefersTheMostParametersAndThenTheNewestRoute) {
  cloud.on("GET", "/ports?page=2").reply(200, "second");
  cloud.on("GET", "/ports").reply(200, "old");
  cloud.on("GET", "/ports").call([](const Request& seen) { return Response{.body = seen.url}; });
  cloud.on("GET", "https://b.test/ports").reply(500);
  EXPECT_THAT(get("/ports?limit=1&page=2"), Replies(200, "second"));
  EXPECT_THAT(get("/ports"), Replies(200, "https://a.test/ports"));
  EXPECT_THAT(get("/ports/1"), FailsWith(Code::unsupported, "GET https://a.test/ports/1"));
  EXPECT_EQ(cloud.requests().size(), 3);
}

TEST_F(Script, KeepsToDeadlinesAndLimits) {
  cloud.on("GET", "/").hang().reply(200, "large");
  EXPECT_THAT(get("/"), FailsWith(Code::deadline_exceeded));
  EXPECT_EQ(sim.elapsed(), 60s);
  EXPECT_THAT(sim.run(cloud.send({.url = "https://a.test/", .body_limit = 4})),
              FailsWith(Code::bad_reply));
}

TEST_F(Script, StreamsThroughItsFactory) {
  cloud.on("GET", "/watch")
      .stream(200, {{"a"}, {"b", 3s}}, ScriptedTransport::StreamEnd::silent)
      .stream(200, {{"a"}}, ScriptedTransport::StreamEnd::broken);
  const auto made = cloud.factory()(sim.context(), {.max_idle_connections = 5}).value();
  const auto reply = sim.run(made->open({.url = "https://a.test/watch"})).value();
  for (const char* bytes : {"a", "b"}) EXPECT_THAT(sim.run(reply.body->read(5s)), IsOkAnd(bytes));
  EXPECT_THAT(sim.run(reply.body->read(5s)), FailsWith(Code::deadline_exceeded));
  EXPECT_EQ(sim.elapsed(), 8s);
  EXPECT_THAT(get("/watch"), FailsWith(Code::unavailable));
  EXPECT_EQ(cloud.factory_calls().at(0).max_idle_connections, 5);
}

TEST(MockTransport, FailsUntilStubbedAndOpensThroughSend) {
  testing::Simulation sim;
  ::testing::NiceMock<testing::MockTransport> mock;
  EXPECT_THAT(sim.run(mock.open({.url = "https://a.test/x"})),
              FailsWith(Code::unsupported, "GET https://a.test/x"));
  EXPECT_CALL(mock, send).WillOnce(testing::CoReturn(Response{.body = "all"}));
  const auto reply = sim.run(mock.open({})).value();
  for (const char* bytes : {"all", ""}) EXPECT_THAT(sim.run(reply.body->read(1s)), IsOkAnd(bytes));
}

}  // namespace
}  // namespace davit::http
