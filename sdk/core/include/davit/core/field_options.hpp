#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <davit/core/time.hpp>

namespace davit::json {

/// Both ends are included.
template <class T>
struct Bounds {
  std::optional<T> min;
  std::optional<T> max;
};

/// A CEL expression that the API server checks, and what it says if that is false.
struct Rule {
  std::string_view rule;
  std::string_view message;
};

/// What `DAVIT_FIELD` and `DAVIT_STRUCT` take: the description, then the others in alphabetical
/// order. A CRD states all validation. Reading checks `duration`, `range`, `required`, `strict`
/// and `values` too.
struct Options {
  std::string_view description;
  Bounds<Duration> duration;
  /// OpenAPI's, such as "ipv4" or "byte".
  std::string_view format;
  /// It cannot be changed, added or removed once the object exists.
  bool immutable = false;
  /// The fields of this struct stand beside the others, with no object around them.
  bool inlined = false;
  /// For the items of a list, or the values of a map.
  const Options* items = nullptr;
  /// Validation that several fields share.
  const Options* like = nullptr;
  /// The fields that tell a list's items apart.
  std::initializer_list<std::string_view> list_keys;
  /// "set" or "atomic". `list_keys` implies "map".
  std::string_view list_type;
  /// In JSON. By default the member's, in camelCase.
  std::string_view name;
  /// Whether it is left out while it has its initial value. By default it is, unless it is a
  /// struct, is required or has a `schema_default`.
  std::optional<bool> omit_empty;
  std::string_view pattern;
  Bounds<double> range;
  /// By default, only a struct that has a required field is.
  std::optional<bool> required;
  std::initializer_list<Rule> rules;
  /// A JSON merge patch of its schema, for what no option says.
  std::string_view schema;
  /// Whether the CRD states its initial value as the default, which the server then stores. By
  /// default it does for an enumeration, and for any value but zero or empty.
  std::optional<bool> schema_default;
  /// Of a string, a list or a map.
  Bounds<std::int64_t> size;
  /// For a struct: its fields have their members' names, unchanged.
  bool snake_case = false;
  /// For a struct: reading refuses a member that is no field, or is null.
  bool strict = false;
  /// What a string may be. Or the names of an enumeration's values, in order, if they are not its
  /// enumerators in PascalCase.
  std::initializer_list<std::string_view> values;
  /// A time is otherwise written to the microsecond.
  bool whole_seconds = false;
};

}  // namespace davit::json
