#pragma once

#include <optional>

#include <davit/runtime/detail/draft.hpp>

#include "managed.hpp"
#include "transitions.hpp"

namespace davit::service {

/// What is left for the reconciler to do.
struct Outcome {
  /// To be announced once the status is stored.
  std::optional<Notice> event;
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
    /// Stores `record`, and fails if the object has changed since it was read.
    runtime::detail::Commit commit;
  };

  Step(Tools& tools, Managed& managed, SentSecrets& sent, Object object);

  Task<Outcome> run();

 private:
  Task<Observation> observe();
  Task<Outcome> carry_out(Action action, Gap gap);
  Task<Outcome> call(Work work);
  Task<Outcome> poll();
  Task<Outcome> fetch_credentials();
  Task<Outcome> store_credentials(broker::Credentials credentials);
  Outcome rest(Gap gap);
  [[nodiscard]] Outcome abandon() const;

  [[nodiscard]] kube::ObjectKey broker_key(const Placement& placement) const;
  Task<broker::Reply> send(broker::Broker& broker, Work work);

  void set_conditions(const Notice& notice);
  /// These three show the notice. They ask to be back when the next call is due, when something
  /// changes, and after a while.
  Outcome conclude(Notice notice);
  Outcome idle(Notice notice);
  Outcome hindered(Work work, const Error& error);
  [[nodiscard]] runtime::Requeue when_next_due() const;

  Tools& tools_;
  Managed& managed_;
  SentSecrets& sent_;
  Object object_;
  Record& record_;
  /// Of the Synced condition, when the reconcile began.
  runtime::Condition shown_;
  Result<Parameters> parameters_;
  Surroundings surroundings_;
  Redactor redactor_;
  Transitions transitions_;
};

}  // namespace davit::service
