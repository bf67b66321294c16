#pragma once

#include <optional>

#include <davit/http/server.hpp>

#include "connection.hpp"
#include "target.hpp"
#include "tls.hpp"

namespace davit::http {

/// What a server's connections share.
struct Site {
  Context context;
  ServerOptions options;
  Server::Handler handler;
  std::optional<ServerTls> tls;
  Origin origin;
};

/// Answers one client until either side is done with it. It borrows `site`.
Task<void> serve_client(const Site& site, Tcp::socket socket);

}  // namespace davit::http
