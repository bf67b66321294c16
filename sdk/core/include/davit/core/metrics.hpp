#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

namespace davit {

/// Declare each as a `constexpr` beside the code that records it.
struct Metric {
  std::string_view name;
  std::string_view help;
};

struct MetricLabel {
  std::string_view key;
  std::string_view value;
};

/// The buckets of every histogram, in seconds.
inline constexpr auto histogram_bounds = {0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0};

/// Where measurements go. This base class drops them; see `PrometheusMetrics`.
class Metrics {
 public:
  /// A view, for the length of one call: written in braces, or made from a span.
  struct Labels : std::span<const MetricLabel> {
    // NOLINTBEGIN(google-explicit-constructor)
    Labels(std::initializer_list<MetricLabel> labels) : span(std::data(labels), labels.size()) {}
    Labels(std::span<const MetricLabel> labels) : span(labels) {}
    // NOLINTEND(google-explicit-constructor)
  };

  virtual ~Metrics() = default;

  /// Adds one to a counter.
  virtual void count(const Metric& /*counter*/, Labels /*labels*/) {}
  virtual void set(const Metric& /*gauge*/, Labels /*labels*/, double /*value*/) {}
  virtual void observe(const Metric& /*histogram*/, Labels /*labels*/, double /*seconds*/) {}
};

}  // namespace davit
