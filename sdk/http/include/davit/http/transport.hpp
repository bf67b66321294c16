#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <davit/core/context.hpp>
#include <davit/core/environment.hpp>
#include <davit/core/secret.hpp>
#include <davit/http/message.hpp>

namespace davit::http {

/// A reply's body as it arrives. Destroying it ends the exchange.
class BodyStream {
 public:
  virtual ~BodyStream() = default;

  /// The next bytes, or an empty string at the body's clean end. Fails with
  /// `Code::deadline_exceeded` if nothing comes for `silence`.
  virtual Task<std::string> read(Duration silence) = 0;

  /// For a body that has arrived already.
  static std::unique_ptr<BodyStream> of(std::string body);
};

struct StreamedResponse {
  int status = 200;
  Headers headers;
  std::unique_ptr<BodyStream> body;
};

/// Carries HTTP exchanges. Any status is a reply; an error means that none was had, and is
/// `Code::unreachable` only if the server cannot have acted on the request. Errors and logs never
/// show a header's value, a query or a body.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual Task<Response> send(Request request) = 0;
  /// Returns once the headers have arrived. By default, `send` with the body in one piece.
  virtual Task<StreamedResponse> open(Request request);
};

/// TLS 1.2 or later. The host must be among the certificate's alternative names, and revocation is
/// not checked. The system's roots obey `SSL_CERT_FILE` and `SSL_CERT_DIR`.
struct TlsOptions {
  /// PEM, with any number of certificates. Empty for the system's roots.
  std::string ca_bundle;
  /// PEM: the client's certificate, then its chain.
  std::string client_certificate;
  Secret client_key;
  /// The name to ask for and verify, if not the URL's host.
  std::string server_name;
  bool skip_verification = false;
  /// The files that the three PEM texts were read from, if any. Each new connection uses what a
  /// regular file holds by then, so that roots and certificates can be rotated.
  std::filesystem::path ca_file;
  std::filesystem::path client_certificate_file;
  std::filesystem::path client_key_file;

  friend bool operator==(const TlsOptions&, const TlsOptions&) = default;
};

struct ProxyOptions {
  /// Each is `http://[user:password@]host[:port]`, or the same with https or socks5.
  Secret https_proxy;
  Secret http_proxy;
  /// Comma-separated hosts, domains, addresses and CIDRs, each with an optional port; or "*". The
  /// domain "a.test" covers its subdomains too, and ".a.test" only those.
  std::string no_proxy;
  /// Whether "localhost" and loopback addresses count as part of `no_proxy`.
  bool bypass_loopback = false;

  /// From `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, in either case. As in Go, loopback
  /// addresses and "localhost" are never reached through a proxy.
  static ProxyOptions from(const Environment& environment);

  friend bool operator==(const ProxyOptions&, const ProxyOptions&) = default;
};

struct TransportOptions {
  TlsOptions tls;
  ProxyOptions proxy;
  /// Idle connections kept for each origin.
  std::size_t max_idle_connections = 64;
  /// For URLs that users give: a host that resolves to a link-local or metadata address fails with
  /// `Code::invalid_argument`, and is not contacted. Behind a proxy, a name that only the proxy can
  /// resolve passes.
  bool refuse_link_local = false;
};

/// HTTP/1.1 over the network, with verified TLS and keep-alive pools. It follows a redirect of a
/// GET within one origin and no other. It repeats only a GET, HEAD or OPTIONS, when an idle
/// connection proves to be closed. Any other method must pass `Context::check_may_write`.
Result<std::shared_ptr<Transport>> make_transport(Context context, TransportOptions options);

/// `make_transport`, or a test's replacement for it.
using TransportFactory =
    std::function<Result<std::shared_ptr<Transport>>(Context, TransportOptions)>;

}  // namespace davit::http
