#pragma once

#include <memory>

#include <davit/http/server.hpp>

#include "client_slots.hpp"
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
};

/// Answers one client until either side is done with it. It borrows `site`.
Task<void> serve_client(const Site& site, Tcp::socket socket,
                        std::unique_ptr<ClientSlots::Slot> slot);

}  // namespace davit::http
