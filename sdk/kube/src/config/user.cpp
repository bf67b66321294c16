#include <davit/core/text.hpp>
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

/// kubectl renews the token by writing to the kubeconfig, which a controller must not do.
Result<void> read_auth_provider(const yaml::Node& provider, Config& config) {
  if (provider.is_null()) return ok();
  const auto& token = provider["config"]["id-token"];
  if (provider["name"].text != "oidc" || token.is_null()) {
    return fail(Code::unsupported,
                "{}: auth-provider is supported only as oidc with an id-token; use its exec plugin",
                provider.place.to_string());
  }
  config.warnings.push_back(
      say_at(token.place, "id-token is not renewed; for a long run, use an exec plugin"));
  if (!config.token.empty()) return ok();
  DAVIT_TRY(config.token, bearer_token(token.text, token.place.to_string()));
  return ok();
}

Result<void> add_variables(const yaml::Node& list, Environment& environment, Warnings& warnings) {
  DAVIT_CHECK(list.expect(yaml::Kind::list));
  for (const auto& item : list.children) {
    DAVIT_CHECK(item.check_keys({"name", "value"}, warnings));
    DAVIT_TRY(const auto name, item["name"].as_text());
    if (name.empty()) {
      return fail_at(item.place, "a variable needs a 'name' and a 'value'");
    }
    DAVIT_TRY(environment.variables[name], typed_text(item["value"]));
  }
  return ok();
}

Result<void> check_interactive_mode(const yaml::Node& value, Warnings& warnings) {
  DAVIT_TRY(const auto text, value.as_text());
  const auto mode = text::to_lower(text);
  if (mode == "always") {
    warnings.push_back(
        say_at(value.place, "the plugin gets no terminal; log in with kubectl first"));
  } else if (!mode.empty() && mode != "never" && mode != "ifavailable") {
    return fail_at(value.place, "interactiveMode must be Never, IfAvailable or Always");
  }
  return ok();
}

Result<ExecPlugin> read_exec(const yaml::Node& exec, const Environment& environment,
                             Warnings& warnings) {
  DAVIT_CHECK(exec.check_keys({"apiVersion", "command", "args", "env", "installHint",
                               "provideClusterInfo", "interactiveMode"},
                              warnings));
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
  DAVIT_CHECK(check_interactive_mode(exec["interactiveMode"], warnings));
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

Result<void> read_client_certificate(const yaml::Node& user, Config& config) {
  auto& tls = config.tls;
  DAVIT_TRY(tls.client_certificate,
            pem_of(user, "client-certificate", tls.client_certificate_file));
  if (tls.client_certificate.empty()) {
    if (!user["client-key"].text.empty() || !user["client-key-data"].text.empty()) {
      config.warnings.push_back(say_at(user.place, "client-key is unused without its certificate"));
    }
    return ok();
  }
  DAVIT_TRY(auto key, pem_of(user, "client-key", tls.client_key_file));
  if (key.empty()) return fail_at(user.place, "client-certificate needs its client-key; add it");
  tls.client_key = Secret(std::move(key));
  return ok();
}

Result<void> read_static_credentials(const yaml::Node& user, Config& config) {
  DAVIT_CHECK(read_client_certificate(user, config));
  DAVIT_TRY(config.username, user["username"].as_text());
  DAVIT_TRY(auto password, user["password"].as_text());
  config.password = Secret(std::move(password));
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
  DAVIT_CHECK(user.check_keys(
      {"client-certificate", "client-certificate-data", "client-key", "client-key-data", "token",
       "tokenFile", "as", "as-uid", "as-groups", "as-user-extra", "username", "password",
       "auth-provider", "exec", "extensions"},
      config.warnings));
  DAVIT_CHECK(read_static_credentials(user, config));
  DAVIT_CHECK(read_auth_provider(user["auth-provider"], config));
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
