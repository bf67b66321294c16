#pragma once

#include <map>
#include <memory>
#include <string>

#include <davit/http/transport.hpp>

#include "target.hpp"
#include "tls_context.hpp"

namespace davit::http {

class ClientTls {
 public:
  /// Checks every PEM now, and leaves the system's roots until they are needed.
  static Result<ClientTls> make(const TlsOptions& options);

  /// Reads the files again. True if new connections will use something new.
  bool refresh(Logger& log);
  /// The next connection adds what the system has come to trust.
  void expire_system_roots(TimePoint now);

  /// Ready for its handshake with `origin`.
  Result<TlsChannel> open(int socket, const Origin& origin);
  /// Lets later connections to `origin` shorten their handshake.
  void remember(const Origin& origin, Owned<SSL_SESSION> session);

 private:
  Owned<SSL_CTX> context_;
  TlsOptions options_;
  /// What the files last held, usable or not.
  TlsOptions last_read_;
  bool has_system_roots_ = false;
  TimePoint next_expiry_ = TimePoint::min();
  std::map<Origin, Owned<SSL_SESSION>> sessions_;
};

}  // namespace davit::http
