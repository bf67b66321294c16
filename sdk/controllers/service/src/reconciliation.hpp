#pragma once

#include <memory>
#include <optional>

#include "managed.hpp"
#include "transitions.hpp"

namespace davit::service {

/// Empty once the finalizer may come off.
using Outcome = std::optional<StatusUpdate>;

/// One reconcile of an instance or a binding: it observes, decides and carries out one action.
class Reconciliation {
 public:
  /// `record` is the writer's status.
  Reconciliation(Dependencies& deps, const Traits& traits, std::unique_ptr<Managed> managed,
                 const ParameterSpec& parameters, runtime::StatusWriterBase& writer, Record& record,
                 History& history);

  Task<Outcome> run();
  /// For a dry run.
  Task<void> log_action();

 private:
  enum class Presence { present, absent, not_retrievable };
  /// Whether a recorded failure is still the last word on what the broker holds.
  enum class FailedCreation { confirmed, outdated, unclear };

  Task<Observation> observe();
  Task<Outcome> call(Work work);
  Task<Outcome> poll();
  Task<Outcome> fetch_credentials();
  Task<Outcome> store_credentials(broker::Credentials credentials);
  Outcome rest(SpecDrift drift);
  Task<Outcome> release();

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
  Task<broker::Reply> send(broker::Broker& broker, Work work) const;
  Task<broker::Reply> send_fetch(broker::Broker& broker) const;

  /// These two ask to be back when the next call is due, and after a while.
  [[nodiscard]] StatusUpdate conclude(StatusUpdate update) const;
  [[nodiscard]] StatusUpdate retry_blocked(Work work, const Error& error) const;
  [[nodiscard]] Duration wait_until(std::optional<WallTime> time) const;

  Dependencies& deps_;
  const Traits& traits_;
  std::unique_ptr<Managed> managed_;
  const ParameterSpec& parameter_spec_;
  runtime::StatusWriterBase& writer_;
  Record& record_;
  History& history_;
  Result<Parameters> parameters_;
  Dependents dependents_;
  Redactor redactor_;
  Transitions transitions_;
};

/// Turns the lack of a reply into a `Failure`.
broker::Reply reply_or_failure(const Result<broker::Reply>& reply);

}  // namespace davit::service
