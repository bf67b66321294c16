#include <davit/core/context.hpp>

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

}  // namespace davit
