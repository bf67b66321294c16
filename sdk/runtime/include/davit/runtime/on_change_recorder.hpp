#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <davit/core/context.hpp>
#include <davit/runtime/events.hpp>

namespace davit::runtime {

/// For what a controller finds again on every period or retry. It passes an event on only if its
/// reason or message is new for the object. A lasting one is sent again every 30 minutes, since the
/// API server keeps an Event for an hour. `StatusWriter` sends the events of conditions.
class OnChangeRecorder final : public EventRecorder {
 public:
  OnChangeRecorder(const Context& context, std::shared_ptr<EventRecorder> events)
      : clock_(context.clock), events_(std::move(events)) {}

  void record(Event event) override { record_with(std::move(event), {}); }

  /// `detail` ends the message, and may differ without being a change, as a request's id does.
  template <kube::Object T>
  void warning(const T& object, std::string reason, std::string message,
               std::string_view detail = {}) {
    record_with({.resource = T::resource,
                 .key = object.metadata.key(),
                 .uid = object.metadata.uid,
                 .type = EventType::warning,
                 .reason = std::move(reason),
                 .message = std::move(message)},
                detail);
  }

  /// The object has recovered, so its next event is new.
  void forget(const std::string& uid) { sent_.erase(uid); }

 private:
  void record_with(Event event, std::string_view detail);

  std::shared_ptr<Clock> clock_;
  std::shared_ptr<EventRecorder> events_;
  /// Messages, by UID and reason.
  std::map<std::string, std::map<std::string, std::string>> sent_;
  TimePoint next_reminder_ = TimePoint::min();
};

}  // namespace davit::runtime
