#include "server_session.hpp"

#include <davit/core/concurrency.hpp>
#include <davit/core/text.hpp>

#include "message_reader.hpp"
#include "message_writer.hpp"

namespace davit::http {
namespace {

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

}  // namespace

Task<void> serve_client(const Site& site, Tcp::socket socket, std::shared_ptr<ClientSlot> slot) {
  ServerSession session(site, std::move(socket), std::move(slot));
  const auto outcome = co_await session.run();
  if (outcome || outcome.error().code == Code::cancelled) co_return ok();
  const bool our_fault = outcome.error().code == Code::internal;
  site.context.log->log(our_fault ? LogLevel::error : LogLevel::debug, "HTTP connection dropped",
                        {{"cause", outcome.error().message}});
  co_return ok();
}

}  // namespace davit::http
