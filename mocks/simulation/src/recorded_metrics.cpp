#include "recorded_metrics.hpp"

#include <davit/core/json.hpp>
#include <davit/core/text.hpp>

namespace davit::testing {
namespace {

/// `a="1",b="2"`, in the order of the keys.
std::string spell_labels(Metrics::Labels labels) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : labels) {
    pairs.push_back(fmt::format("{}={}", key, json::write(json::Value(value))));
  }
  std::ranges::sort(pairs);
  return text::join(pairs, ",");
}

std::string sample_line(const std::string& name, const std::string& labels, auto value) {
  return fmt::format("{}{} {}\n", name, labels.empty() ? "" : '{' + labels + '}', value);
}

std::string histogram_lines(const std::string& name, const std::string& labels, double sum,
                            const std::vector<double>& seen) {
  const auto bucket = [&](auto bound, auto count) {
    const auto all = fmt::format(R"({}{}le="{}")", labels, labels.empty() ? "" : ",", bound);
    return sample_line(name + "_bucket", all, count);
  };
  auto lines =
      sample_line(name + "_count", labels, seen.size()) + sample_line(name + "_sum", labels, sum);
  for (const double bound : histogram_bounds) {
    lines += bucket(bound, std::ranges::count_if(seen, [&](double one) { return one <= bound; }));
  }
  return lines + bucket("+Inf", seen.size());
}

}  // namespace

RecordedMetrics::Series& RecordedMetrics::series_of(const Metric& metric, std::string_view type,
                                                    Labels labels) {
  auto& family = families_[std::string(metric.name)];
  if (family.type.empty()) family = {.help = std::string(metric.help), .type = type};
  return family.series[spell_labels(labels)];
}

void RecordedMetrics::count(const Metric& counter, Labels labels) {
  ++series_of(counter, "counter", labels).value;
}

void RecordedMetrics::set(const Metric& gauge, Labels labels, double value) {
  series_of(gauge, "gauge", labels).value = value;
}

void RecordedMetrics::observe(const Metric& histogram, Labels labels, double seconds) {
  auto& series = series_of(histogram, "histogram", labels);
  series.value += seconds;
  series.observations.push_back(seconds);
}

std::string RecordedMetrics::render() const {
  std::string page;
  for (const auto& [name, family] : families_) {
    page += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help, family.type);
    for (const auto& [labels, series] : family.series) {
      if (series.observations.empty()) {
        page += sample_line(name, labels, series.value);
      } else {
        page += histogram_lines(name, labels, series.value, series.observations);
      }
    }
  }
  return page;
}

}  // namespace davit::testing
