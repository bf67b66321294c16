#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <davit/core/sync.hpp>
#include <davit/machine/controllers.hpp>

#include "draft.hpp"
#include "sighting.hpp"

namespace davit::machine {

/// The instance that a Machine or a bastion should have.
struct Order {
  /// The instance's name, and the namespace of its Secret.
  kube::ObjectKey key;
  InstanceTemplate wanted;
  std::string primary_network;
};

/// How a reconcile ends: a condition for the status, and when to look again.
struct Verdict {
  enum class Kind {
    ready,
    in_progress,
    /// It may pass by itself, and is worth a warning.
    hindered,
    /// The instance is broken or lost.
    failed,
    unknown,
    /// In progress after an error of unknown outcome. That error says more, so it stays on show.
    settling,
  };

  Kind kind = Kind::in_progress;
  std::string_view reason;
  std::string message;
  /// An error is retried with back-off.
  Result<runtime::Requeue> next;
};

namespace reasons {
inline constexpr std::string_view other_scope = "OtherScope";
inline constexpr std::string_view not_owned = "InstanceNotOwned";
inline constexpr std::string_view cloud_error = "CloudError";
inline constexpr std::string_view create_failed = "InstanceCreateFailed";
inline constexpr std::string_view attach_failed = "FloatingIPFailed";
}  // namespace reasons

enum class ProvisionAction { create, attach_floating_ip, report };

constexpr ProvisionAction decide(Presence presence, bool lacks_floating_ip) {
  switch (presence) {
    case Presence::unborn:
      return ProvisionAction::create;
    case Presence::running:
      return lacks_floating_ip ? ProvisionAction::attach_floating_ip : ProvisionAction::report;
    case Presence::unlisted:
    case Presence::booting:
    case Presence::idle:
    case Presence::failed:
    case Presence::gone:  // Never replace a lost instance silently.
    case Presence::elsewhere:
    case Presence::unmarked:
      return ProvisionAction::report;
  }
  std::unreachable();
}

/// Makes and removes the instance of a Machine or of a bastion. Each `record` is part of the
/// status that `commit` stores, and the caller stores it again afterwards.
class Provisioner {
 public:
  Provisioner(kube::Client client, Cloud cloud, const Options& options);

  /// One step towards a running instance. `record` must have its mark. This fails only if `commit`
  /// does, and the record must then be dropped.
  Task<Verdict> advance(Order order, InstanceRecord& record, Commit commit);

  /// One step of the removal of all that bears the mark. Empty once nothing is left.
  Task<std::optional<Verdict>> remove(InstanceRecord record, std::string_view waiting_reason);

  /// Why a removal must not begin, if the sighting gives a reason.
  [[nodiscard]] std::optional<Verdict> obstacle_to_removal(const Result<Sighting>& seen) const;

 private:
  /// Leave for one call that may create something.
  struct Attempt {
    Semaphore::Permit permit;
    Ownership ownership;

    [[nodiscard]] bool only_searches() const { return ownership.unsettled_attempt.has_value(); }
  };

  Task<Verdict> create(Order order, InstanceRecord& record, Commit commit);
  Task<Verdict> attach(Order order, Sighting seen, InstanceRecord& record, Commit commit);
  Task<Attempt> begin_attempt(const InstanceRecord& record, std::optional<WallTime>& stored_time,
                              Commit commit);
  void note_failure(const Attempt& attempt, const Error& error,
                    std::optional<WallTime>& stored_time) const;
  Task<Secret> read_user_data(Order order);
  Task<void> remove_duplicates(InstanceStatus kept, OwnerMark mark);
  void publish(const Order& order, const InstanceStatus& instance, InstanceRecord& record) const;
  [[nodiscard]] Verdict verdict_on(const Sighting& seen) const;
  [[nodiscard]] Verdict poll(Verdict::Kind kind, std::string_view reason,
                             std::string message) const;

  kube::Client client_;
  Cloud cloud_;
  Options options_;
  Semaphore creates_;
};

/// Sets the condition `type` to the verdict, and says whether that is news worth an event.
template <class T>
bool show(Draft<T>& draft, std::string_view type, const Verdict& verdict) {
  const auto before = draft.reason_of(type);
  if (verdict.kind == Verdict::Kind::settling &&
      (before == reasons::create_failed || before == reasons::attach_failed)) {
    return false;
  }
  std::optional<bool> value;
  if (verdict.kind != Verdict::Kind::unknown) value = verdict.kind == Verdict::Kind::ready;
  return draft.set_condition(type, value, verdict.reason, verdict.message);
}

template <class T>
void announce(runtime::EventRecorder& events, const T& object, const Verdict& verdict) {
  using enum Verdict::Kind;
  if (verdict.kind == hindered || verdict.kind == failed || verdict.kind == unknown) {
    events.warning(object, std::string(verdict.reason), verdict.message);
  } else {
    events.normal(object, std::string(verdict.reason), verdict.message);
  }
}

}  // namespace davit::machine
