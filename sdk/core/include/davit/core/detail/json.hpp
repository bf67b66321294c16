#pragma once

#include <string>
#include <string_view>

#include <davit/core/json.hpp>

// JSON helpers for Davit's own libraries. Not part of the stable API.
namespace davit::detail {

/// Leaves an empty member out.
inline void put(json::Object& object, std::string_view key, std::string_view text) {
  if (!text.empty()) object[key] = text;
}

/// `json::write`, indented for people.
std::string write_indented(const json::Value& value);

void apply_merge_patch(json::Value& target, const json::Value& patch);

}  // namespace davit::detail
