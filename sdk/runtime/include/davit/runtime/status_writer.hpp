#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/on_change_recorder.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

namespace davit::runtime {

/// The type of the event that tells of a change. `quiet` sends none.
enum class Severity { quiet, normal, warning };

/// What a condition is to say, and when to look again.
struct StatusUpdate {
  /// Empty for "Unknown".
  std::optional<bool> status = false;
  /// One word in CamelCase. If it is empty, the condition stays as it is.
  std::string reason;
  std::string message;
  Severity severity = Severity::normal;
  /// An error is retried with back-off.
  Result<Requeue> next;
  /// Sends the event even if the condition has this status and reason already.
  bool repeat_event = false;
};

/// The part of `StatusWriter` that is the same for every kind.
class StatusWriterBase {
 public:
  StatusWriterBase(const StatusWriterBase&) = delete;
  StatusWriterBase& operator=(const StatusWriterBase&) = delete;
  virtual ~StatusWriterBase() = default;

  /// Sets a condition. If its status or reason is new, an event follows the next write.
  void show(std::string_view type, const StatusUpdate& update);
  /// Sets a condition, with no event.
  void set_condition(std::string_view type, std::optional<bool> status, std::string_view reason,
                     std::string message);
  /// Empty if there is no such condition.
  [[nodiscard]] std::string reason_of(std::string_view type);
  /// Sends an event after the next write, whether or not a condition has changed.
  void announce(StatusUpdate update);

  /// Stores the status before an outside call, which you make only if this succeeds. It always
  /// asks the server, and is never retried. It fails if anything about the object has changed since
  /// it was read, if the server drops a field, and in a dry run. Every later write then fails too.
  Task<void> commit_before_call();

  /// The same for a built-in kind, whose status has no room for a record: it stores these
  /// annotations, and not the status. An empty value removes one.
  Task<void> commit_annotations(kube::StringMap changes);

  /// The `owned::Save` for a record in the status: sets `field`, and calls `commit_before_call`.
  template <class Field>
  [[nodiscard]] std::function<Task<void>(Field)> saver(Field& field) {
    return [this, &field](Field value) {
      field = std::move(value);
      return commit_before_call();
    };
  }

  /// The last write of a reconcile, sent only if something differs. A result must not be lost to a
  /// user's edit, so a conflict fails it only if the status itself has changed.
  Task<void> write_result();
  /// Removes the finalizer and these annotations, unless the object has changed since it was read.
  Task<void> release(std::string finalizer, std::vector<std::string> annotations = {});

  /// Whether a write has failed. It may have been stored all the same.
  [[nodiscard]] bool failed() const { return !state_; }

  /// As last read or written.
  [[nodiscard]] virtual const kube::ObjectMeta& metadata() const = 0;

 protected:
  StatusWriterBase(kube::Client client, std::shared_ptr<OnChangeRecorder> events,
                   kube::Resource resource, const std::string& uid, const Conditions& stored);

  [[nodiscard]] const kube::Client& client() const { return client_; }
  /// Writes the difference between the two objects' statuses, even if there is none.
  Task<json::Document> patch_status(json::Object before, json::Object after);

 private:
  virtual Conditions& conditions() = 0;
  virtual Task<void> store_if_unchanged() = 0;
  virtual Task<void> store_over_edits() = 0;
  virtual Task<void> store_without(std::string finalizer, std::vector<std::string> annotations) = 0;
  virtual Result<void> note_stored(json::View object) = 0;

  Task<void> store_annotations(kube::StringMap changes);
  Task<void> commit(Task<void> request);
  Task<void> write(Task<void> request);
  void send(const StatusUpdate& update) const;

  kube::Client client_;
  std::shared_ptr<OnChangeRecorder> events_;
  kube::Resource resource_;
  /// It starts from the stored conditions, which outlast a restart and need no reminder.
  OnChangeRecorder announced_;
  /// The events that wait for a write. Changes are by the type of their condition.
  std::map<std::string, StatusUpdate, std::less<>> changes_;
  std::vector<StatusUpdate> news_;
  Result<void> state_;
};

/// One reconcile's copy of an object, and the status that it is going to write.
template <Owner T>
class StatusWriter final : public StatusWriterBase {
 public:
  using Status = decltype(T::status);
  /// Brings the rest of the object, such as its annotations, in line with its status.
  using Mirror = std::function<void(T&)>;

  /// It starts from `status`. Keep one `events` for all reconciles, so that a write that the server
  /// keeps refusing is reported once.
  StatusWriter(kube::Client client, std::shared_ptr<OnChangeRecorder> events, T object,
               Status status, Mirror mirror = nullptr)
      : StatusWriterBase(std::move(client), std::move(events), T::resource, object.metadata.uid,
                         status.conditions),
        object_(std::move(object)),
        status_(std::move(status)),
        mirror_(std::move(mirror)) {}

  /// As last read or written. A write replaces its members, so keep no reference into them.
  [[nodiscard]] const T& object() const { return object_; }
  [[nodiscard]] const kube::ObjectMeta& metadata() const override { return object_.metadata; }
  [[nodiscard]] Status& status() { return status_; }

 private:
  Conditions& conditions() override { return status_.conditions; }

  Task<void> store_if_unchanged() override {
    auto changed = object_;
    changed.status = status_;
    DAVIT_CO_TRY(const auto reply, co_await patch_status(object_.to_json(), changed.to_json()));
    DAVIT_CO_CHECK(note_stored(reply.root()));
    changed = object_;
    if (mirror_) mirror_(changed);
    DAVIT_CO_TRY(object_,
                 co_await kube::Api<T>(client()).update(object_, changed, kube::Part::main));
    co_return ok();
  }

  Task<void> store_over_edits() override {
    const Modifier<T> replace = [this](T& fresh) -> Result<void> {
      if (fresh.status != object_.status && fresh.status != status_) {
        return fail(Code::conflict, "the status has changed since it was read");
      }
      fresh.status = status_;
      return ok();
    };
    std::vector<Write<T>> writes{{.part = kube::Part::status, .modifiers = {replace}}};
    if (mirror_) writes.push_back({.modifiers = {as_modifier<T>(mirror_)}});
    DAVIT_CO_TRY(object_, co_await retry_on_conflict(client(), object_, writes));
    co_return ok();
  }

  Task<void> store_without(std::string finalizer, std::vector<std::string> annotations) override {
    auto released = object_;
    remove_finalizer(released.metadata, finalizer);
    for (const auto& key : annotations) released.metadata.annotations.erase(key);
    auto written = co_await kube::Api<T>(client()).update(object_, released, kube::Part::main);
    if (!written && written.error().code == Code::not_found) co_return ok();
    DAVIT_CO_TRY(object_, std::move(written));
    co_return ok();
  }

  Result<void> note_stored(json::View object) override {
    DAVIT_TRY(object_, T::from_json(object));
    return ok();
  }

  T object_;
  Status status_;
  Mirror mirror_;
};

}  // namespace davit::runtime
