#include <algorithm>
#include <ostream>

#include <davit/core/printable.hpp>
#include <davit/core/text.hpp>
#include <davit/kube/crd.hpp>
#include <davit/runtime/conditions.hpp>

namespace davit::runtime {
namespace {

std::string_view status_word(std::optional<bool> status) {
  if (!status) return "Unknown";
  return *status ? "True" : "False";
}

struct StoredCondition {
  DAVIT_STRUCT(StoredCondition);
  std::string DAVIT_FIELD(type, "What the condition is about.", .required = true);
  std::string DAVIT_FIELD(status, "Whether it holds.", .required = true,
                          .values = {"True", "False", "Unknown"});
  std::string DAVIT_FIELD(reason, "The cause, in one word.", .required = true);
  std::string DAVIT_FIELD(message, "The cause, for people.", .omit_empty = false);
  std::int64_t DAVIT_FIELD(observed_generation, "The generation that it is about.") = 0;
  WallTime DAVIT_FIELD(last_transition_time, "When its status last changed.", .required = true,
                       .whole_seconds = true);

  /// Built-in kinds, and other writers, leave some of these out.
  void on_read_error(const Error& /*error*/) {}
};

}  // namespace

void Conditions::set(Condition condition, WallTime now) {
  constexpr std::size_t longest_message = 4096;
  condition.message = text::abbreviate(printable(condition.message, "\n\t"), longest_message);
  // The API keeps whole seconds, and a stored condition must equal the one that was set.
  condition.last_transition_time = std::chrono::floor<std::chrono::seconds>(now);
  const auto old = std::ranges::find(conditions_, condition.type, &Condition::type);
  if (old == conditions_.end()) {
    conditions_.push_back(std::move(condition));
    return;
  }
  if (old->status == condition.status) condition.last_transition_time = old->last_transition_time;
  *old = std::move(condition);
}

void Conditions::remove(std::string_view type) {
  std::erase_if(conditions_, [&](const Condition& condition) { return condition.type == type; });
}

const Condition* Conditions::find(std::string_view type) const {
  const auto found = std::ranges::find(conditions_, type, &Condition::type);
  return found == conditions_.end() ? nullptr : &*found;
}

bool Conditions::is_true(std::string_view type) const {
  const auto* condition = find(type);
  return condition != nullptr && condition->status.value_or(false);
}

Conditions Conditions::from_json(json::View view) {
  Conditions list;
  for (const auto& item : view.items()) {
    auto [type, status, reason, message, generation, time] =
        StoredCondition::from_json(item).value();
    list.conditions_.push_back({std::move(type), text::parse_bool(status), std::move(reason),
                                std::move(message), generation, time});
  }
  return list;
}

json::Array Conditions::to_json() const {
  json::Array items;
  for (const auto& [type, status, reason, message, generation, time] : conditions_) {
    items.push_back(json::to_value(StoredCondition{type, std::string(status_word(status)), reason,
                                                   message, generation, time}));
  }
  return items;
}

json::Object Conditions::json_schema() {
  return {{"description", "What holds of the object, such as whether it is Ready."},
          {"type", "array"},
          {"x-kubernetes-list-type", "map"},
          {"x-kubernetes-list-map-keys", json::Array{"type"}},
          {"items", kube::schema_of<StoredCondition>()}};
}

std::ostream& operator<<(std::ostream& out, const Condition& condition) {
  return out << condition.type << '=' << status_word(condition.status) << ' ' << condition.reason
             << ": " << condition.message;
}

}  // namespace davit::runtime
