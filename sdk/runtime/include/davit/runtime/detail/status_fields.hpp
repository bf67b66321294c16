#pragma once

#include <utility>

#include <davit/kube/object.hpp>
#include <davit/runtime/conditions.hpp>

// For the status of Davit's own resources. Not part of the stable API.
namespace davit::runtime::detail {

inline void put_conditions(json::Object& status, const Conditions& conditions) {
  if (!conditions.all().empty()) status["conditions"] = conditions.to_json();
}

/// The parts of its own resource that a controller writes.
inline json::Object writable_parts(const kube::ObjectMeta& metadata, json::Object status) {
  json::Object object;
  object["metadata"] = metadata.to_json();
  object["status"] = std::move(status);
  return object;
}

}  // namespace davit::runtime::detail
