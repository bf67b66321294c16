#include <ostream>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>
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

BOOST_DESCRIBE_ENUM(Code, internal, invalid_argument, ambiguous, not_found, not_mine,
                    already_exists, conflict, failed_precondition, expired, unauthenticated,
                    permission_denied, quota_exceeded, throttled, unreachable, unavailable,
                    deadline_exceeded, cancelled, bad_reply, unsupported)

std::string_view to_string(Code code) { return boost::describe::enum_to_string(code, "unknown"); }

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
