#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <davit/runtime/finalizer_keeper.hpp>
#include <davit/runtime/status_writer.hpp>

namespace davit::runtime {

/// While an object has it, with any value, it is left alone. Its deletion waits too.
inline constexpr std::string_view paused_annotation = "davit.dev/paused";

/// The usual watch filter. A write to the status does not pass: it would cut every back-off short.
template <class T>
bool intent_changed(const T* before, const T* after) {
  if (before == nullptr || after == nullptr) return true;
  const auto& was = before->metadata;
  const auto& is = after->metadata;
  return was.generation != is.generation || was.labels != is.labels ||
         was.annotations != is.annotations || was.finalizers != is.finalizers ||
         was.deletion_timestamp != is.deletion_timestamp;
}

template <class Derived>
void add_controller(Manager& manager, std::shared_ptr<Derived> reconciler,
                    ControllerOptions options = {});

/// The controller of a kind whose objects own something outside the cluster. Supply `apply` and
/// `clean_up`, and call `add_controller`.
///
/// It reads the object, honours a pause and a dry run, keeps the finalizer, asks `OwnerGuard`,
/// writes the status, and sends an event when a condition changes. It never acts on a copy that is
/// older than its own last write. A method that is added later will have a default.
///
/// It needs get, list, watch and patch on the kind, patch on its status, create and patch on
/// events, and what `OwnerGuard` needs.
template <Owner T>
class ObjectReconciler : public Reconciler {
 public:
  using Object = T;
  using Status = decltype(T::status);
  using Writer = StatusWriter<T>;

  /// `name` labels logs and metrics. Events come from "<name>-controller" unless you give `events`.
  ObjectReconciler(Manager& manager, std::string name, std::string finalizer,
                   std::shared_ptr<EventRecorder> events = nullptr)
      : name_(std::move(name)),
        finalizer_(std::move(finalizer)),
        client_(manager.client()),
        cache_(manager.cache<T>()),
        events_(events ? std::move(events) : manager.events(name_ + "-controller")),
        changes_(std::make_shared<OnChangeRecorder>(client_.context(), events_)),
        guard_(client_, events_, finalizer_) {}

  Task<Requeue> reconcile(kube::ObjectKey key) final {
    const auto cached = cache_->find(key);
    if (!cached || is_released(cached->metadata, finalizer_)) {
      newest_.erase(key);
      forget(key);
      co_return Requeue::never();
    }
    const auto& cached_version = cached->metadata.resource_version;
    auto& newest = newest_.try_emplace(key, cached_version).first->second;
    auto found = cached;
    // Versions have no order, so a copy that is not the newest we know of may be an older one.
    if (std::exchange(newest, {}) != cached_version || may_remove(*cached)) {
      DAVIT_CO_TRY(found, co_await read_again(*cached));
    }
    if (!found || is_released(found->metadata, finalizer_)) co_return Requeue::never();
    auto next = co_await reconcile_copy(*found, newest);
    if (newest == cached_version) newest_.erase(key);
    co_return next;
  }

 protected:
  /// Moves what the object owns a step towards its spec. The finalizer is stored already. Call
  /// `writer.commit_before_call()` before each outside change. The status is written afterwards,
  /// even after an error, unless that commit has failed.
  virtual Task<StatusUpdate> apply(Writer& writer) = 0;
  /// The same for an object that is being deleted, or is not `is_wanted`. Empty once nothing is
  /// left: the finalizer then comes off.
  virtual Task<std::optional<StatusUpdate>> clean_up(Writer& writer) = 0;

  /// Called instead of `apply` while `OwnerGuard` holds the object. It must change nothing outside.
  virtual Task<StatusUpdate> observe(Writer& writer) {
    co_return StatusUpdate{.reason = std::string(held_condition),
                           .message = why_held(writer.object().status.conditions)};
  }
  /// Called instead of `clean_up` if the object has `abandon_annotation`, even during a pause. It
  /// gives the event, and the finalizer then comes off.
  virtual Task<StatusUpdate> abandon(Writer& /*writer*/) {
    co_return StatusUpdate{.reason = "Abandoned",
                           .message = "What it owns outside the cluster is kept"};
  }
  /// Called instead of `apply` and `clean_up` in a dry run, which writes nothing.
  virtual Task<void> log_dry_run(Writer& writer) {
    client_.context().log->info(
        is_leaving(writer.object()) ? "dry run: would clean up" : "dry run: would apply",
        {{"kind", T::resource.kind}, {"object", writer.metadata().key().to_string()}});
    co_return ok();
  }

  /// Sets the conditions to what `apply`, `clean_up` or `observe` gave.
  virtual void show(Writer& writer, const StatusUpdate& update) { writer.show("Ready", update); }
  /// What to show if one of them fails. The error is retried with back-off.
  [[nodiscard]] virtual StatusUpdate describe(const Error& error) const {
    return {.status = std::nullopt,
            .reason = "ReconcileError",
            .message = error.message,
            .severity = Severity::warning};
  }

  /// The status to start from. Override it to restore a status from annotations, or to disown one
  /// that was copied from another object.
  [[nodiscard]] virtual Status own_status(const T& object) const { return object.status; }
  /// Copies what a backup must keep from the status to the rest of the object, at each write.
  virtual void mirror_status(T& /*object*/) const {}
  [[nodiscard]] virtual bool is_paused(const T& object) const {
    return object.metadata.annotations.contains(paused_annotation);
  }
  /// False for an object that does not ask for anything outside, as a Service of another type. If
  /// it has the finalizer, what it owns is cleaned up as for a deletion.
  [[nodiscard]] virtual bool is_wanted(const T& /*object*/) const { return true; }
  /// Whether a finalizer that an edit has dropped is put back at once, ahead of a reconcile.
  [[nodiscard]] virtual bool restores_finalizer(const T& object) const { return is_wanted(object); }
  /// The annotations that come off with the finalizer.
  [[nodiscard]] virtual std::vector<std::string> own_annotations(const T& /*object*/) const {
    return {};
  }
  /// Asks `OwnerGuard`. A kind that does without it must store the finalizer itself.
  virtual Task<Clearance> check_access(T& object) {
    return guard_.check(object, {.wanted = is_wanted(object)});
  }
  /// Whether a reconcile may remove something. It then reads the object from the server, since the
  /// cache may show a deletion that a restore has undone.
  [[nodiscard]] virtual bool may_remove(const T& object) const {
    return has_finalizer(object.metadata, finalizer_) && is_leaving(object);
  }
  /// The object is gone, or its finalizer is off for good: drop what you keep in memory for it.
  virtual void forget(const kube::ObjectKey& /*key*/) {}
  /// Which changes of an object start a reconcile.
  [[nodiscard]] virtual bool needs_reconcile(const T* before, const T* after) const {
    return intent_changed(before, after);
  }
  /// Called once by `add_controller`, for watches of other kinds.
  virtual void add_watches(Controller& /*controller*/) {}

  /// Whether `clean_up` is for it, and not `apply`.
  [[nodiscard]] bool is_leaving(const T& object) const {
    return object.metadata.deletion_timestamp || !is_wanted(object);
  }

  [[nodiscard]] const OwnerGuard& guard() const { return guard_; }
  [[nodiscard]] const kube::Client& client() const { return client_; }
  [[nodiscard]] const std::shared_ptr<kube::Cache<T>>& cache() const { return cache_; }
  [[nodiscard]] const std::shared_ptr<EventRecorder>& events() const { return events_; }
  /// For a warning that every retry would repeat.
  [[nodiscard]] OnChangeRecorder& changes() const { return *changes_; }

 private:
  template <class Derived>
  friend void add_controller(Manager& manager, std::shared_ptr<Derived> reconciler,
                             ControllerOptions options);

  Task<std::shared_ptr<const T>> read_again(T cached) {
    auto fresh = co_await kube::Api<T>(client_).find(cached.metadata.key());
    // An uninstall takes the roles away too. The guard can still log what becomes of the object.
    if (!fresh && !is_transient(fresh.error().code)) std::ignore = co_await check_access(cached);
    co_return fresh;
  }

  /// Sets `newest` to the object's version, unless a write has left that unknown.
  Task<Requeue> reconcile_copy(T object, std::string& newest) {
    const bool paused = is_paused(object);
    Clearance clearance;
    // An object that is paused from its start gets no finalizer.
    if (!paused || is_leaving(object) || own_status(object) != Status()) {
      DAVIT_CO_TRY(clearance, co_await check_access(object));
    }
    if (clearance.access == Access::none || (paused && clearance.access != Access::abandon)) {
      newest = object.metadata.resource_version;
      co_return clearance.next;
    }
    Writer writer(client_, changes_, object, own_status(object),
                  [this](T& written) { mirror_status(written); });
    const auto next = co_await act(writer, clearance.access);
    if (!writer.failed()) newest = writer.metadata().resource_version;
    co_return next ? Requeue::sooner(*next, clearance.next) : next;
  }

  Task<Requeue> act(Writer& writer, Access access) {
    if (client_.options().dry_run) {
      if (access == Access::full) DAVIT_CO_CHECK(co_await log_dry_run(writer));
      co_return Requeue::never();
    }
    if (access == Access::read_only) co_return co_await conclude(writer, co_await observe(writer));
    if (!is_leaving(writer.object())) co_return co_await conclude(writer, co_await apply(writer));
    const bool lives_on = !writer.metadata().deletion_timestamp;
    if (access == Access::abandon) {
      DAVIT_CO_TRY(auto event, co_await abandon(writer));
      if (lives_on) DAVIT_CO_CHECK(co_await writer.write_result());
      writer.announce(std::move(event));
    } else {
      const auto left = co_await clean_up(writer);
      if (!left) co_return co_await conclude(writer, fail(left.error()));
      if (const auto& update = *left) co_return co_await conclude(writer, *update);
      // Only another finalizer keeps a deleted object long enough for anyone to read its status.
      if (lives_on || writer.metadata().finalizers.size() > 1) {
        const StatusUpdate done{.reason = "DeletionCompleted",
                                .message = "Nothing is left",
                                .severity = Severity::quiet};
        DAVIT_CO_CHECK(co_await conclude(writer, done));
      }
    }
    DAVIT_CO_CHECK(co_await writer.release(finalizer_, own_annotations(writer.object())));
    co_return Requeue::never();
  }

  Task<Requeue> conclude(Writer& writer, Result<StatusUpdate> update) {
    if (!update && update.error().code == Code::cancelled) co_return fail(update.error());
    show(writer, update ? *update : describe(update.error()));
    DAVIT_CO_CHECK(co_await writer.write_result());
    if (!update) co_return fail(update.error());
    co_return update->next;
  }

  std::string name_;
  std::string finalizer_;
  kube::Client client_;
  std::shared_ptr<kube::Cache<T>> cache_;
  std::shared_ptr<EventRecorder> events_;
  std::shared_ptr<OnChangeRecorder> changes_;
  OwnerGuard guard_;
  /// The last version that we read or wrote, until the cache shows it. Empty if it is unknown.
  std::map<kube::ObjectKey, std::string> newest_;
};

/// Adds the controller of an `ObjectReconciler`, and the keeper of its finalizer.
template <class Derived>
void add_controller(Manager& manager, std::shared_ptr<Derived> reconciler,
                    ControllerOptions options) {
  using T = typename Derived::Object;
  const std::shared_ptr<ObjectReconciler<T>> base = std::move(reconciler);
  Controller controller(manager.context(), base->name_, base, options);
  controller.watch(base->cache_, [base](const T* before, const T* after) {
    return base->needs_reconcile(before, after);
  });
  base->add_watches(controller);
  manager.add(controller);
  add_finalizer_keeper<T>(manager, base->finalizer_,
                          [base](const T& object) { return base->restores_finalizer(object); });
}

}  // namespace davit::runtime
