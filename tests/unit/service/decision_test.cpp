#include "decision.hpp"

#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace davit::service {
namespace {

std::vector<Observation> every_observation() {
  std::vector<Observation> all;
  for (int phase = 0; phase <= std::to_underlying(Phase::gone); ++phase) {
    for (int wish = 0; wish <= std::to_underlying(Wish::abandon); ++wish) {
      for (int gap = 0; gap <= std::to_underlying(Gap::credentials); ++gap) {
        for (unsigned flags = 0; flags < 256; ++flags) {
          const auto flag = [flags](unsigned bit) { return (flags >> bit) % 2 == 1; };
          all.push_back({.phase = static_cast<Phase>(phase),
                         .wish = static_cast<Wish>(wish),
                         .gap = static_cast<Gap>(gap),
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
  const bool left_alone = seen.wish == Wish::leave_alone || seen.wish == Wish::abandon;
  const std::initializer_list<std::pair<bool, std::string_view>> rules{
      {removes && seen.wish != Wish::remove, "deletes what is wanted"},
      {removes && seen.has_bindings, "deprovisions before the bindings are gone"},
      {action == mitigate && seen.wish == Wish::keep && seen.may_be_in_use, "may destroy data"},
      {(action == create || action == update) && seen.wish != Wish::keep, "makes the unwanted"},
      {(action == create || action == update) && seen.gap == Gap::refused, "repeats a refusal"},
      {action == release && seen.wish != Wish::remove, "releases what is wanted"},
      {action == release && seen.phase != Phase::gone &&
           (!holds_nothing || seen.may_have_leftovers),
       "may leak"},
      {action == abandon && seen.wish != Wish::abandon, "abandons unasked"},
      {changes_broker(action) && seen.read_only, "changes what is another cluster's"},
      {changes_broker(action) && awaits, "overtakes an operation"},
      {calls_broker(action) && (seen.throttled || left_alone), "calls when it must not"},
      {action == poll && !seen.due, "polls early"},
      {seen.phase == Phase::ready && seen.lost && seen.wish == Wish::keep && calls_broker(action) &&
           action != verify,
       "may make a lost resource again"},
      {action == wait && seen.due && !seen.throttled && seen.wish == Wish::remove,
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
