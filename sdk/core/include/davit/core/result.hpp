#pragma once

#include <expected>
#include <utility>

#include <fmt/format.h>

#include <davit/core/error.hpp>

namespace davit {

template <class T>
using Result = std::expected<T, Error>;

/// `return fail(Code::not_found, "no flavor '{}'", name);`
template <class... Args>
[[nodiscard]] std::unexpected<Error> fail(Code code, fmt::format_string<Args...> format,
                                          Args&&... args) {
  return std::unexpected(
      Error{.code = code, .message = fmt::format(format, std::forward<Args>(args)...)});
}

[[nodiscard]] inline std::unexpected<Error> fail(Error error) {
  return std::unexpected(std::move(error));
}

/// `co_return ok();` ends a `Task<void>`.
[[nodiscard]] inline Result<void> ok() { return {}; }

}  // namespace davit

// Statements, not expressions: GCC crashes on co_await in a statement expression.
// NOLINTBEGIN(bugprone-macro-parentheses): `leave` is a keyword and `target` a declaration.
#define DAVIT_DETAIL_JOIN_TOKENS(a, b) a##b
#define DAVIT_DETAIL_JOIN(a, b) DAVIT_DETAIL_JOIN_TOKENS(a, b)
#define DAVIT_DETAIL_CHECK(leave, result, ...) \
  auto result = (__VA_ARGS__);                 \
  if (!result) leave std::unexpected(std::move(result).error())
#define DAVIT_DETAIL_TRY(leave, result, target, ...) \
  DAVIT_DETAIL_CHECK(leave, result, __VA_ARGS__);    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

/// `DAVIT_TRY(auto port, parse_port(text));` assigns the value, or returns the error.
#define DAVIT_TRY(target, ...) \
  DAVIT_DETAIL_TRY(return, DAVIT_DETAIL_JOIN(davit_result_, __COUNTER__), target, __VA_ARGS__)
/// `DAVIT_TRY` for a coroutine.
#define DAVIT_CO_TRY(target, ...) \
  DAVIT_DETAIL_TRY(co_return, DAVIT_DETAIL_JOIN(davit_result_, __COUNTER__), target, __VA_ARGS__)

/// Returns the error of a result whose value is not needed.
#define DAVIT_CHECK(...)                                    \
  do {                                                      \
    DAVIT_DETAIL_CHECK(return, davit_checked, __VA_ARGS__); \
  } while (false)
/// `DAVIT_CHECK` for a coroutine.
#define DAVIT_CO_CHECK(...)                                    \
  do {                                                         \
    DAVIT_DETAIL_CHECK(co_return, davit_checked, __VA_ARGS__); \
  } while (false)
