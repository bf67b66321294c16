#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/core/context.hpp>
#include <davit/core/secret.hpp>
#include <davit/http/message.hpp>

namespace davit::http {

/// A certificate, with its chain, and its key, in PEM.
struct ServerIdentity {
  std::string certificate;
  Secret key;

  /// A fresh one for "localhost", 127.0.0.1 and ::1. It is its own CA bundle.
  static Result<ServerIdentity> self_signed();
};

/// For clients that ask for one of `names`, such as "a.test" or "*.a.test"; if there are none, for
/// a name of the certificate.
struct NamedIdentity {
  ServerIdentity identity;
  std::vector<std::string> names;
};

enum class TlsVersion { v1_2, v1_3 };

struct ServerOptions {
  /// An IP address: "0.0.0.0" for all of IPv4, "::" for all of both families.
  std::string address = "127.0.0.1";
  /// Zero picks a free port.
  int port = 0;
  /// Empty for plain HTTP.
  std::optional<ServerIdentity> tls;
  /// PEM. If not empty, a client must show a certificate that one of these signed.
  std::string client_ca_bundle;

  /// A further client takes the place of the one that has kept the server waiting longest.
  std::size_t max_connections = 1024;
  /// A larger request is answered with 413.
  std::size_t body_limit = std::size_t{4} << 20U;
  /// For the first byte of a connection's next request.
  Duration idle_timeout = std::chrono::minutes(2);
  /// For each of: the handshake with the first request's first byte, a request and a reply.
  Duration transfer_timeout = std::chrono::seconds(30);
  Duration handler_timeout = std::chrono::minutes(5);
  /// A request with a larger head is answered with 431.
  std::size_t header_limit = std::size_t{256} << 10U;

  /// Shown in place of `tls`. An exact name wins over a wildcard.
  std::vector<NamedIdentity> named_identities;
  TlsVersion min_tls_version = TlsVersion::v1_2;
  /// If not empty, the only suites of TLS 1.2, by their IANA names. RC4 and 3DES are never used.
  std::vector<std::string> cipher_suites;
  /// If not empty, the only key exchanges, such as "X25519" and "P-256". OpenSSL must have one.
  std::vector<std::string> key_exchanges;
};

/// A small HTTP/1.1 server, for health checks, metrics and test stand-ins.
class Server {
 public:
  /// The request's `url` is absolute. An error closes the connection without a reply.
  using Handler = std::function<Task<Response>(Request)>;

  /// Binds at once, so that a taken port is an error here.
  static Result<std::unique_ptr<Server>> listen(Context context, ServerOptions options,
                                                Handler handler);

  /// Also gets the client's certificate with its chain, in PEM, or nothing. The client holds its
  /// key, but anyone may have signed it: see `verify_client_certificate`.
  using CertificateHandler = std::function<Task<Response>(Request, std::string chain)>;

  /// As `listen`, and asks each client for a certificate.
  static Result<std::unique_ptr<Server>> listen_with_certificates(Context context,
                                                                  ServerOptions options,
                                                                  CertificateHandler handler);
  virtual ~Server() = default;

  /// Such as "https://127.0.0.1:10258". A server on every address names its loopback one.
  [[nodiscard]] virtual std::string url() const = 0;
  /// Serves until it is cancelled.
  virtual Task<void> run() = 0;
  /// Replaces `tls` and `named_identities` for later connections. After an error the old ones stay.
  virtual Result<void> replace_identities(const ServerIdentity& identity,
                                          const std::vector<NamedIdentity>& named);
};

}  // namespace davit::http
