#include <davit/core/backoff.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

namespace davit::runtime::detail {

Task<void> pause_after_conflict(Context context, int conflicts, Error conflict) {
  constexpr int most_conflicts = 20;
  constexpr Backoff backoff{.first = std::chrono::milliseconds(5),
                            .limit = std::chrono::milliseconds(200),
                            .jitter = 0.5};
  if (conflicts >= most_conflicts) co_return fail(std::move(conflict));
  co_return co_await context.clock->sleep_for(backoff.delay(conflicts, *context.random));
}

Result<void> check_same_object(const kube::ObjectMeta& wanted, const kube::ObjectMeta& found) {
  if (found.uid == wanted.uid) return ok();
  return fail(Code::not_found, "'{}' was deleted, and another object has taken its name",
              wanted.key().to_string());
}

}  // namespace davit::runtime::detail
