#pragma once

#include <limits>
#include <memory>
#include <tuple>

#include <davit/machine/controllers.hpp>
#include <davit/runtime/detail/draft.hpp>
#include <davit/runtime/detail/options.hpp>
#include <davit/runtime/finalizer_keeper.hpp>
#include <davit/runtime/owner_guard.hpp>

#include "resources.hpp"

// What the two controllers are set up with alike.
namespace davit::machine {

using runtime::Access;
using runtime::detail::intent_changed;

inline constexpr std::string_view machines_by_cluster = "by-cluster";

inline void index_by_cluster(kube::Cache<Machine>& machines) {
  machines.add_index(std::string(machines_by_cluster), [](const Machine& machine) {
    return std::vector{machine.cluster_key().to_string()};
  });
}

/// The server's copy of a cached object, or null. What a removal does on a stale copy cannot be
/// recorded, and may be for a deletion that a restore has undone.
template <class T>
Task<std::shared_ptr<const T>> read_again(kube::Client client, runtime::OwnerGuard guard,
                                          T cached) {
  auto fresh = co_await kube::Api<T>(client).find(cached.metadata.key());
  // An uninstall takes the roles away too. The guard can still log what becomes of the object.
  if (!fresh && !is_transient(fresh.error().code)) std::ignore = co_await guard.check(cached);
  co_return fresh;
}

/// A pause does not stop an abandonment, which changes nothing in the cloud.
inline bool must_rest(const runtime::Clearance& clearance, bool paused) {
  return clearance.access == Access::none || (paused && clearance.access != Access::abandon);
}

/// A verdict's time to look again, or else the guard's.
inline Result<runtime::Requeue> next_look(Result<runtime::Requeue> next,
                                          const runtime::Clearance& clearance) {
  return next && !next->delay ? clearance.next : next;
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
