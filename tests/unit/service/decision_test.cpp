#include <algorithm>
#include <array>
#include <initializer_list>
#include <set>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "record.hpp"

namespace davit::service {
namespace {

constexpr std::array observed_flags{&Observation::due,           &Observation::throttled,
                                    &Observation::has_bindings,  &Observation::read_only,
                                    &Observation::may_be_in_use, &Observation::may_have_leftovers,
                                    &Observation::check_due,     &Observation::lost};

std::vector<Observation> every_observation() {
  std::vector<Observation> all;
  for (int phase = 0; phase <= std::to_underlying(Phase::gone); ++phase) {
    for (const auto intent : {Intent::keep, Intent::remove, Intent::leave_alone}) {
      for (int drift = 0; drift <= std::to_underlying(SpecDrift::credentials); ++drift) {
        all.push_back({.phase = static_cast<Phase>(phase),
                       .intent = intent,
                       .drift = static_cast<SpecDrift>(drift)});
      }
    }
  }
  for (const auto flag : observed_flags) {
    for (auto flipped : std::vector(all)) {
      flipped.*flag = !(flipped.*flag);
      all.push_back(flipped);
    }
  }
  return all;
}

// The properties name actions and phases themselves, so that a fault in `changes_broker` or
// `work_of` cannot hide one in `decide`.
template <class T>
bool one_of(T value, std::initializer_list<T> values) {
  return std::ranges::count(values, value) > 0;
}

bool deletes_resource(Action action) {
  return one_of(action, {Action::remove, Action::remove_leftovers, Action::mitigate});
}

bool may_change(Action action) {
  return deletes_resource(action) ||
         one_of(action, {Action::create, Action::update, Action::check_before_mitigation});
}

bool sends_request(Action action) {
  return may_change(action) ||
         one_of(action, {Action::poll, Action::fetch_credentials, Action::verify});
}

/// `property` must hold wherever `premise` does, which must be somewhere.
template <class Premise, class Property>
void expect_always(Premise premise, Property property) {
  int cases = 0;
  for (const auto& seen : every_observation()) {
    if (!premise(seen)) continue;
    ++cases;
    ASSERT_TRUE(property(decide(seen), seen))
        << to_string(decide(seen)) << " in " << to_string(seen.phase);
  }
  EXPECT_GT(cases, 0);
}

bool is_wanted(const Observation& seen) { return seen.intent == Intent::keep; }
bool is_unwanted(const Observation& seen) { return seen.intent == Intent::remove; }

TEST(Decide, NeverDeletesWhatIsWantedAndMayHoldData) {
  expect_always(is_wanted, [](Action action, const Observation& seen) {
    return action != Action::release &&
           (!deletes_resource(action) || (action == Action::mitigate && !seen.may_be_in_use));
  });
}

TEST(Decide, NeverMakesWhatIsUnwantedRefusedOrLost) {
  expect_always(
      [](const auto& seen) { return !is_wanted(seen) || seen.drift == SpecDrift::refused; },
      [](Action action, const auto&) { return !one_of(action, {Action::create, Action::update}); });
  expect_always(
      [](const auto& seen) { return is_wanted(seen) && seen.phase == Phase::ready && seen.lost; },
      [](Action action, const auto&) {
        return action == Action::verify || !sends_request(action);
      });
}

TEST(Decide, LetsGoOnlyWhenTheBrokerHoldsNothing) {
  expect_always(
      [](const auto& seen) { return decide(seen) == Action::release; },
      [](Action, const Observation& seen) {
        return seen.phase == Phase::gone ||
               (one_of(seen.phase, {Phase::pending, Phase::failed}) && !seen.may_have_leftovers);
      });
}

TEST(Decide, DeprovisionsOnlyAfterTheBindings) {
  expect_always([](const auto& seen) { return seen.has_bindings; },
                [](Action action, const auto&) {
                  return !one_of(action, {Action::remove, Action::remove_leftovers});
                });
}

TEST(Decide, CallsNobodyWhileThrottledOrLeftAlone) {
  expect_always(
      [](const auto& seen) { return seen.throttled || seen.intent == Intent::leave_alone; },
      [](Action action, const auto&) { return !sends_request(action); });
}

TEST(Decide, AHoldStopsEveryChangeAndNothingElse) {
  expect_always([](const auto& seen) { return seen.read_only && !seen.throttled; },
                [](Action action, Observation seen) {
                  seen.read_only = false;
                  return action ==
                         (may_change(decide(seen)) ? Action::wait_for_access : decide(seen));
                });
}

TEST(Decide, OnlyPollsWhileAnOperationRunsAndNeverEarly) {
  expect_always(
      [](const auto& seen) {
        return one_of(seen.phase, {Phase::awaiting_creation, Phase::awaiting_update,
                                   Phase::awaiting_mitigation, Phase::awaiting_deletion});
      },
      [](Action action, const auto& seen) {
        return !sends_request(action) || (action == Action::poll && seen.due);
      });
}

TEST(Decide, ADeletionThatNothingHoldsUpMovesOnWhateverTheSpec) {
  expect_always(
      [](const auto& seen) {
        return is_unwanted(seen) && seen.due && !seen.throttled && !seen.read_only &&
               !seen.has_bindings;
      },
      [](Action action, Observation seen) {
        seen.drift = SpecDrift::none;
        return action == decide(seen) &&
               (deletes_resource(action) || one_of(action, {Action::poll, Action::release}));
      });
}

TEST(Decide, ReachesEveryActionAndReadsEveryPhaseBack) {
  std::set<Action> reached;
  for (const auto& seen : every_observation()) {
    reached.insert(decide(seen));
  }
  for (int at = 0; at <= std::to_underlying(Phase::gone); ++at) {
    const Record record{.phase = static_cast<Phase>(at), .object_uid = "uid"};
    const auto stored = json::Document::parse(json::write(record.to_json())).value();
    EXPECT_EQ(Record::from_json(stored.root()), record);
  }
  EXPECT_EQ(std::ssize(reached), std::to_underlying(Action::release) + 1);
}

}  // namespace
}  // namespace davit::service
