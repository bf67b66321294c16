#pragma once

#include <string>
#include <string_view>

#include <davit/service/controllers.hpp>

#include "record.hpp"
#include "redactor.hpp"

namespace davit::service {

/// The stems of the reasons for one piece of work, such as "Provision", "Provisioning" and
/// "Provisioned".
struct Verb {
  std::string_view noun;
  std::string_view ongoing;
  std::string_view done;
};

/// How instances and bindings differ, as far as the state machine can tell.
struct Traits {
  Verb creation;
  Verb deletion;
  bool is_binding = false;
};

enum class Work { create, update, remove, mitigate };

/// The work that a phase belongs to, or that comes after it.
Work work_of(Phase phase);

/// What the conditions are to say.
struct Notice {
  enum class Tone { settled, progress, trouble, paused };

  Tone tone = Tone::progress;
  std::string reason;
  std::string message;
  /// Whether it merits an event even though the reason stays the same.
  bool news = false;
};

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

  Notice on_credentials_stored();
  Notice on_credentials_lost(const broker::Failure& failure);
  /// For `Action::rest`.
  Notice at_rest(Gap gap);
  /// Something that the work needs is missing.
  [[nodiscard]] Notice blocked(Work work, const Error& error) const;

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
  [[nodiscard]] Verb verb(Work work) const;
  [[nodiscard]] std::string ongoing_message(Work work) const;
  [[nodiscard]] Notice completion(Work work) const;

  Record& record_;
  const Traits& traits_;
  const Options& options_;
  const Context& context_;
  const Redactor& redactor_;
  /// Whether an earlier request may have had its effect, whatever this one's answer.
  bool repeating_ = true;
};

}  // namespace davit::service
