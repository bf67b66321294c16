#pragma once

#include <algorithm>
#include <string_view>

#include <davit/kube/object.hpp>

// These change only the copy in memory: write it with `retry_on_conflict` or `Api::update`.
namespace davit::runtime {

inline bool has_finalizer(const kube::ObjectMeta& metadata, std::string_view finalizer) {
  return std::ranges::count(metadata.finalizers, finalizer) > 0;
}

/// Whether the object is being deleted, and only other finalizers still hold it back.
inline bool is_released(const kube::ObjectMeta& metadata, std::string_view finalizer) {
  return metadata.deletion_timestamp && !has_finalizer(metadata, finalizer);
}

/// Fails if the object is being deleted and lacks it, since the server then refuses new ones.
[[nodiscard]] inline Result<void> add_finalizer(kube::ObjectMeta& metadata,
                                                std::string_view finalizer) {
  if (is_released(metadata, finalizer)) {
    return fail(Code::failed_precondition, "'{}' is being deleted", metadata.key().to_string());
  }
  if (!has_finalizer(metadata, finalizer)) metadata.finalizers.emplace_back(finalizer);
  return ok();
}

inline void remove_finalizer(kube::ObjectMeta& metadata, std::string_view finalizer) {
  std::erase(metadata.finalizers, finalizer);
}

}  // namespace davit::runtime
