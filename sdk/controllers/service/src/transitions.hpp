#pragma once

#include <optional>
#include <string>

#include <davit/service/controllers.hpp>

#include "brokers.hpp"
#include "history.hpp"
#include "redactor.hpp"
#include "status_update.hpp"

namespace davit::service {

/// How each intent and each of the broker's answers changes a record and its history. It does no
/// I/O.
class Transitions {
 public:
  Transitions(Record& record, History& history, const Traits& traits, const Options& options,
              const Context& context, const Redactor& redactor)
      : record_(record),
        history_(history),
        traits_(traits),
        options_(options),
        context_(context),
        redactor_(redactor) {}

  /// The intent of a creation or an update. Follow it with `begin`.
  void attempt(const RequestedConfig& config);
  /// What must be stored before the call.
  StatusUpdate begin(Work work);
  /// The part of `begin` that a fetch of credentials needs too.
  void note_call();
  /// After `begin`.
  StatusUpdate on_reply(const broker::Reply& reply);
  StatusUpdate on_progress(const broker::Progress& progress);
  /// Whether the reply is a 409 that an earlier request of ours would explain. The specification
  /// lets an asynchronous broker answer so, and recommends a poll.
  [[nodiscard]] bool needs_search(const broker::Reply& reply) const;
  /// For that poll. Empty if it shows no operation, so that the 409 stands.
  std::optional<StatusUpdate> on_search(const Result<broker::Progress>& progress);

  /// Puts off the next `Action::verify`.
  void note_check(std::optional<Duration> retry_after = std::nullopt);
  /// The broker did not show that the resource is unused.
  StatusUpdate on_mitigation_blocked(std::optional<Duration> retry_after);

  StatusUpdate on_credentials_lost(const broker::Failure& failure);
  /// For `Action::rest`, and once the credentials are stored.
  StatusUpdate at_rest(SpecDrift drift);

 private:
  StatusUpdate on_done(Work work);
  StatusUpdate on_accepted(Work work, const broker::Accepted& accepted);
  StatusUpdate on_failure(Work work, const broker::Failure& failure);
  void on_creation_failure(const broker::Failure& failure);
  [[nodiscard]] bool adopts(const broker::Failure& failure) const;
  StatusUpdate adopt();
  StatusUpdate keep_polling(Work work, const broker::Progress& progress);

  void note_dashboard(const std::string& url);
  void enter(Phase phase);
  void hold_for(Duration delay);
  /// Gives the words for a wait that the broker asked for.
  std::string back_off(std::optional<Duration> retry_after, Duration at_least = Duration::zero());
  History::Polling& polling();
  [[nodiscard]] Duration polling_limit(Work work) const;

  Record& record_;
  History& history_;
  const Traits& traits_;
  const Options& options_;
  const Context& context_;
  const Redactor& redactor_;
  /// Whether an earlier request may have had its effect, whatever this one's answer.
  bool repeating_ = true;
  /// Whether the record said, before this request, that the broker holds nothing.
  bool held_nothing_ = false;
};

}  // namespace davit::service
