#include <algorithm>

#include <fmt/ranges.h>

#include <davit/core/detail/type_table.hpp>

namespace davit::json::detail {
namespace {

using Kind = Type::Kind;

constexpr Options no_options;

const Options& item_options(const Options& options) {
  if (options.items != nullptr) return *options.items;
  return options.like != nullptr ? item_options(*options.like) : no_options;
}

std::string to_camel_case(std::string_view name, bool capital) {
  std::string result;
  for (const char c : name) {
    if (c != '_') result += capital ? text::as_upper(c) : c;
    capital = c == '_';
  }
  return result;
}

std::string json_name(const Field& field, const Options& of_struct) {
  if (!field.options.name.empty()) return std::string(field.options.name);
  auto name = field.name.substr(field.name.rfind('.') + 1);
  if (name.ends_with('_')) name.pop_back();
  return of_struct.snake_case ? name : to_camel_case(name, false);
}

bool has_field(const Type& type, std::string_view name) {
  if (type.kind == Kind::optional) return has_field(type.element(), name);
  return std::ranges::any_of(type.fields, [&](const Field& field) {
    return field.options.inlined ? has_field(field.type, name) : field.name == name;
  });
}

template <class T>
bool is_within(T value, const Options& options, Bounds<T> Options::* which) {
  const auto& [min, max] = options.*which;
  return value >= min.value_or(value) && value <= max.value_or(value) &&
         (options.like == nullptr || is_within(value, *options.like, which));
}

template <class T, class Spell>
std::string describe_bounds(const Bounds<T>& bounds, Spell spell) {
  const auto& [min, max] = bounds;
  if (min && max) return fmt::format(" from {} to {}", spell(*min), spell(*max));
  if (min) return fmt::format(" of at least {}", spell(*min));
  return max ? fmt::format(" of at most {}", spell(*max)) : "";
}

template <class T>
const Bounds<T>& nearest(const Options& options, Bounds<T> Options::* which) {
  const auto& own = options.*which;
  return own.min || own.max || options.like == nullptr ? own : nearest(*options.like, which);
}

/// Where a value is. It becomes text only for an error.
struct Path {
  const Path* parent = nullptr;
  std::string_view key;
  std::optional<std::size_t> index;

  [[nodiscard]] std::string to_string() const {
    const auto before = parent != nullptr ? parent->to_string() : "";
    if (index) return fmt::format("{}[{}]", before, *index);
    return fmt::format("{}{}{}", before, before.empty() ? "" : ".", key);
  }

  [[nodiscard]] Result<void> blame(Result<void> outcome) const {
    return outcome || parent == nullptr ? outcome : fail(outcome.error().within(to_string()));
  }

  [[nodiscard]] Result<void> refuse(std::string_view why) const {
    return blame(fail(Code::invalid_argument, "{}", why));
  }
};

void keep_first(Result<void>& first, Result<void> next) {
  if (first && !next) first = std::move(next);
}

Result<void> read_number(const Type& type, const Options& options, void* target, View view) {
  const auto real = view.as_double();
  const auto whole = view.as_int();
  const bool integer = type.kind == Kind::integer;
  if (!real || (integer && !whole) || !is_within(*real, options, &Options::range)) {
    return fail(Code::invalid_argument, "expected a {}number{}", integer ? "whole " : "",
                describe_bounds(nearest(options, &Options::range), std::identity()));
  }
  if (!integer) as<double>(target) = *real;
  if (!integer || type.set(target, whole.value_or(0))) return ok();
  return fail(Code::invalid_argument, "the number is out of range");
}

/// Only a word that should be one of a list is quoted, since other text may be secret.
Result<void> read_text(const Type& type, const Options& options, void* target, View view) {
  const auto given = view.as_string();
  if (!given) return fail(Code::invalid_argument, "expected a string");
  if (type.kind == Kind::secret) {
    as<Secret>(target) = Secret(std::string(*given));
    return ok();
  }
  auto allowed = allowed_values(type, options);
  const auto found = std::ranges::find(allowed, *given);
  if (!allowed.empty() && found == allowed.end()) {
    std::erase(allowed, "");
    return fail(Code::invalid_argument, "expected one of {}, not '{}'", fmt::join(allowed, ", "),
                text::abbreviate(*given, text::max_label_length));
  }
  if (type.kind == Kind::string) {
    as<std::string>(target) = *given;
  } else {
    type.set(target, type.enumerators.at(found - allowed.begin()).second);
  }
  return ok();
}

Result<void> read_leaf(const Type& type, const Options& options, void* target, View view) {
  if (type.kind == Kind::custom) return type.read(target, view);
  if (type.kind == Kind::integer || type.kind == Kind::number) {
    return read_number(type, options, target, view);
  }
  if (type.kind == Kind::boolean) {
    const auto flag = view.as_bool();
    if (!flag) return fail(Code::invalid_argument, "expected true or false");
    as<bool>(target) = *flag;
  } else if (type.kind == Kind::time) {
    // Go writes its zero time for one that is unset.
    const auto given = view.text();
    const auto time = given == "0001-01-01T00:00:00Z" ? WallTime() : parse_timestamp(given);
    if (!time) return fail(Code::invalid_argument, "expected an RFC 3339 time from 1970 to 2200");
    as<WallTime>(target) = *time;
  } else if (type.kind == Kind::duration) {
    const auto span = parse_duration(view.text());
    if (!span || !is_within(*span, options, &Options::duration)) {
      return fail(Code::invalid_argument, "{}", expectation(nearest(options, &Options::duration)));
    }
    if (!type.set(target, span->count())) return fail(Code::invalid_argument, "it is too precise");
  } else {
    return read_text(type, options, target, view);
  }
  return ok();
}

Result<void> read_value(const Type& type, const Options& options, void* target, View view,
                        const Path& path);

Result<void> read_struct(const Type& type, void* target, View view, const Path& path) {
  Result<void> first;
  if (view.exists() && !view.is_object()) first = path.refuse("expected an object");
  for (const auto& field : type.fields) {
    const Path place{&path, field.name};
    if (field.options.inlined && field.type.kind == Kind::structure) {
      // Not reset first: it may be a base that holds fields which were read already.
      keep_first(first, read_struct(field.type, field.in(target), view, path));
    } else if (field.options.inlined) {
      const auto is_its = [&](const auto& member) { return has_field(field.type, member.first); };
      if (std::ranges::none_of(view.members(), is_its)) continue;
      keep_first(first, read_value(field.type, field.options, field.in(target), view, path));
    } else if (const auto member = view[field.name]; member.exists()) {
      keep_first(first, read_value(field.type, field.options, field.in(target), member, place));
    } else if (field.required) {
      keep_first(first, place.refuse("it is required"));
    }
  }
  for (const auto& member : (type.options->strict ? view : View()).members()) {
    const Path place{&path, member.first};
    if (!has_field(type, member.first)) keep_first(first, place.refuse("there is no such field"));
    if (!member.second.exists()) keep_first(first, place.refuse("it is null"));
  }
  if (!first && type.on_read_error != nullptr) {
    type.on_read_error(target, std::exchange(first, ok()).error());
  }
  if (type.read != nullptr) keep_first(first, path.blame(type.read(target, view)));
  return first;
}

Result<void> read_value(const Type& type, const Options& options, void* target, View view,
                        const Path& path) {
  if (type.kind != Kind::structure && type.element == nullptr) {
    return path.blame(read_leaf(type, options, target, view));
  }
  if (type.kind == Kind::list && !view.is_array()) return path.refuse("expected a list");
  if (type.kind == Kind::map && !view.is_object()) return path.refuse("expected an object");
  type.reset(target);
  if (type.kind == Kind::structure) return read_struct(type, target, view, path);

  const auto& element = type.element();
  Result<void> first;
  if (type.kind == Kind::optional) {
    if (view.exists()) first = read_value(element, options, type.add(target, {}), view, path);
    if (!first && element.kind != Kind::structure) type.reset(target);
    return first;
  }
  const auto read_item = [&](View item, const Path& place) {
    keep_first(first, read_value(element, item_options(options), type.add(target, place.key), item,
                                 place));
  };
  std::size_t index = 0;
  for (const auto item : view.items()) read_item(item, {.parent = &path, .index = index++});
  for (const auto& [key, item] : view.members()) read_item(item, {&path, key});
  return first;
}

Value write_value(const Type& type, const Options& options, const void* source, bool redact);

Object write_struct(const Type& type, const void* source, bool redact) {
  Object object;
  for (const auto& field : type.fields) {
    auto value =
        write_value(field.type, field.options, field.in(const_cast<void*>(source)), redact);
    // A merge patch would remove an emptied object whole, with the members that we do not model.
    const bool kept = field.required || field.has_default || field.type.kind == Kind::structure;
    if (field.options.inlined) {
      if (const auto* members = value.if_object()) object.insert(members->begin(), members->end());
    } else if (!field.options.omit_empty.value_or(!kept) || value != field.initial) {
      object[field.name] = std::move(value);
    }
  }
  if (type.after_write != nullptr) type.after_write(source, object);
  return object;
}

Value write_container(const Type& type, const Options& options, const void* source, bool redact) {
  Value all;
  if (type.kind == Kind::list) all = Array();
  if (type.kind == Kind::map) all = Object();
  type.for_each(source, [&](std::string_view key, const void* element) {
    const auto& its = type.kind == Kind::optional ? options : item_options(options);
    auto& place = all.is_array()           ? all.get_array().emplace_back(nullptr)
                  : type.kind == Kind::map ? all.get_object()[key]
                                           : all;
    place = write_value(type.element(), its, element, redact);
  });
  return all;
}

Value write_value(const Type& type, const Options& options, const void* source, bool redact) {
  switch (type.kind) {
    case Kind::boolean:
      return as<bool>(source);
    case Kind::number:
      return as<double>(source);
    case Kind::string:
      return Value(as<std::string>(source));
    case Kind::secret: {
      const auto& secret = as<Secret>(source);
      return Value(redact ? secret.redact(secret.reveal()) : secret.reveal());
    }
    case Kind::time:
      return Value((options.whole_seconds ? format_timestamp
                                          : format_timestamp_micros)(as<WallTime>(source)));
    case Kind::duration:
      return Value(format_duration(Duration(type.write(source).as_int64())));
    case Kind::enumeration: {
      auto count = type.write(source);
      const auto names = allowed_values(type, options);
      for (std::size_t at = 0; at < names.size(); ++at) {
        if (type.enumerators.at(at).second == count.as_int64()) return Value(names[at]);
      }
      return count;
    }
    case Kind::optional:
    case Kind::list:
    case Kind::map:
      return write_container(type, options, source, redact);
    case Kind::structure:
      return write_struct(type, source, redact);
    case Kind::integer:
    case Kind::custom:
      return type.write(source);
  }
  std::unreachable();
}

}  // namespace

const Type* complete(Type type) {
  for (auto& [name, value] : type.enumerators) name = to_camel_case(name, true);
  for (auto& field : type.fields) {
    const auto& options = field.options;
    field.name = json_name(field, *type.options);
    field.initial =
        write_value(field.type, options, field.in(const_cast<void*>(type.fresh)), false);
    field.required =
        options.required.value_or(std::ranges::any_of(field.type.fields, &Field::required));
    const bool is_zero = field.type.kind != Kind::enumeration &&
                         field.initial == write_value(field.type, options, field.type.fresh, false);
    field.has_default = options.schema_default.value_or(!field.required && !is_zero);
  }
  return new Type(std::move(type));
}

Result<void> read(const Type& type, void* target, View view) {
  return read_value(type, no_options, target, view, {});
}

Value write(const Type& type, const void* source, bool redact) {
  return write_value(type, no_options, source, redact);
}

std::vector<std::string_view> allowed_values(const Type& type, const Options& options) {
  if (options.values.size() > 0) return options.values;
  if (options.like != nullptr) return allowed_values(type, *options.like);
  std::vector<std::string_view> names;
  for (const auto& [name, value] : type.enumerators) names.emplace_back(name);
  return names;
}

std::string brief(Duration duration) {
  return text::replace_all(text::replace_all(format_duration(duration), "m0s", "m"), "h0m", "h");
}

std::string expectation(const Bounds<Duration>& bounds) {
  const auto range = describe_bounds(bounds, brief);
  return "expected a duration" + (range.empty() ? " such as 90s or 1h30m" : range);
}

}  // namespace davit::json::detail
