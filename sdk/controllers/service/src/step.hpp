#pragma once

#include <optional>

#include <davit/runtime/detail/draft.hpp>

#include "managed.hpp"
#include "transitions.hpp"

namespace davit::service {

/// What is left for the reconciler to do.
struct Outcome {
  /// To be announced once the status is stored.
  std::optional<StatusUpdate> event;
  bool store = true;
  bool release = false;
  runtime::Requeue next;
};

/// One reconcile of an instance or a binding: it observes, decides and carries out one action.
class Step {
 public:
  struct Object {
    kube::Resource resource;
    const kube::ObjectMeta& metadata;
    const ParameterSpec& parameters;
    Record& record;
    History& history;
    /// Stores `record`, and fails if the object has changed since it was read.
    runtime::detail::Commit commit;
    bool read_only = false;
  };

  Step(Dependencies& deps, Managed& managed, SentSecrets& sent, Object object);

  Task<Outcome> run();

 private:
  enum class Presence { present, absent, not_retrievable };
  /// Whether a recorded failure is still the last word on what the broker holds.
  enum class FailedCreation { confirmed, outdated, unclear };

  Task<Observation> observe();
  Task<Outcome> carry_out(Action action, SpecDrift drift);
  Task<Outcome> call(Work work);
  Task<Outcome> poll();
  Task<Outcome> fetch_credentials();
  Task<Outcome> store_credentials(broker::Credentials credentials);
  Outcome rest(SpecDrift drift);
  Task<Outcome> release();
  [[nodiscard]] Outcome abandon() const;

  Task<Outcome> verify();
  Task<Outcome> check_before_mitigation(SpecDrift drift);
  Task<Outcome> remove_leftovers();
  /// Fails if the ServiceBroker's URL has changed to that of a broker that lacks the resource.
  Task<void> check_same_broker();
  Task<Presence> fetch();
  Task<Presence> fetch(broker::Broker& broker);
  /// Empty if the 409 stands.
  Task<std::optional<StatusUpdate>> explain_conflict(broker::Broker& broker);
  Task<FailedCreation> check_failed_creation(bool may_repeat);

  /// Gives the record its id, if it has none, and its place.
  void place(const ResolvedPlan& resolved);
  [[nodiscard]] kube::ObjectKey broker_key(const Placement& placement) const;
  [[nodiscard]] std::string broker_url() const;
  Task<broker::Reply> send(broker::Broker& broker, Work work);

  void set_conditions(const StatusUpdate& status);
  /// These three show the status. They ask to be back when the next call is due, when something
  /// changes, and after a while.
  Outcome conclude(StatusUpdate status);
  Outcome idle(StatusUpdate status);
  Outcome retry_blocked(Work work, const Error& error);
  [[nodiscard]] runtime::Requeue when_next_due() const;
  [[nodiscard]] Duration wait_until(std::optional<WallTime> time) const;

  Dependencies& deps_;
  Managed& managed_;
  SentSecrets& sent_;
  Object object_;
  Record& record_;
  History& history_;
  /// Of the Synced condition, when the reconcile began.
  runtime::Condition shown_;
  Result<Parameters> parameters_;
  Dependents dependents_;
  Redactor redactor_;
  Transitions transitions_;
};

}  // namespace davit::service
