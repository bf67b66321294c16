#pragma once

#include <memory>

#include <davit/core/sync.hpp>
#include <davit/http/server.hpp>

#include "connection.hpp"
#include "server_tls.hpp"
#include "target.hpp"

namespace davit::http {

/// What a server's connections share.
struct Site {
  Context context;
  ServerOptions options;
  Server::CertificateHandler handler;
  bool asks_for_certificate = false;
  /// Null for plain HTTP.
  std::shared_ptr<const ServerTls> tls;
  Origin origin;
  Tcp::acceptor acceptor{context.executor};
};

/// One of a server's `max_connections`. It must end no later than its socket closes.
struct ClientSlot {
  ~ClientSlot() { may_be_free.notify_all(); }

  int socket = -1;
  Signal may_be_free;
  /// Since when the client has kept the server waiting. The end of time while it is the reverse.
  TimePoint waited_for_since;
};

/// Answers one client until either side is done with it. It borrows `site`, and never fails.
Task<void> serve_client(const Site& site, Tcp::socket socket, std::shared_ptr<ClientSlot> slot);

}  // namespace davit::http
