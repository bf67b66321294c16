#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include <davit/core/prometheus.hpp>
#include <davit/http/server.hpp>

#include "flags.hpp"

namespace davit::command {

/// Where /livez, /healthz, /readyz and /metrics are served.
struct EndpointFlags {
  std::string address = "0.0.0.0";
  std::size_t port = 10258;
  std::string certificate_file;
  std::string key_file;

  void declare(const Flags& flags);
  /// Null for port 0.
  [[nodiscard]] Result<std::unique_ptr<http::Server>> listen(
      const Context& context, std::shared_ptr<PrometheusMetrics> metrics,
      std::function<Result<void>()> health) const;
};

}  // namespace davit::command
