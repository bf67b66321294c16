#include "members.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::testing::fake_openstack {

std::string_view text_of(const json::Value& value) {
  return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

std::string_view text_at(const json::Object& object, std::string_view key) {
  const auto* member = object.if_contains(key);
  return member != nullptr ? text_of(*member) : std::string_view();
}

std::string_view text_at(const json::Value& value, std::string_view key) {
  return value.is_object() ? text_at(value.get_object(), key) : std::string_view();
}

bool is_true_at(const json::Object& object, std::string_view key) {
  const auto* member = object.if_contains(key);
  return member != nullptr && member->is_bool() && member->get_bool();
}

const json::Object& object_at(const json::Object& object, std::string_view key) {
  static const json::Object none;
  const auto* member = object.if_contains(key);
  return member != nullptr && member->is_object() ? member->get_object() : none;
}

const json::Array& array_at(const json::Object& object, std::string_view key) {
  static const json::Array none;
  const auto* member = object.if_contains(key);
  return member != nullptr && member->is_array() ? member->get_array() : none;
}

bool has_text(const json::Array& texts, std::string_view text) {
  return std::ranges::any_of(texts, [&](const json::Value& one) { return text_of(one) == text; });
}

bool has_word(std::string_view words, std::string_view word) {
  return std::ranges::count(text::split(words, ' '), word) > 0;
}

json::Array array_of(json::Object only) {
  json::Array array;
  array.emplace_back(std::move(only));
  return array;
}

void copy_members(json::View from, std::initializer_list<std::string_view> keys, json::Object& to) {
  for (const auto& [key, value] : from.members()) {
    if (std::ranges::find(keys, key) != keys.end()) to[key] = value.to_value();
  }
}

}  // namespace davit::testing::fake_openstack
