#pragma once

#include <string>
#include <utility>

#include <davit/kube/object.hpp>

namespace davit::runtime {

enum class EventType { normal, warning };

/// Something that `kubectl describe` should show about an object.
struct Event {
  kube::Resource resource;
  kube::ObjectKey key;
  std::string uid;
  EventType type = EventType::normal;
  /// One word in CamelCase.
  std::string reason;
  /// Cut to 1,024 bytes.
  std::string message;

  friend bool operator==(const Event&, const Event&) = default;
};

/// Takes events without making its caller wait or fail. `Manager::events` gives the real one. A
/// method that is added later will have a default.
class EventRecorder {
 public:
  virtual ~EventRecorder() = default;

  virtual void record(Event event) = 0;

  template <kube::Object T>
  void normal(const T& object, std::string reason, std::string message) {
    about(T::resource, object.metadata, EventType::normal, std::move(reason), std::move(message));
  }

  template <kube::Object T>
  void warning(const T& object, std::string reason, std::string message) {
    about(T::resource, object.metadata, EventType::warning, std::move(reason), std::move(message));
  }

  /// For a caller that has only the metadata.
  void about(const kube::Resource& resource, const kube::ObjectMeta& metadata, EventType type,
             std::string reason, std::string message) {
    record({.resource = resource,
            .key = metadata.key(),
            .uid = metadata.uid,
            .type = type,
            .reason = std::move(reason),
            .message = std::move(message)});
  }
};

}  // namespace davit::runtime
