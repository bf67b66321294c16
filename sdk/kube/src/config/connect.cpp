#include <memory>

#include <davit/core/concurrency.hpp>
#include <davit/core/detail/text.hpp>
#include <davit/core/file_reader.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/login.hpp>

#include "credentials.hpp"

namespace davit::kube {
namespace configuration {
namespace {

constexpr Duration token_file_period = std::chrono::minutes(1);

/// A credential, and the connections that present its certificate.
struct Identity {
  Credential credential;
  std::shared_ptr<http::Transport> transport;
};

/// Gives the identity that the configuration, its token file or its plugin has at present.
class IdentitySource {
 public:
  IdentitySource(Context context, Config config, http::TransportFactory make_transport)
      : context_(std::move(context)),
        config_(std::move(config)),
        make_transport_(std::move(make_transport)) {}

  [[nodiscard]] const Config& config() const { return config_; }

  Result<void> start() {
    DAVIT_TRY(last_.transport,
              make_transport_(context_, {.tls = config_.tls, .proxy = config_.proxy}));
    last_.credential.token = config_.token;
    return config_.token_file.empty() || !config_.token.empty() ? ok() : read_token_file();
  }

  Task<kit::Grant<Identity>> fetch() {
    if (config_.exec) {
      DAVIT_CO_TRY(auto credential, co_await run_plugin(context_, *config_.exec, config_));
      DAVIT_CO_CHECK(adopt(std::move(credential)));
    } else if (!config_.token_file.empty()) {
      last_.credential.good_until = context_.clock->after(token_file_period);
      if (const auto read = read_token_file(); !read) {
        context_.log->warning("keeping the last API token", {{"error", read.error().message}});
      }
    }
    co_return kit::Grant<Identity>{.value = std::make_shared<const Identity>(last_),
                                   .expires_at = last_.credential.good_until};
  }

 private:
  Result<void> read_token_file() {
    DAVIT_TRY(const auto text, files_.read_text(config_.token_file));
    DAVIT_TRY(last_.credential.token, bearer_token(text, config_.token_file.string()));
    return ok();
  }

  /// Pooled connections have shown the old certificate, so a new one needs new connections.
  Result<void> adopt(Credential credential) {
    if (credential.certificate != last_.credential.certificate) {
      http::TransportOptions options{.tls = config_.tls, .proxy = config_.proxy};
      options.tls.client_certificate = credential.certificate;
      options.tls.client_key = credential.key;
      auto transport = make_transport_(context_, std::move(options));
      if (!transport) {
        return fail(Code::unauthenticated, "exec plugin: {}", transport.error().message);
      }
      last_.transport = *std::move(transport);
    }
    last_.credential = std::move(credential);
    return ok();
  }

  Context context_;
  Config config_;
  http::TransportFactory make_transport_;
  FileReader files_;
  Identity last_;
};

using SharedIdentity = std::shared_ptr<const Identity>;

Task<void> log_in(std::shared_ptr<kit::Login<Identity>> login) {
  DAVIT_CO_CHECK(co_await login->get());
  co_return ok();
}

/// Signs requests with the current identity.
class Authenticator {
 public:
  Authenticator(Context context, std::shared_ptr<IdentitySource> source)
      : context_(std::move(context)),
        source_(std::move(source)),
        login_(std::make_shared<kit::Login<Identity>>(
            context_, "Kubernetes", [source = source_] { return source->fetch(); })) {}

  /// Waits at most `patience` for a plugin, which then runs on for the next request.
  Task<SharedIdentity> current(Duration patience) {
    if (!source_->config().exec) co_return co_await login_->get();
    if (!plugin_job_.running()) plugin_job_ = spawn(context_.executor, log_in(login_));
    auto identity = co_await with_deadline(*context_.clock, patience, login_->get());
    if (identity || identity.error().code != Code::deadline_exceeded) co_return identity;
    co_return fail(Code::unreachable, "exec plugin: no credentials in {}",
                   format_duration(patience));
  }

  void reject(const Identity& used) { login_->reject(used); }

  [[nodiscard]] http::Request signed_by(const Identity& identity, http::Request request) const {
    const auto& config = source_->config();
    if (const auto& token = identity.credential.token; !token.empty()) {
      request.headers.set("Authorization", "Bearer " + token.reveal());
    } else if (!config.username.empty()) {
      const auto pair = config.username + ':' + config.password.reveal();
      request.headers.set("Authorization", "Basic " + davit::detail::base64_encode(pair));
    }
    for (const auto& [name, value] : config.impersonation.fields())
      request.headers.add(name, value);
    return request;
  }

 private:
  Context context_;
  std::shared_ptr<IdentitySource> source_;
  std::shared_ptr<kit::Login<Identity>> login_;
  Job plugin_job_;
};

template <class Reply>
using Exchange = Task<Reply> (http::Transport::*)(http::Request);

template <class Reply>
Task<Reply> exchange_signed(std::shared_ptr<Authenticator> authenticator, Exchange<Reply> exchange,
                            http::Request request) {
  DAVIT_CO_TRY(const auto first, co_await authenticator->current(request.timeout));
  auto reply = co_await (*first->transport.*exchange)(authenticator->signed_by(*first, request));
  if (!reply || reply->status != 401) co_return reply;

  // The server acted on nothing, so even a write is safe to repeat.
  authenticator->reject(*first);
  DAVIT_CO_TRY(const auto next, co_await authenticator->current(request.timeout));
  if (next->credential.token == first->credential.token && next->transport == first->transport) {
    co_return reply;
  }
  co_return co_await (*next->transport.*
                      exchange)(authenticator->signed_by(*next, std::move(request)));
}

class SigningTransport final : public http::Transport {
 public:
  explicit SigningTransport(std::shared_ptr<Authenticator> authenticator)
      : authenticator_(std::move(authenticator)) {}

  Task<http::Response> send(http::Request request) override {
    return exchange_signed(authenticator_, &http::Transport::send, std::move(request));
  }
  Task<http::StreamedResponse> open(http::Request request) override {
    return exchange_signed(authenticator_, &http::Transport::open, std::move(request));
  }

 private:
  std::shared_ptr<Authenticator> authenticator_;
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

  auto source = std::make_shared<configuration::IdentitySource>(context, std::move(config),
                                                                std::move(make_transport));
  DAVIT_CHECK(source->start());
  auto authenticator = std::make_shared<configuration::Authenticator>(context, std::move(source));
  auto transport = std::make_shared<configuration::SigningTransport>(std::move(authenticator));
  return Client(std::move(context), std::move(transport), std::move(server), options);
}

}  // namespace davit::kube
