#pragma once

#include <optional>
#include <string>

#include <davit/service/controllers.hpp>

#include "notice.hpp"
#include "redactor.hpp"

namespace davit::service {

/// How each intent and each of the broker's answers changes a record. It does no I/O.
class Transitions {
 public:
  Transitions(Record& record, const Traits& traits, const Options& options, const Context& context,
              const Redactor& redactor)
      : record_(record),
        traits_(traits),
        options_(options),
        context_(context),
        redactor_(redactor) {}

  /// The intent of a creation or an update. Follow it with `begin`.
  void attempt(const Terms& terms);
  /// What must be stored before the call.
  Notice begin(Work work);
  /// The part of `begin` that a fetch of credentials needs too.
  void note_call();
  /// After `begin`.
  Notice on_reply(const broker::Reply& reply);
  Notice on_progress(const broker::Progress& progress);
  /// Whether the reply is a 409 that an earlier, unanswered copy of the request would explain. The
  /// specification lets an asynchronous broker answer so, and recommends a poll.
  [[nodiscard]] bool may_be_our_own(const broker::Reply& reply) const;
  /// For that poll. Empty if it shows no operation, so that the 409 stands.
  std::optional<Notice> on_search(const Result<broker::Progress>& progress);

  Notice on_credentials_stored();
  Notice on_credentials_lost(const broker::Failure& failure);
  /// For `Action::rest`.
  Notice at_rest(Gap gap);

 private:
  Notice on_done(Work work);
  Notice on_accepted(Work work, const broker::Accepted& accepted);
  Notice on_failure(Work work, const broker::Failure& failure);
  void on_creation_failure(const broker::Failure& failure);
  Notice keep_polling(Work work, const broker::Progress& progress);

  void note_dashboard(const std::string& url);
  void enter(Phase phase);
  void hold_for(Duration delay);
  void back_off(std::optional<Duration> at_least);
  [[nodiscard]] Duration polling_limit(Work work) const;

  Record& record_;
  const Traits& traits_;
  const Options& options_;
  const Context& context_;
  const Redactor& redactor_;
  /// Whether an earlier request may have had its effect, whatever this one's answer.
  bool repeating_ = true;
};

}  // namespace davit::service
