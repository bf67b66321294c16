#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/describe/enumerators.hpp>
#include <boost/mp11/algorithm.hpp>

#include <davit/core/field_options.hpp>
#include <davit/core/json.hpp>
#include <davit/core/secret.hpp>

// Describes a type at run time, so that ordinary functions can read it, write it and give its
// schema. Not part of the stable API.
namespace davit::json::detail {

struct Type;

struct Field {
  std::string name;
  const Options& options;
  const Type& type;
  void* (*in)(void* object);

  // `complete` sets these.
  Value initial;
  bool required = false;
  bool has_default = false;
};

struct Type {
  enum class Kind {
    boolean,
    integer,
    number,
    string,
    secret,
    time,
    duration,
    enumeration,
    optional,
    list,
    map,
    structure,
    custom,
  };
  using Visitor = std::function<void(std::string_view key, const void* element)>;

  Kind kind = Kind::custom;
  /// A value-initialized one.
  const void* fresh = nullptr;
  void (*reset)(void*) = nullptr;

  // An integer, an enumeration, or a duration in nanoseconds. `set` is false if it does not fit.
  bool (*set)(void*, std::int64_t) = nullptr;
  bool fits_int32 = false;
  bool is_unsigned = false;
  std::vector<std::pair<std::string, std::int64_t>> enumerators;

  // An optional, a list or a map.
  const Type& (*element)() = nullptr;
  void* (*add)(void*, std::string_view key) = nullptr;
  void (*for_each)(const void*, const Visitor&) = nullptr;

  // A struct.
  const Options* options = nullptr;
  std::vector<Field> fields;
  void (*on_read_error)(void*, const Error&) = nullptr;
  void (*after_write)(const void*, Object&) = nullptr;

  /// A custom type's `from_json`, or a struct's `after_read`.
  Result<void> (*read)(void*, View) = nullptr;
  /// A custom type's `to_json`, or the number that `set` takes.
  Value (*write)(const void*) = nullptr;
  Object (*schema)() = nullptr;
};

/// Works out what follows from the names, the options and the initial values.
const Type* complete(Type type);
/// Reads on past a fault, and gives the first.
Result<void> read(const Type& type, void* target, View view);
Value write(const Type& type, const void* source, bool redact = false);
/// What an enumeration or a string may be. Empty for any string.
std::vector<std::string_view> allowed_values(const Type& type, const Options& options);
/// "720h" for "720h0m0s".
std::string brief(Duration duration);
/// "expected a duration from 1s to 720h".
std::string expectation(const Bounds<Duration>& bounds);

/// Numbers a struct's fields: of the overloads declared so far, the highest rank fits best.
template <int N>
struct Rank : Rank<N - 1> {
  using Previous = Rank<N - 1>;
  using Next = Rank<N + 1>;
};
template <>
struct Rank<0> {
  using Next = Rank<1>;
};
using TopRank = Rank<128>;

template <class T>
const Type& type_of();

template <class T>
T& as(void* pointer) {
  return *static_cast<T*>(pointer);
}
template <class T>
const T& as(const void* pointer) {
  return *static_cast<const T*>(pointer);
}

/// `Locate` is a lambda that gives a member's address from its struct's.
template <class Locate>
Field field_at(const char* spelling, const Options& options, Locate locate) {
  return {spelling, options, type_of<std::remove_pointer_t<decltype(locate(nullptr))>>(),
          [](void* object) -> void* { return Locate()(object); }};
}

template <class Member, class Class>
Class class_of(Member Class::*);

template <class T>
void describe_struct(Type& type) {
  type.kind = Type::Kind::structure;
  type.options = &T::davit_options();
  using Last = decltype(T::template davit_fields<T>(TopRank(), nullptr));
  static_assert(!std::same_as<Last, TopRank>, "too many fields: move some to an inlined struct");
  T::template davit_fields<T>(TopRank(), &type.fields);
  // A base's hooks run when the base is read or written.
  if constexpr (requires { requires std::same_as<decltype(class_of(&T::after_read)), T>; }) {
    type.read = [](void* self, View view) -> Result<void> { return as<T>(self).after_read(view); };
  }
  if constexpr (requires { requires std::same_as<decltype(class_of(&T::on_read_error)), T>; }) {
    type.on_read_error = [](void* self, const Error& error) { as<T>(self).on_read_error(error); };
  }
  if constexpr (requires { requires std::same_as<decltype(class_of(&T::after_write)), T>; }) {
    type.after_write = [](const void* self, Object& object) { as<T>(self).after_write(object); };
  }
}

template <class T>
void describe_container(Type& type) {
  constexpr bool is_map = requires { typename T::mapped_type; };
  constexpr bool is_optional = requires(T one) { one.has_value(); };
  if constexpr (is_map) {
    type.kind = Type::Kind::map;
    type.element = &type_of<typename T::mapped_type>;
    type.add = [](void* self, std::string_view key) -> void* {
      return &as<T>(self)[std::string(key)];
    };
    type.for_each = [](const void* self, const Type::Visitor& visit) {
      for (const auto& [key, value] : as<T>(self)) visit(key, &value);
    };
  } else {
    using Element = typename T::value_type;
    type.kind = is_optional ? Type::Kind::optional : Type::Kind::list;
    type.element = &type_of<Element>;
    type.add = [](void* self, std::string_view) -> void* {
      if constexpr (is_optional) {
        return &as<T>(self).emplace(Element());
      } else {
        return &as<T>(self).emplace_back();
      }
    };
    type.for_each = [](const void* self, const Type::Visitor& visit) {
      if constexpr (is_optional) {
        if (const auto& one = as<T>(self)) visit({}, &*one);
      } else {
        for (const auto& one : as<T>(self)) visit({}, &one);
      }
    };
  }
}

template <class T>
void describe_count(Type& type) {
  if constexpr (std::is_enum_v<T>) {
    static_assert(boost::describe::has_describe_enumerators<T>::value,
                  "name the enumerators with BOOST_DESCRIBE_ENUM or BOOST_DEFINE_ENUM_CLASS");
    type.kind = Type::Kind::enumeration;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto one) {
      type.enumerators.emplace_back(one.name, static_cast<std::int64_t>(one.value));
    });
    type.set = [](void* self, std::int64_t count) {
      as<T>(self) = static_cast<T>(count);
      return true;
    };
    type.write = [](const void* self) { return Value(static_cast<std::int64_t>(as<T>(self))); };
  } else if constexpr (std::integral<T>) {
    type.kind = Type::Kind::integer;
    type.fits_int32 = std::in_range<std::int32_t>(std::numeric_limits<T>::max());
    type.is_unsigned = std::is_unsigned_v<T>;
    type.set = [](void* self, std::int64_t count) {
      if (std::in_range<T>(count)) as<T>(self) = static_cast<T>(count);
      return std::in_range<T>(count);
    };
    type.write = [](const void* self) { return Value(as<T>(self)); };
  } else {
    type.kind = Type::Kind::duration;
    type.set = [](void* self, std::int64_t count) {
      const auto span = std::chrono::duration_cast<T>(Duration(count));
      if (span == Duration(count)) as<T>(self) = span;
      return span == Duration(count);
    };
    type.write = [](const void* self) { return Value(Duration(as<T>(self)).count()); };
  }
}

template <class T>
Result<T> read_custom(View view) {
  if constexpr (std::same_as<T, Value>) {
    return view.to_value();
  } else if constexpr (std::same_as<T, Object>) {
    if (!view.is_object()) return fail(Code::invalid_argument, "expected an object");
    return view.to_value().as_object();
  } else if constexpr (requires { T::from_json(view); }) {
    return T::from_json(view);
  } else {
    static_assert(
        requires { T::parse(view.text()); },
        "a field's type needs DAVIT_STRUCT, or from_json and to_json, or parse and to_string");
    if (!view.as_string()) return fail(Code::invalid_argument, "expected a string");
    return T::parse(view.text());
  }
}

template <class T>
void describe_custom(Type& type) {
  type.read = [](void* self, View view) -> Result<void> {
    DAVIT_TRY(as<T>(self), read_custom<T>(view));
    return ok();
  };
  type.write = [](const void* self) -> Value {
    if constexpr (requires { as<T>(self).to_json(); }) {
      return as<T>(self).to_json();
    } else if constexpr (requires { as<T>(self).to_string(); }) {
      return Value(as<T>(self).to_string());
    } else {
      return as<T>(self);
    }
  };
  if constexpr (requires { T::json_schema(); }) type.schema = &T::json_schema;
}

template <class T>
Type describe() {
  using enum Type::Kind;
  Type type{.fresh = new T(), .reset = [](void* self) { as<T>(self) = T(); }};
  if constexpr (std::same_as<T, bool>) {
    type.kind = boolean;
  } else if constexpr (std::same_as<T, double>) {
    type.kind = number;
  } else if constexpr (std::same_as<T, std::string>) {
    type.kind = Type::Kind::string;
  } else if constexpr (std::same_as<T, Secret>) {
    type.kind = secret;
  } else if constexpr (std::same_as<T, WallTime>) {
    type.kind = time;
  } else if constexpr (std::integral<T> || std::is_enum_v<T> || std::convertible_to<T, Duration>) {
    describe_count<T>(type);
  } else if constexpr (requires { requires std::same_as<T, typename T::DavitStruct>; }) {
    describe_struct<T>(type);
  } else if constexpr (
      !std::same_as<T, Object> && !requires { T::from_json(View()); } &&
      requires { typename T::value_type; }) {
    describe_container<T>(type);
  } else {
    describe_custom<T>(type);
  }
  return type;
}

/// Never freed, so that a static object's destructor can still write JSON.
template <class T>
const Type& type_of() {
  static const Type* const type = complete(describe<T>());
  return *type;
}

}  // namespace davit::json::detail
