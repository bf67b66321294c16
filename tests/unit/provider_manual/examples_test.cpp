#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

#include "rest_recipes.hpp"
#include "support/files.hpp"

namespace davit::acme {
namespace {

using namespace example;
using namespace std::chrono_literals;
using testing::FailsWith;
using testing::IsOkAnd;

class ProviderManual : public ::testing::Test {
 protected:
  kit::RestClient connect(kit::Authorize authorize = api_key(Secret("owl"))) {
    return {sim.context(),
            wire,
            {.url = "https://api.acme.test", .authorize = authorize, .read_refusal = read_refusal}};
  }

  Result<std::string> list(const kit::Paging& paging) {
    std::string all;
    DAVIT_CHECK(sim.run(connect().list({.path = {"servers"}}, paging, [&](json::View item) {
      all += item.text();
      return ok();
    })));
    return all;
  }

  testing::Simulation sim;
  std::shared_ptr<testing::ScriptedTransport> wire =
      std::make_shared<testing::ScriptedTransport>(sim.context());
};

TEST_F(ProviderManual, ReadsOptionalKeysAndWarnsOfOthers) {
  testing::TempDir files;
  const auto roots = files.write("ca.pem", "PEM\n");
  const auto file = kit::yaml::parse("ca_file: " + roots.string() + "\nzone: b\n", "a.yaml");

  EXPECT_EQ(read_options(file.value(), sim.context()).value().tls.ca_bundle, "PEM\n");
  EXPECT_THAT(sim.logs(), ::testing::HasSubstr("a.yaml:2"));
}

TEST_F(ProviderManual, LogsInOnceAndRenewsTheToken) {
  const auto& context = sim.context();
  const auto login = connect(kit::fixed_credential({}));
  const Secret password("owl");
  const auto authorize =
      kit::renewed_credential(context, "acme", [=] { return log_in(context, login, password); });
  const auto api = connect(authorize);
  const auto& logins =
      wire->on("POST", "/tokens").reply(200, R"({"access_token": "t", "expires_in": 60})");
  wire->on("GET", "/servers").reply(200, "[]");

  for (int call = 0; call < 3; ++call) {
    sim.run(api.fetch({.path = {"servers"}})).value();
    sim.run_for(20s);
  }

  EXPECT_EQ(logins.calls(), 2);
  EXPECT_EQ(wire->requests().back().headers.get("Authorization"), "Bearer t");
}

TEST_F(ProviderManual, PostsAForm) {
  wire->on("POST", "/oauth").reply(200, "{}");
  EXPECT_TRUE(sim.run(connect().fetch(form_post({"oauth"}, {{"client_secret", "a&b"}}))));
  EXPECT_EQ(wire->requests().back().body, "client_secret=a%26b");
}

TEST_F(ProviderManual, OnlyTheServicesOwnAnswerIsNotFound) {
  wire->on("GET", "/servers/7")
      .reply(400, R"({"errors": [{"reason": "instance.unknown", "detail": "not for owl"}]})")
      .reply(404, R"({"errors": [{"reason": "path.unknown"}]})")
      .reply(404, "<html>")
      .reply(403, R"({"errors": [{"reason": "rate.exceeded"}]})")
      .header("X-Reset-In", "9");
  const auto get = [&] { return sim.run(connect().fetch({.path = {"servers", "7"}})); };

  EXPECT_THAT(get(), FailsWith(Code::not_found, "not for [redacted]"));
  EXPECT_THAT(get(), FailsWith(Code::invalid_argument));
  EXPECT_THAT(get(), FailsWith(Code::bad_reply));
  EXPECT_EQ(get().error().retry_after, 9s);
  EXPECT_EQ(wire->requests().back().headers.get("X-Api-Key"), "owl");
}

TEST_F(ProviderManual, FollowsEachKindOfPaging) {
  wire->on("GET", "/servers")
      .reply(200, R"({"data": ["a"], "page": 1, "pages": 2, "next": "/servers?page=2"})")
      .header("Link", R"(<http://x/servers?page=9>; rel="last", <?page=2>; rel="next")");
  wire->on("GET", "/servers?page=2").reply(200, R"({"data": ["b"], "page": 2, "pages": 2})");
  for (const auto next : {next_number, next_in_body, next_in_header}) {
    EXPECT_THAT(list({.items = "data", .parameter = "page", .next = next}), IsOkAnd("ab"));
  }

  wire->on("GET", "/servers").reply(200, R"(["a", "b"])");
  wire->on("GET", "/servers?offset=2").reply(200, R"(["c"])");
  wire->on("GET", "/servers?offset=3").reply(200, "[]");
  EXPECT_THAT(list(by_offset()), IsOkAnd("abc"));
}

TEST_F(ProviderManual, PagesByATotalAndFailsIfThatShrinks) {
  wire->on("GET", "/servers").reply(200, R"(["a", "b"])").header("X-Total-Count", "3");
  wire->on("GET", "/servers?page=2")
      .reply(200, R"(["c"])")
      .header("X-Total-Count", "3")
      .reply(200, "[]")
      .header("X-Total-Count", "2");
  EXPECT_THAT(list(by_total()), IsOkAnd("abc"));
  EXPECT_THAT(list(by_total()), FailsWith(Code::unavailable, "shrunk"));
}

TEST_F(ProviderManual, KeepsAMarkInADescription) {
  const OwnerMark mark{.cluster = "c-1", .owner = "o.2"};

  EXPECT_EQ(mark_in(description_for(mark)), mark);
  for (const auto* other : {"", "davit::", "my:web:server", "davit:a:b c"}) {
    EXPECT_EQ(mark_in(other), std::nullopt);
  }
}

TEST_F(ProviderManual, AnAcceptedCreateNeverReadsAsOneWithNoEffect) {
  wire->on("GET", "/operations/9")
      .reply(200, R"({"state": "queued"})")
      .reply(200, R"({"server_id": "7"})")
      .reply(429);
  const auto await = [&] { return sim.run(await_server_id(sim.context(), connect(), "9")); };

  EXPECT_THAT(await(), IsOkAnd("7"));
  EXPECT_THAT(await(), FailsWith(Code::unavailable));
}

}  // namespace
}  // namespace davit::acme
