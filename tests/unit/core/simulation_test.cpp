#include <array>

#include <davit/core/sync.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

TEST(Simulations, AlarmsRingInOrderUpToTheLastInstant) {
  Simulation sim;
  std::string rung;
  const auto at = [&](Duration delay, char name) {
    return sim.clock().call_at(sim.clock().after(delay), [&rung, name] { rung += name; });
  };
  std::array alarms{at(2s, 'c'),  at(1s, 'b'), at(2s, 'd'),
                    at(-1s, 'a'), at(1s, 'x'), at(2s + 1ns, 'y')};
  alarms[4].reset();
  EXPECT_EQ(rung, "");
  sim.run_for(2s);
  EXPECT_EQ(rung, "abcd");
  EXPECT_EQ(format_timestamp(sim.clock().wall_now()), "2030-01-01T00:00:02Z");
}

TEST(Simulations, RunUntilStopsWhenTheConditionHoldsOrAtTheLimit) {
  Simulation sim;
  const auto sleeper = sim.start(sim.clock().sleep_for(10min));
  const auto woke = [&] { return sleeper.result().has_value(); };
  EXPECT_FALSE(sim.run_until(woke, 1min));
  EXPECT_EQ(sim.elapsed(), 1min);
  EXPECT_TRUE(sim.run_until(woke, 1h));
  EXPECT_EQ(sim.elapsed(), 10min);
}

TEST(Simulations, RunUntilIncludesEveryAlarmOfItsLastInstant) {
  Simulation sim;
  const auto first = sim.start(sim.clock().sleep_for(1min));
  const auto second = sim.start(sim.clock().sleep_for(1min));
  EXPECT_TRUE(sim.run_until([&] { return second.result().has_value(); }, 1min));
}

TEST(Simulations, ATaskThatNeverEndsFailsInsteadOfHanging) {
  Simulation sim;
  EXPECT_THAT(sim.run(Signal().wait()), FailsWith(Code::deadline_exceeded, "168h"));
  EXPECT_THAT(sim.run(sim.clock().sleep_for(Duration::max())), FailsWith(Code::deadline_exceeded));
}

TEST(Simulations, ASeedReplays) {
  const auto uuid = [](std::uint64_t seed) { return Simulation(seed).context().random->uuid(); };
  EXPECT_EQ(uuid(5), uuid(5));
  EXPECT_NE(uuid(5), uuid(5 + (1ULL << 32U)));
  EXPECT_THAT(uuid(5), ::testing::MatchesRegex(
                           "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
}

}  // namespace
}  // namespace davit::testing
