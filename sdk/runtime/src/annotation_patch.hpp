#pragma once

#include <davit/kube/object.hpp>

namespace davit::runtime {

/// The merge patch of those `changes` that the object lacks. An empty value removes an annotation.
inline json::Object annotation_patch(const kube::ObjectMeta& metadata,
                                     const kube::StringMap& changes) {
  json::Object patch;
  for (const auto& [key, value] : changes) {
    if (kube::value_of(metadata.annotations, key) == value) continue;
    patch[key] = value.empty() ? json::Value() : json::Value(value);
  }
  return patch;
}

}  // namespace davit::runtime
