#include "decision.hpp"

#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace davit::service {
namespace {

std::vector<Observation> every_observation() {
  std::vector<Observation> all;
  for (int phase = 0; phase <= std::to_underlying(Phase::gone); ++phase) {
    for (int intent = 0; intent <= std::to_underlying(Intent::abandon); ++intent) {
      for (int drift = 0; drift <= std::to_underlying(SpecDrift::credentials); ++drift) {
        for (unsigned flags = 0; flags < 256; ++flags) {
          const auto flag = [flags](unsigned bit) { return (flags >> bit) % 2 == 1; };
          all.push_back({.phase = static_cast<Phase>(phase),
                         .intent = static_cast<Intent>(intent),
                         .drift = static_cast<SpecDrift>(drift),
                         .due = flag(0),
                         .throttled = flag(1),
                         .has_bindings = flag(2),
                         .read_only = flag(3),
                         .may_be_in_use = flag(4),
                         .may_have_leftovers = flag(5),
                         .check_due = flag(6),
                         .lost = flag(7)});
        }
      }
    }
  }
  return all;
}

/// The first rule that the action breaks, if any.
std::string_view broken_rule(const Observation& seen, Action action) {
  using enum Action;
  const bool removes = action == remove || action == remove_leftovers;
  const bool holds_nothing = seen.phase == Phase::pending || seen.phase == Phase::failed;
  const bool awaits = seen.phase == phases_of(work_of(seen.phase)).awaited;
  const bool left_alone = seen.intent == Intent::leave_alone || seen.intent == Intent::abandon;
  const std::initializer_list<std::pair<bool, std::string_view>> rules{
      {removes && seen.intent != Intent::remove, "deletes what is wanted"},
      {removes && seen.has_bindings, "deprovisions before the bindings are gone"},
      {action == mitigate && seen.intent == Intent::keep && seen.may_be_in_use, "may destroy data"},
      {(action == create || action == update) && seen.intent != Intent::keep, "makes the unwanted"},
      {(action == create || action == update) && seen.drift == SpecDrift::refused,
       "repeats a refusal"},
      {action == release && seen.intent != Intent::remove, "releases what is wanted"},
      {action == release && seen.phase != Phase::gone &&
           (!holds_nothing || seen.may_have_leftovers),
       "may leak"},
      {action == abandon && seen.intent != Intent::abandon, "abandons unasked"},
      {changes_broker(action) && seen.read_only, "changes what is another cluster's"},
      {changes_broker(action) && awaits, "overtakes an operation"},
      {calls_broker(action) && (seen.throttled || left_alone), "calls when it must not"},
      {action == poll && !seen.due, "polls early"},
      {seen.phase == Phase::ready && seen.lost && seen.intent == Intent::keep &&
           calls_broker(action) && action != verify,
       "may make a lost resource again"},
      {action == wait && seen.due && !seen.throttled && seen.intent == Intent::remove,
       "holds up a deletion"}};
  for (const auto& [broken, rule] : rules) {
    if (broken) return rule;
  }
  return {};
}

TEST(Decide, BreaksNoRuleInAnyState) {
  for (const auto& seen : every_observation()) {
    const auto action = decide(seen);
    ASSERT_EQ(broken_rule(seen, action), "")
        << to_string(action) << " in " << to_string(seen.phase);
    ASSERT_EQ(parse_phase(to_string(seen.phase)), seen.phase);
  }
}

}  // namespace
}  // namespace davit::service
