#include <davit/cloud/clouds.hpp>

namespace davit {
namespace {

template <class Pair>
std::vector<Pair> with_cloud_name(std::span<const Pair> pairs, std::string_view name) {
  std::vector<Pair> all(pairs.begin(), pairs.end());
  all.push_back({"cloud", name});
  return all;
}

class MetricsOfCloud final : public Metrics {
 public:
  MetricsOfCloud(std::shared_ptr<Metrics> all, std::string name)
      : all_(std::move(all)), name_(std::move(name)) {}

  void count(const Metric& counter, Labels labels) override {
    all_->count(counter, View(with_cloud_name<MetricLabel>(labels, name_)));
  }
  void set(const Metric& gauge, Labels labels, double value) override {
    all_->set(gauge, View(with_cloud_name<MetricLabel>(labels, name_)), value);
  }
  void observe(const Metric& histogram, Labels labels, double seconds) override {
    all_->observe(histogram, View(with_cloud_name<MetricLabel>(labels, name_)), seconds);
  }

 private:
  using View = std::span<const MetricLabel>;

  std::shared_ptr<Metrics> all_;
  std::string name_;
};

class LoggerOfCloud final : public Logger {
 public:
  LoggerOfCloud(std::shared_ptr<Logger> all, std::string name)
      : all_(std::move(all)), name_(std::move(name)) {}

  [[nodiscard]] bool enabled(LogLevel level) const override { return all_->enabled(level); }
  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    all_->write(level, message, with_cloud_name(fields, name_));
  }

 private:
  std::shared_ptr<Logger> all_;
  std::string name_;
};

}  // namespace

Context context_for_cloud(Context context, const std::string& name) {
  if (name.empty()) return context;
  context.metrics = std::make_shared<MetricsOfCloud>(context.metrics, name);
  context.log = std::make_shared<LoggerOfCloud>(context.log, name);
  return context;
}

}  // namespace davit
