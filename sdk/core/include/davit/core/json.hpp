#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

#include <davit/core/result.hpp>

/// JSON is read through `Document` and `View`, with simdjson, and written from Boost.JSON values.
namespace davit::json {

using Value = boost::json::value;
using Object = boost::json::object;
using Array = boost::json::array;

/// Kubernetes stores 10,000 levels, and a list adds a few.
inline constexpr std::size_t max_depth = 10'100;
/// A `View` does not open what lies deeper, so code may walk a document by recursion.
inline constexpr std::size_t max_view_depth = 128;

/// A place in a `Document`, valid while that lives. A place may be missing, so lookups chain:
/// `root["spec"]["providerID"].text()`.
class View {
 public:
  View() = default;

  /// The member `key`; missing if there is none or this is no object.
  View operator[](std::string_view key) const;

  /// False if missing or null.
  [[nodiscard]] bool exists() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_array() const;

  /// Each is empty if the value is missing or of another type.
  [[nodiscard]] std::optional<std::string_view> as_string() const;
  [[nodiscard]] std::optional<std::int64_t> as_int() const;
  [[nodiscard]] std::optional<double> as_double() const;
  [[nodiscard]] std::optional<bool> as_bool() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<View> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, View>> members() const;

  /// A deep copy; null if missing. A number that 64 bits cannot hold, and whatever lies past
  /// `max_view_depth`, become opaque values that `write` gives back as they were read.
  [[nodiscard]] Value to_value() const;

 private:
  friend struct ViewAccess;
  std::array<std::uintptr_t, 2> element_{};
  bool may_be_opaque_ = false;
};

/// Parsed, immutable JSON. Copies share it.
class Document {
 public:
  /// A document whose root is missing.
  Document() = default;

  /// Fails with `Code::bad_reply` if `text` is no JSON or nests deeper than `max_depth`, or has
  /// millions of values. The error quotes nothing from `text`, which may hold secrets. Half a
  /// surrogate pair reads as U+FFFD.
  static Result<Document> parse(std::string_view text);
  /// `parse` for a large text that is no longer needed, which it frees. It reads the text in place
  /// if the string has 64 bytes of spare capacity, and otherwise copies it once to get them.
  static Result<Document> consume(std::string text);

  [[nodiscard]] View root() const&;
  View root() && = delete;

 private:
  struct Storage;
  std::shared_ptr<const Storage> storage_;
};

/// Compact and always valid: a byte that is no UTF-8 becomes U+FFFD.
std::string write(const Value& value);

/// The RFC 7386 merge patch that turns `before` into `after`; empty if they are equal.
Object merge_patch_between(const Object& before, const Object& after);

}  // namespace davit::json
