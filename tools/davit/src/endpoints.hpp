#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <davit/core/prometheus.hpp>
#include <davit/http/server.hpp>

#include "access_check.hpp"
#include "flags.hpp"
#include "serving_tls.hpp"

namespace davit::command {

/// The server of /livez, /healthz, /readyz and /metrics.
class Endpoints {
 public:
  Endpoints(Context context, std::unique_ptr<http::Server> server,
            ServingCertificates certificates);

  [[nodiscard]] std::string url() const { return server_->url(); }
  /// Serves until it is cancelled.
  Task<void> run();

 private:
  Task<void> follow_certificates();

  Context context_;
  std::unique_ptr<http::Server> server_;
  ServingCertificates certificates_;
};

/// Where the endpoints are served, and who may read them.
struct EndpointFlags {
  std::string address = "0.0.0.0";
  std::size_t port = 10258;
  TlsFlags tls;
  AccessOptions access;
  std::string authentication_kubeconfig;
  std::string authorization_kubeconfig;
  /// Served to anyone. Each may end in "*".
  std::vector<std::string> open_paths;

  void declare(const Flags& flags);
  /// Whether the client that is given to `listen` will be used for reviews.
  [[nodiscard]] bool needs_review_rights() const;
  /// Null for port 0.
  [[nodiscard]] Result<std::unique_ptr<Endpoints>> listen(
      const Session& session, const kube::Client& client,
      std::shared_ptr<PrometheusMetrics> metrics, std::function<Result<void>()> health) const;
};

}  // namespace davit::command
