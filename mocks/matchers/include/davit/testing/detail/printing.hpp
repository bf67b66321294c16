#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string_view>

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <gtest/gtest.h>

#include <davit/core/time.hpp>

// These types are the standard library's, so GoogleTest would not find a `PrintTo` of ours.
namespace testing::internal {

template <std::intmax_t seconds, std::intmax_t per>
class UniversalPrinter<std::chrono::duration<std::int64_t, std::ratio<seconds, per>>> {
 public:
  static void Print(std::chrono::duration<std::int64_t, std::ratio<seconds, per>> value,
                    std::ostream* out) {
    *out << davit::format_duration(std::chrono::duration_cast<davit::Duration>(value));
  }
};

template <>
class UniversalPrinter<davit::TimePoint> {
 public:
  static void Print(davit::TimePoint value, std::ostream* out) {
    *out << davit::format_duration(value.time_since_epoch());
  }
};

template <>
class UniversalPrinter<davit::WallTime> {
 public:
  static void Print(davit::WallTime value, std::ostream* out) {
    *out << davit::format_timestamp(value);
  }
};

}  // namespace testing::internal

namespace davit::detail::printing {

template <class T>
void print(std::ostream& out, const T& value) {
  out << ::testing::PrintToString(value);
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
#define DAVIT_PRINT_EACH(step, ...) \
  BOOST_PP_SEQ_FOR_EACH(step, ~, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

#define DAVIT_PRINT_FIELD(r, unused, name) record.field(BOOST_PP_STRINGIZE(name), value.name);
#define DAVIT_PRINT_FIELDS(type_name, ...)                     \
  void PrintTo(const T& value, std::ostream* out) {            \
    ::davit::detail::printing::Record record(*out, type_name); \
    DAVIT_PRINT_EACH(DAVIT_PRINT_FIELD, __VA_ARGS__)           \
  }

#define DAVIT_PRINT_CASE(r, unused, name) \
  case T::name:                           \
    *out << BOOST_PP_STRINGIZE(name);     \
    return;
#define DAVIT_PRINT_CASES(...)                        \
  void PrintTo(const T& value, std::ostream* out) {   \
    switch (value) {                                  \
      DAVIT_PRINT_EACH(DAVIT_PRINT_CASE, __VA_ARGS__) \
      default:                                        \
        *out << static_cast<int>(value);              \
    }                                                 \
  }

#define DAVIT_PRINT_FOR_INNER(Outer, Inner) \
  template <class T>                        \
    requires std::same_as<T, typename ::davit::detail::printing::Deferred<Outer, T>::type::Inner>

#define DAVIT_PRINT_STRUCT(Type, ...) \
  struct Type;                        \
  template <std::same_as<Type> T>     \
  DAVIT_PRINT_FIELDS(#Type, __VA_ARGS__)

#define DAVIT_PRINT_ENUM(Type, ...) \
  enum class Type;                  \
  template <std::same_as<Type> T>   \
  DAVIT_PRINT_CASES(__VA_ARGS__)

#define DAVIT_PRINT_INNER_STRUCT(Outer, Inner, ...) \
  DAVIT_PRINT_FOR_INNER(Outer, Inner) DAVIT_PRINT_FIELDS(#Outer "::" #Inner, __VA_ARGS__)

#define DAVIT_PRINT_INNER_ENUM(Outer, Inner, ...) \
  DAVIT_PRINT_FOR_INNER(Outer, Inner) DAVIT_PRINT_CASES(__VA_ARGS__)

/// For a class that one of its methods sums up.
#define DAVIT_PRINT_AS(Type, method)                        \
  template <std::same_as<Type> T>                           \
  void PrintTo(const T& value, std::ostream* out) {         \
    ::davit::detail::printing::print(*out, value.method()); \
  }
// NOLINTEND(bugprone-macro-parentheses)
