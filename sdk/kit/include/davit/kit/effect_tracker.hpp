#pragma once

#include <davit/core/context.hpp>
#include <davit/http/message.hpp>

namespace davit::kit {

/// Follows the requests of one operation, so that its error says whether it may have taken effect.
/// The last answer alone cannot tell: a refusal says nothing of an earlier request whose reply was
/// lost, and a lost reply to a read changes nothing.
class EffectTracker {
 public:
  /// Notes the outcome of each request that changes something, and of each resend.
  void note(const Result<http::Response>& outcome);
  /// A change was accepted, but the reply does not say what it did.
  void note_unknown() { unknown_ = true; }

  [[nodiscard]] bool outcome_unknown() const { return unknown_; }

  /// `error`, with a code for which `may_have_taken_effect` equals `outcome_unknown`. A
  /// cancellation stays one.
  [[nodiscard]] Error with_true_outcome(Error error) const;

 private:
  bool unknown_ = false;
};

}  // namespace davit::kit
