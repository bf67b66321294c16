#pragma once

#include <string_view>
#include <vector>

#include <davit/core/result.hpp>
#include <davit/core/secret.hpp>

#include "openssl.hpp"

// What the TLS of clients and of servers shares.
namespace davit::http {

/// One connection's TLS state, over its socket.
struct TlsChannel {
  /// Declared first, since `ssl` uses it until it is freed.
  Owned<BIO_METHOD> socket_writer;
  Owned<SSL> ssl;
};

/// With OpenSSL's last error.
std::unexpected<Error> tls_setup_failure();

Result<Owned<SSL_CTX>> new_tls_context(const SSL_METHOD* method);
/// `owner` is "client" or "server".
Result<void> use_identity(SSL_CTX* context, std::string_view certificate_pem, const Secret& key_pem,
                          std::string_view owner);
Result<void> trust(SSL_CTX* context, const std::vector<Owned<X509>>& authorities);
Result<void> trust_bundle(SSL_CTX* context, std::string_view pem);

Result<TlsChannel> new_channel(SSL_CTX* context, int socket);

}  // namespace davit::http
