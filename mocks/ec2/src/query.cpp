#include "query.hpp"

#include <algorithm>
#include <charconv>

#include <fnmatch.h>

#include <davit/core/text.hpp>

namespace davit::testing::fake_ec2 {
namespace {

std::string form_decode(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at] == '+' ? ' ' : text[at];
    if (byte == '%' && at + 2 < text.size()) {
      std::from_chars(text.data() + at + 1, text.data() + at + 3, byte, 16);
      at += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

}  // namespace

bool Filter::passes(std::string_view value) const {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    if (pattern.find_first_of("*?\\") == std::string::npos) return pattern == value;
    const auto without_classes = text::replace_all(pattern, "[", "\\[");
    return fnmatch(without_classes.c_str(), std::string(value).c_str(), 0) == 0;
  });
}

Parameters::Parameters(std::string_view form) {
  for (const auto pair : text::split(form, '&')) {
    const auto name = pair.substr(0, pair.find('='));
    values_[form_decode(name)] = form_decode(pair.substr(std::min(name.size() + 1, pair.size())));
  }
}

std::string Parameters::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? found->second : "";
}

std::string Parameters::require(const std::string& name) const {
  if (auto value = get(name); !value.empty()) return value;
  throw Refusal("MissingParameter", "The request must contain the parameter " + name);
}

std::vector<std::string> Parameters::list(const std::string& name) const {
  std::vector<std::string> items;
  for (;;) {
    const auto found = values_.find(fmt::format("{}.{}", name, items.size() + 1));
    if (found == values_.end()) return items;
    items.push_back(found->second);
  }
}

std::vector<std::string> Parameters::members(const std::string& name) const {
  std::vector<std::string> prefixes;
  for (;;) {
    auto prefix = fmt::format("{}.{}.", name, prefixes.size() + 1);
    const auto next = values_.lower_bound(prefix);
    if (next == values_.end() || !next->first.starts_with(prefix)) return prefixes;
    prefixes.push_back(std::move(prefix));
  }
}

std::vector<Filter> Parameters::filters() const {
  std::vector<Filter> all;
  for (const auto& filter : members("Filter")) {
    all.push_back({.name = require(filter + "Name"), .patterns = list(filter + "Value")});
  }
  return all;
}

Tags Parameters::tags(const std::string& list) const {
  Tags all;
  for (const auto& tag : members(list)) all[require(tag + "Key")] = get(tag + "Value");
  return all;
}

Tags Parameters::tags_for(std::string_view resource_type) const {
  for (const auto& one : members("TagSpecification")) {
    if (get(one + "ResourceType") == resource_type) return tags(one + "Tag");
  }
  return {};
}

std::string element(std::string_view name, std::string_view text) {
  using text::replace_all;
  if (text.empty()) return {};
  std::string escaped;
  if (text.find_first_of("&<") != std::string_view::npos) {
    text = escaped = replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;");
  }
  return fmt::format("<{0}>{1}</{0}>", name, text);
}

std::string tag_set(const Tags& tags) {
  std::string items;
  for (const auto& [key, value] : tags) {
    items += fmt::format("<item>{}{}</item>", element("key", key), element("value", value));
  }
  return fmt::format("<tagSet>{}</tagSet>", items);
}

}  // namespace davit::testing::fake_ec2
