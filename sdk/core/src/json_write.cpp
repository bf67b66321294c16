#include <algorithm>
#include <cmath>

#include <boost/json/serialize.hpp>

#include <davit/core/detail/json.hpp>
#include <davit/core/json.hpp>
#include <davit/core/text.hpp>

#include "json_opaque.hpp"

namespace davit::json {
namespace {

bool holds_double(const Value& value) {
  if (const auto* object = value.if_object()) {
    return std::ranges::any_of(*object, holds_double,
                               [](const auto& member) -> const Value& { return member.value(); });
  }
  if (const auto* array = value.if_array()) return std::ranges::any_of(*array, holds_double);
  return value.is_double();
}

std::string spell_double(double real) {
  // JSON has no word for an infinity or a NaN.
  if (!std::isfinite(real)) return "null";
  auto text = fmt::to_string(real);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

/// Boost.JSON would write 0.5 as 5E-1, and knows no opaque value. `line_start` is a line break with
/// the indentation of `value`, or empty for compact text.
std::string spell(const Value& value, const std::string& line_start) {
  const bool compact = line_start.empty();
  if (value.is_double()) return spell_double(value.get_double());
  if (const auto opaque = opaque_text(value)) return std::string(*opaque);
  if (value.is_primitive() || (compact && !holds_double(value))) {
    return boost::json::serialize(value);
  }
  const auto inner = compact ? "" : line_start + "  ";
  std::vector<std::string> parts;
  if (const auto* array = value.if_array()) {
    for (const auto& item : *array) parts.push_back(inner + spell(item, inner));
  } else {
    for (const auto& member : value.get_object()) {
      parts.push_back(inner + spell(member.key(), "") + (compact ? ":" : ": ") +
                      spell(member.value(), inner));
    }
  }
  const auto content = parts.empty() ? "" : text::join(parts, ",") + line_start;
  return value.is_array() ? '[' + content + ']' : '{' + content + '}';
}

}  // namespace

std::string write(const Value& value) {
  auto text = spell(value, "");
  if (!text::is_valid_utf8(text)) text = text::to_valid_utf8(text);
  return text;
}

Object merge_patch_between(const Object& before, const Object& after) {
  Object patch;
  for (const auto& member : before) {
    if (!after.contains(member.key())) patch[member.key()] = nullptr;
  }
  for (const auto& member : after) {
    const auto* old = before.if_contains(member.key());
    if (old != nullptr && *old == member.value()) continue;
    if (old != nullptr && old->is_object() && member.value().is_object()) {
      patch[member.key()] = merge_patch_between(old->get_object(), member.value().get_object());
    } else {
      patch[member.key()] = member.value();
    }
  }
  return patch;
}

}  // namespace davit::json

namespace davit::detail {

std::string write_indented(const json::Value& value) {
  return text::to_valid_utf8(json::spell(value, "\n"));
}

void apply_merge_patch(json::Value& target, const json::Value& patch) {
  if (!patch.is_object()) {
    target = patch;
    return;
  }
  auto& object = target.is_object() ? target.get_object() : target.emplace_object();
  for (const auto& member : patch.get_object()) {
    if (member.value().is_null()) {
      object.erase(member.key());
    } else {
      apply_merge_patch(object[member.key()], member.value());
    }
  }
}

}  // namespace davit::detail
