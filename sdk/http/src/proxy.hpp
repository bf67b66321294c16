#pragma once

#include <optional>

#include <davit/http/transport.hpp>

#include "connection.hpp"
#include "target.hpp"

namespace davit::http {

struct ProxyTarget : Target {
  bool socks = false;
};

/// The proxy through which to reach `origin`, if any. A bad proxy URL is an error only here, so
/// that it stops no request that goes direct.
Result<std::optional<ProxyTarget>> choose_proxy(const ProxyOptions& options, const Origin& origin);

/// Asks the SOCKS 5 proxy at the other end to connect to `origin`, which the proxy resolves.
/// `user_information` is "user:password", or empty.
Task<void> open_socks_tunnel(Connection& connection, Secret user_information, Origin origin);

}  // namespace davit::http
