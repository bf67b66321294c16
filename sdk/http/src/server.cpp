#include <algorithm>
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

using ClientSlots = std::vector<std::weak_ptr<ClientSlot>>;

/// Shuts down the client that has kept the server waiting longest, so that idle and slow clients
/// cannot lock others out. Says whether there is room already.
bool make_room(ClientSlots& slots, std::size_t most) {
  std::erase_if(slots, [](const auto& slot) { return slot.expired(); });
  if (slots.size() < most) return true;
  const auto since = [](const auto& slot) { return slot.lock()->waited_for_since; };
  const auto oldest = std::ranges::min(slots, {}, since).lock();
  if (oldest->waited_for_since != TimePoint::max()) ::shutdown(oldest->socket, SHUT_RDWR);
  return false;
}

Task<void> accept_clients(Site& site, TaskGroup& clients) {
  const auto& context = site.context;
  ClientSlots slots;
  const Signal may_have_room;
  while (true) {
    Tcp::socket socket(context.executor);
    boost::system::error_code error;
    auto token = boost::asio::redirect_error(boost::asio::use_awaitable, error);
    co_await site.acceptor.async_accept(socket, token);
    if (!error) {
      while (!make_room(slots, site.options.max_connections)) {
        DAVIT_CO_CHECK(co_await may_have_room.wait());
      }
      const auto slot =
          std::make_shared<ClientSlot>(socket.native_handle(), may_have_room, context.clock->now());
      slots.push_back(slot);
      clients.add(serve_client(site, std::move(socket), slot));
    } else if (error != boost::asio::error::operation_aborted) {
      // Most likely we are out of descriptors, and only time helps.
      context.log->warning("HTTP accept failed", {{"cause", error.message()}});
      DAVIT_CO_CHECK(co_await context.clock->sleep_for(std::chrono::milliseconds(250)));
    }
  }
}

Task<void> serve_until_cancelled(std::shared_ptr<Site> site) {
  TaskGroup clients;
  co_return co_await clients.run(accept_clients(*site, clients));
}

class NetworkServer final : public Server {
 public:
  explicit NetworkServer(Site site) : site_(std::make_shared<Site>(std::move(site))) {}

  [[nodiscard]] std::string url() const override { return site_->origin.url(); }
  Task<void> run() override { return serve_until_cancelled(site_); }

  Result<void> replace_identities(const ServerIdentity& identity,
                                  const std::vector<NamedIdentity>& named) override {
    if (!site_->tls) return Server::replace_identities(identity, named);
    auto options = site_->options;
    options.named_identities = named;
    DAVIT_TRY(site_->tls, ServerTls::make(identity, options, site_->asks_for_certificate));
    return ok();
  }

 private:
  std::shared_ptr<Site> site_;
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
  DAVIT_TRY(site.acceptor, bind_acceptor(site.context.executor, options));
  const auto bound = site.acceptor.local_endpoint();
  site.origin = {
      .tls = site.tls != nullptr, .host = reachable_host(bound.address()), .port = bound.port()};
  return std::make_unique<NetworkServer>(std::move(site));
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
