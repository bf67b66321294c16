#pragma once

#include <utility>

#include <davit/core/task.hpp>

namespace davit::detail {

/// `error` for an operation that is known to have changed nothing.
inline Error without_effect(Error error) {
  if (may_have_taken_effect(error.code) && error.code != Code::cancelled) {
    error.code = is_transient(error.code) ? Code::unreachable : Code::failed_precondition;
  }
  return error;
}

/// A step that changes nothing, on the way to one that does. Its failure must not read as an
/// unknown outcome, which the caller would have to wait out.
template <class T>
Task<T> harmless(Task<T> step) {
  auto result = co_await std::move(step);
  if (!result) co_return fail(without_effect(std::move(result).error()));
  co_return result;
}

}  // namespace davit::detail
