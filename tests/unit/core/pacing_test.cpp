#include <limits>
#include <set>

#include <davit/core/backoff.hpp>
#include <davit/core/rate_limiter.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

TEST(Backoffs, DoubleUpToTheLimit) {
  const auto random = make_seeded_random(1);
  const Backoff backoff{.first = 1s, .limit = 5s, .jitter = 0};
  EXPECT_EQ(backoff.delay(0, *random), 1s);
  EXPECT_EQ(backoff.delay(1, *random), 1s);
  EXPECT_EQ(backoff.delay(3, *random), 4s);
  EXPECT_EQ(backoff.delay(4, *random), 5s);
  EXPECT_EQ(backoff.delay(std::numeric_limits<int>::max(), *random), 5s);
}

TEST(Backoffs, JitterOnlyShortens) {
  const auto random = make_seeded_random(1);
  const Backoff backoff{.first = 10s, .jitter = 0.2};
  std::set<Duration> delays;
  for (int round = 0; round < 100; ++round) delays.insert(backoff.delay(1, *random));
  EXPECT_EQ(delays.size(), 100);
  EXPECT_GE(*delays.begin(), 8s);
  EXPECT_LE(*delays.rbegin(), 10s);
}

TEST(RateLimits, IdleTimeRefillsNoMoreThanTheBurst) {
  Simulation sim;
  RateLimiter limiter(sim.context().clock, {.per_second = 1, .burst = 3});
  sim.run_for(1h);
  for (int call = 0; call < 5; ++call) ASSERT_THAT(sim.run(limiter.wait()), IsOk());
  EXPECT_EQ(sim.elapsed(), 1h + 2s);
}

TEST(RateLimits, ACallerThatGivesUpUsesNoToken) {
  Simulation sim;
  RateLimiter limiter(sim.context().clock, {.per_second = 1});
  ASSERT_THAT(sim.run(limiter.wait()), IsOk());
  EXPECT_THAT(sim.run(with_deadline(sim.clock(), 100ms, limiter.wait())),
              FailsWith(Code::deadline_exceeded));
  ASSERT_THAT(sim.run(limiter.wait()), IsOk());
  EXPECT_EQ(sim.elapsed(), 1s);
}

TEST(RateLimits, WithNoLimitOnlyTheLongestPauseHolds) {
  Simulation sim;
  RateLimiter limiter(sim.context().clock, {});
  limiter.pause_for(7s);
  limiter.pause_for(1s);
  for (int call = 0; call < 20; ++call) ASSERT_THAT(sim.run(limiter.wait()), IsOk());
  EXPECT_EQ(sim.elapsed(), 7s);
}

TEST(Signals, WakeEveryWaiterAndKeepNoNotification) {
  Simulation sim;
  const Signal signal;
  signal.notify_all();
  const auto first = sim.start(signal.wait());
  auto cancelled = sim.start(signal.wait());
  const auto last = sim.start(signal.wait());
  sim.run_for(1s);
  EXPECT_EQ(first.result(), std::nullopt);
  cancelled.stop();
  signal.notify_all();
  sim.run_due();
  EXPECT_THAT(first.result(), ::testing::Optional(IsOk()));
  EXPECT_THAT(cancelled.result(), ::testing::Optional(FailsWith(Code::cancelled)));
  EXPECT_THAT(last.result(), ::testing::Optional(IsOk()));
}

TEST(Semaphores, APermitIsHeldUntilItsLastCopyGoes) {
  Simulation sim;
  Semaphore semaphore(1);
  auto permit = sim.run(semaphore.acquire()).value();
  auto copy = permit;
  permit.reset();
  EXPECT_EQ(semaphore.in_use(), 1);
  copy.reset();
  EXPECT_EQ(semaphore.in_use(), 0);
}

}  // namespace
}  // namespace davit::testing
