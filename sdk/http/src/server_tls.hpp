#pragma once

#include <memory>
#include <string>
#include <vector>

#include <davit/http/server.hpp>

#include "tls_context.hpp"

namespace davit::http {

/// A server's certificates and rules. It must outlive the handshakes of its channels.
class ServerTls {
 public:
  /// `ask_for_certificate` asks each client for one, and leaves the check to the handler.
  static Result<std::shared_ptr<const ServerTls>> make(const ServerIdentity& identity,
                                                       const ServerOptions& options = {},
                                                       bool ask_for_certificate = false);

  [[nodiscard]] Result<TlsChannel> open(int socket) const;

 private:
  struct NamedContext {
    Owned<SSL_CTX> context;
    std::vector<std::string> names;
  };

  static int on_server_name(SSL* ssl, int* alert, void* self);
  [[nodiscard]] SSL_CTX* context_for(const std::string& host) const;

  Owned<SSL_CTX> context_;
  std::vector<NamedContext> named_;
};

/// What the client of a finished handshake showed, in PEM.
std::string client_certificate_chain(const SSL* ssl);

}  // namespace davit::http
