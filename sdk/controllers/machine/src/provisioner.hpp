#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <davit/core/sync.hpp>
#include <davit/machine/controllers.hpp>

#include "sighting.hpp"
#include "verdict.hpp"

namespace davit::machine {

/// The instance that a Machine or a bastion should have.
struct Order {
  /// The instance's name, and the namespace of its Secret.
  kube::ObjectKey key;
  InstanceTemplate wanted;
  std::string primary_network;
  /// Why nothing may be made or changed in the cloud. Empty if it may.
  std::string held_because;
};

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
    case Presence::missing:
    case Presence::lost:  // Never replace a lost instance silently.
    case Presence::elsewhere:
    case Presence::unmarked:
      return ProvisionAction::report;
  }
  std::unreachable();
}

/// Makes the instance of a Machine or of a bastion. Each `record` is part of the
/// status that `commit` stores, and the caller stores it again afterwards.
class Provisioner {
 public:
  Provisioner(kube::Client client, Cloud cloud, std::shared_ptr<Lookout> lookout,
              const Options& options);

  /// One step towards a running instance. `record` must have its mark. This fails only if `commit`
  /// does, and the record must then be dropped.
  Task<Verdict> advance(Order order, InstanceRecord& record, Commit commit);

 private:
  /// Leave for one call that may create something.
  struct Attempt {
    Semaphore::Permit permit;
    Ownership ownership;

    [[nodiscard]] bool only_searches() const { return ownership.unsettled_attempt.has_value(); }
  };

  Task<Verdict> create(Order order, InstanceRecord& record, Commit commit);
  /// For when no create can be sent: `obstacle`, unless an earlier create has made the instance.
  Task<Verdict> find_or_wait(InstanceRecord& record, Verdict obstacle);
  /// Null if the wait for a turn is long.
  Task<Semaphore::Permit> take_turn();
  [[nodiscard]] Verdict await_turn() const;
  Task<Verdict> attach(Order order, Sighting seen, InstanceRecord& record, Commit commit);
  Task<Attempt> begin_attempt(Semaphore::Permit permit, const InstanceRecord& record,
                              std::optional<WallTime>& stored_time, Commit commit);
  void note_failure(const Attempt& attempt, const Error& error,
                    std::optional<WallTime>& stored_time) const;
  Task<Secret> read_user_data(Order order);
  Task<void> remove_duplicates(InstanceStatus kept, OwnerMark mark);
  [[nodiscard]] Verdict verdict_on(const Sighting& seen) const;
  [[nodiscard]] Verdict poll(Verdict::Kind kind, std::string_view reason,
                             std::string message) const;

  kube::Client client_;
  Cloud cloud_;
  std::shared_ptr<Lookout> lookout_;
  Options options_;
  Semaphore creates_;
  /// Of the last create, if it failed in passing. It tells those that wait why turns are slow.
  std::string last_outage_;
  /// The owner ids for which `find_or_wait` has lately found nothing.
  std::set<std::string> searched_;
  TimePoint searches_forgotten_;
};

}  // namespace davit::machine
