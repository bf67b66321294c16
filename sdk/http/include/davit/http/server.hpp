#pragma once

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
  std::string address = "127.0.0.1";
  /// Zero picks a free port.
  int port = 0;
  /// Empty for plain HTTP.
  std::optional<ServerIdentity> tls;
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

  /// Such as "https://127.0.0.1:10258".
  [[nodiscard]] virtual std::string url() const = 0;
  /// Serves until it is cancelled.
  virtual Task<void> run() = 0;
};

}  // namespace davit::http
