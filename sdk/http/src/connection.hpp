#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <boost/asio/ip/tcp.hpp>

#include <davit/core/task.hpp>

#include "tls.hpp"

namespace davit::http {

using Tcp = boost::asio::ip::tcp;

/// A TCP connection, with or without TLS. Its tasks borrow it and their arguments, and fail with
/// `Code::unavailable` or `Code::cancelled`.
///
/// It waits for the socket and then calls OpenSSL on it. Asio's TLS stream would add 68 KB of
/// buffers to each connection, and a copy each way.
class Connection {
 public:
  explicit Connection(Tcp::socket socket);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  [[nodiscard]] int descriptor() { return socket_.native_handle(); }
  /// A second one runs inside the first, which is then a proxy's.
  Task<void> start_tls(TlsChannel channel);
  /// After `start_tls` has failed: whether the peer's certificate was the cause.
  [[nodiscard]] bool peer_is_untrusted() const;
  /// Null without TLS.
  [[nodiscard]] Owned<SSL_SESSION> tls_session() const;

  Task<void> write(std::string_view bytes);
  /// Tells the peer that nothing more will be written.
  void finish_writing();

  /// Adds to `input`. False if the peer has closed cleanly. Cancelling it loses no byte.
  Task<bool> receive();
  [[nodiscard]] std::string_view input() const { return input_; }
  /// Frees the buffer with its last byte, so that an idle connection holds none.
  void consume(std::size_t count);

  /// Whether the peer has neither closed nor sent anything. It does not wait.
  [[nodiscard]] bool is_quiet();

 private:
  /// How an attempt that does not block ended.
  enum class Step { done, needs_read, needs_write, closed };

  /// Whether OpenSSL holds bytes that the socket no longer shows.
  [[nodiscard]] bool has_buffered() const;
  Result<Step> try_read();
  Result<Step> try_write(std::string_view& bytes);
  Result<Step> tls_step(int outcome);
  Task<void> wait_for(Step step);

  Tcp::socket socket_;
  TlsChannel proxy_tls_;
  TlsChannel tls_;
  bool tls_failed_ = false;
  std::string input_;
};

}  // namespace davit::http
