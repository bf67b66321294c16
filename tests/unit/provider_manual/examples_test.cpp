// The code of docs/writing-a-provider.md that is in no generated project.
#include <davit/cloud/instance_status.hpp>
#include <davit/core/file.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/paging.hpp>
#include <davit/kit/rest.hpp>
#include <davit/kit/yaml.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

#include "support/files.hpp"

namespace davit::acme {
namespace {

using namespace std::chrono_literals;
using testing::FailsWith;
using testing::IsOkAnd;

Result<http::TransportOptions> read_options(const kit::yaml::Node& file, const Context& context) {
  http::TransportOptions options;
  kit::Warnings warnings;
  DAVIT_CHECK(file.check_keys({"url", "token", "ca-file"}, warnings));
  for (const auto& warning : warnings) context.log->warning(warning);
  DAVIT_TRY(options.tls.ca_file, file["ca-file"].as_text());
  if (!options.tls.ca_file.empty()) {
    DAVIT_TRY(options.tls.ca_bundle, read_text_file(options.tls.ca_file));
  }
  return options;
}

kit::Authorize api_key(const Secret& key) {
  kit::Credential credential{.secrets = {key}};
  credential.headers.set("X-Api-Key", key.reveal());
  return kit::fixed_credential(credential);
}

Task<kit::Grant<kit::Credential>> log_in(Context context, kit::RestClient login, Secret password) {
  const kit::Call call{.method = "POST",
                       .path = {"tokens"},
                       .body = json::Object{{"user", "davit"}, {"password", password.reveal()}},
                       .secrets = {password},
                       .read_only = true};
  DAVIT_CO_TRY(const auto reply, co_await login.fetch(call));
  const Secret token(reply.root()["access_token"].text());
  if (token.empty()) co_return fail(Code::bad_reply, "the reply has no access_token");
  const std::chrono::seconds life(reply.root()["expires_in"].as_int().value_or(300));
  co_return kit::Grant<kit::Credential>{
      .value = std::make_shared<kit::Credential>(kit::Credential::bearer(token)),
      .renew_at = context.clock->after(life / 2),
      .expires_at = context.clock->after(life)};
}

kit::Call form_post(std::vector<std::string> path, const http::Query& form) {
  kit::Call call{.method = "POST", .path = std::move(path)};
  call.body = http::encode_query(form);
  call.headers.set("Content-Type", "application/x-www-form-urlencoded");
  return call;
}

/// Reads {"errors": [{"reason": "instance.unknown", "detail": "..."}]}.
void read_refusal(kit::Refusal& refusal, json::View body, const http::Headers& headers) {
  const auto errors = body["errors"].items();
  if (errors.empty()) return;
  refusal.from_service = true;
  refusal.words = errors[0]["detail"].text();
  const auto reason = errors[0]["reason"].text();
  auto& error = refusal.error;
  if (error.code == Code::not_found) error.code = Code::invalid_argument;
  if (reason == "instance.unknown") error.code = Code::not_found;
  if (reason == "name.taken") error.code = Code::already_exists;
  if (reason == "rate.exceeded") error.code = Code::throttled;
  const auto wait = text::parse_number<int>(headers.get("X-Reset-In").value_or(""));
  if (wait && error.code == Code::throttled) error.retry_after = std::chrono::seconds(*wait);
}

/// {"data": [...], "page": 1, "pages": 3}
Result<std::string> next_number(json::View page, const http::Headers& /*headers*/) {
  const auto number = page["page"].as_int();
  const auto count = page["pages"].as_int();
  if (!number || !count) return fail(Code::bad_reply, "the page has no number");
  return *number < *count ? std::to_string(*number + 1) : "";
}

/// {"data": [...], "next": "https://api.acme.test/servers?page=2"}
Result<std::string> next_in_body(json::View page, const http::Headers& /*headers*/) {
  return page["next"].exists() ? kit::cursor_in_link(page["next"].text(), "page") : "";
}

/// Link: <https://api.acme.test/servers?page=2>; rel="next", <...>; rel="last"
Result<std::string> next_in_header(json::View /*page*/, const http::Headers& headers) {
  for (const auto link : text::split(headers.get("Link").value_or(""), '<')) {
    if (!link.contains("rel=\"next\"") && !link.contains("rel=next")) continue;
    return kit::cursor_in_link(link.substr(0, link.find('>')), "page");
  }
  return "";
}

/// [...], with no sign of the end but an empty page. Make one for each list.
kit::Paging by_offset() {
  const auto next = [seen = std::size_t{0}](json::View page, const http::Headers&) mutable {
    seen += page.items().size();
    return page.items().empty() ? "" : std::to_string(seen);
  };
  return {.parameter = "offset", .next = next};
}

/// [...], with X-Total-Count. A total that shrinks has moved an item to a page that was read.
kit::Paging by_total() {
  const auto next = [seen = 0L, pages = 0, most = 0L](
                        json::View page,
                        const http::Headers& headers) mutable -> Result<std::string> {
    const auto total = text::parse_number<long>(headers.get("X-Total-Count").value_or(""));
    if (!total) return fail(Code::bad_reply, "the page has no total");
    if (*total < std::exchange(most, *total)) return fail(Code::unavailable, "the list has shrunk");
    seen += std::ssize(page.items());
    return seen < *total ? std::to_string(++pages + 1) : "";
  };
  return {.parameter = "page", .next = next};
}

std::string description_for(const OwnerMark& mark) {
  return fmt::format("davit:{}:{}", mark.cluster, mark.owner);
}

std::optional<OwnerMark> mark_in(std::string_view description) {
  const auto words = text::split(description, ':');
  if (words.size() != 3 || words[0] != "davit") return std::nullopt;
  const OwnerMark mark{.cluster = std::string(words[1]), .owner = std::string(words[2])};
  return mark.validate() ? std::optional(mark) : std::nullopt;
}

/// The cloud has accepted the create, so no failure may say that it had no effect.
Task<std::string> await_server_id(Context context, kit::RestClient api, std::string operation) {
  while (true) {
    const auto reply = co_await api.fetch({.path = {"operations", operation}});
    if (!reply) co_return fail(Code::unavailable, "{}", reply.error().message);
    if (auto id = reply->root()["server_id"].text(); !id.empty()) co_return id;
    if (reply->root()["state"].text() == "failed") {
      co_return fail(Code::unavailable, "operation {} failed", operation);
    }
    DAVIT_CO_CHECK(co_await context.clock->sleep_for(std::chrono::seconds(1)));
  }
}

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
