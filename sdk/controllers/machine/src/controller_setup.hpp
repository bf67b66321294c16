#pragma once

#include <limits>

#include <davit/machine/controllers.hpp>
#include <davit/runtime/detail/draft.hpp>

// What the two controllers are set up with alike.
namespace davit::machine {

using runtime::detail::intent_changed;
using runtime::detail::is_released;

inline runtime::ControllerOptions controller_options(const Options& options) {
  // Lookups are cheapest all together. `Provisioner` bounds the creates.
  return {.concurrency = std::numeric_limits<std::size_t>::max(),
          .backoff = {.first = std::chrono::seconds(1), .limit = options.sync_period},
          .resync_period = options.sync_period};
}

}  // namespace davit::machine
