#include <optional>

#include <davit/core/text.hpp>

#include "../query_client.hpp"
#include "keys.hpp"
#include "local_sources.hpp"
#include "plan.hpp"

namespace davit::ec2 {
namespace {

class CredentialChain final : public CredentialSource {
 public:
  CredentialChain(Context context, Config config, SettingSources from, CredentialPlan plan,
                  http::TransportFactory make_transport)
      : context_(std::move(context)),
        config_(std::move(config)),
        from_(std::move(from)),
        plan_(std::move(plan)),
        make_transport_(std::move(make_transport)) {}

  Task<Credentials> fetch() override {
    if (plan_.follows_files) DAVIT_CO_CHECK(update_plan());
    const auto fetch_base = [this](const auto& base) { return this->fetch_from(base); };
    DAVIT_CO_TRY(auto credentials, co_await std::visit(fetch_base, plan_.base));
    for (const auto& role : plan_.roles) {
      Call call("AssumeRole");
      call.set("ExternalId", role.external_id).set("DurationSeconds", role.duration_seconds);
      DAVIT_CO_TRY(credentials, co_await assume(role, std::move(call), credentials, Secret()));
    }
    co_return credentials;
  }

  void note_refusal() override { process_keys_.reset(); }

 private:
  Result<void> update_plan() {
    DAVIT_CHECK(from_.read_shared_files());
    DAVIT_TRY(auto plan, plan_credentials(from_, config_.region));
    // A file that is being rewritten may be empty for a moment, and the next source in line may
    // belong to another account.
    if (std::holds_alternative<ContainerEndpoint>(plan.base) && plan.base != plan_.base) {
      return fail(Code::unauthenticated, "the profile '{}' has lost its credentials",
                  from_.profile.name);
    }
    if (plan.base != plan_.base) {
      process_keys_.reset();
      instance_keys_.reset();
    }
    plan_ = std::move(plan);
    return ok();
  }

  static Task<Credentials> fetch_from(Credentials keys) { co_return keys; }

  Task<Credentials> fetch_from(WebIdentity identity) {
    DAVIT_CO_TRY(const auto token, read_token(identity.token_file, "the web identity token"));
    Call call("AssumeRoleWithWebIdentity");
    call.set("WebIdentityToken", token.reveal());
    co_return co_await assume(identity.role, std::move(call), std::nullopt, token);
  }

  Task<Credentials> fetch_from(CredentialProcess process) {
    if (process_keys_) co_return *process_keys_;
    DAVIT_CO_TRY(auto keys, co_await run_credential_process(context_, from_.environment, process));
    if (!keys.expires) process_keys_ = keys;
    co_return keys;
  }

  Task<Credentials> fetch_from(ContainerEndpoint agent) {
    if (!agent.token_file.empty()) {
      DAVIT_CO_TRY(agent.token, read_token(agent.token_file, "the container's token"));
    }
    DAVIT_CO_CHECK(connect(local_transport_, {}));
    co_return co_await fetch_container_role(*local_transport_, agent.url, agent.token);
  }

  Task<Credentials> fetch_from(InstanceMetadata service) {
    DAVIT_CO_CHECK(connect(local_transport_, {}));
    auto keys = co_await fetch_instance_role(*local_transport_, std::move(service));
    if (keys) {
      instance_keys_ = *keys;
    } else if (instance_keys_ && !plan_.roles.empty() && keys.error().code != Code::cancelled) {
      context_.log->warning("keeping the instance's last credentials",
                            {{"error", keys.error().message}});
      co_return *instance_keys_;
    }
    co_return keys;
  }

  /// `call` is unsigned if there are no `credentials`. No error shows `token`.
  Task<Credentials> assume(Role role, Call call, std::optional<Credentials> credentials,
                           Secret token) {
    const auto operation = "assume role " + role.arn;
    const auto result_name = call.action() + "Result";
    call.set("RoleArn", role.arn)
        .set("RoleSessionName", role.session_name.empty() ? session_name_ : role.session_name)
        .header("X-Amz-Source-Account", role.source_account)
        .header("X-Amz-Source-Arn", role.source_arn);
    DAVIT_CO_CHECK(connect(sts_transport_, config_.proxy));
    const QueryClient sts(context_.clock, sts_transport_, Service::sts, config_.sts);
    const auto reply = co_await sts.send(std::move(call), std::move(credentials), {token});
    if (!reply) co_return fail(reply.error().within(operation));
    if (reply->refusal) co_return fail(reply->refusal->error.within(operation));
    const auto keys = reply->document.root()[result_name.c_str()]["Credentials"];
    co_return read_issued_keys(keys, "SessionToken", operation + ": STS");
  }

  Result<Secret> read_token(const std::string& file, std::string_view what) {
    const auto text = from_.reader.read_text(file);
    // What stands in place of the path may be the token.
    if (!text && !file.starts_with('/')) {
      return fail(Code::unauthenticated, "{}: its file cannot be read; give the file's path", what);
    }
    if (!text) return fail(text.error().within(what));
    const auto token = text::trim(*text);
    if (token.empty()) return fail(Code::unauthenticated, "{}: {} is empty", what, file);
    return Secret(std::string(token));
  }

  /// Most set-ups need neither transport, so each is made on first use.
  Result<void> connect(std::shared_ptr<http::Transport>& transport,
                       const http::ProxyOptions& proxy) {
    if (transport) return ok();
    DAVIT_TRY(
        transport,
        make_transport_(context_, {.tls = config_.tls, .proxy = proxy, .max_idle_connections = 0}));
    return ok();
  }

  Context context_;
  Config config_;
  SettingSources from_;
  CredentialPlan plan_;
  http::TransportFactory make_transport_;
  std::string session_name_ = fmt::format("davit-{:016x}", context_.random->next());
  std::shared_ptr<http::Transport> local_transport_;
  std::shared_ptr<http::Transport> sts_transport_;
  /// A process whose keys never expire is not run again until they are refused.
  std::optional<Credentials> process_keys_;
  /// They can still assume a role while the metadata service is down.
  std::optional<Credentials> instance_keys_;
};

}  // namespace

Result<std::shared_ptr<CredentialSource>> make_credential_chain(
    Context context, Config config, SettingSources from, http::TransportFactory make_transport) {
  DAVIT_TRY(auto plan, plan_credentials(from, config.region));
  return std::make_shared<CredentialChain>(std::move(context), std::move(config), std::move(from),
                                           std::move(plan), std::move(make_transport));
}

}  // namespace davit::ec2
