#pragma once

#include <memory>
#include <string>

#include <davit/http/server.hpp>

/// Listens on a free port of loopback, for a cloud in memory. Each request needs the header
/// "Authorization: Bearer fake-token". An error is {"error": {"code": ..., "message": ...}}.
///
///     GET    /v1/account      {"region": ..., "project": ...}
///     GET    /v1/servers      {"servers": [...], "next_cursor": ...}; takes `label` and `cursor`
///     POST   /v1/servers      takes a name, the image "linux", a type, labels and user_data
///     GET    /v1/servers/ID
///     DELETE /v1/servers/ID
///
/// In place of "v1", these reach the same cloud with a fault. Those that start with "flaky" let
/// /account pass, as when an outage begins after the login.
///
///     lossy          a POST has its effect, and then the connection is lost
///     down           every connection is lost
///     flaky-gateway  a gateway answers 404
///     flaky-route    the service itself answers 404, for the path
davit::Result<std::unique_ptr<davit::http::Server>> listen_as_fake_api(davit::Context context);

/// The provider's configuration file.
inline std::string fake_config(const davit::http::Server& server, const std::string& route = "v1") {
  return "url: " + server.url() + "/" + route + "\ntoken: fake-token\n";
}

inline constexpr std::size_t fake_page_size = 5;
