#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

// How a client in another language steers the fake.
namespace davit::testing {
namespace {

using namespace std::chrono_literals;

class FakeOpenStackControl : public ::testing::Test {
 protected:
  Result<http::Response> ask(std::string method, const std::string& path, std::string body = "") {
    return sim.run(fake.handler()(
        {.method = std::move(method), .url = "http://127.0.0.1" + path, .body = std::move(body)}));
  }

  Simulation sim;
  FakeOpenStack fake{sim.context()};
};

TEST_F(FakeOpenStackControl, InjectsAndClearsFaultsThatNeverStrikeItself) {
  ask("POST", "/fake/faults", R"({"method": "get", "kind": "throttle", "delay": "7s"})").value();
  ask("POST", "/fake/faults", R"({"kind": "lose_reply", "times": -1})").value();

  EXPECT_EQ(ask("GET", "/compute").value().headers.get("Retry-After"), "7");
  EXPECT_THAT(ask("GET", "/compute"), FailsWith(Code::unavailable));
  EXPECT_THAT(ask("GET", "/compute"), FailsWith(Code::unavailable));
  EXPECT_EQ(ask("DELETE", "/fake/faults").value().status, 204);
  EXPECT_EQ(ask("GET", "/compute").value().status, 200);
}

TEST_F(FakeOpenStackControl, ChangesTheOptionsThatItNamesAndShowsWhatIsHidden) {
  fake.options().page_size = 3;
  fake.options().quotas["ports"] = 9;
  fake.add_server("web");
  ask("PATCH", "/fake/options", R"({"boot_time": "1m", "quotas": {"servers": 2}, "admin": true,
      "lag": {"compute": {"list": "5s"}}, "false_not_found": ["compute"]})")
      .value();

  const auto& options = fake.options();
  EXPECT_EQ(options.boot_time, 1min);
  EXPECT_THAT(options.quotas, ::testing::ElementsAre(::testing::Pair("servers", 2)));
  EXPECT_TRUE(options.admin);
  EXPECT_EQ(options.lag.at(FakeOpenStack::Service::compute).list, 5s);
  EXPECT_EQ(options.false_not_found, std::set{FakeOpenStack::Service::compute});
  EXPECT_EQ(options.page_size, 3);
  EXPECT_THAT(ask("GET", "/fake/resources").value().body,
              ::testing::HasSubstr(R"("name":"web","status":"ACTIVE")"));
}

TEST_F(FakeOpenStackControl, RevokesTokens) {
  const auto provider = fake.provider().value();
  ASSERT_THAT(sim.run(provider->list({})), IsOk());
  ask("DELETE", "/fake/tokens").value();
  ASSERT_THAT(sim.run(provider->list({})), IsOk());

  EXPECT_EQ(fake.requests(FakeOpenStack::Route::login), 2);
}

TEST_F(FakeOpenStackControl, NamesAMistakeAndChangesNothing) {
  for (const auto& [body, words] : std::map<std::string, std::string>{
           {"boot_time=1s", "JSON"},
           {"[]", "expected a JSON object"},
           {R"({"admin": true, "boot": "1s"})", "boot: expected one of request_latency, "},
           {R"({"boot_time": 5})", "boot_time: expected a duration"},
           {R"({"boot_time": "-5s"})", "boot_time: expected a duration"},
           {R"({"page_size": -1})", "page_size: expected a count"},
           {R"({"quotas": {"cores": 1}})", "quotas: cores: no such collection"},
           {R"({"lag": {"nova": {}}})", "lag: nova: expected one of identity, "}}) {
    const auto reply = ask("PATCH", "/fake/options", body).value();
    EXPECT_EQ(reply.status, 400) << body;
    EXPECT_THAT(reply.body, ::testing::HasSubstr(words));
  }
  EXPECT_FALSE(fake.options().admin);
  EXPECT_EQ(ask("POST", "/fake/faults", R"({"kind": "crash"})").value().status, 400);
  EXPECT_EQ(ask("POST", "/fake/faults", R"({"status": 7})").value().status, 400);
  EXPECT_EQ(ask("POST", "/fake/fault", "{}").value().status, 404);
  EXPECT_EQ(ask("GET", "/compute").value().status, 200);
}

}  // namespace
}  // namespace davit::testing
