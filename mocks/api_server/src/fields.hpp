#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/object.hpp>

// Lenient access to JSON by a dotted path, such as "spec.nodeName".
namespace davit::testing::api {

/// Null if it is missing.
const json::Value* value_at(const json::Object& object, std::string_view path);

/// Each is empty if the value is missing or of another type.
std::string text_at(const json::Object& object, std::string_view path);
std::optional<std::int64_t> int_at(const json::Object& object, std::string_view path);
const json::Object& object_at(const json::Object& object, std::string_view path);
const json::Array& array_at(const json::Object& object, std::string_view path);
/// The elements that are objects.
std::vector<json::Object> objects_at(const json::Object& object, std::string_view path);
kube::StringMap string_map_at(const json::Object& object, std::string_view path);

/// The member `key`, made an object if it is none.
json::Object& child(json::Object& object, std::string_view key);
/// Makes `to` agree with `from` on that member, or on its absence.
void copy_member(const json::Object& from, json::Object& to, std::string_view key);

std::optional<json::Object> parse_object(std::string_view text);

}  // namespace davit::testing::api
