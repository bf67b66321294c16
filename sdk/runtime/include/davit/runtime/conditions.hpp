#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/core/time.hpp>

namespace davit::runtime {

/// Kubernetes's standard condition.
struct Condition {
  std::string type;
  /// Empty for "Unknown".
  std::optional<bool> status;
  /// One word in CamelCase, which the API requires.
  std::string reason;
  std::string message;
  std::int64_t observed_generation = 0;
  /// When `status` last flipped, which says nothing of when its reason began.
  WallTime last_transition_time;

  friend bool operator==(const Condition&, const Condition&) = default;
};

/// The `conditions` list of a status.
class Conditions {
 public:
  /// Adds or replaces the condition of that type. Its transition time becomes `now` only if it is
  /// new or its status flips, and its message is cut to 4,096 bytes.
  void set(Condition condition, WallTime now);
  void remove(std::string_view type);

  /// Null if there is none.
  [[nodiscard]] const Condition* find(std::string_view type) const;
  [[nodiscard]] bool is_true(std::string_view type) const;
  [[nodiscard]] const std::vector<Condition>& all() const { return conditions_; }

  static Conditions from_json(json::View view);
  [[nodiscard]] json::Array to_json() const;
  static json::Object json_schema();

  friend bool operator==(const Conditions&, const Conditions&) = default;

 private:
  std::vector<Condition> conditions_;
};

std::ostream& operator<<(std::ostream& out, const Condition& condition);

}  // namespace davit::runtime
