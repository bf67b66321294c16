#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include <davit/core/concurrency.hpp>

namespace davit::service {

/// The longest that a finalizer stays off after a tool has dropped it.
inline constexpr Duration finalizer_check_period = std::chrono::seconds(5);

/// Awaits `task`, which may wait long for a broker, and calls `restore_finalizer` every
/// `finalizer_check_period` until it ends.
template <class T>
Task<T> restoring_finalizer(Clock& clock, std::function<Task<void>()> restore_finalizer,
                            Task<T> task) {
  const auto repeat = [](Clock& timer, std::function<Task<void>()> restore) -> Task<void> {
    for (;;) {
      DAVIT_CO_CHECK(co_await timer.sleep_for(finalizer_check_period));
      const auto restored = co_await restore();
      if (!restored && restored.error().code == Code::cancelled) co_return restored;
    }
  };
  const auto store = [](Task<T> work, Result<T>& slot) -> Task<void> {
    slot = co_await std::move(work);
    co_return ok();
  };
  Result<T> result = fail(Code::cancelled, "cancelled");
  DAVIT_CO_CHECK(co_await run_first(store(std::move(task), result),
                                    repeat(clock, std::move(restore_finalizer))));
  co_return result;
}

}  // namespace davit::service
