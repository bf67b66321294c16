#include <ostream>

#include <fmt/format.h>

#include <davit/core/detail/exception.hpp>
#include <davit/core/error.hpp>

namespace davit {

Error Error::within(std::string_view operation) const {
  Error outer = *this;
  outer.message = fmt::format("{}: {}", operation, message);
  return outer;
}

bool is_transient(Code code) {
  return code == Code::throttled || code == Code::unreachable || code == Code::unavailable ||
         code == Code::deadline_exceeded;
}

bool may_have_taken_effect(Code code) {
  return code == Code::unavailable || code == Code::deadline_exceeded || code == Code::cancelled ||
         code == Code::bad_reply || code == Code::internal;
}

std::string_view to_string(Code code) {
  switch (code) {
    case Code::internal:
      return "internal";
    case Code::invalid_argument:
      return "invalid_argument";
    case Code::ambiguous:
      return "ambiguous";
    case Code::not_found:
      return "not_found";
    case Code::not_mine:
      return "not_mine";
    case Code::already_exists:
      return "already_exists";
    case Code::conflict:
      return "conflict";
    case Code::failed_precondition:
      return "failed_precondition";
    case Code::expired:
      return "expired";
    case Code::unauthenticated:
      return "unauthenticated";
    case Code::permission_denied:
      return "permission_denied";
    case Code::quota_exceeded:
      return "quota_exceeded";
    case Code::throttled:
      return "throttled";
    case Code::unreachable:
      return "unreachable";
    case Code::unavailable:
      return "unavailable";
    case Code::deadline_exceeded:
      return "deadline_exceeded";
    case Code::cancelled:
      return "cancelled";
    case Code::bad_reply:
      return "bad_reply";
    case Code::unsupported:
      return "unsupported";
  }
  return "unknown";
}

std::ostream& operator<<(std::ostream& out, Code code) { return out << to_string(code); }

std::ostream& operator<<(std::ostream& out, const Error& error) {
  return out << error.code << ": " << error.message;
}

Error detail::error_from(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& thrown) {
    return {.code = Code::internal,
            .message = fmt::format("unexpected exception: {}", thrown.what())};
  } catch (...) {
    return {.code = Code::internal, .message = "unexpected exception of an unknown type"};
  }
}

}  // namespace davit
