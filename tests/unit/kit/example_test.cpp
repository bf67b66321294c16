#include <davit/kit/rest.hpp>
#include <davit/kit/yaml.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

#include "support/files.hpp"

namespace davit::acme {
namespace {

void read_refusal(kit::Refusal& refusal, json::View body, const http::Headers& /*headers*/) {
  refusal.kind = body["error"]["code"].text();
  refusal.from_service = !refusal.kind.empty();
  if (refusal.kind == "limit_exceeded") refusal.error.code = Code::quota_exceeded;
}

kit::RestClient connect(Context context, std::shared_ptr<http::Transport> transport, Secret token) {
  return {std::move(context),
          std::move(transport),
          {.url = "https://api.acme.test/v1",
           .authorize = kit::fixed_credential(kit::Credential::bearer(token)),
           .read_refusal = read_refusal}};
}

Task<std::vector<std::string>> server_names(kit::RestClient api) {
  const kit::Call call{.path = {"servers"}};
  const auto next = [](json::View page, const http::Headers&) { return page["next"].text(); };
  const kit::Paging paging{.items = "servers", .parameter = "cursor", .next = next};
  std::vector<std::string> names;
  const auto keep = [&](json::View server) {
    names.push_back(server["name"].text());
    return ok();
  };
  DAVIT_CO_CHECK(co_await api.list(call, paging, keep));
  co_return names;
}

struct Server {
  std::string id;

  static Result<Server> from_json(json::View view) {
    if (view["id"].text().empty()) return fail(Code::bad_reply, "the server has no id");
    return Server{.id = view["id"].text()};
  }
};

Task<Server> create_server(kit::RestClient api, std::string name, Secret user_data) {
  const kit::Call call{.method = "POST",
                       .path = {"servers"},
                       .body = json::Object{{"name", name}, {"user_data", user_data.reveal()}},
                       .secrets = {user_data}};
  co_return co_await api.fetch_as<Server>(call);
}

Result<Secret> read_token(const std::filesystem::path& file, kit::Warnings& warnings) {
  DAVIT_TRY(const auto root, kit::yaml::read(file));
  DAVIT_CHECK(root.check_keys({"token", "region"}, warnings));
  DAVIT_TRY(auto token, root["token"].as_text());
  if (token.empty()) return kit::fail_at({file.string()}, "add 'token'");
  return Secret(std::move(token));
}

TEST(KitExample, ReadsAFile) {
  testing::TempDir files;
  kit::Warnings warnings;
  EXPECT_EQ(read_token(files.write("a", "Token: 0123\nreigon: x"), warnings), Secret("0123"));
  EXPECT_THAT(warnings,
              ::testing::ElementsAre(::testing::EndsWith("a:2: unknown key 'reigon' is ignored")));
  EXPECT_THAT(read_token(files.write("a", ""), warnings),
              testing::FailsWith(Code::invalid_argument, "a: add 'token'"));
}

TEST(KitExample, ListsAndCreates) {
  testing::Simulation sim;
  const auto wire = std::make_shared<testing::ScriptedTransport>(sim.context());
  const auto api = connect(sim.context(), wire, Secret("owl"));
  wire->on("GET", "/v1/servers").reply(200, R"({"servers": [{"name": "a"}], "next": "2"})");
  wire->on("GET", "/v1/servers?cursor=2").reply(200, R"({"servers": [{"name": "b"}]})");
  EXPECT_EQ(sim.run(server_names(api)).value(), (std::vector<std::string>{"a", "b"}));

  wire->on("POST", "/v1/servers")
      .reply(403, R"({"error": {"code": "limit_exceeded", "message": "owl sent fig"}})")
      .reply(201, R"({"id": "7"})");
  EXPECT_EQ(sim.run(create_server(api, "c", Secret("fig"))).error(),
            (Error{.code = Code::quota_exceeded,
                   .message = "POST https://api.acme.test/v1/servers answered 403: "
                              "[redacted] sent [redacted]"}));
  EXPECT_EQ(sim.run(create_server(api, "c", Secret("fig"))).value().id, "7");
}

}  // namespace
}  // namespace davit::acme
