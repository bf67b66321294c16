#pragma once

#include <utility>

#include <davit/core/task.hpp>

namespace davit::detail {

/// A step that changes nothing, on the way to one that does. Its failure must not read as an
/// unknown outcome, which the caller would have to wait out.
template <class T>
Task<T> harmless(Task<T> step) {
  auto result = co_await std::move(step);
  if (!result && result.error().code != Code::cancelled &&
      may_have_taken_effect(result.error().code)) {
    result.error().code = Code::unreachable;
  }
  co_return result;
}

}  // namespace davit::detail
