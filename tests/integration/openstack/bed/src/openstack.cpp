#include <ranges>
#include <stdexcept>

#include <bed/openstack.hpp>

#include <davit/core/file.hpp>

namespace davit::testing {
namespace {

template <class T>
T needed_by_bed(Result<T> result) {
  if (!result) throw std::runtime_error("OpenStack bed: " + result.error().message);
  return *std::move(result);
}

std::string bed_login_body(const openstack::Config& config) {
  const auto text = [](const std::string& value) { return json::write(json::Value(value)); };
  if (const auto* auth = std::get_if<openstack::ApplicationCredentialAuth>(&config.auth)) {
    return fmt::format(R"({{"auth":{{"identity":{{"methods":["application_credential"],)"
                       R"("application_credential":{{"id":{},"secret":{}}}}}}}}})",
                       text(auth->id), text(auth->secret.reveal()));
  }
  const auto& auth = std::get<openstack::PasswordAuth>(config.auth);
  return fmt::format(
      R"({{"auth":{{"identity":{{"methods":["password"],"password":{{"user":)"
      R"({{"name":{0},"password":{1},{3}}}}}}},"scope":{{"project":{{"name":{2},{3}}}}}}}}})",
      text(auth.user.name), text(auth.password.reveal()), text(config.project.name),
      R"("domain":{"id":"default"})");
}

}  // namespace

OpenStackBed::OpenStackBed(EventLoop& loop)
    : loop_(&loop), directory_(Environment::of_process().get("DAVIT_OPENSTACK_BED")) {
  if (directory_.empty()) {
    throw std::runtime_error("set DAVIT_OPENSTACK_BED to where openstack-up.sh was started");
  }
  seed_ = needed_by_bed(json::Document::parse(needed_by_bed(read_file(directory_ / "seed.json"))));
  transport_ = needed_by_bed(http::make_transport(loop.context(), {}));
}

OpenStackBed::~OpenStackBed() {
  for (const auto& made : std::views::reverse(made_)) {
    const auto deleted =
        request("DELETE", made.service, made.collection + "/" + made.id, {}, made.cloud);
    // What the server uses cannot go before it has.
    if (deleted && made.collection == "/servers") std::ignore = await_server(made.id, "");
  }
}

Environment OpenStackBed::environment(std::string_view cloud) const {
  return {.variables = {{"OS_CLOUD", std::string(cloud)},
                        {"OS_CLIENT_CONFIG_FILE", clouds_yaml().string()}}};
}

Result<openstack::Config> OpenStackBed::config(std::string_view cloud) const {
  DAVIT_TRY(auto loaded, openstack::load_config(clouds_yaml(), environment(cloud)));
  return std::move(loaded.config);
}

Result<std::shared_ptr<Provider>> OpenStackBed::provider(std::string_view cloud) const {
  return openstack::provider_entry().make({.context = loop_->context(),
                                           .config_file = clouds_yaml(),
                                           .environment = environment(cloud)});
}

std::string OpenStackBed::unique_name(std::string_view prefix) const {
  return fmt::format("{}-{}", prefix, loop_->context().random->uuid().substr(0, 8));
}

Result<OpenStackBed::Access> OpenStackBed::access_to(std::string_view cloud) {
  if (const auto known = logins_.find(cloud); known != logins_.end()) return known->second;
  DAVIT_TRY(const auto settings, config(cloud));
  const auto keystone = seed()["auth_url"].text();
  http::Request login{
      .method = "POST", .url = keystone + "/auth/tokens", .body = bed_login_body(settings)};
  login.headers.set("Content-Type", "application/json");
  DAVIT_TRY(const auto response, loop_->run(transport_->send(std::move(login))));
  const auto token = response.headers.get("X-Subject-Token");
  if (!token) return fail(Code::unauthenticated, "log in as {}: {}", cloud, response.body);

  Access access{.token = std::string(*token), .endpoints = {{"identity", keystone}}};
  DAVIT_TRY(const auto body, json::Document::parse(response.body));
  for (const auto service : body.root()["token"]["catalog"].items()) {
    for (const auto endpoint : service["endpoints"].items()) {
      if (endpoint["interface"].text() != "public") continue;
      access.endpoints.emplace(service["type"].text(), endpoint["url"].text());
    }
  }
  return logins_[std::string(cloud)] = std::move(access);
}

Result<json::Document> OpenStackBed::request(std::string_view method, std::string_view service,
                                             std::string_view path, const json::Object& body,
                                             std::string_view cloud) {
  DAVIT_TRY(const auto access, access_to(cloud));
  const auto endpoint = access.endpoints.find(service);
  if (endpoint == access.endpoints.end()) return fail(Code::unsupported, "no service {}", service);
  http::Request outgoing{.method = std::string(method),
                         .url = endpoint->second + std::string(path),
                         .body = body.empty() ? "" : json::write(body)};
  outgoing.headers.set("X-Auth-Token", access.token);
  outgoing.headers.set("Accept", "application/json");
  outgoing.headers.set("Content-Type", "application/json");
  DAVIT_TRY(const auto response, loop_->run(transport_->send(std::move(outgoing))));
  if (response.status >= 300) {
    return fail(http::code_for_status(response.status), "{} {}: {}", method, path, response.body);
  }
  return response.body.empty() ? json::Document() : json::Document::parse(response.body);
}

Result<std::string> OpenStackBed::create(std::string_view service, std::string_view collection,
                                         const json::Object& body, std::string_view cloud) {
  DAVIT_TRY(const auto reply, request("POST", service, collection, body, cloud));
  auto id = reply.root()[body.begin()->key()]["id"].text();
  made_.push_back({std::string(service), std::string(collection), id, std::string(cloud)});
  return id;
}

Result<std::string> OpenStackBed::boot(std::string_view name,
                                       const std::vector<std::string>& networks) {
  json::Object server{{"name", name}, {"flavorRef", "1"}, {"imageRef", seed()["image"].text()}};
  auto& attached = server["networks"].emplace_array();
  for (const auto& network : networks) {
    attached.emplace_back(json::Object()).as_object()["uuid"] = seed()["networks"][network].text();
  }
  json::Object body;
  body["server"] = std::move(server);
  DAVIT_TRY(auto id, create("compute", "/servers", body));
  DAVIT_CHECK(await_server(id, "ACTIVE"));
  return id;
}

Result<std::string> OpenStackBed::key_pair() {
  auto name = unique_name("key");
  json::Object body;
  body["keypair"].emplace_object()["name"] = name;
  DAVIT_CHECK(request("POST", "compute", "/os-keypairs", body));
  made_.push_back({"compute", "/os-keypairs", name, "demo"});
  return name;
}

Result<void> OpenStackBed::await_server(const std::string& id, std::string_view status) {
  auto& clock = loop_->clock();
  const auto deadline = clock.after(std::chrono::minutes(3));
  while (clock.now() < deadline) {
    const auto reply = request("GET", "compute", "/servers/" + id);
    if (!reply && reply.error().code != Code::not_found) return fail(reply.error());
    const auto server = reply ? reply->root()["server"] : json::View();
    if (server["status"].text() == status) return ok();
    if (server["status"].text() == "ERROR" && !status.empty()) {
      return fail(Code::internal, "server {} failed: {}", id, server["fault"]["message"].text());
    }
    DAVIT_CHECK(loop_->run(clock.sleep_for(std::chrono::milliseconds(500))));
  }
  return fail(Code::deadline_exceeded, "server {} did not become '{}'", id, status);
}

}  // namespace davit::testing
