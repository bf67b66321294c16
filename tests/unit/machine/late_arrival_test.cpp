#include "site.hpp"

namespace davit::testing {
namespace {

/// The reply to the first create is lost, and the cloud hides what it made.
class LateArrival : public SiteTest {
 protected:
  void lose_the_first_create(Duration hidden_for) {
    cloud->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
    cloud->behaviour().lag = hidden_for;
    add_cluster();
    start();
    sim.run_for(1s);
    ASSERT_THAT(cloud->instances(), SizeIs(1));
    cloud->behaviour().lag = 0s;
  }

  Handle worker = add_machine("worker");
};

TEST_F(LateArrival, WhatShowsAfterItsMachineHasGoneIsRemoved) {
  lose_the_first_create(20min);
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  ASSERT_THAT(cloud_contents(), ElementsAre("worker", "worker-0"));
  sim.run_for(30min);
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(LateArrival, ADuplicateIsRemovedAlthoughTheRecordedInstanceIsLost) {
  lose_the_first_create(20min);
  ASSERT_TRUE(await_ready(worker));
  ASSERT_THAT(cloud->instances(), SizeIs(2));
  cloud->erase_instance("vm-00002");
  sim.run_for(30min);
  EXPECT_EQ(worker.text("/status/phase"), "Failed");
  EXPECT_THAT(cloud->instances(), IsEmpty());
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(LateArrival, ADuplicateThatOutlivesItsMachineIsRemoved) {
  lose_the_first_create(20min);
  ASSERT_TRUE(await_ready(worker));
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  ASSERT_THAT(cloud->instances(), SizeIs(1));
  sim.run_for(30min);
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(LateArrival, ANewLeaderWhoseClockIsAheadWaitsTheWholeSettleTime) {
  lose_the_first_create(110s);
  harness.options().clock_offset = 1h;
  restart();
  ASSERT_TRUE(await_ready(worker));
  EXPECT_EQ(cloud->count(Operation::create), 1);
}

TEST_F(LateArrival, AnAttemptStoredADayAheadCostsOnlyTheSettleTime) {
  harness.options().clock_offset = 24h;
  cloud->inject({.operation = Operation::create, .kind = Fault::Kind::hang});
  add_cluster();
  start();
  sim.run_for(1s);
  ASSERT_THAT(worker.text("/status/parts/0/lastAttemptTime"), HasSubstr("2030-01-02"));
  harness.options().clock_offset = 0s;
  restart();
  sim.run_for(1min);
  EXPECT_THAT(worker.condition("Ready").message, HasSubstr("until 2030-01-01T00:02:01Z"));
  EXPECT_TRUE(await_reason(worker, "InstanceReady", "InstanceRunning", 70s));
}

}  // namespace
}  // namespace davit::testing
