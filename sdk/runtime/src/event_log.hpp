#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <davit/core/context.hpp>
#include <davit/core/sync.hpp>
#include <davit/runtime/events.hpp>

namespace davit::runtime {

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
  EventLog(Context context, bool dry_run);

  void record(const std::string& component, Event event);

  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  std::shared_ptr<EventSeries> take_unsent();
  /// Notified when a series is queued.
  [[nodiscard]] const Signal& news() const { return news_; }

 private:
  /// The series of one component, object, type and reason.
  struct Topic {
    std::vector<std::shared_ptr<EventSeries>> series;
    TimePoint bucket_full_at;
    std::list<const std::string*>::iterator place_in_recent;
  };

  Topic& topic_for(const std::string& component, const Event& event);
  std::shared_ptr<EventSeries> series_for(Topic& topic, const std::string& component, Event event);
  bool take_token(Topic& topic) const;
  void write_to_log(const EventSeries& series) const;

  Context context_;
  bool dry_run_;
  std::map<std::string, Topic> topics_;
  /// The keys of `topics_`, least recently used first.
  std::list<const std::string*> recent_;
  std::deque<std::shared_ptr<EventSeries>> unsent_;
  Duration::rep last_name_suffix_ = 0;
  Signal news_;
};

inline constexpr Metric dropped_events{"davit_events_dropped_total",
                                       "Events that did not reach the API server."};

}  // namespace davit::runtime
