#include <memory>

#include <davit/core/concurrency.hpp>
#include <davit/core/sync.hpp>
#include <davit/http/url.hpp>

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

/// One run of the plugin, which every request that needs it waits for.
struct PluginRun {
  Credential credential;
  /// Set once the credential is in use, or the run has failed.
  std::optional<Result<void>> outcome;
  Signal ended;
};

Task<void> keep_credential(std::shared_ptr<PluginRun> run, Task<Credential> task) {
  DAVIT_CO_TRY(run->credential, co_await std::move(task));
  co_return ok();
}

Task<void> wait_for_end(std::shared_ptr<PluginRun> run) {
  while (!run->outcome) DAVIT_CO_CHECK(co_await run->ended.wait());
  co_return ok();
}

/// Keeps the current identity, and renews it when it is due or was rejected.
class Authenticator : public std::enable_shared_from_this<Authenticator> {
 public:
  Authenticator(Context context, Config config, http::TransportFactory make_transport)
      : context_(std::move(context)),
        config_(std::move(config)),
        make_transport_(std::move(make_transport)) {}

  Result<void> start() {
    DAVIT_TRY(identity_.transport,
              make_transport_(context_, {.tls = config_.tls, .proxy = config_.proxy}));
    identity_.credential.token = config_.token;
    if (config_.exec || !config_.token_file.empty()) reject(identity_);
    if (!config_.token_file.empty() && config_.token.empty()) {
      DAVIT_TRY(identity_.credential.token, read_token_file(config_.token_file));
    }
    return ok();
  }

  /// Waits at most `patience` for a plugin, which then runs on for the next request.
  Task<Identity> current(Duration patience) {
    if (context_.clock->now() < identity_.credential.good_until) co_return identity_;
    if (!config_.exec) {
      reread_token_file();
      co_return identity_;
    }
    if (!plugin_job_.running()) start_plugin(*config_.exec);
    const auto run = run_;
    const auto waited = co_await with_deadline(*context_.clock, patience, wait_for_end(run));
    if (!waited && waited.error().code == Code::cancelled) co_return fail(waited.error());
    if (!run->outcome) {
      co_return fail(Code::unreachable, "exec plugin: no credentials in {}",
                     format_duration(patience));
    }
    if (!*run->outcome) co_return fail(run->outcome->error());
    co_return identity_;
  }

  /// Makes `used` due for renewal, unless another request has renewed it already.
  void reject(const Identity& used) {
    if (same_credential(used, identity_)) identity_.credential.good_until = TimePoint::min();
  }

  static bool same_credential(const Identity& one, const Identity& other) {
    return one.credential.token == other.credential.token && one.transport == other.transport;
  }

  [[nodiscard]] http::Request signed_by(const Identity& identity, http::Request request) const {
    if (const auto& token = identity.credential.token; !token.empty()) {
      request.headers.set("Authorization", "Bearer " + token.reveal());
    }
    for (const auto& [name, value] : config_.impersonation.fields()) {
      request.headers.add(name, value);
    }
    return request;
  }

 private:
  void reread_token_file() {
    if (config_.token_file.empty()) return;
    identity_.credential.good_until = context_.clock->after(token_file_period);
    if (auto token = read_token_file(config_.token_file)) {
      identity_.credential.token = *std::move(token);
    } else {
      context_.log->warning("keeping the last API token", {{"error", token.error().message}});
    }
  }

  void start_plugin(const ExecPlugin& plugin) {
    run_ = std::make_shared<PluginRun>();
    // A cancelled job still reports its end, and by then we may be gone.
    auto on_done = [owner = weak_from_this(), run = run_](const Result<void>& result) {
      const auto self = owner.lock();
      run->outcome = result && self ? self->adopt(run->credential) : result;
      run->ended.notify_all();
    };
    plugin_job_ =
        spawn(context_.executor, keep_credential(run_, run_plugin(context_, plugin, config_)),
              std::move(on_done));
  }

  /// Pooled connections have shown the old certificate, so a new one needs new connections.
  Result<void> adopt(const Credential& credential) {
    if (credential.certificate != identity_.credential.certificate) {
      http::TransportOptions options{.tls = config_.tls, .proxy = config_.proxy};
      options.tls.client_certificate = credential.certificate;
      options.tls.client_key = credential.key;
      auto transport = make_transport_(context_, std::move(options));
      if (!transport)
        return fail(Code::unauthenticated, "exec plugin: {}", transport.error().message);
      identity_.transport = *std::move(transport);
    }
    identity_.credential = credential;
    return ok();
  }

  Context context_;
  Config config_;
  http::TransportFactory make_transport_;
  Identity identity_;
  std::shared_ptr<PluginRun> run_;
  Job plugin_job_;
};

template <class Reply>
using Exchange = Task<Reply> (http::Transport::*)(http::Request);

template <class Reply>
Task<Reply> exchange_signed(std::shared_ptr<Authenticator> authenticator, Exchange<Reply> exchange,
                            http::Request request) {
  DAVIT_CO_TRY(const auto identity, co_await authenticator->current(request.timeout));
  auto first_try = (*identity.transport.*exchange)(authenticator->signed_by(identity, request));
  auto reply = co_await std::move(first_try);
  if (!reply || reply->status != 401) co_return reply;

  // The server acted on nothing, so even a write is safe to repeat.
  authenticator->reject(identity);
  DAVIT_CO_TRY(const auto renewed, co_await authenticator->current(request.timeout));
  if (Authenticator::same_credential(identity, renewed)) co_return reply;
  auto second_try =
      (*renewed.transport.*exchange)(authenticator->signed_by(renewed, std::move(request)));
  co_return co_await std::move(second_try);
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

  auto authenticator = std::make_shared<configuration::Authenticator>(context, std::move(config),
                                                                      std::move(make_transport));
  DAVIT_CHECK(authenticator->start());
  auto transport = std::make_shared<configuration::SigningTransport>(std::move(authenticator));
  return Client(std::move(context), std::move(transport), std::move(server), options);
}

}  // namespace davit::kube
