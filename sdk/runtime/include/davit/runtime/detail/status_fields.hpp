#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string_view>

#include <davit/core/clock.hpp>
#include <davit/core/detail/json.hpp>
#include <davit/kube/object.hpp>
#include <davit/runtime/conditions.hpp>

// For the status of Davit's own resources. Not part of the stable API.
namespace davit::runtime::detail {

/// The present time as a status keeps it. Whole seconds would make a timeout fire early.
inline WallTime storable_now(const Clock& clock) {
  return std::chrono::floor<std::chrono::microseconds>(clock.wall_now());
}

inline void put_time(json::Object& object, std::string_view key, std::optional<WallTime> time) {
  if (time) object[key] = format_timestamp_micros(*time);
}

inline void put_conditions(json::Object& status, const Conditions& conditions) {
  if (!conditions.all().empty()) status["conditions"] = conditions.to_json();
}

/// `names` is in the order of the enumeration.
template <class Enum, std::size_t Size>
std::optional<Enum> find_named(const std::array<std::string_view, Size>& names,
                               std::string_view text) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

/// The parts of its own resource that a controller writes.
inline json::Object writable_parts(const kube::ObjectMeta& metadata, json::Object status) {
  json::Object object;
  object["metadata"] = metadata.to_json();
  object["status"] = std::move(status);
  return object;
}

}  // namespace davit::runtime::detail
