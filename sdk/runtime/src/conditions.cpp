#include <algorithm>
#include <ostream>

#include <davit/core/printable.hpp>
#include <davit/core/text.hpp>
#include <davit/runtime/conditions.hpp>

namespace davit::runtime {
namespace {

std::string_view status_word(std::optional<bool> status) {
  if (!status) return "Unknown";
  return *status ? "True" : "False";
}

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
    list.conditions_.push_back(
        {.type = item["type"].text(),
         .status = text::parse_bool(item["status"].text()),
         .reason = item["reason"].text(),
         .message = item["message"].text(),
         .observed_generation = item["observedGeneration"].as_int().value_or(0),
         .last_transition_time =
             parse_timestamp(item["lastTransitionTime"].text()).value_or(WallTime())});
  }
  return list;
}

json::Array Conditions::to_json() const {
  json::Array items;
  for (const auto& condition : conditions_) {
    json::Object item{{"type", condition.type},
                      {"status", status_word(condition.status)},
                      {"reason", condition.reason},
                      {"message", condition.message},
                      {"lastTransitionTime", format_timestamp(condition.last_transition_time)}};
    if (condition.observed_generation != 0) {
      item["observedGeneration"] = condition.observed_generation;
    }
    items.emplace_back(std::move(item));
  }
  return items;
}

std::ostream& operator<<(std::ostream& out, const Condition& condition) {
  return out << condition.type << '=' << status_word(condition.status) << ' ' << condition.reason
             << ": " << condition.message;
}

}  // namespace davit::runtime
