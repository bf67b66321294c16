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

}  // namespace davit
