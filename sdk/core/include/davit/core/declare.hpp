#pragma once

#include <ostream>

#include <boost/describe/enum.hpp>

#include <davit/core/detail/type_table.hpp>

/// Declares a struct once, for its JSON, its `==`, its printer and its part of a CRD:
///
///     struct Pool {
///       DAVIT_STRUCT(Pool);
///       std::string DAVIT_FIELD(image, "What to boot.", .required = true);
///       int DAVIT_FIELD(replicas, "How many to run.", .range = {.min = 0}) = 1;
///     };
///
/// Declare it outside any function. It stays an aggregate, and may have other members.
/// `json::Options` lists the options.
///
/// A field is a `bool`, an integer, a `double`, a `std::string`, a `Secret`, a `WallTime`, a
/// duration, an enumeration that Boost.Describe knows, a `json::Value` or `json::Object`, a
/// declared struct, or an optional, vector or map of these. It may also be of a type with
/// `from_json` and `to_json`, and perhaps `static json::Object json_schema()`, or with `parse` and
/// `to_string`. A duration is spelled as in Go, and a time in RFC 3339.
///
/// A struct may have these methods:
/// - `void on_read_error(const Error&)` takes the first fault in its fields, which then fails
///   nothing. A field that cannot be read keeps its initial value.
/// - `Result<void> after_read(json::View)` checks the fields together, or derives other members.
/// - `void after_write(json::Object&) const` amends what is written.
namespace davit::json {

/// What is missing or null keeps its initial value. An error names the field's path.
template <class T>
Result<T> read(View view) {
  auto value = T();
  DAVIT_CHECK(detail::read(detail::type_of<T>(), &value, view));
  return value;
}

template <class T>
Value to_value(const T& value) {
  return detail::write(detail::type_of<T>(), &value);
}

/// A time as a field keeps it, so that it reads back equal.
inline WallTime storable(WallTime time) {
  return std::chrono::floor<std::chrono::microseconds>(time);
}

}  // namespace davit::json

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types

/// `DAVIT_STRUCT(Type, description, options...);` starts the struct. Only `Type` is needed.
// All are templates, so a file pays only for those that it calls.
#define DAVIT_STRUCT(Type, ...)                                                               \
  template <class DavitSelf = Type>                                                           \
  static ::davit::Result<DavitSelf> from_json(::davit::json::View davit_view) {               \
    return ::davit::json::read<DavitSelf>(davit_view);                                        \
  }                                                                                           \
  template <class DavitSelf = Type>                                                           \
  [[nodiscard]] ::davit::json::Object to_json() const {                                       \
    return ::davit::json::to_value<DavitSelf>(*this).as_object();                             \
  }                                                                                           \
  template <::std::same_as<Type> DavitSelf>                                                   \
  friend ::std::ostream& operator<<(::std::ostream& davit_out, const DavitSelf& davit_self) { \
    const auto& davit_type = ::davit::json::detail::type_of<DavitSelf>();                     \
    return davit_out << ::davit::json::write(                                                 \
               ::davit::json::detail::write(davit_type, &davit_self, /*redact=*/true));       \
  }                                                                                           \
  DAVIT_DETAIL_EQUALITY(Type)                                                                 \
  template <class = void>                                                                     \
  static const ::davit::json::Options& davit_options() {                                      \
    static const ::davit::json::Options davit_given{__VA_OPT__(.description = __VA_ARGS__)};  \
    return davit_given;                                                                       \
  }                                                                                           \
  template <class>                                                                            \
  static ::davit::json::detail::Rank<0> davit_fields(::davit::json::detail::Rank<0>,          \
                                                     const void*) {                           \
    return {};                                                                                \
  }                                                                                           \
  using DavitStruct = Type

/// `Type DAVIT_FIELD(member, description, options...) = initial;` declares a member as a field.
/// Only `member` is needed.
#define DAVIT_FIELD(member, ...)                     \
  typedef davit_type_of_##member;                    \
  DAVIT_FIELD_AT(member __VA_OPT__(, ) __VA_ARGS__); \
  davit_type_of_##member member

/// `DAVIT_FIELD_AT(mark.owner, description, options...);` makes a field of a member that is
/// declared elsewhere.
#define DAVIT_FIELD_AT(path, ...)                                      \
  DAVIT_DETAIL_FIELD(#path, static_cast<DavitSelf*>(davit_self)->path, \
                     __VA_OPT__(.description = __VA_ARGS__))

/// `DAVIT_BASE(Base);` includes the fields of a declared base.
#define DAVIT_BASE(Base) \
  DAVIT_DETAIL_FIELD("", static_cast<Base&>(*static_cast<DavitSelf*>(davit_self)), .inlined = true)

#define DAVIT_DETAIL_NEXT_RANK \
  decltype(davit_fields<void>(::davit::json::detail::TopRank(), nullptr))::Next

#define DAVIT_DETAIL_FIELD(spelling, place, ...)                                                   \
  template <class DavitSelf>                                                                       \
  static DAVIT_DETAIL_NEXT_RANK davit_fields(                                                      \
      DAVIT_DETAIL_NEXT_RANK davit_rank, ::std::vector<::davit::json::detail::Field>* davit_all) { \
    davit_fields<DavitSelf>(typename decltype(davit_rank)::Previous(), davit_all);                 \
    static const ::davit::json::Options davit_given{__VA_ARGS__};                                  \
    const auto davit_in = [](void* davit_self) { return &(place); };                               \
    davit_all->push_back(::davit::json::detail::field_at(spelling, davit_given, davit_in));        \
    return davit_rank;                                                                             \
  }                                                                                                \
  static_assert(true)

// A struct that has a member without `==` has none either, which is no mistake.
#if defined(__clang__)
#define DAVIT_DETAIL_EQUALITY(Type)                                                              \
  _Pragma("clang diagnostic push")                                                               \
      _Pragma("clang diagnostic ignored \"-Wdefaulted-function-deleted\"") [[maybe_unused]] bool \
      operator==(const Type&) const = default;                                                   \
  _Pragma("clang diagnostic pop")
#else
#define DAVIT_DETAIL_EQUALITY(Type) bool operator==(const Type&) const = default;
#endif

// NOLINTEND(bugprone-macro-parentheses)
