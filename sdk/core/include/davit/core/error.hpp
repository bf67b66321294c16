#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <davit/core/time.hpp>

namespace davit {

/// What went wrong. Callers branch on this, never on a message. Codes may be added.
enum class Code {
  internal,
  invalid_argument,
  /// A name matches several things; the message lists them.
  ambiguous,
  not_found,
  /// The subject belongs to another provider, region or project.
  not_mine,
  already_exists,
  /// Someone else wrote first.
  conflict,
  failed_precondition,
  /// A resource version or a page token is too old.
  expired,
  unauthenticated,
  permission_denied,
  quota_exceeded,
  throttled,
  /// The request was never sent, so it had no effect.
  unreachable,
  /// The server failed or the reply was lost. The request may have had its effect.
  unavailable,
  deadline_exceeded,
  cancelled,
  /// A reply could not be understood, or is past a size or depth limit.
  bad_reply,
  unsupported,
};

struct Error {
  Code code = Code::internal;
  /// The operation, subject, cause and remedy. Never a secret.
  std::string message;
  /// How long the server asked us to wait.
  std::optional<Duration> retry_after;

  /// This error with "`operation`: " before its message.
  [[nodiscard]] Error within(std::string_view operation) const;

  friend bool operator==(const Error&, const Error&) = default;
};

/// Whether the same call may well succeed in a moment: `throttled`, `unreachable`, `unavailable`
/// and `deadline_exceeded`.
bool is_transient(Code code);
/// Whether a call that failed this way may still have taken effect: `unavailable`,
/// `deadline_exceeded`, `cancelled`, `bad_reply` and `internal`. Any other code promises that it
/// did not, so a create may then be sent again at once.
bool may_have_taken_effect(Code code);

std::string_view to_string(Code code);
std::ostream& operator<<(std::ostream& out, Code code);
std::ostream& operator<<(std::ostream& out, const Error& error);

}  // namespace davit
