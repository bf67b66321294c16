#include <array>

#include <davit/core/detail/text.hpp>
#include <davit/http/url.hpp>

#include "credentials.hpp"
#include "kubeconfig.hpp"

namespace davit::kube::configuration {
namespace {

/// An argument or a variable such as `~` or `null` is meant as text.
Result<std::string> typed_text(const yaml::Node& value) {
  if (value.is_null()) return value.text;
  return value.as_text();
}

Result<std::vector<std::string>> texts_of(const yaml::Node& list) {
  DAVIT_CHECK(list.expect(yaml::Kind::list));
  std::vector<std::string> texts;
  for (const auto& item : list.children) {
    DAVIT_TRY(auto text, typed_text(item));
    texts.push_back(std::move(text));
  }
  return texts;
}

Result<void> refuse_unsupported(const yaml::Node& user) {
  if (const auto& provider = user["auth-provider"]; !provider.is_null()) {
    return fail(Code::unsupported, "{}: auth-provider is not supported; use its exec plugin",
                provider.place.to_string());
  }
  for (const std::string_view key : {"username", "password"}) {
    DAVIT_TRY(const auto text, user[key].as_text());
    if (text.empty()) continue;
    return fail(Code::unsupported,
                "{}: {}: basic authentication is not supported; use a token or a certificate",
                user[key].place.to_string(), key);
  }
  return ok();
}

Result<void> add_variables(const yaml::Node& list, Environment& environment, Warnings& warnings) {
  constexpr auto known = std::to_array<std::string_view>({"name", "value"});
  DAVIT_CHECK(list.expect(yaml::Kind::list));
  for (const auto& item : list.children) {
    DAVIT_CHECK(item.check_keys(known, warnings));
    DAVIT_TRY(const auto name, item["name"].as_text());
    if (name.empty() || name.contains('=')) {
      return fail_at(item.place, "a variable needs a 'name' without '=', and a 'value'");
    }
    DAVIT_TRY(environment.variables[name], typed_text(item["value"]));
  }
  return ok();
}

Result<void> check_interactive_mode(const yaml::Node& value) {
  DAVIT_TRY(const auto text, value.as_text());
  const auto mode = davit::detail::to_lower(text);
  if (mode.empty() || mode == "never" || mode == "ifavailable") return ok();
  return fail(mode == "always" ? Code::unsupported : Code::invalid_argument,
              "{}: interactiveMode must be Never or IfAvailable; plugins get no terminal",
              value.place.to_string());
}

Result<ExecPlugin> read_exec(const yaml::Node& exec, const Environment& environment,
                             Warnings& warnings) {
  constexpr auto known =
      std::to_array<std::string_view>({"apiVersion", "command", "args", "env", "installHint",
                                       "provideClusterInfo", "interactiveMode"});
  DAVIT_CHECK(exec.check_keys(known, warnings));
  ExecPlugin plugin{.environment = environment};
  DAVIT_TRY(plugin.api_version, exec["apiVersion"].as_text());
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return fail_at(exec["apiVersion"].is_null() ? exec.place : exec["apiVersion"].place,
                   "exec needs apiVersion client.authentication.k8s.io/v1 or v1beta1");
  }
  DAVIT_TRY(plugin.command, exec["command"].as_text());
  if (plugin.command.empty()) return fail_at(exec.place, "exec needs a command");
  if (plugin.command.contains('/')) {
    DAVIT_TRY(plugin.command, path_of(exec["command"]));
  }
  DAVIT_TRY(plugin.arguments, texts_of(exec["args"]));
  DAVIT_CHECK(add_variables(exec["env"], plugin.environment, warnings));
  DAVIT_TRY(plugin.install_hint, exec["installHint"].as_text());
  DAVIT_TRY(plugin.provide_cluster_info, exec["provideClusterInfo"].as_switch());
  DAVIT_CHECK(check_interactive_mode(exec["interactiveMode"]));
  return plugin;
}

Result<http::Headers> impersonation_of(const yaml::Node& user) {
  http::Headers headers;
  const auto add_each = [&](const std::string& name, const yaml::Node& list) -> Result<void> {
    DAVIT_TRY(const auto values, texts_of(list));
    for (const auto& value : values) headers.add(name, value);
    return ok();
  };
  DAVIT_TRY(const auto name, user["as"].as_text());
  DAVIT_TRY(const auto uid, user["as-uid"].as_text());
  if (!name.empty()) headers.add("Impersonate-User", name);
  if (!uid.empty()) headers.add("Impersonate-Uid", uid);
  DAVIT_CHECK(add_each("Impersonate-Group", user["as-groups"]));
  DAVIT_CHECK(user["as-user-extra"].expect(yaml::Kind::map));
  for (const auto& extra : user["as-user-extra"].children) {
    DAVIT_CHECK(add_each("Impersonate-Extra-" + http::percent_encode(extra.key), extra));
  }
  if (name.empty() && !headers.fields().empty()) {
    return fail_at(user.place, "as-uid, as-groups and as-user-extra need 'as'; add it");
  }
  return headers;
}

Result<void> read_static_credentials(const yaml::Node& user, Config& config) {
  DAVIT_TRY(config.tls.client_certificate, pem_of(user, "client-certificate"));
  DAVIT_TRY(auto key, pem_of(user, "client-key"));
  if (key.empty() != config.tls.client_certificate.empty()) {
    return fail_at(user.place, "client-certificate and client-key go together; add the other");
  }
  config.tls.client_key = Secret(std::move(key));
  DAVIT_TRY(config.token_file, path_of(user["tokenFile"]));
  DAVIT_TRY(const auto token, user["token"].as_text());
  if (!token.empty()) {
    DAVIT_TRY(config.token, bearer_token(token, user["token"].place.to_string()));
  } else if (const auto& null = user["token"]; !null.text.empty()) {
    config.warnings.push_back(say_at(null.place, "token is unset; quote it if that is the text"));
  }
  return ok();
}

}  // namespace

Result<void> read_user(const yaml::Node& user, const Environment& environment, Config& config) {
  constexpr auto known = std::to_array<std::string_view>(
      {"client-certificate", "client-certificate-data", "client-key", "client-key-data", "token",
       "tokenFile", "as", "as-uid", "as-groups", "as-user-extra", "username", "password",
       "auth-provider", "exec", "extensions"});
  DAVIT_CHECK(user.check_keys(known, config.warnings));
  DAVIT_CHECK(refuse_unsupported(user));
  DAVIT_CHECK(read_static_credentials(user, config));
  DAVIT_TRY(config.impersonation, impersonation_of(user));
  const auto& exec = user["exec"];
  if (exec.is_null()) return ok();
  DAVIT_TRY(config.exec, read_exec(exec, environment, config.warnings));
  if (has_static_credentials(config)) {
    config.warnings.push_back(say_at(exec.place, "exec does not run beside other credentials"));
  }
  return ok();
}

}  // namespace davit::kube::configuration
