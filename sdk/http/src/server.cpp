#include <cstdint>
#include <limits>

#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <davit/core/concurrency.hpp>
#include <davit/http/server.hpp>

#include "server_session.hpp"

namespace davit::http {
namespace {

struct Listener {
  Site site;
  Tcp::acceptor acceptor;
};

Result<Tcp::acceptor> bind_acceptor(const Executor& executor, const ServerOptions& options) {
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address(options.address, error);
  if (error) return fail(Code::invalid_argument, "'{}' is no IP address", options.address);
  if (options.port < 0 || options.port > std::numeric_limits<std::uint16_t>::max()) {
    return fail(Code::invalid_argument, "port {} is outside 0 to 65535", options.port);
  }
  const Tcp::endpoint endpoint(address, static_cast<std::uint16_t>(options.port));
  try {
    Tcp::acceptor acceptor(executor, endpoint.protocol());
    acceptor.set_option(Tcp::acceptor::reuse_address(true));
    if (address.is_v6()) acceptor.set_option(boost::asio::ip::v6_only(false));
    acceptor.bind(endpoint);
    acceptor.listen();
    return acceptor;
  } catch (const boost::system::system_error& thrown) {
    const bool taken = thrown.code() == boost::asio::error::address_in_use;
    const Origin place{.host = options.address, .port = options.port};
    return fail(taken ? Code::already_exists : Code::failed_precondition, "listen on {}: {}",
                place.host_and_port(), thrown.code().message());
  }
}

std::string reachable_host(const boost::asio::ip::address& address) {
  if (!address.is_unspecified()) return address.to_string();
  return address.is_v6() ? "::1" : "127.0.0.1";
}

void log_dropped_client(Logger& log, const Error& error) {
  if (error.code == Code::internal) {
    log.error("HTTP handler failed", {{"cause", error.message}});
  } else {
    log.debug("HTTP connection dropped", {{"cause", error.message}});
  }
}

/// Never fails, since that would end the other clients too.
Task<void> serve_in_slot(const Site& site, Tcp::socket socket,
                         std::unique_ptr<ClientSlots::Slot> slot) {
  const auto outcome = co_await serve_client(site, std::move(socket), std::move(slot));
  if (!outcome && outcome.error().code != Code::cancelled) {
    log_dropped_client(*site.context.log, outcome.error());
  }
  co_return ok();
}

Task<void> accept_clients(Listener& listener, TaskGroup& clients) {
  const auto& context = listener.site.context;
  const auto slots = std::make_shared<ClientSlots>(listener.site.options.max_connections);
  while (true) {
    Tcp::socket socket(context.executor);
    boost::system::error_code error;
    auto token = boost::asio::redirect_error(boost::asio::use_awaitable, error);
    co_await listener.acceptor.async_accept(socket, token);
    if (!error) {
      DAVIT_CO_TRY(auto slot, co_await slots->admit(socket.native_handle()));
      clients.add(serve_in_slot(listener.site, std::move(socket), std::move(slot)));
    } else if (error != boost::asio::error::operation_aborted) {
      // Most likely we are out of descriptors, and only time helps.
      context.log->warning("HTTP accept failed", {{"cause", error.message()}});
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(std::chrono::milliseconds(250)));
    }
  }
}

Task<void> serve_until_cancelled(std::shared_ptr<Listener> listener) {
  TaskGroup clients;
  co_return co_await clients.run(accept_clients(*listener, clients));
}

class NetworkServer final : public Server {
 public:
  explicit NetworkServer(Listener listener)
      : listener_(std::make_shared<Listener>(std::move(listener))) {}

  [[nodiscard]] std::string url() const override { return listener_->site.origin.url(); }
  Task<void> run() override { return serve_until_cancelled(listener_); }

  Result<void> replace_identities(const ServerIdentity& identity,
                                  const std::vector<NamedIdentity>& named) override {
    auto& site = listener_->site;
    if (!site.tls) return Server::replace_identities(identity, named);
    auto options = site.options;
    options.named_identities = named;
    DAVIT_TRY(site.tls, ServerTls::make(identity, options, site.asks_for_certificate));
    return ok();
  }

 private:
  std::shared_ptr<Listener> listener_;
};

Result<std::unique_ptr<Server>> open_site(Site site) {
  const auto& options = site.options;
  if (options.max_connections == 0) {
    return fail(Code::invalid_argument, "max_connections must be at least 1");
  }
  if (options.tls) {
    DAVIT_TRY(site.tls, ServerTls::make(*options.tls, options, site.asks_for_certificate));
  } else if (!options.client_ca_bundle.empty() || site.asks_for_certificate) {
    return fail(Code::invalid_argument, "client certificates need a server with TLS");
  }
  DAVIT_TRY(auto acceptor, bind_acceptor(site.context.executor, options));
  const auto bound = acceptor.local_endpoint();
  site.origin = {
      .tls = site.tls != nullptr, .host = reachable_host(bound.address()), .port = bound.port()};
  return std::make_unique<NetworkServer>(
      Listener{.site = std::move(site), .acceptor = std::move(acceptor)});
}

}  // namespace

Result<std::unique_ptr<Server>> Server::listen(Context context, ServerOptions options,
                                               Handler handler) {
  return open_site(
      {.context = std::move(context),
       .options = std::move(options),
       .handler = [handler = std::move(handler)](Request request, const std::string& /*chain*/) {
         return handler(std::move(request));
       }});
}

Result<std::unique_ptr<Server>> Server::listen_with_certificates(Context context,
                                                                 ServerOptions options,
                                                                 CertificateHandler handler) {
  return open_site({.context = std::move(context),
                    .options = std::move(options),
                    .handler = std::move(handler),
                    .asks_for_certificate = true});
}

Result<void> Server::replace_identities(const ServerIdentity& /*identity*/,
                                        const std::vector<NamedIdentity>& /*named*/) {
  return fail(Code::unsupported, "this server has no certificate to replace");
}

}  // namespace davit::http
