#include <algorithm>
#include <functional>

#include <davit/kit/yaml.hpp>

namespace davit::kit::yaml {

const Node& Node::operator[](std::string_view name) const {
  static const Node missing;
  if (kind != Kind::map) return missing;
  auto found = std::ranges::find(children, name, &Node::key);
  if (found != children.end()) return *found;
  found = std::ranges::find_if(children, [&](const Node& one) { return same_key(one.key, name); });
  return found == children.end() ? missing : *found;
}

Result<void> Node::expect(Kind expected) const {
  if (kind == expected || is_null()) return ok();
  // After a colon, such a space turns a whole "key: value" into text.
  if (!quoted) DAVIT_CHECK(check_plain_spaces(text, place));
  if (expected == Kind::map) return fail_at(place, "expected indented 'key: value' lines");
  if (expected == Kind::list) return fail_at(place, "expected a list, with '- ' before each item");
  return fail_at(place, "expected one value; check the indentation, or quote the value");
}

Result<std::string> Node::as_text() const {
  DAVIT_CHECK(expect(Kind::scalar));
  if (is_null()) return std::string();
  if (!quoted) DAVIT_CHECK(check_unquoted(text, place));
  return text;
}

Result<bool> Node::as_switch() const {
  if (is_null()) return false;
  if (const auto value = parse_switch(text)) return *value;
  return fail_at(place, "expected true or false");
}

Result<void> Node::check_keys(std::initializer_list<std::string_view> known,
                              Warnings& warnings) const {
  DAVIT_CHECK(expect(Kind::map));
  for (const auto& child : children) {
    const auto* name = std::ranges::find_if(known, std::bind_front(same_key, child.key));
    if (name == known.end()) {
      warnings.push_back(unknown_name_warning(child.place, "key", child.key, !child.is_null()));
    } else if (const auto& used = (*this)[*name]; &used != &child) {
      warnings.push_back(
          say_at(child.place, "'{}' repeats line {}; keep one", *name, used.place.line));
    }
  }
  return ok();
}

}  // namespace davit::kit::yaml
