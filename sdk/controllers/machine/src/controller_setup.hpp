#pragma once

#include <limits>

#include <davit/machine/controllers.hpp>
#include <davit/runtime/detail/draft.hpp>
#include <davit/runtime/detail/options.hpp>

#include "resources.hpp"

// What the two controllers are set up with alike.
namespace davit::machine {

using runtime::detail::intent_changed;
using runtime::detail::is_released;

inline constexpr std::string_view machines_by_cluster = "by-cluster";

inline void index_by_cluster(kube::Cache<Machine>& machines) {
  machines.add_index(std::string(machines_by_cluster), [](const Machine& machine) {
    return std::vector{machine.cluster_key().to_string()};
  });
}

inline runtime::ControllerOptions controller_options(const Options& options) {
  runtime::detail::require_positive(options.poll_period, "poll_period");
  runtime::detail::require_positive(options.retry_period, "retry_period");
  runtime::detail::require_positive(options.sync_period, "sync_period");
  // Lookups are cheapest all together. `Provisioner` bounds the creates.
  return {.max_concurrent_reconciles = std::numeric_limits<std::size_t>::max(),
          .backoff = {.first = std::chrono::seconds(1), .limit = options.sync_period},
          .resync_period = options.sync_period};
}

}  // namespace davit::machine
