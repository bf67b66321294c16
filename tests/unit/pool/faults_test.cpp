#include "fixture.hpp"

namespace davit::testing {
namespace {

using Faults = PoolTest;
using Kind = ApiFault::Kind;

const ApiMatch creates{.verb = "create", .resource = "machines"};
const ApiMatch deletes{.verb = "delete", .resource = "machines"};

TEST_F(Faults, AStaleCacheAndRestartsMakeAndDeleteNoneTooMany) {
  add_ready_pool(3);
  server.set_watch_delay(15s);
  scale(5);
  for (int round = 0; round < 60; ++round) {
    if (round == 10) set_flavor("large");
    if (round % 3 == 0) harness.restart();
    harness.run_for(round == 9 ? 3min : 17s);
    if (round == 9) restart_counts();
  }
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(counts.created, 5);
  EXPECT_EQ(counts.deleted, 5);
  EXPECT_EQ(counts.most, 6);
  EXPECT_EQ(counts.fewest_available, 5);
}

TEST_F(Faults, TheMachineThatTheAutoscalerMarksGoesThoughTheCacheLacksTheMark) {
  add_ready_pool(3);
  for (const auto& marked : {names().at(0), names().at(2)}) {
    server.set_watch_delay(30s);
    annotate(marked, pool::delete_annotation);
    server.set_watch_delay({});
    scale(static_cast<int>(names().size()) - 1);
    ASSERT_TRUE(becomes("Ready"));
    EXPECT_THAT(names(), Not(Contains(marked)));
  }
}

TEST_F(Faults, LostRepliesAndErrorsCostNoMachine) {
  add_ready_pool(2);
  for (const auto& match : {creates, deletes}) {
    server.inject({.match = match, .kind = Kind::lose_reply, .times = 2});
    server.inject({.match = match, .skip = 1, .times = 2});
  }
  server.inject(
      {.match = {.resource = "machinedeployments/status"}, .kind = Kind::lose_reply, .times = 9});
  scale(6);
  ASSERT_TRUE(becomes("Ready"));
  scale(1);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(counts.created, 4);
  EXPECT_EQ(counts.deleted, 5);
}

TEST_F(Faults, ARequestThatIsNoLongerWantedIsWaitedOutAndNotRepeated) {
  add_ready_pool(2);
  for (const auto& [match, size] : {std::pair(creates, 3), std::pair(deletes, 1)}) {
    server.clear_calls();
    server.inject({.match = match, .kind = Kind::hang});
    scale(size);
    ASSERT_TRUE(harness.run_until([&] { return server.count(match) == 1; }));
    harness.restart();
    scale(2);
    harness.run_for(50s);
    const auto waiting = read(deployment_resource, "web");
    EXPECT_TRUE(waiting.root()["status"]["step"].exists());
    harness.run_for(20s);
    const auto over = read(deployment_resource, "web");
    EXPECT_FALSE(over.root()["status"]["step"].exists());
  }
  EXPECT_EQ(counts.created + counts.deleted, 0);
}

TEST_F(Faults, ARefusedCreateIsReportedAndBacksOff) {
  server.inject({.match = creates, .status = 403, .times = ApiFault::always});
  add_pool(50);
  harness.run_for(1h);
  EXPECT_EQ(state().reason, "ReconcileError");
  EXPECT_LT(server.count(creates), 50);
  scale(0);
  EXPECT_TRUE(becomes("Ready", 5s));
}

TEST_F(Faults, AWriteThatConflictsIsRetriedWithoutAWarning) {
  add_ready_pool(2);
  const ApiMatch patches{.verb = "patch", .resource = "machinesets"};
  server.clear_calls();
  server.inject({.match = patches, .status = 409, .times = ApiFault::always});
  scale(3);
  harness.run_for(10s);
  EXPECT_GT(server.count(patches), 1);
  server.clear_faults();
  ASSERT_TRUE(harness.run_until([&] { return available == 3; }));
  EXPECT_THAT(sim.logs(), Not(HasSubstr("ReconcileError")));
}

TEST_F(Faults, AfterARestoreOfEtcdTheSameMachinesFindTheirInstances) {
  add_ready_pool(2);
  const auto snapshot = server.snapshot();
  scale(4);
  ASSERT_TRUE(becomes("Ready"));
  const auto before = count_by(&SeenMachine::provider_id);
  server.restore(snapshot);
  harness.run_for(3min);
  scale(4);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(count_by(&SeenMachine::provider_id), before);
  EXPECT_EQ(cloud.count(fake::Operation::create), 4);
}

TEST_F(Faults, ADryRunChangesNothing) {
  harness.options().client.dry_run = true;
  add_pool(2);
  harness.run_for(1min);
  EXPECT_THAT(sets(), IsEmpty());
  EXPECT_THAT(sim.logs(), HasSubstr("dry run: would apply"));
}

}  // namespace
}  // namespace davit::testing
