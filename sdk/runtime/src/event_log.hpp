#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <davit/core/context.hpp>
#include <davit/core/printable.hpp>
#include <davit/core/sync.hpp>
#include <davit/core/text.hpp>
#include <davit/runtime/events.hpp>

namespace davit::runtime {

inline constexpr Metric dropped_events{"davit_events_dropped_total",
                                       "Events that did not reach the API server."};

/// One Event object, and the occurrences that it counts.
struct EventSeries {
  Event event;
  std::string component;
  std::string name;
  int count = 0;
  WallTime first;
  WallTime last;
  /// Whether it waits in the queue of unsent series.
  bool queued = false;
  /// Whether the server has the object, so that news of it is a patch.
  bool created = false;
};

/// Folds repeated and similar events into series, and queues those that have news.
class EventLog {
 public:
  EventLog(Context context, bool dry_run) : context_(std::move(context)), dry_run_(dry_run) {}

  void record(const std::string& component, Event event) {
    event.message = text::abbreviate(printable(event.message), longest_event_message);
    auto& topic = topic_for(component, event);
    const auto series = series_for(topic, component, std::move(event));
    ++series->count;
    series->last = context_.clock->wall_now();
    if (!take_token(topic)) return;
    write_to_log(*series);
    if (series->queued || dry_run_) return;
    if (unsent_.size() >= most_unsent) {
      context_.metrics->count(dropped_events, {});
      return;
    }
    series->queued = true;
    unsent_.push_back(series);
    news_.notify_all();
  }

  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  /// Notified when a series is queued.
  [[nodiscard]] const Signal& news() const { return news_; }

  std::shared_ptr<EventSeries> take_unsent() {
    auto series = std::move(unsent_.front());
    unsent_.pop_front();
    series->queued = false;
    return series;
  }

 private:
  static constexpr std::size_t most_topics = 4096;
  static constexpr std::size_t most_unsent = 50'000;
  static constexpr std::size_t longest_event_message = 1024;
  /// Further messages of a topic share one series, until these have been quiet for the window.
  static constexpr std::size_t most_distinct_messages = 10;
  static constexpr Duration similarity_window = std::chrono::minutes(10);
  /// A topic is sent this many times at once, and then once an interval. Counting goes on.
  static constexpr int topic_burst = 25;
  static constexpr Duration topic_interval = std::chrono::minutes(5);

  /// The series of one component, object, type and reason.
  struct Topic {
    std::vector<std::shared_ptr<EventSeries>> series;
    TimePoint bucket_full_at;
    std::list<const std::string*>::iterator place_in_recent;
  };

  Topic& topic_for(const std::string& component, const Event& event) {
    const auto [found, added] = topics_.try_emplace(
        fmt::format("{} {} {} {} {} {}", component, event.resource.kind, event.key.to_string(),
                    event.uid, static_cast<int>(event.type), event.reason));
    auto& topic = found->second;
    if (!added) recent_.erase(topic.place_in_recent);
    topic.place_in_recent = recent_.insert(recent_.end(), &found->first);
    if (topics_.size() > most_topics) {
      topics_.erase(topics_.find(*recent_.front()));
      recent_.pop_front();
    }
    return topic;
  }

  std::shared_ptr<EventSeries> series_for(Topic& topic, const std::string& component, Event event) {
    for (const auto& series : topic.series) {
      if (series->event.message == event.message) return series;
    }
    const auto now = context_.clock->wall_now();
    std::erase_if(topic.series,
                  [&](const auto& series) { return now - series->last > similarity_window; });
    if (topic.series.size() >= most_distinct_messages) {
      event.message = text::abbreviate("(combined from similar events): " + event.message,
                                       longest_event_message);
    }
    if (topic.series.size() > most_distinct_messages) {
      topic.series.back()->event.message = std::move(event.message);
      return topic.series.back();
    }
    last_name_suffix_ = std::max(last_name_suffix_ + 1, now.time_since_epoch().count());
    // "<object>.<suffix>", within the 253 bytes of a name.
    const auto stem = event.key.name.substr(0, 236);
    auto name =
        fmt::format("{}.{:x}", stem.substr(0, stem.find_last_not_of(".-") + 1), last_name_suffix_);
    return topic.series.emplace_back(std::make_shared<EventSeries>(EventSeries{
        .event = std::move(event), .component = component, .name = std::move(name), .first = now}));
  }

  bool take_token(Topic& topic) const {
    const auto now = context_.clock->now();
    if (topic.bucket_full_at - now > (topic_burst - 1) * topic_interval) return false;
    topic.bucket_full_at = std::max(topic.bucket_full_at, now) + topic_interval;
    return true;
  }

  void write_to_log(const EventSeries& series) const {
    const auto& event = series.event;
    const auto level = event.type == EventType::warning ? LogLevel::warning : LogLevel::info;
    if (!context_.log->enabled(level)) return;
    const auto object = fmt::format("{}/{}", event.resource.kind, event.key.to_string());
    const std::array<LogField, 2> fields{{{"object", object}, {"reason", event.reason}}};
    context_.log->write(level, (dry_run_ ? "(dry run) " : "") + event.message, fields);
  }

  Context context_;
  bool dry_run_;
  std::map<std::string, Topic> topics_;
  /// The keys of `topics_`, least recently used first.
  std::list<const std::string*> recent_;
  std::deque<std::shared_ptr<EventSeries>> unsent_;
  Duration::rep last_name_suffix_ = 0;
  Signal news_;
};

}  // namespace davit::runtime
