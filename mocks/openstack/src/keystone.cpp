#include "keystone.hpp"

namespace davit::testing::fake_openstack {
namespace {

json::Array service_catalog(const FakeOpenStack::Options& options, std::string_view origin) {
  json::Array catalog;
  const auto add = [&](std::string_view type, std::string_view path) {
    catalog.emplace_back(
        json::Object{{"type", type},
                     {"endpoints", array_of({{"interface", "public"},
                                             {"region", "RegionOne"},
                                             {"region_id", "RegionOne"},
                                             {"url", fmt::format("{}{}", origin, path)}})}});
  };
  add("compute", "/compute/v2.1");
  add("network", "/network");
  add("image", "/image");
  if (options.cinder) add("volumev3", "/volume/v3/" + http::percent_encode(options.project));
  if (options.octavia) add("load-balancer", "/load-balancer");
  if (options.barbican) add("key-manager", "/key-manager");
  add("identity", "/identity");
  return catalog;
}

}  // namespace

Response unauthorized() {
  return reply_with(
      401, "error",
      json::Object{{"code", 401},
                   {"title", "Unauthorized"},
                   {"message", "The request you have made requires authentication."}});
}

std::string Keystone::issue_token(const Store& store) {
  auto token = fmt::format("fake-token-{}", ++issued_);
  tokens_[token] = {.project = store.options.project,
                    .expires = store.now() + store.options.token_lifetime};
  return token;
}

Response Keystone::log_in(const Store& store, json::View body, std::string_view origin) {
  const auto& options = store.options;
  const auto identity = body["auth"]["identity"];
  if (!identity.is_object()) {
    return reply_with(400, "error",
                      json::Object{{"code", 400},
                                   {"title", "Bad Request"},
                                   {"message", "'identity' is a required property"}});
  }
  if (identity["password"]["user"]["password"].as_string() != options.password &&
      identity["application_credential"]["secret"].as_string() != options.password) {
    return unauthorized();
  }
  auto token = issue_token(store);

  const json::Object domain{{"id", "default"}, {"name", "Default"}};
  auto response = reply_with(
      201, "token",
      json::Object{
          {"methods", identity["methods"].to_value()},
          {"issued_at", format_timestamp_micros(store.wall_now())},
          {"expires_at", format_timestamp_micros(store.wall_now() + options.token_lifetime)},
          {"user", json::Object{{"id", "u"}, {"name", "demo"}, {"domain", domain}}},
          {"project",
           json::Object{{"id", options.project}, {"name", options.project}, {"domain", domain}}},
          {"roles", array_of({{"id", "member"}, {"name", "member"}})},
          {"catalog", service_catalog(options, origin)}});
  response.headers.set("X-Subject-Token", std::move(token));
  return response;
}

std::optional<std::string> Keystone::project_of(const http::Request& request, TimePoint now) const {
  const auto grant = tokens_.find(request.headers.get("X-Auth-Token").value_or(""));
  if (grant == tokens_.end() || grant->second.expires <= now) return std::nullopt;
  return grant->second.project;
}

}  // namespace davit::testing::fake_openstack
