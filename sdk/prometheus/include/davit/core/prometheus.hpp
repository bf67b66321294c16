#pragma once

#include <memory>
#include <string>

#include <davit/core/metrics.hpp>

namespace prometheus {
class Registry;
}

namespace davit {

/// Records into a prometheus-cpp registry: its own, or the embedder's. Any threads may share it.
class PrometheusMetrics final : public Metrics {
 public:
  PrometheusMetrics();
  explicit PrometheusMetrics(std::shared_ptr<prometheus::Registry> registry);
  ~PrometheusMetrics() override;

  void count(const Metric& counter, Labels labels) override;
  void set(const Metric& gauge, Labels labels, double value) override;
  void observe(const Metric& histogram, Labels labels, double seconds) override;

  /// The whole registry in Prometheus's text format.
  [[nodiscard]] std::string render() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace davit
