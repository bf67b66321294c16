#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

// For Davit's controllers of outside resources. Not part of the stable API.
namespace davit::runtime::detail {

/// Stores a draft's status as it is now. See `Draft::commit`.
using Commit = std::function<Task<void>()>;

/// One reconcile's view of an object, and the status that it is writing. `T` comes with two free
/// functions: `own_status` gives the status to start from, and `mirror_status` brings the rest of
/// the object, such as its finalizer, in line with the status.
template <class T>
class Draft {
 public:
  /// A write that the server refuses is reported to `events`.
  Draft(kube::Client client, T object, std::shared_ptr<EventRecorder> events = nullptr)
      : client_(std::move(client)),
        events_(std::move(events)),
        stored_(std::move(object)),
        status_(own_status(stored_)) {}

  /// As last read or written.
  [[nodiscard]] const T& stored() const { return stored_; }
  [[nodiscard]] typename T::Status& status() { return status_; }

  /// Says whether the condition is new or has another reason than before.
  bool set_condition(std::string_view type, std::optional<bool> value, std::string_view reason,
                     std::string message) {
    const bool changed = reason_of(type) != reason;
    status_.conditions.set({.type = std::string(type),
                            .status = value,
                            .reason = std::string(reason),
                            .message = std::move(message),
                            .observed_generation = stored_.metadata.generation},
                           client_.context().clock->wall_now());
    return changed;
  }

  /// Empty if there is no such condition.
  [[nodiscard]] std::string reason_of(std::string_view type) const {
    const auto* condition = status_.conditions.find(type);
    return condition != nullptr ? condition->reason : std::string();
  }

  /// The write before an outside call. It fails if anything about the object has changed since it
  /// was read, so a stale cache cannot lead to the call.
  Task<void> commit() {
    kube::Api<T> api(client_);
    auto changed = stored_;
    changed.status = status_;
    DAVIT_CO_TRY(stored_, noted(co_await api.update(stored_, changed, kube::Part::status)));
    changed = stored_;
    mirror_status(changed);
    DAVIT_CO_TRY(stored_, noted(co_await api.update(stored_, changed, kube::Part::main)));
    co_return ok();
  }

  [[nodiscard]] Commit committer() {
    return [this] { return commit(); };
  }

  /// The last write of a reconcile. An outcome must not be lost to a user's edit, so this fails
  /// only if the status itself has changed.
  Task<void> report() {
    const Modifier<T> replace = [this](T& fresh) -> Result<void> {
      if (fresh.status != stored_.status && fresh.status != status_) {
        return fail(Code::conflict, "the status has changed since it was read");
      }
      fresh.status = status_;
      return ok();
    };
    const Modifier<T> mirror = [](T& fresh) {
      mirror_status(fresh);
      return ok();
    };
    const std::vector<Write<T>> writes{{.part = kube::Part::status, .modifiers = {replace}},
                                       {.modifiers = {mirror}}};
    DAVIT_CO_TRY(stored_, noted(co_await retry_on_conflict(client_, stored_, writes)));
    co_return ok();
  }

  Task<void> release(std::string_view finalizer) {
    auto released = stored_;
    remove_finalizer(released.metadata, finalizer);
    const auto written = noted(co_await kube::Api<T>(client_).update(stored_, released));
    if (!written && written.error().code != Code::not_found) co_return fail(written.error());
    co_return ok();
  }

 private:
  [[nodiscard]] Result<T> noted(Result<T> written) const {
    if (!written && events_)
      warn_if_refused(*events_, T::resource, stored_.metadata, written.error());
    return written;
  }

  kube::Client client_;
  std::shared_ptr<EventRecorder> events_;
  T stored_;
  typename T::Status status_;
};

/// False for a write to the status, which would otherwise cut every back-off short.
template <class T>
bool intent_changed(const T* before, const T* after) {
  if (before == nullptr || after == nullptr) return true;
  const auto& was = before->metadata;
  const auto& is = after->metadata;
  return was.generation != is.generation || was.annotations != is.annotations ||
         was.finalizers != is.finalizers || was.deletion_timestamp != is.deletion_timestamp;
}

/// Whether the object is being deleted, and only others still hold it back.
inline bool is_released(const kube::ObjectMeta& metadata, std::string_view finalizer) {
  return metadata.deletion_timestamp && !has_finalizer(metadata, finalizer);
}

/// Adds the finalizer, unless it is too late for that.
inline void hold_deletion(kube::ObjectMeta& metadata, std::string_view finalizer) {
  std::ignore = add_finalizer(metadata, finalizer);
}

}  // namespace davit::runtime::detail
