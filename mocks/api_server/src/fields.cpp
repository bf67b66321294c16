#include "fields.hpp"

namespace davit::testing::api {

const json::Value* value_at(const json::Object& object, std::string_view path) {
  const auto dot = path.find('.');
  const auto* member = object.if_contains(path.substr(0, dot));
  if (member == nullptr || dot == std::string_view::npos) return member;
  return member->is_object() ? value_at(member->get_object(), path.substr(dot + 1)) : nullptr;
}

std::string text_at(const json::Object& object, std::string_view path) {
  const auto* value = value_at(object, path);
  return value != nullptr && value->is_string() ? std::string(value->get_string()) : std::string();
}

std::optional<std::int64_t> int_at(const json::Object& object, std::string_view path) {
  const auto* value = value_at(object, path);
  if (value == nullptr) return std::nullopt;
  boost::system::error_code error;
  const auto number = value->to_number<std::int64_t>(error);
  return error ? std::nullopt : std::optional(number);
}

const json::Object& object_at(const json::Object& object, std::string_view path) {
  static const json::Object none;
  const auto* value = value_at(object, path);
  return value != nullptr && value->is_object() ? value->get_object() : none;
}

const json::Array& array_at(const json::Object& object, std::string_view path) {
  static const json::Array none;
  const auto* value = value_at(object, path);
  return value != nullptr && value->is_array() ? value->get_array() : none;
}

std::vector<json::Object> objects_at(const json::Object& object, std::string_view path) {
  std::vector<json::Object> objects;
  for (const auto& item : array_at(object, path)) {
    if (item.is_object()) objects.push_back(item.get_object());
  }
  return objects;
}

kube::StringMap string_map_at(const json::Object& object, std::string_view path) {
  kube::StringMap map;
  const auto* value = value_at(object, path);
  if (value == nullptr || !value->is_object()) return map;
  for (const auto& member : value->get_object()) {
    if (const auto* text = member.value().if_string()) {
      map.emplace(std::string(member.key()), std::string(*text));
    }
  }
  return map;
}

json::Object& child(json::Object& object, std::string_view key) {
  auto& member = object[key];
  return member.is_object() ? member.get_object() : member.emplace_object();
}

void copy_member(const json::Object& from, json::Object& to, std::string_view key) {
  if (const auto* value = from.if_contains(key)) {
    to[key] = *value;
  } else {
    to.erase(key);
  }
}

std::optional<json::Object> parse_object(std::string_view text) {
  const auto document = json::Document::parse(text);
  if (!document || !document->root().is_object()) return std::nullopt;
  return std::move(document->root().to_value().get_object());
}

}  // namespace davit::testing::api
