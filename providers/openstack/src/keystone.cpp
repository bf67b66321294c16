#include "keystone.hpp"

#include <davit/core/text.hpp>

namespace davit::openstack {
namespace {

json::Object reference_to(const Named& named) {
  if (!named.id.empty()) return json::Object{{"id", named.id}};
  json::Object reference{{"name", named.name}};
  if (!named.domain.id.empty()) {
    reference["domain"] = json::Object{{"id", named.domain.id}};
  } else if (!named.domain.name.empty()) {
    reference["domain"] = json::Object{{"name", named.domain.name}};
  }
  return reference;
}

json::Object identity_by(std::string_view method, json::Object proof) {
  return {{"methods", json::Array(1, json::Value(method))}, {method, std::move(proof)}};
}

json::Object identity_of(const PasswordAuth& auth) {
  auto user = reference_to(auth.user);
  user["password"] = auth.password.reveal();
  return identity_by("password", json::Object{{"user", std::move(user)}});
}

json::Object identity_of(const ApplicationCredentialAuth& auth) {
  auto proof = auth.id.empty()
                   ? json::Object{{"name", auth.name}, {"user", reference_to(auth.user)}}
                   : json::Object{{"id", auth.id}};
  proof["secret"] = auth.secret.reveal();
  return identity_by("application_credential", std::move(proof));
}

json::Object identity_of(const TokenAuth& auth) {
  return identity_by("token", json::Object{{"id", auth.token.reveal()}});
}

json::Object requested_scope(const Config& config) {
  if (std::holds_alternative<ApplicationCredentialAuth>(config.auth)) return {};
  if (!config.trust_id.empty()) {
    return json::Object{{"OS-TRUST:trust", json::Object{{"id", config.trust_id}}}};
  }
  if (config.project.id.empty() && config.project.name.empty()) return {};
  return json::Object{{"project", reference_to(config.project)}};
}

/// A token with no scope to change to is used as it is: a login with it would lose its project.
/// Keystone refuses to trade the token of a trust or of an application credential, so those must
/// name no project.
bool uses_token_as_given(const Config& config) {
  return std::holds_alternative<TokenAuth>(config.auth) && requested_scope(config).empty();
}

/// Measured on Keystone's clock where possible, since ours may differ from it.
std::optional<Duration> lifetime_of(json::View token, bool just_issued, WallTime now) {
  const auto expires = parse_timestamp(token["expires_at"].text());
  const auto start = just_issued ? parse_timestamp(token["issued_at"].text()).value_or(now) : now;
  if (!expires || *expires <= start) return std::nullopt;
  return *expires - start;
}

}  // namespace

Result<std::string> identity_endpoint(std::string_view auth_url) {
  auto url = without_final_slashes(text::trim(auth_url));
  if (const auto parsed = http::Url::parse(url); !parsed) {
    return fail(Code::invalid_argument, "auth-url: {}", parsed.error().message);
  }
  for (const std::string_view suffix : {"/auth/tokens", "/v3.0", "/v3", "/v2.0"}) {
    if (url.ends_with(suffix)) {
      url = without_final_slashes(url.substr(0, url.size() - suffix.size()));
    }
  }
  return std::string(url) + "/v3";
}

const Secret& credential_of(const Config& config) {
  if (const auto* auth = std::get_if<PasswordAuth>(&config.auth)) return auth->password;
  if (const auto* auth = std::get_if<TokenAuth>(&config.auth)) return auth->token;
  return std::get<ApplicationCredentialAuth>(config.auth).secret;
}

kit::Call login_call(const Config& config) {
  const auto& secret = credential_of(config);
  kit::Call call{.path = {"auth", "tokens"}, .secrets = {secret}, .read_only = true};
  if (uses_token_as_given(config)) {
    call.headers.set("X-Auth-Token", secret.reveal());
    call.headers.set("X-Subject-Token", secret.reveal());
    return call;
  }
  auto& auth = call.body.emplace_object()["auth"].emplace_object();
  auth["identity"] = std::visit([](const auto& way) { return identity_of(way); }, config.auth);
  if (auto scope = requested_scope(config); !scope.empty()) auth["scope"] = std::move(scope);
  call.method = "POST";
  return call;
}

Result<Token> read_token(const Config& config, const http::Response& response, WallTime now,
                         const std::string& earlier_region) {
  DAVIT_TRY(const auto document, json::Document::parse(response.body));
  const auto body = document.root()["token"];
  const bool as_given = uses_token_as_given(config);
  Token token{.value = Secret(std::string(response.headers.get("X-Subject-Token").value_or(""))),
              .scope = {.project = body["project"]["id"].text()},
              .user_name = body["user"]["name"].text(),
              .project_name = body["project"]["name"].text(),
              .lifetime = lifetime_of(body, !as_given, now)};
  if (as_given) token.value = credential_of(config);
  if (token.value.empty() || !body.is_object()) {
    return fail(Code::bad_reply, "the reply holds no token; does auth-url lead to Keystone?");
  }
  if (token.scope.project.empty()) {
    return fail(Code::failed_precondition, "the token has no project; name one by id or by name");
  }
  for (const auto role : body["roles"].items()) token.roles.push_back(role["name"].text());

  DAVIT_CHECK(choose_endpoints(config, body["catalog"], earlier_region, token));
  return token;
}

}  // namespace davit::openstack
