#pragma once

#include <concepts>
#include <optional>
#include <ostream>
#include <string_view>
#include <type_traits>

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <gtest/gtest.h>

#include <davit/core/time.hpp>

namespace davit::detail::printing {

/// As GoogleTest would, but for times, which it prints as bytes.
template <class T>
void print(std::ostream& out, const T& value) {
  if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, std::chrono::seconds>) {
    out << format_duration(value);
  } else if constexpr (std::is_same_v<T, TimePoint>) {
    out << format_duration(value.time_since_epoch());
  } else if constexpr (std::is_same_v<T, WallTime>) {
    out << format_timestamp(value);
  } else {
    out << ::testing::PrintToString(value);
  }
}

template <class T>
void print(std::ostream& out, const std::optional<T>& value) {
  if (value) {
    printing::print(out, *value);
  } else {
    out << "none";
  }
}

/// Prints `Type{name: value, name: value}`.
class Record {
 public:
  Record(std::ostream& out, std::string_view type) : out_(out) { out_ << type << '{'; }
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;
  ~Record() { out_ << '}'; }

  template <class T>
  void field(std::string_view name, const T& value) {
    out_ << separator_ << name << ": ";
    printing::print(out_, value);
    separator_ = ", ";
  }

 private:
  std::ostream& out_;
  std::string_view separator_;
};

/// `Outer`, whose members are not looked up until `T` is known: it may be incomplete until then.
template <class Outer, class T>
struct Deferred {
  using type = Outer;
};

}  // namespace davit::detail::printing

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define DAVIT_DETAIL_PRINT_EACH(step, ...) \
  BOOST_PP_SEQ_FOR_EACH(step, ~, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

#define DAVIT_DETAIL_PRINT_FIELD(r, unused, name) \
  record.field(BOOST_PP_STRINGIZE(name), value.name);
#define DAVIT_DETAIL_PRINT_FIELDS(type_name, ...)                  \
  void PrintTo(const T& value, std::ostream* out) {                \
    ::davit::detail::printing::Record record(*out, type_name);     \
    DAVIT_DETAIL_PRINT_EACH(DAVIT_DETAIL_PRINT_FIELD, __VA_ARGS__) \
  }

#define DAVIT_DETAIL_PRINT_CASE(r, unused, name) \
  case T::name:                                  \
    *out << BOOST_PP_STRINGIZE(name);            \
    return;
#define DAVIT_DETAIL_PRINT_CASES(...)                               \
  void PrintTo(const T& value, std::ostream* out) {                 \
    switch (value) {                                                \
      DAVIT_DETAIL_PRINT_EACH(DAVIT_DETAIL_PRINT_CASE, __VA_ARGS__) \
      default:                                                      \
        *out << static_cast<int>(value);                            \
    }                                                               \
  }

#define DAVIT_DETAIL_PRINT_FOR_INNER(Outer, Inner) \
  template <class T>                               \
    requires std::same_as<T, typename ::davit::detail::printing::Deferred<Outer, T>::type::Inner>

#define DAVIT_DETAIL_PRINT_STRUCT(Type, ...) \
  struct Type;                               \
  template <std::same_as<Type> T>            \
  DAVIT_DETAIL_PRINT_FIELDS(#Type, __VA_ARGS__)

#define DAVIT_DETAIL_PRINT_ENUM(Type, ...) \
  enum class Type;                         \
  template <std::same_as<Type> T>          \
  DAVIT_DETAIL_PRINT_CASES(__VA_ARGS__)

#define DAVIT_DETAIL_PRINT_INNER_STRUCT(Outer, Inner, ...) \
  DAVIT_DETAIL_PRINT_FOR_INNER(Outer, Inner)               \
  DAVIT_DETAIL_PRINT_FIELDS(#Outer "::" #Inner, __VA_ARGS__)

#define DAVIT_DETAIL_PRINT_INNER_ENUM(Outer, Inner, ...) \
  DAVIT_DETAIL_PRINT_FOR_INNER(Outer, Inner) DAVIT_DETAIL_PRINT_CASES(__VA_ARGS__)

/// For a class that one of its methods sums up.
#define DAVIT_DETAIL_PRINT_AS(Type, method)                 \
  template <std::same_as<Type> T>                           \
  void PrintTo(const T& value, std::ostream* out) {         \
    ::davit::detail::printing::print(*out, value.method()); \
  }
// NOLINTEND(bugprone-macro-parentheses)
