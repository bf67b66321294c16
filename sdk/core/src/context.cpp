#include <davit/core/context.hpp>
#include <davit/core/write_fence.hpp>

namespace davit {

Context Context::system(Executor executor) {
  auto clock = make_system_clock(executor);
  return {.executor = std::move(executor),
          .clock = std::move(clock),
          .log = make_null_logger(),
          .metrics = std::make_shared<Metrics>(),
          .random = make_system_random()};
}

Result<void> Context::check_may_change() const {
  if (dry_run) return fail(Code::failed_precondition, "not sent, since this is a dry run");
  return check_may_write();
}

WriteFence::Deadline WriteFence::add_deadline(TimePoint when) {
  std::erase_if(deadlines_, [](const auto& deadline) { return deadline.expired(); });
  auto deadline = std::make_shared<TimePoint>(when);
  deadlines_.push_back(deadline);
  return deadline;
}

Result<void> WriteFence::check(TimePoint now) const {
  for (const auto& weak : deadlines_) {
    if (const auto deadline = weak.lock(); deadline && now >= *deadline) {
      return fail(Code::unreachable, "not sent: this process may no longer be the leader");
    }
  }
  return ok();
}

}  // namespace davit
