#pragma once

#include "connection.hpp"
#include "target.hpp"

namespace davit::http {

/// Asks the SOCKS 5 proxy at the other end to connect to `origin`, which the proxy resolves.
/// `user_information` is "user:password", or empty.
Task<void> open_socks_tunnel(Connection& connection, Secret user_information, Origin origin);

}  // namespace davit::http
