#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <davit/core/json.hpp>

// JSON helpers for Davit's own libraries. Not part of the stable API.
namespace davit::detail {

// Each leaves an empty member out.

inline void put(json::Object& object, std::string_view key, std::string_view text) {
  if (!text.empty()) object[key] = text;
}

inline void put_object(json::Object& object, std::string_view key, json::Object member) {
  if (!member.empty()) object[key] = std::move(member);
}

inline void put_time(json::Object& object, std::string_view key, std::optional<WallTime> time) {
  if (time) object[key] = format_timestamp_micros(*time);
}

/// A time as `put_time` keeps it. Whole seconds would make a timeout fire early.
inline WallTime storable(WallTime time) {
  return std::chrono::floor<std::chrono::microseconds>(time);
}

/// `names` is in the order of the enumeration.
template <class Enum, std::size_t Size>
std::optional<Enum> find_named(const std::array<std::string_view, Size>& names,
                               std::string_view text) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

/// `json::write`, indented for people.
std::string write_indented(const json::Value& value);

void apply_merge_patch(json::Value& target, const json::Value& patch);

}  // namespace davit::detail
