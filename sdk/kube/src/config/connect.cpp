#include <memory>

#include <davit/core/concurrency.hpp>
#include <davit/core/file.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/credential.hpp>

#include "../channel.hpp"
#include "credentials.hpp"

namespace davit::kube {
namespace configuration {
namespace {

constexpr Duration token_file_period = std::chrono::minutes(1);

/// Gives the credential that the configuration, its token file or its plugin has at present.
class CredentialSource {
 public:
  CredentialSource(Context context, Config config, http::TransportFactory make_transport)
      : context_(std::move(context)),
        config_(std::move(config)),
        make_transport_(std::move(make_transport)) {}

  Result<std::shared_ptr<http::Transport>> start() {
    DAVIT_TRY(transport_, make_transport_(context_, {.tls = config_.tls, .proxy = config_.proxy}));
    last_.token = config_.token;
    if (!config_.token_file.empty() && config_.token.empty()) DAVIT_CHECK(read_token_file());
    return transport_;
  }

  Task<kit::Grant<kit::Credential>> fetch() {
    if (config_.exec) {
      DAVIT_CO_TRY(auto credential, co_await run_plugin(context_, *config_.exec, config_));
      DAVIT_CO_CHECK(adopt(std::move(credential)));
    } else if (!config_.token_file.empty()) {
      last_.good_until = context_.clock->after(token_file_period);
      if (const auto read = read_token_file(); !read) {
        context_.log->warning("keeping the last API token", {{"error", read.error().message}});
      }
    }
    co_return kit::Grant<kit::Credential>{.value = presented(), .expires_at = last_.good_until};
  }

 private:
  [[nodiscard]] std::shared_ptr<const kit::Credential> presented() const {
    kit::Credential credential;
    if (!last_.token.empty()) {
      credential = kit::Credential::bearer(last_.token);
    } else if (!config_.username.empty()) {
      credential = kit::Credential::basic(config_.username, config_.password);
    }
    for (const auto& [name, value] : config_.impersonation.fields()) {
      credential.headers.add(name, value);
    }
    credential.transport = transport_;
    return std::make_shared<const kit::Credential>(std::move(credential));
  }

  Result<void> read_token_file() {
    DAVIT_TRY(const auto text, files_.read_text(config_.token_file));
    DAVIT_TRY(last_.token, bearer_token(text, config_.token_file.string()));
    return ok();
  }

  /// Pooled connections have shown the old certificate, so a new one needs new connections.
  Result<void> adopt(Credential credential) {
    if (credential.certificate != last_.certificate) {
      http::TransportOptions options{.tls = config_.tls, .proxy = config_.proxy};
      options.tls.client_certificate = credential.certificate;
      options.tls.client_key = credential.key;
      auto transport = make_transport_(context_, std::move(options));
      if (!transport) {
        return fail(Code::unauthenticated, "exec plugin: {}", transport.error().message);
      }
      transport_ = *std::move(transport);
    }
    last_ = std::move(credential);
    return ok();
  }

  Context context_;
  Config config_;
  http::TransportFactory make_transport_;
  FileReader files_;
  Credential last_;
  /// The connections that present the certificate of `last_`.
  std::shared_ptr<http::Transport> transport_;
};

/// Past `patience`, the plugin runs on in `job`, for the next request.
Task<kit::Credential> await_plugin(Context context, kit::Authorize authorize,
                                   std::shared_ptr<Job> job, Duration patience) {
  if (!job->running()) *job = spawn(context.executor, without_value(authorize()));
  auto credential = co_await with_deadline(*context.clock, patience, authorize());
  if (credential || credential.error().code != Code::deadline_exceeded) co_return credential;
  co_return fail(Code::unreachable, "exec plugin: no credentials in {}", format_duration(patience));
}

void drop_credentials(Config& config) {
  config.token = {};
  config.token_file.clear();
  config.username.clear();
  config.exec.reset();
  config.tls.client_certificate.clear();
  config.tls.client_key = {};
}

}  // namespace
}  // namespace configuration

Result<Client> connect(Context context, Config config, ClientOptions options,
                       http::TransportFactory make_transport) {
  auto server = config.server;
  DAVIT_TRY(const auto url, http::Url::parse(server));
  const bool has_static = configuration::has_static_credentials(config);
  if (url.scheme != "https" && (has_static || config.exec)) {
    context.log->warning("credentials are not sent without TLS",
                         {{"server", http::printable_url(server)}});
    configuration::drop_credentials(config);
  }
  if (has_static) config.exec.reset();
  const bool runs_plugin = config.exec.has_value();

  auto source = std::make_shared<configuration::CredentialSource>(context, std::move(config),
                                                                  std::move(make_transport));
  DAVIT_TRY(auto transport, source->start());
  Client client(context, std::move(transport), std::move(server), options);
  const auto login =
      kit::renewed_credential(context, "Kubernetes", [source] { return source->fetch(); });
  const auto job = runs_plugin ? std::make_shared<Job>() : nullptr;
  detail::Channel::of(client)->authorize = [context, login, job](Duration patience) {
    return job ? configuration::await_plugin(context, login, job, patience) : login();
  };
  return client;
}

}  // namespace davit::kube
