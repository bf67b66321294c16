#pragma once

#include <string_view>

#include <davit/kube/object.hpp>

// These change only the copy in memory: write it with `retry_on_conflict` or `Api::update`.
namespace davit::runtime {

bool has_finalizer(const kube::ObjectMeta& metadata, std::string_view finalizer);
/// Whether the object is being deleted, and only other finalizers still hold it back.
bool is_released(const kube::ObjectMeta& metadata, std::string_view finalizer);
/// Fails if the object is being deleted and lacks it, since the server then refuses new ones.
[[nodiscard]] Result<void> add_finalizer(kube::ObjectMeta& metadata, std::string_view finalizer);
void remove_finalizer(kube::ObjectMeta& metadata, std::string_view finalizer);

}  // namespace davit::runtime
