#pragma once

#include <limits>

#include <davit/machine/controllers.hpp>
#include <davit/runtime/finalizers.hpp>

// What the two controllers are set up with alike.
namespace davit::machine {

inline runtime::ControllerOptions controller_options(const Options& options) {
  // Lookups are cheapest all together. `Provisioner` bounds the creates.
  return {.concurrency = std::numeric_limits<std::size_t>::max(),
          .backoff = {.first = std::chrono::seconds(1), .limit = options.sync_period},
          .resync_period = options.sync_period};
}

/// False for a write to the status, which would otherwise cut every back-off short.
template <class T>
bool intent_changed(const T* before, const T* after) {
  if (before == nullptr || after == nullptr) return true;
  const auto& was = before->metadata;
  const auto& is = after->metadata;
  return was.generation != is.generation || was.annotations != is.annotations ||
         was.finalizers != is.finalizers || was.deletion_timestamp != is.deletion_timestamp;
}

/// Whether the object is being deleted, and only others still hold it back.
inline bool is_released(const kube::ObjectMeta& metadata, std::string_view finalizer) {
  return metadata.deletion_timestamp && !runtime::has_finalizer(metadata, finalizer);
}

}  // namespace davit::machine
