#include <algorithm>

#include <davit/runtime/finalizers.hpp>

namespace davit::runtime {

bool has_finalizer(const kube::ObjectMeta& metadata, std::string_view finalizer) {
  return std::ranges::find(metadata.finalizers, finalizer) != metadata.finalizers.end();
}

bool is_released(const kube::ObjectMeta& metadata, std::string_view finalizer) {
  return metadata.deletion_timestamp && !has_finalizer(metadata, finalizer);
}

Result<void> add_finalizer(kube::ObjectMeta& metadata, std::string_view finalizer) {
  if (has_finalizer(metadata, finalizer)) return ok();
  if (metadata.deletion_timestamp) {
    return fail(Code::failed_precondition, "'{}' is being deleted", metadata.key().to_string());
  }
  metadata.finalizers.emplace_back(finalizer);
  return ok();
}

void remove_finalizer(kube::ObjectMeta& metadata, std::string_view finalizer) {
  std::erase(metadata.finalizers, finalizer);
}

}  // namespace davit::runtime
