#include <davit/kube/api.hpp>

#include "json_fields.hpp"

namespace davit::kube::detail {
namespace {

void keep_writable(json::Object& object, Part part) {
  if (part == Part::status) {
    json::Object kept;
    if (auto* status = object.if_contains("status")) kept["status"] = std::move(*status);
    object = std::move(kept);
    return;
  }
  object.erase("status");
  auto* metadata = object.if_contains("metadata");
  if (metadata == nullptr || !metadata->is_object()) return;
  for (const auto* servers_own :
       {"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"}) {
    metadata->get_object().erase(servers_own);
  }
}

}  // namespace

json::Object guarded_patch(const ObjectMeta& metadata, json::Object before, json::Object after,
                           Part part) {
  keep_writable(before, part);
  keep_writable(after, part);
  auto patch = json::merge_patch_between(before, after);
  if (patch.empty()) return patch;

  auto& member = patch["metadata"];
  auto& guard = member.is_object() ? member.get_object() : member.emplace_object();
  put(guard, "uid", metadata.uid);
  put(guard, "resourceVersion", metadata.resource_version);
  return patch;
}

}  // namespace davit::kube::detail
