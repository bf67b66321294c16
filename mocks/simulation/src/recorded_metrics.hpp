#pragma once

#include <map>
#include <string>
#include <vector>

#include <davit/core/metrics.hpp>

namespace davit::testing {

/// Stands in for `PrometheusMetrics`, so that a provider's tests need no prometheus-cpp.
class RecordedMetrics final : public Metrics {
 public:
  void count(const Metric& counter, Labels labels) override;
  void set(const Metric& gauge, Labels labels, double value) override;
  void observe(const Metric& histogram, Labels labels, double seconds) override;

  /// In Prometheus's text format.
  [[nodiscard]] std::string render() const;

 private:
  struct Series {
    /// For a histogram, the sum.
    double value = 0;
    std::vector<double> observations;
  };
  struct Family {
    std::string help;
    std::string_view type;
    std::map<std::string, Series> series;
  };

  Series& series_of(const Metric& metric, std::string_view type, Labels labels);

  std::map<std::string, Family> families_;
};

}  // namespace davit::testing
