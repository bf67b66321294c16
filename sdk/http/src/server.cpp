#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>

#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <davit/core/concurrency.hpp>
#include <davit/core/sync.hpp>
#include <davit/core/text.hpp>
#include <davit/http/server.hpp>

#include "connection.hpp"
#include "message_reader.hpp"
#include "message_writer.hpp"
#include "server_tls.hpp"
#include "target.hpp"

namespace davit::http {
namespace {

/// What a server's connections share.
struct Site {
  Context context;
  ServerOptions options;
  Server::CertificateHandler handler;
  bool asks_for_certificate = false;
  /// Null for plain HTTP.
  std::shared_ptr<const ServerTls> tls;
  Origin origin;
  Tcp::acceptor acceptor{context.executor};
};

/// One of a server's `max_connections`. It must end no later than its socket closes.
struct ClientSlot {
  ~ClientSlot() { may_be_free.notify_all(); }

  int socket = -1;
  Signal may_be_free;
  /// Since when the client has kept the server waiting. The end of time while it is the reverse.
  TimePoint waited_for_since;
};

bool has_field(const Headers& headers, std::string_view name, std::string_view value) {
  return text::equal_ignoring_case(headers.get(name).value_or(""), value);
}

class ServerSession {
 public:
  ServerSession(const Site& site, Tcp::socket socket, std::shared_ptr<ClientSlot> slot)
      : site_(site), tls_(site.tls), connection_(std::move(socket)), slot_(std::move(slot)) {}

  Task<void> run() {
    DAVIT_CO_TRY(bool more, co_await within(site_.options.transfer_timeout, greet()));
    while (more) {
      DAVIT_CO_TRY(more, co_await serve_request());
      if (more && connection_.input().empty()) {
        DAVIT_CO_TRY(more, co_await within(site_.options.idle_timeout, connection_.receive()));
      }
    }
    co_return ok();
  }

 private:
  template <class T>
  Task<T> within(Duration limit, Task<T> task) {
    return with_deadline(*site_.context.clock, limit, std::move(task));
  }

  /// Says whether a request has begun.
  Task<bool> greet() {
    if (tls_) {
      DAVIT_CO_TRY(auto channel, tls_->open(connection_.descriptor()));
      const auto* ssl = channel.ssl.get();
      DAVIT_CO_CHECK(co_await connection_.start_tls(std::move(channel)));
      if (site_.asks_for_certificate) client_chain_ = client_certificate_chain(ssl);
    }
    co_return co_await connection_.receive();
  }

  /// Says whether the connection stays open.
  Task<bool> serve_request() {
    MessageReader reader(connection_, MessageReader::Kind::request, site_.options.header_limit);
    auto& incoming = reader.message();
    auto request = co_await within(site_.options.transfer_timeout, read_request(reader));
    if (!request) {
      if (request.error().code == Code::bad_reply) DAVIT_CO_CHECK(co_await refuse(incoming));
      co_return fail(std::move(request).error());
    }
    slot_->waited_for_since = TimePoint::max();
    DAVIT_CO_TRY(const auto response,
                 co_await within(site_.options.handler_timeout, handle(*std::move(request))));
    slot_->waited_for_since = site_.context.clock->now();
    const bool keep_alive =
        incoming.keep_alive && !has_field(response.headers, "Connection", "close");
    DAVIT_CO_CHECK(co_await reply(response, incoming.method, keep_alive));
    slot_->may_be_free.notify_all();
    co_return keep_alive;
  }

  Task<Request> read_request(MessageReader& reader) {
    DAVIT_CO_CHECK(co_await reader.read_head());
    auto& incoming = reader.message();
    DAVIT_CO_TRY(auto url, absolute_url(incoming));
    const auto& headers = incoming.headers;
    if (headers.get("Transfer-Encoding") && !has_field(headers, "Transfer-Encoding", "chunked")) {
      co_return fail(Code::bad_reply, "the transfer encoding is not supported");
    }
    if (has_field(headers, "Expect", "100-continue") &&
        incoming.content_length.value_or(0) <= site_.options.body_limit) {
      DAVIT_CO_CHECK(co_await connection_.write("HTTP/1.1 100 Continue\r\n\r\n"));
    }
    DAVIT_CO_CHECK(co_await reader.read_body(site_.options.body_limit));
    co_return Request{.method = incoming.method,
                      .url = std::move(url),
                      .headers = std::move(incoming.headers),
                      .body = std::move(incoming.body)};
  }

  [[nodiscard]] Result<std::string> absolute_url(const Incoming& incoming) const {
    const auto& target = incoming.target;
    if (target.starts_with("http://") || target.starts_with("https://")) return target;
    const auto host = incoming.headers.get("Host").value_or("");
    if (!target.starts_with('/') || host.find_first_of("/?#@ ") != std::string_view::npos) {
      return fail(Code::bad_reply, "the request's target or host is malformed");
    }
    if (host.empty()) return site_.origin.url() + target;
    return fmt::format("{}://{}{}", site_.tls ? "https" : "http", host, target);
  }

  /// A coroutine, so that a handler that throws before it gives a task is caught as well.
  Task<Response> handle(Request request) {
    auto task = site_.handler(std::move(request), client_chain_);
    co_return co_await std::move(task);
  }

  Task<void> reply(const Response& response, std::string_view method, bool keep_alive) {
    DAVIT_CO_CHECK(check_headers(response.headers));
    auto head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, reason_phrase(response.status));
    append_fields(head, response.headers);
    if (!response.headers.get("Connection")) {
      append_field(head, "Connection", keep_alive ? "keep-alive" : "close");
    }
    const bool has_body =
        response.status >= 200 && response.status != 204 && response.status != 304;
    if (has_body) append_field(head, "Content-Length", std::to_string(response.body.size()));
    const auto body = has_body && method != "HEAD" ? std::string_view(response.body) : "";
    co_return co_await within(site_.options.transfer_timeout,
                              write_message(connection_, std::move(head), body));
  }

  Task<void> refuse(const Incoming& incoming) {
    Response response{.status = 400};
    if (incoming.too_large) response.status = incoming.has_head ? 413 : 431;
    DAVIT_CO_CHECK(co_await reply(response, incoming.method, false));
    // Closing over unread input resets the connection, and the client may then lose the reply.
    connection_.finish_writing();
    std::ignore = co_await within(std::chrono::seconds(1), discard_input());
    co_return ok();
  }

  Task<void> discard_input() {
    for (bool more = true; more;) {
      connection_.consume(connection_.input().size());
      DAVIT_CO_TRY(more, co_await connection_.receive());
    }
    co_return ok();
  }

  const Site& site_;
  std::shared_ptr<const ServerTls> tls_;
  Connection connection_;
  std::shared_ptr<ClientSlot> slot_;
  std::string client_chain_;
};

/// Answers one client until either side is done with it. It borrows `site`, and never fails.
Task<void> serve_client(const Site& site, Tcp::socket socket, std::shared_ptr<ClientSlot> slot) {
  ServerSession session(site, std::move(socket), std::move(slot));
  const auto outcome = co_await session.run();
  if (outcome || outcome.error().code == Code::cancelled) co_return ok();
  const bool our_fault = outcome.error().code == Code::internal;
  site.context.log->log(our_fault ? LogLevel::error : LogLevel::debug, "HTTP connection dropped",
                        {{"cause", outcome.error().message}});
  co_return ok();
}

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
