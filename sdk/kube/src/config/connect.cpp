#include <memory>

#include <davit/core/concurrency.hpp>
#include <davit/core/file.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/credential.hpp>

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

  Result<void> start() {
    DAVIT_TRY(transport_, make_transport_(context_, {.tls = config_.tls, .proxy = config_.proxy}));
    last_.token = config_.token;
    return config_.token_file.empty() || !config_.token.empty() ? ok() : read_token_file();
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

Task<void> log_in(kit::Authorize authorize) {
  DAVIT_CO_CHECK(co_await authorize());
  co_return ok();
}

/// Adds the current credential to each request.
class SigningTransport final : public http::Transport,
                               public std::enable_shared_from_this<SigningTransport> {
 public:
  SigningTransport(Context context, kit::Authorize authorize, bool runs_plugin)
      : context_(std::move(context)), authorize_(std::move(authorize)), runs_plugin_(runs_plugin) {}

  Task<http::Response> send(http::Request request) override {
    return exchange(&http::Transport::send, std::move(request));
  }
  Task<http::StreamedResponse> open(http::Request request) override {
    return exchange(&http::Transport::open, std::move(request));
  }

 private:
  template <class Reply>
  Task<Reply> exchange(Task<Reply> (http::Transport::*method)(http::Request),
                       http::Request request) {
    const auto authorize = [self = shared_from_this(), patience = request.timeout] {
      return self->runs_plugin_ ? self->await_plugin(patience) : self->authorize_();
    };
    const auto carry = [method](const kit::Credential& credential, http::Request authorized) {
      return (*credential.transport.*method)(std::move(authorized));
    };
    return kit::send_authorized<Reply>(authorize, std::move(request), carry);
  }

  /// Past `patience`, the plugin runs on for the next request.
  Task<kit::Credential> await_plugin(Duration patience) {
    if (!plugin_job_.running()) plugin_job_ = spawn(context_.executor, log_in(authorize_));
    auto credential = co_await with_deadline(*context_.clock, patience, authorize_());
    if (credential || credential.error().code != Code::deadline_exceeded) co_return credential;
    co_return fail(Code::unreachable, "exec plugin: no credentials in {}",
                   format_duration(patience));
  }

  Context context_;
  kit::Authorize authorize_;
  bool runs_plugin_;
  Job plugin_job_;
};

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
  DAVIT_CHECK(source->start());
  auto transport = std::make_shared<configuration::SigningTransport>(
      context, kit::renewed_credential(context, "Kubernetes", [source] { return source->fetch(); }),
      runs_plugin);
  return Client(std::move(context), std::move(transport), std::move(server), options);
}

}  // namespace davit::kube
