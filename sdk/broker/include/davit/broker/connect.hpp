#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <davit/broker/broker.hpp>
#include <davit/http/transport.hpp>

namespace davit::broker {

/// How to reach a broker, with at most one kind of authentication.
struct Endpoint {
  /// What comes before "/v2/catalog".
  std::string url;
  /// For basic authentication.
  std::string username;
  Secret password;
  /// For bearer authentication.
  Secret token;
  http::TlsOptions tls;
  http::ProxyOptions proxy;
  Duration request_timeout = std::chrono::seconds(60);

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// A client over HTTP. It checks `endpoint`, and sends nothing yet. It refuses to call a link-local
/// address, by any name, since clouds hand out credentials there. With `Context::dry_run` it sends
/// no change.
Result<std::shared_ptr<Broker>> connect(
    Context context, const Endpoint& endpoint,
    const http::TransportFactory& make_transport = http::make_transport);

}  // namespace davit::broker
