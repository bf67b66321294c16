#include "decision.hpp"

#include <array>

#include <gtest/gtest.h>

namespace davit::service {
namespace {

constexpr std::array all_gaps{Gap::none,    Gap::fresh,      Gap::retry,
                              Gap::refused, Gap::unreadable, Gap::credentials};

/// What is done when a call is due, and when it is not.
struct Choice {
  Action due;
  Action early;
};

constexpr Choice at_once(Action action) { return {.due = action, .early = action}; }
constexpr Choice in_time(Action action) { return {.due = action, .early = Action::wait}; }

struct PhaseRow {
  Phase phase;
  /// By gap.
  std::array<Choice, all_gaps.size()> kept;
  Choice removed;
  Choice removed_with_bindings;
};

constexpr auto by_gap(Choice fresh, Choice retry) {
  return std::array{at_once(Action::rest),
                    fresh,
                    retry,
                    at_once(Action::rest),
                    at_once(Action::wait_for_parameters),
                    in_time(Action::fetch_credentials)};
}

constexpr PhaseRow whatever_the_spec(Phase phase, Choice kept, Choice removed, Choice bound) {
  return {phase, {kept, kept, kept, kept, kept, kept}, removed, bound};
}

constexpr auto decision_table() {
  using enum Action;
  constexpr auto blocked = at_once(wait_for_bindings);
  const auto always = [](Phase phase, Choice choice) {
    return whatever_the_spec(phase, choice, choice, choice);
  };
  return std::to_array<PhaseRow>({
      {Phase::pending, by_gap(at_once(create), in_time(create)), at_once(release),
       at_once(release)},
      {Phase::failed, by_gap(at_once(create), in_time(create)), at_once(release), at_once(release)},
      {Phase::creating, by_gap(in_time(mitigate), in_time(create)), in_time(remove), blocked},
      always(Phase::awaiting_creation, in_time(poll)),
      {Phase::ready, by_gap(at_once(update), in_time(update)), at_once(remove), blocked},
      {Phase::updating, by_gap(in_time(update), in_time(update)), in_time(remove), blocked},
      always(Phase::awaiting_update, in_time(poll)),
      always(Phase::mitigating, in_time(mitigate)),
      always(Phase::awaiting_mitigation, in_time(poll)),
      whatever_the_spec(Phase::deleting, at_once(wait), in_time(remove), blocked),
      always(Phase::awaiting_deletion, in_time(poll)),
      whatever_the_spec(Phase::gone, at_once(wait), at_once(release), at_once(release)),
  });
}

void expect_choice(Observation seen, Choice choice) {
  for (const bool due : {true, false}) {
    seen.due = due;
    EXPECT_EQ(to_string(decide(seen)), to_string(due ? choice.due : choice.early))
        << to_string(seen.phase) << ", wish " << static_cast<int>(seen.wish) << ", gap "
        << static_cast<int>(seen.gap) << ", due " << due << ", bindings " << seen.has_bindings;
  }
}

TEST(Decide, PicksOneActionInEveryState) {
  int rows = 0;
  for (const auto& row : decision_table()) {
    ASSERT_EQ(static_cast<int>(row.phase), rows++);
    EXPECT_EQ(parse_phase(to_string(row.phase)), row.phase);
    for (const auto gap : all_gaps) {
      for (const bool bound : {false, true}) {
        const auto seen = [&](Wish wish) {
          return Observation{.phase = row.phase, .wish = wish, .gap = gap, .has_bindings = bound};
        };
        expect_choice(seen(Wish::keep), row.kept.at(static_cast<std::size_t>(gap)));
        expect_choice(seen(Wish::remove), bound ? row.removed_with_bindings : row.removed);
        expect_choice(seen(Wish::leave_alone), at_once(Action::stand_by));
        expect_choice(seen(Wish::abandon), at_once(Action::abandon));
      }
    }
  }
  EXPECT_EQ(rows, static_cast<int>(Phase::gone) + 1);
}

}  // namespace
}  // namespace davit::service
