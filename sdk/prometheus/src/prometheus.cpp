#include <map>
#include <mutex>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <davit/core/prometheus.hpp>
#include <davit/core/text.hpp>

namespace davit {

struct PrometheusMetrics::Impl {
  template <class Series>
  using Known = std::map<std::string, Series*>;

  /// The registry's own lookup allocates and validates on every call, so series are remembered.
  template <class Series, class Builder, class... Extra>
  Series& series(Known<Series>& known, Builder (*builder)(), const Metric& metric, Labels labels,
                 const Extra&... extra) {
    const std::scoped_lock lock(mutex);
    key.assign(metric.name);
    for (const auto& label : labels) {
      key.append(1, '\0').append(label.key).append(1, '\0').append(label.value);
    }
    auto& found = known[key];
    if (found == nullptr) {
      std::map<std::string, std::string> named;
      // One byte that is no UTF-8 would make Prometheus refuse the whole page.
      for (const auto& label : labels) named.emplace(label.key, text::to_valid_utf8(label.value));
      found = &builder()
                   .Name(std::string(metric.name))
                   .Help(std::string(metric.help))
                   .Register(*registry)
                   .Add(named, extra...);
    }
    return *found;
  }

  std::shared_ptr<prometheus::Registry> registry;
  /// For the maps and the key. The series guard themselves.
  std::mutex mutex;
  Known<prometheus::Counter> counters;
  Known<prometheus::Gauge> gauges;
  Known<prometheus::Histogram> histograms;
  std::string key;
  prometheus::Histogram::BucketBoundaries buckets = histogram_bounds;
};

PrometheusMetrics::PrometheusMetrics()
    : PrometheusMetrics(std::make_shared<prometheus::Registry>()) {}

PrometheusMetrics::PrometheusMetrics(std::shared_ptr<prometheus::Registry> registry)
    : impl_(std::make_unique<Impl>()) {
  impl_->registry = std::move(registry);
}

PrometheusMetrics::~PrometheusMetrics() = default;

void PrometheusMetrics::count(const Metric& counter, Labels labels) {
  impl_->series(impl_->counters, &prometheus::BuildCounter, counter, labels).Increment();
}

void PrometheusMetrics::set(const Metric& gauge, Labels labels, double value) {
  impl_->series(impl_->gauges, &prometheus::BuildGauge, gauge, labels).Set(value);
}

void PrometheusMetrics::observe(const Metric& histogram, Labels labels, double seconds) {
  impl_->series(impl_->histograms, &prometheus::BuildHistogram, histogram, labels, impl_->buckets)
      .Observe(seconds);
}

std::string PrometheusMetrics::render() const {
  return prometheus::TextSerializer().Serialize(impl_->registry->Collect());
}

}  // namespace davit
