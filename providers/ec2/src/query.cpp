#include "query.hpp"

#include <davit/core/text.hpp>

namespace davit::ec2 {

Call Call::elb(std::string action) {
  Call call(std::move(action));
  call.for_elb_ = true;
  return call;
}

xml::Element Call::result_in(const xml::Document& reply) const {
  return for_elb_ ? reply.root()[(action_ + "Result").c_str()] : reply.root();
}

Call& Call::set(std::string name, std::string value) {
  return value.empty() ? *this : set_even_if_empty(std::move(name), std::move(value));
}

Call& Call::set_even_if_empty(std::string name, std::string value) {
  parameters_.emplace_back(std::move(name), std::move(value));
  return *this;
}

Call& Call::set_list(std::string_view name, std::span<const std::string> values) {
  int number = 0;
  for (const auto& value : values) {
    parameters_.emplace_back(fmt::format("{}.{}", name, ++number), value);
  }
  return *this;
}

Call& Call::filter(std::string name, std::span<const std::string> values) {
  set(fmt::format("Filter.{}.Name", ++filters_), std::move(name));
  return set_list(fmt::format("Filter.{}.Value", filters_), values);
}

Call& Call::filter(std::string name, const std::string& value) {
  return filter(std::move(name), std::span(&value, 1));
}

Call& Call::tag(std::string resource_type, const Tags& tags) {
  const auto prefix = fmt::format("TagSpecification.{}", ++tag_specifications_);
  set(prefix + ".ResourceType", std::move(resource_type));
  int number = 0;
  for (const auto& [key, value] : tags) {
    parameters_.emplace_back(fmt::format("{}.Tag.{}.Key", prefix, ++number), key);
    parameters_.emplace_back(fmt::format("{}.Tag.{}.Value", prefix, number), value);
  }
  return *this;
}

Call& Call::header(std::string name, std::string value) {
  if (!value.empty()) headers_.set(std::move(name), std::move(value));
  return *this;
}

// Filters are case-sensitive, so a letter of any case is a "?". So is punctuation, which then
// needs no escape.
std::string pattern_for(std::string_view text, LetterCase letters) {
  constexpr std::size_t longest_value = 255;
  std::string pattern;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) > '~') {
      if (!pattern.ends_with('*')) pattern += '*';
    } else if (text::is_letter(c) ? letters == LetterCase::exact
                                  : std::string_view("0123456789-_./").contains(c)) {
      pattern += c;
    } else {
      pattern += '?';
    }
  }
  if (pattern.size() > longest_value) pattern.replace(longest_value - 1, pattern.size(), "*");
  return pattern;
}

bool is_id(std::string_view text, std::string_view prefix) {
  if (!text.starts_with(prefix) || !text.substr(prefix.size()).starts_with('-')) return false;
  const auto digits = text.substr(prefix.size() + 1);
  return (digits.size() == 8 || digits.size() == 17) &&
         digits.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Tags tags_of(xml::Element resource) {
  Tags tags;
  for (const auto tag : resource["tagSet"].items()) tags[tag["key"].text()] = tag["value"].text();
  return tags;
}

std::string tag_value(const Tags& tags, const std::string& key) {
  const auto found = tags.find(key);
  return found == tags.end() ? "" : found->second;
}

}  // namespace davit::ec2
