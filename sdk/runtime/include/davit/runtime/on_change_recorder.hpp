#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <davit/core/context.hpp>
#include <davit/runtime/events.hpp>

namespace davit::runtime {

/// Whether the API server has refused a write, so that asking again at once will not help.
bool is_refusal(const Error& error);

/// For what a controller finds again on every period or retry. It passes an event on only if its
/// reason or message is new for the object. A lasting one is sent again every 30 minutes, since the
/// API server keeps an Event for an hour.
class OnChangeRecorder final : public EventRecorder {
 public:
  OnChangeRecorder(const Context& context, std::shared_ptr<EventRecorder> events)
      : clock_(context.clock), events_(std::move(events)) {}

  void record(Event event) override;

  /// `detail` ends the message, and may differ without being a change, as a request's id does.
  template <kube::Object T>
  void warning(const T& object, std::string reason, const std::string& message,
               const std::string& detail = {}) {
    if (!note(object.metadata.uid, reason, message)) return;
    events_->warning(object, std::move(reason), message + detail);
  }

  /// Records the Warning `WriteRefused` if `error`, from a write of the object, `is_refusal`. No
  /// condition can tell of a status that cannot be written.
  void warn_if_refused(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                       const Error& error);

  /// Notes what users now know about one topic of an object, and says whether that is news.
  bool note(const std::string& uid, const std::string& topic, std::string state);
  /// The object has recovered, so its next event is new.
  void forget(const std::string& uid) { noted_.erase(uid); }
  /// For an event that is always news.
  [[nodiscard]] EventRecorder& always() const { return *events_; }

 private:
  struct Note {
    std::string state;
    TimePoint expiry = TimePoint::min();
  };

  std::shared_ptr<Clock> clock_;
  std::shared_ptr<EventRecorder> events_;
  /// By UID and topic.
  std::map<std::string, std::map<std::string, Note>> noted_;
  TimePoint next_sweep_ = TimePoint::min();
};

}  // namespace davit::runtime
