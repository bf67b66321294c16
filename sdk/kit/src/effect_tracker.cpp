#include <davit/kit/effect_tracker.hpp>

namespace davit::kit {

void EffectTracker::note(const Result<http::Response>& outcome) {
  if (!outcome) {
    unknown_ |= may_have_taken_effect(outcome.error().code);
    return;
  }
  // A redirect may point to what the request has made.
  const int status_class = outcome->status / 100;
  unknown_ |= status_class != 2 && status_class != 4;
}

Error EffectTracker::with_true_outcome(Error error) const {
  if (error.code == Code::cancelled || may_have_taken_effect(error.code) == unknown_) return error;
  if (unknown_) {
    error.code = Code::unavailable;
    error.message += "; an earlier request may have taken effect";
  } else {
    // A bad reply must not become `failed_precondition`, which a removal reads as "in use".
    error.code = error.code == Code::internal ? Code::failed_precondition : Code::unreachable;
  }
  return error;
}

}  // namespace davit::kit
