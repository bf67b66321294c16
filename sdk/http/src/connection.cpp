#include "connection.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>

namespace davit::http {
namespace {

/// The most that one TLS record holds.
constexpr std::size_t read_size = 16384;

/// A socket that refuses one of these still works.
void tune(int socket) {
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

std::unexpected<Error> connection_lost(std::string_view cause) {
  return fail(Code::unavailable, "the connection was lost: {}", cause);
}

std::unexpected<Error> connection_closed() { return connection_lost("the peer closed it"); }

}  // namespace

Connection::Connection(Tcp::socket socket) : socket_(std::move(socket)) {
  socket_.non_blocking(true);
  tune(descriptor());
}

Connection::~Connection() { finish_writing(); }

void Connection::finish_writing() {
  auto* ssl = tls_.ssl.get();
  if (ssl != nullptr && !tls_failed_ && SSL_is_init_finished(ssl) == 1 &&
      (SSL_get_shutdown(ssl) & SSL_SENT_SHUTDOWN) == 0) {
    SSL_shutdown(ssl);
    ERR_clear_error();
  }
  ::shutdown(descriptor(), SHUT_WR);
}

Task<void> Connection::start_tls(TlsChannel channel) {
  if (tls_.ssl) {
    proxy_tls_ = std::move(tls_);
    auto* tunnel = BIO_new(BIO_f_ssl());
    BIO_set_ssl(tunnel, proxy_tls_.ssl.get(), BIO_NOCLOSE);
    SSL_set_bio(channel.ssl.get(), tunnel, tunnel);
  }
  tls_ = std::move(channel);
  while (true) {
    ERR_clear_error();
    DAVIT_CO_TRY(const auto step, tls_step(SSL_do_handshake(tls_.ssl.get())));
    if (step == Step::done) co_return ok();
    if (step == Step::closed) co_return connection_closed();
    DAVIT_CO_CHECK(co_await wait_for(step));
  }
}

bool Connection::peer_is_untrusted() const {
  return SSL_get_verify_result(tls_.ssl.get()) != X509_V_OK;
}

Owned<SSL_SESSION> Connection::tls_session() const {
  const auto* session = tls_.ssl ? SSL_get0_session(tls_.ssl.get()) : nullptr;
  return Owned<SSL_SESSION>(session != nullptr ? SSL_SESSION_dup(session) : nullptr);
}

Task<void> Connection::write(std::string_view bytes) {
  while (!bytes.empty()) {
    DAVIT_CO_TRY(const auto step, try_write(bytes));
    if (step == Step::closed) co_return connection_closed();
    if (step != Step::done) DAVIT_CO_CHECK(co_await wait_for(step));
  }
  co_return ok();
}

Task<bool> Connection::receive() {
  // Waiting first saves a read that would find nothing, and keeps a fast peer from starving
  // other tasks and its own deadline.
  auto step = has_buffered() ? Step::done : Step::needs_read;
  do {
    if (step != Step::done) DAVIT_CO_CHECK(co_await wait_for(step));
    DAVIT_CO_TRY(step, try_read());
  } while (step == Step::needs_read || step == Step::needs_write);
  co_return step == Step::done;
}

void Connection::consume(std::size_t count) {
  input_.erase(0, count);
  if (input_.empty()) input_.shrink_to_fit();
}

bool Connection::is_quiet() {
  if (!input_.empty()) return false;
  // The socket first, since OpenSSL would set a buffer up only to find nothing.
  char next = 0;
  if (!has_buffered() && ::recv(descriptor(), &next, 1, MSG_PEEK) < 0 && errno == EAGAIN)
    return true;
  return try_read() == Step::needs_read;
}

bool Connection::has_buffered() const {
  return (tls_.ssl && SSL_has_pending(tls_.ssl.get()) == 1) ||
         (proxy_tls_.ssl && SSL_has_pending(proxy_tls_.ssl.get()) == 1);
}

Result<Connection::Step> Connection::try_read() {
  // On the stack, so that a connection holds only what it has received.
  std::array<char, read_size> bytes;
  if (tls_.ssl) {
    std::size_t count = 0;
    ERR_clear_error();
    auto step = tls_step(SSL_read_ex(tls_.ssl.get(), bytes.data(), bytes.size(), &count));
    input_.append(bytes.data(), count);
    return step;
  }
  const auto got = ::recv(descriptor(), bytes.data(), bytes.size(), 0);
  if (got >= 0) {
    input_.append(bytes.data(), static_cast<std::size_t>(got));
    return got > 0 ? Step::done : Step::closed;
  }
  if (errno == EAGAIN || errno == EINTR) return Step::needs_read;
  return connection_lost(std::generic_category().message(errno));
}

Result<Connection::Step> Connection::try_write(std::string_view& bytes) {
  if (tls_.ssl) {
    std::size_t count = 0;
    ERR_clear_error();
    const int outcome = SSL_write_ex(tls_.ssl.get(), bytes.data(), bytes.size(), &count);
    if (outcome == 1) bytes.remove_prefix(count);
    return tls_step(outcome);
  }
  const auto sent = ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (sent >= 0) {
    bytes.remove_prefix(static_cast<std::size_t>(sent));
    return Step::done;
  }
  if (errno == EAGAIN || errno == EINTR) return Step::needs_write;
  return connection_lost(std::generic_category().message(errno));
}

Result<Connection::Step> Connection::tls_step(int outcome) {
  if (outcome == 1) return Step::done;
  const int system_error = errno;
  const int kind = SSL_get_error(tls_.ssl.get(), outcome);
  if (kind == SSL_ERROR_WANT_READ) return Step::needs_read;
  if (kind == SSL_ERROR_WANT_WRITE) return Step::needs_write;
  if (kind == SSL_ERROR_ZERO_RETURN) return Step::closed;

  tls_failed_ = true;
  const int reason = ERR_GET_REASON(ERR_peek_error());
  const auto cause = take_openssl_error();
  if (kind == SSL_ERROR_SYSCALL) {
    return connection_lost(std::generic_category().message(system_error));
  }
  // Not a clean close: without the peer's notice, anyone on the path may have cut the stream.
  if (reason == SSL_R_UNEXPECTED_EOF_WHILE_READING) return connection_closed();
  if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    return fail(Code::unavailable,
                "the certificate is not trusted: {}; check the CA bundle and the server name",
                X509_verify_cert_error_string(SSL_get_verify_result(tls_.ssl.get())));
  }
  if (reason == SSL_R_WRONG_VERSION_NUMBER) {
    return fail(Code::unavailable, "the peer does not speak TLS; check the URL's scheme and port");
  }
  return fail(Code::unavailable, "TLS failed: {}", cause);
}

Task<void> Connection::wait_for(Step step) {
  const auto event = step == Step::needs_write ? Tcp::socket::wait_write : Tcp::socket::wait_read;
  boost::system::error_code error;
  auto token = boost::asio::redirect_error(boost::asio::use_awaitable, error);
  co_await socket_.async_wait(event, token);
  if (error == boost::asio::error::operation_aborted) co_return fail(Code::cancelled, "cancelled");
  if (error) co_return connection_lost(error.message());
  co_return ok();
}

}  // namespace davit::http
