#include "local_sources.hpp"

#include <davit/core/json.hpp>
#include <davit/core/text.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/process.hpp>

#include "keys.hpp"

namespace davit::ec2 {
namespace {

constexpr std::size_t most_credential_bytes = std::size_t{64} << 10U;

Result<Credentials> read_role_reply(std::string_view body, std::string_view service) {
  const auto document = json::Document::parse(body);
  if (!document) return fail(document.error().within(service));
  return read_issued_keys(document->root(), "Token", service);
}

/// The body of a success. An error starts with `service`, and ends with `hint`.
Task<std::string> ask_local_service(http::Transport& transport, http::Request request,
                                    std::string service, std::string hint) {
  request.timeout = std::chrono::seconds(5);
  request.body_limit = most_credential_bytes;
  const auto response = co_await transport.send(request);
  if (!response) co_return fail(response.error().within(fmt::format("{} ({})", service, hint)));
  const auto body = text::trim(response->body);
  if (response->status == 200 && !body.empty()) co_return std::string(body);
  const auto code = http::code_for_status(response->status);
  co_return fail(is_transient(code) ? code : Code::unauthenticated,
                 "{}: {} {} answered HTTP {}; {}", service, request.method,
                 http::printable_url(request.url), response->status, hint);
}

}  // namespace

Task<Credentials> fetch_instance_role(http::Transport& transport, InstanceMetadata service) {
  const std::string name = "instance metadata";
  http::Request login{.method = "PUT"};
  login.headers.set("X-aws-ec2-metadata-token-ttl-seconds", "60");
  DAVIT_CO_TRY(login.url, http::make_url(service.url, {"latest", "api", "token"}));
  DAVIT_CO_TRY(auto token,
               co_await ask_local_service(transport, login, name,
                                          "in a container, the hop limit must be at least 2"));

  const std::string hint = "the instance needs a role";
  http::Request request;
  request.headers.set("X-aws-ec2-metadata-token", std::move(token));
  DAVIT_CO_TRY(request.url,
               http::make_url(service.url, {"latest", "meta-data", "iam", "security-credentials"}));
  request.url += '/';
  DAVIT_CO_TRY(const auto roles, co_await ask_local_service(transport, request, name, hint));
  DAVIT_CO_TRY(request.url,
               http::make_url(request.url, {roles.substr(0, roles.find_first_of("\r\n"))}));
  DAVIT_CO_TRY(const auto body, co_await ask_local_service(transport, request, name, hint));
  DAVIT_CO_TRY(auto credentials, read_role_reply(body, name));
  credentials.usable_after_expiry = true;
  co_return credentials;
}

Task<Credentials> fetch_container_role(http::Transport& transport, std::string url, Secret token) {
  const std::string name = "the container's credential service";
  http::Request request{.url = std::move(url)};
  request.headers.set("Accept", "application/json");
  if (!token.empty()) request.headers.set("Authorization", token.reveal());
  DAVIT_CO_TRY(const auto body,
               co_await ask_local_service(transport, std::move(request), name,
                                          "check the variables AWS_CONTAINER_* and the role"));
  co_return read_role_reply(body, name);
}

Task<Credentials> run_credential_process(Context context, Environment environment,
                                         CredentialProcess process) {
  constexpr std::string_view name = "credential_process";
  kit::Command command{.program = "/bin/sh",
                       .arguments = {"-c", process.command.reveal()},
                       .environment = std::move(environment),
                       .output_limit = most_credential_bytes};
  const auto outcome = co_await kit::run_command(std::move(context), std::move(command));
  if (!outcome) co_return fail(outcome.error().within(name));
  if (outcome->exit_status != 0) {
    // What it printed may hold a secret, so none of it is shown.
    constexpr int not_found_by_shell = 127;
    co_return fail(Code::unauthenticated, "{}: exit status {}; {}", name, outcome->exit_status,
                   outcome->exit_status == not_found_by_shell ? "there is no such program"
                                                              : "run it by hand to see why");
  }
  const auto document = json::Document::parse(outcome->output);
  if (!document || document->root()["Version"].as_int() != 1) {
    co_return fail(Code::unauthenticated, R"({} must print a JSON object with "Version": 1)", name);
  }
  co_return read_issued_keys(document->root(), "SessionToken", name);
}

}  // namespace davit::ec2
