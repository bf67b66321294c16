#include "exchange.hpp"

#include <davit/core/text.hpp>
#include <davit/core/version.hpp>
#include <davit/http/url.hpp>

#include "dial.hpp"
#include "message_writer.hpp"

namespace davit::http {
namespace {

std::string default_user_agent() { return fmt::format("davit/{}", version); }

constexpr int redirect_limit = 10;

/// A PUT or a DELETE may be repeated too, but the second answer would hide what the first did.
bool only_reads(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS";
}

bool is_redirect(int status) {
  return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

void append_basic_credentials(std::string& head, std::string_view name, const Target& target) {
  if (target.user_information.empty()) return;
  append_field(head, name, "Basic " + text::base64_encode(target.user_information.reveal()));
}

/// A fault on the way to a server, before the request was written.
std::unexpected<Error> never_sent(const Error& error, std::string_view step) {
  auto outer = error.within(step);
  if (outer.code != Code::cancelled) outer.code = Code::unreachable;
  return fail(std::move(outer));
}

}  // namespace

Exchange::Exchange(std::shared_ptr<Network> network, Request request)
    : network_(std::move(network)), request_(std::move(request)) {}

Task<void> Exchange::start() {
  if (!is_token(request_.method)) co_return fail(Code::invalid_argument, "the method is not valid");
  DAVIT_CO_CHECK(check_headers(request_.headers));
  for (int redirects = 0; redirects <= redirect_limit; ++redirects) {
    DAVIT_CO_TRY(target_, Target::parse(request_.url));
    DAVIT_CO_TRY(proxy_, choose_proxy(network_->proxy, target_.origin));
    DAVIT_CO_CHECK(co_await deliver());
    if (context().log->enabled(LogLevel::trace)) {
      context().log->trace("HTTP exchange", {{"method", request_.method},
                                             {"url", printable_url(request_.url)},
                                             {"status", std::to_string(reply().status)}});
    }
    activity_ = "reading the body";
    // A server may refuse an outdated certificate in HTTP, and only a new connection shows another.
    if (reply().status == 401 && network_->tls.refresh(*context().log)) {
      network_->pool.clear();
      reusable_ = false;
    }
    auto next = redirect();
    if (!next) co_return ok();
    // A short body is worth reading, to keep the connection.
    constexpr std::size_t short_body = 4096;
    if (reply().content_length) std::ignore = co_await reader_->read_body(short_body);
    release();
    request_.url = *std::move(next);
  }
  co_return fail(Code::bad_reply, "more than {} redirects", redirect_limit);
}

Task<void> Exchange::run() {
  DAVIT_CO_CHECK(co_await start());
  DAVIT_CO_CHECK(co_await reader_->read_body(request_.body_limit));
  release();
  co_return ok();
}

Task<std::string> Exchange::read_some() {
  auto bytes = co_await reader_->read_some();
  if (bytes) release();
  co_return bytes;
}

Task<void> Exchange::deliver() {
  connection_ = network_->pool.take(target_.origin);
  if (connection_) {
    auto outcome = co_await write_and_read_head();
    // The server may have closed the idle connection just as we wrote, or after it had acted.
    const bool repeat = !outcome && outcome.error().code == Code::unavailable && !reply().begun &&
                        only_reads(request_.method);
    if (!repeat) co_return outcome;
    connection_.reset();
  }
  DAVIT_CO_CHECK(co_await connect());
  DAVIT_CO_CHECK(co_await write_and_read_head());
  // Only now, since TLS 1.3 sends its tickets after the handshake.
  network_->tls.remember(target_.origin, connection_->tls_session());
  co_return ok();
}

Task<void> Exchange::connect() {
  activity_ = proxy_ ? "connecting through the proxy" : "connecting";
  const auto& first_hop = proxy_ ? proxy_->origin : target_.origin;
  const bool guarded = network_->refuse_link_local;
  if (guarded && proxy_) DAVIT_CO_CHECK(co_await check_not_link_local(context(), target_.origin));
  auto dialled = co_await dial(context(), first_hop, guarded && !proxy_);
  if (!dialled) co_return fail(proxy_ ? dialled.error().within("proxy") : dialled.error());
  connection_ = *std::move(dialled);
  if (proxy_) {
    const auto passed = co_await pass_proxy(*proxy_);
    if (!passed) co_return never_sent(passed.error(), "proxy " + first_hop.host_and_port());
  }
  if (!target_.origin.tls) co_return ok();
  activity_ = "in the TLS handshake";
  co_return co_await shake_hands(target_.origin);
}

Task<void> Exchange::shake_hands(Origin peer) {
  if (network_->tls.refresh(*context().log)) network_->pool.clear();
  DAVIT_CO_TRY(auto channel, network_->tls.open(connection_->descriptor(), peer));
  const auto handshake = co_await connection_->start_tls(std::move(channel));
  if (handshake) co_return ok();
  if (connection_->peer_is_untrusted()) network_->tls.expire_system_roots(context().clock->now());
  co_return never_sent(handshake.error(), "TLS handshake");
}

Task<void> Exchange::pass_proxy(ProxyTarget proxy) {
  if (proxy.origin.tls) DAVIT_CO_CHECK(co_await shake_hands(proxy.origin));
  if (proxy.socks) {
    DAVIT_CO_CHECK(
        co_await open_socks_tunnel(*connection_, proxy.user_information, target_.origin));
  } else if (target_.origin.tls) {
    DAVIT_CO_CHECK(co_await open_tunnel(proxy));
  }
  // Such bytes would pass for the server's own, though they came outside TLS.
  if (!connection_->input().empty()) {
    co_return fail(Code::unreachable, "it sent data before the TLS handshake");
  }
  co_return ok();
}

Task<void> Exchange::open_tunnel(ProxyTarget proxy) {
  auto head = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target_.origin.host_and_port());
  append_field(head, "User-Agent", default_user_agent());
  append_basic_credentials(head, "Proxy-Authorization", proxy);
  DAVIT_CO_CHECK(co_await write_message(*connection_, std::move(head), ""));

  MessageReader reader(*connection_, MessageReader::Kind::reply_without_body);
  DAVIT_CO_CHECK(co_await reader.read_head());
  const int status = reader.message().status;
  if (status / 100 != 2) {
    co_return fail(Code::unreachable, "it refused a tunnel with {} {}", status,
                   reason_phrase(status));
  }
  co_return ok();
}

Task<void> Exchange::write_and_read_head() {
  if (!only_reads(request_.method)) DAVIT_CO_CHECK(context().check_may_write());
  activity_ = "waiting for the reply";
  reader_ = std::make_unique<MessageReader>(
      *connection_, request_.method == "HEAD" ? MessageReader::Kind::reply_without_body
                                              : MessageReader::Kind::reply);
  sent_ = true;
  const auto written = co_await write_message(*connection_, request_head(), request_.body);
  reusable_ = written.has_value();
  // Even after a failed write: a server that refuses a request early says why before it closes.
  co_return co_await reader_->read_head();
}

std::string Exchange::request_head() const {
  constexpr std::size_t usual_size = 1024;
  const auto& headers = request_.headers;
  const bool forwarded = proxy_ && !proxy_->socks && !target_.origin.tls;
  std::string head;
  head.reserve(usual_size);
  head.append(request_.method).append(" ");
  if (forwarded) head.append(target_.origin.url());
  head.append(target_.resource).append(" HTTP/1.1\r\n");

  if (!headers.get("Host")) append_field(head, "Host", target_.origin.authority());
  if (!headers.get("User-Agent")) append_field(head, "User-Agent", default_user_agent());
  if (!headers.get("Authorization")) append_basic_credentials(head, "Authorization", target_);
  if (forwarded) append_basic_credentials(head, "Proxy-Authorization", *proxy_);
  append_fields(head, headers);
  const auto& method = request_.method;
  if (!request_.body.empty() || method == "POST" || method == "PUT" || method == "PATCH") {
    append_field(head, "Content-Length", std::to_string(request_.body.size()));
  }
  return head;
}

std::optional<std::string> Exchange::redirect() {
  if (request_.method != "GET" || !is_redirect(reply().status)) return std::nullopt;
  const auto location = reply().headers.get("Location");
  if (!location) return std::nullopt;
  auto next = resolve_within_origin(request_.url, *location);
  if (next) return *std::move(next);
  context().log->warning("HTTP redirect not followed", {{"cause", next.error().message}});
  return std::nullopt;
}

void Exchange::release() {
  if (!connection_ || !reply().complete) return;
  // A complete reader never touches its connection again.
  auto connection = std::move(connection_);
  if (reusable_ && reply().keep_alive) {
    network_->pool.put(target_.origin, std::move(connection), reply().headers);
  }
}

Error Exchange::explain(Error error) const {
  if (error.code == Code::unreachable && sent_) error.code = Code::unavailable;
  if (error.code == Code::deadline_exceeded && !activity_.empty()) {
    error.message += fmt::format(" while {}", activity_);
  }
  const auto method = is_token(request_.method) ? std::string_view(request_.method) : "request";
  return error.within(fmt::format("{} {}", method, printable_url(request_.url)));
}

}  // namespace davit::http
