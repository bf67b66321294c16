#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <davit/core/json.hpp>

// Tests store objects of any shape, so these read a missing or mistyped member as empty.
namespace davit::testing::fake_openstack {

std::string_view text_of(const json::Value& value);
std::string_view text_at(const json::Object& object, std::string_view key);
std::string_view text_at(const json::Value& value, std::string_view key);
bool is_true_at(const json::Object& object, std::string_view key);
const json::Object& object_at(const json::Object& object, std::string_view key);
const json::Array& array_at(const json::Object& object, std::string_view key);

bool has_text(const json::Array& texts, std::string_view text);
/// `words` are separated by spaces.
bool has_word(std::string_view words, std::string_view word);
/// An array of one object.
json::Array array_of(json::Object only);
/// Copies those of the members `keys` that `from` has, even if they are null.
void copy_members(json::View from, std::initializer_list<std::string_view> keys, json::Object& to);

}  // namespace davit::testing::fake_openstack
