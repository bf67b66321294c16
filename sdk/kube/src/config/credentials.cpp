#include "credentials.hpp"

#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/kit/process.hpp>
#include <davit/kit/yaml.hpp>

namespace davit::kube::configuration {
namespace {

json::Object cluster_info(const ExecPlugin& plugin, const Config& config) {
  json::Object cluster{{"server", config.server}};
  if (!config.tls.server_name.empty()) cluster["tls-server-name"] = config.tls.server_name;
  if (config.tls.skip_verification) cluster["insecure-skip-tls-verify"] = true;
  if (!config.tls.ca_bundle.empty()) {
    cluster["certificate-authority-data"] = text::base64_encode(config.tls.ca_bundle);
  }
  if (!config.proxy.https_proxy.empty() && !config.proxy.bypass_loopback) {
    cluster["proxy-url"] = config.proxy.https_proxy.reveal();
  }
  cluster["config"] = plugin.cluster_config;
  return cluster;
}

kit::Command plugin_command(const ExecPlugin& plugin, const Config& config) {
  json::Object spec{{"interactive", false}};
  if (plugin.provide_cluster_info) spec["cluster"] = cluster_info(plugin, config);
  const json::Object request{
      {"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}};

  kit::Command command{
      .program = plugin.command, .arguments = plugin.arguments, .environment = plugin.environment};
  command.environment.variables["KUBERNETES_EXEC_INFO"] = json::write(request);
  return command;
}

Result<TimePoint> expiry_of(const std::string& text, const Clock& clock) {
  if (text.empty()) return TimePoint::max();
  if (const auto expiry = parse_timestamp(text)) {
    // One that has expired already is tried all the same: our clock may be ahead.
    const auto now = clock.wall_now();
    return clock.after(std::max<WallTime>(*expiry, now + std::chrono::seconds(1)) - now);
  }
  // Go's zero time and a year beyond our clock both stand for "never".
  const bool odd_year = text.starts_with("0001-") || text >= "2200-";
  if (odd_year && text.find_first_not_of("0123456789") == 4 &&
      parse_timestamp("2000" + text.substr(4)))
    return TimePoint::max();
  return fail(Code::bad_reply, "status.expirationTimestamp is no RFC 3339 time");
}

}  // namespace

Result<Credential> credential_from(const kit::CommandOutcome& outcome, const ExecPlugin& plugin,
                                   const Clock& clock) {
  // What the plugin printed may hold a secret, so none of it is shown.
  if (outcome.exit_status != 0) {
    return fail(Code::bad_reply, "exit status {}; run it by hand to see why", outcome.exit_status);
  }
  // kubectl takes YAML as well as JSON.
  namespace yaml = kit::yaml;
  DAVIT_TRY(const auto root,
            yaml::parse(text::replace_all(outcome.output, "\r\n", "\n"), "its output"));
  const auto text_of = [](const yaml::Node& value) { return value.as_text().value_or(""); };
  if (root["kind"].text != "ExecCredential" || root["apiVersion"].text != plugin.api_version) {
    return fail(Code::bad_reply, "it printed no ExecCredential of {}", plugin.api_version);
  }
  const auto& status = root["status"];
  Credential credential{.certificate = text_of(status["clientCertificateData"]),
                        .key = Secret(text_of(status["clientKeyData"]))};
  if (const auto token = text_of(status["token"]); !token.empty()) {
    DAVIT_TRY(credential.token, bearer_token(token, "status.token"));
  }
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return fail(Code::bad_reply,
                "status needs a token, or clientCertificateData and clientKeyData");
  }
  DAVIT_TRY(credential.good_until, expiry_of(text_of(status["expirationTimestamp"]), clock));
  return credential;
}

bool has_static_credentials(const Config& config) {
  return !config.token.empty() || !config.token_file.empty() || !config.username.empty() ||
         !config.tls.client_certificate.empty();
}

Result<Secret> bearer_token(std::string_view text, std::string_view source) {
  const auto words = text::trim(text);
  // The API server reads only the first word.
  const bool has_scheme = text::to_lower(words).starts_with("bearer ");
  const auto token = has_scheme ? words : words.substr(0, words.find(' '));
  if (token.empty()) return fail(Code::invalid_argument, "{}: the token is empty", source);
  if (!std::ranges::all_of(token, [](char one) { return one > ' ' && one <= '~'; })) {
    return fail(Code::invalid_argument, "{}: a token is one word of ASCII, without 'Bearer'",
                source);
  }
  return Secret(std::string(token));
}

Task<Credential> run_plugin(Context context, ExecPlugin plugin, Config config) {
  auto command = plugin_command(plugin, config);
  const auto outcome = co_await kit::run_command(context, std::move(command));
  if (!outcome && outcome.error().code == Code::cancelled) co_return fail(outcome.error());
  // Otherwise `unauthenticated`: another code would read as the API server's answer.
  if (!outcome) {
    auto message = outcome.error().message;
    if (outcome.error().code == Code::not_found && !plugin.install_hint.empty()) {
      message += fmt::format("; {}", text::trim(plugin.install_hint));
    }
    co_return fail(Code::unauthenticated, "exec plugin: {}", message);
  }
  auto credential = credential_from(*outcome, plugin, *context.clock);
  if (credential) co_return credential;
  co_return fail(Code::unauthenticated, "exec plugin {}: {}", plugin.command,
                 credential.error().message);
}

}  // namespace davit::kube::configuration
