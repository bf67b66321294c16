#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <davit/machine/controllers.hpp>
#include <davit/runtime/detail/draft.hpp>

#include "identity.hpp"

namespace davit::machine {

using runtime::detail::Commit;
using runtime::detail::Draft;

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

inline constexpr std::string_view deleting_condition = "Deleting";

namespace reasons {
inline constexpr std::string_view other_scope = "OtherScope";
inline constexpr std::string_view not_owned = "InstanceNotOwned";
inline constexpr std::string_view cloud_error = "CloudError";
inline constexpr std::string_view create_failed = "InstanceCreateFailed";
inline constexpr std::string_view attach_failed = "FloatingIPFailed";
}  // namespace reasons

inline Verdict verdict_on_error(const Error& error, std::string_view reason) {
  auto kind = reason == reasons::cloud_error ? Verdict::Kind::unknown : Verdict::Kind::hindered;
  if (error.code == Code::not_mine) {
    kind = Verdict::Kind::unknown;
    reason = reasons::other_scope;
  } else if (error.code == Code::quota_exceeded) {
    reason = "QuotaExceeded";
  }
  return {.kind = kind, .reason = reason, .message = error.message, .next = fail(error)};
}

/// Why the guard lets nothing be changed in the cloud. Empty if it has no objection.
inline std::string hold_in(const runtime::Conditions& conditions) {
  const auto* held = conditions.find(runtime::held_condition);
  return held != nullptr ? held->message : std::string();
}

inline Verdict held_verdict(std::string why) {
  return {.reason = "Held", .message = std::move(why)};
}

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
