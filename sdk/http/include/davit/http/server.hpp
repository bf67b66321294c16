#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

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

struct ServerOptions {
  /// An IP address: "0.0.0.0" for all of IPv4, "::" for all of both families.
  std::string address = "127.0.0.1";
  /// Zero picks a free port.
  int port = 0;
  /// Empty for plain HTTP.
  std::optional<ServerIdentity> tls;
  /// PEM. If not empty, a client must show a certificate that one of these signed.
  std::string client_ca_bundle;

  /// Further clients wait to be accepted.
  std::size_t max_connections = 1024;
  /// A larger request is answered with 413.
  std::size_t body_limit = std::size_t{4} << 20U;
  /// For the first byte of a connection's next request.
  Duration idle_timeout = std::chrono::minutes(2);
  /// For each of: the handshake with the first request's first byte, a request and a reply.
  Duration transfer_timeout = std::chrono::seconds(30);
  Duration handler_timeout = std::chrono::minutes(5);
};

/// A small HTTP/1.1 server, for health checks, metrics and test stand-ins.
class Server {
 public:
  /// The request's `url` is absolute. An error closes the connection without a reply.
  using Handler = std::function<Task<Response>(Request)>;

  /// Binds at once, so that a taken port is an error here.
  static Result<std::unique_ptr<Server>> listen(Context context, ServerOptions options,
                                                Handler handler);
  virtual ~Server() = default;

  /// Such as "https://127.0.0.1:10258". A server on every address names its loopback one.
  [[nodiscard]] virtual std::string url() const = 0;
  /// Serves until it is cancelled.
  virtual Task<void> run() = 0;
};

}  // namespace davit::http
