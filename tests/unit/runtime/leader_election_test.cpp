#include <davit/kube/resources.hpp>

#include "common.hpp"

namespace davit::testing {
namespace {

/// A manager whose only work is to wait, and then to "create".
struct Candidate {
  Candidate(Simulation& sim, const ApiServer& server, const std::string& name, Duration wait)
      : manager(server.client(name), {.leader_election = runtime::LeaderElection{
                                          .lease_name = "test", .identity = name}}) {
    manager.add([this, &sim, wait] { return work(sim.clock(), wait); });
    running = sim.start(manager.run());
  }

  Task<void> work(Clock& clock, Duration wait) {
    ++terms;
    DAVIT_CO_CHECK(co_await clock.sleep_for(wait));
    ++creates;
    co_return ok();
  }

  runtime::Manager manager;
  int terms = 0;
  int creates = 0;
  EventLoop::Background running;
};

class LeaderElectionTest : public ::testing::Test {
 protected:
  LeaderElectionTest() {
    sim.run_for(1s);
    second.emplace(sim, server, "second", 1h);
    sim.run_for(1min);
  }

  bool second_leads_within(Duration limit) {
    return sim.run_until([&] { return second->manager.leading(); }, limit);
  }

  Simulation sim;
  ApiServer server{sim.context()};
  Candidate first{sim, server, "first", 75s};
  std::optional<Candidate> second;
};

TEST_F(LeaderElectionTest, OnlyOneLeads) {
  sim.run_for(10min);
  EXPECT_EQ(first.terms, 1);
  EXPECT_EQ(first.creates, 1);
  EXPECT_EQ(second->terms, 0);
}

TEST_F(LeaderElectionTest, WorkIsCancelledBeforeALeaseThatCannotBeRenewedExpires) {
  server.inject(
      {.match = {.user = "first"}, .kind = ApiFault::Kind::hang, .times = ApiFault::always});
  sim.run_for(10s);
  EXPECT_FALSE(first.manager.leading());
  EXPECT_FALSE(second->manager.leading());

  EXPECT_TRUE(second_leads_within(15s));
  sim.run_for(1min);
  EXPECT_EQ(first.creates, 0);
}

TEST_F(LeaderElectionTest, AFewFailedRenewalsDeposeNoOne) {
  server.inject({.match = {.user = "first"}, .times = 3});
  sim.run_for(1min);
  EXPECT_EQ(first.terms, 1);
  EXPECT_TRUE(first.manager.leading());
}

TEST_F(LeaderElectionTest, ACrashedLeadersLeaseMustExpire) {
  first.running.stop();
  EXPECT_FALSE(second_leads_within(12s));
  EXPECT_TRUE(second_leads_within(12s));
}

TEST_F(LeaderElectionTest, AStoppedLeaderHandsOverAtOnce) {
  first.manager.stop();
  EXPECT_TRUE(second_leads_within(5s));
  EXPECT_THAT(first.running.result(), ::testing::Optional(IsOk()));
}

TEST_F(LeaderElectionTest, AStopDoesNotWaitForAServerThatHangs) {
  server.inject({.kind = ApiFault::Kind::hang, .times = ApiFault::always});
  first.manager.stop();
  sim.run_for(3s);
  EXPECT_THAT(first.running.result(), ::testing::Optional(IsOk()));
}

TEST_F(LeaderElectionTest, NeedsOnlyClientGosVerbsAndKeepsOthersFields) {
  const kube::ObjectKey key{.name = "test", .ns = "kube-system"};
  server.inject({.match = {.verb = "patch", .resource = "leases"}, .times = ApiFault::always});
  server.patch_json(kube::lease_resource, key,
                    {{"spec", json::Object{{"strategy", "OldestEmulationVersion"}}}});
  sim.run_for(1min);
  EXPECT_EQ(first.terms, 1);
  first.manager.stop();
  EXPECT_TRUE(second_leads_within(5s));
  const auto lease = server.list_json(kube::lease_resource).at(0);
  EXPECT_EQ(lease.at("spec").at("strategy"), "OldestEmulationVersion");
}

TEST_F(LeaderElectionTest, ALongRetryAfterOnTheLeaseShowsAndEndsWithTheThrottling) {
  server.inject({.match = {.resource = "leases"},
                 .status = 429,
                 .retry_after = 1h,
                 .times = ApiFault::always});
  sim.run_for(30s);
  EXPECT_THAT(first.manager.health(), FailsWith(Code::throttled, "leases"));
  server.clear_faults();
  EXPECT_TRUE(
      sim.run_until([&] { return first.manager.leading() || second->manager.leading(); }, 20s));
  sim.run_for(20s);
  EXPECT_THAT(first.manager.health(), IsOk());
}

TEST_F(LeaderElectionTest, TheFenceFollowsTheLeaseAndOpensForTheNextTerm) {
  second.reset();
  const auto may_write_in = [&](Duration span) {
    return sim.context().write_fence->check(sim.clock().after(span)).has_value();
  };
  EXPECT_TRUE(may_write_in(7s));
  EXPECT_FALSE(may_write_in(10s));

  server.inject({.times = ApiFault::always});
  sim.run_for(20s);
  server.clear_faults();
  sim.run_for(5s);
  EXPECT_EQ(first.terms, 2);
  EXPECT_TRUE(may_write_in(7s));
  EXPECT_FALSE(may_write_in(10s));
}

TEST_F(LeaderElectionTest, ALeaseThatARestoreGivesBackToAStandbyMakesNoSecondLeader) {
  const auto snapshot = server.snapshot();
  server.inject({.match = {.user = "first"}, .times = ApiFault::always});
  ASSERT_TRUE(second_leads_within(30s));
  server.clear_faults();
  sim.run_for(10s);

  server.inject({.match = {.user = "second"}, .times = ApiFault::always});
  server.restore(snapshot);
  ASSERT_TRUE(sim.run_until([&] { return first.manager.leading(); }, 30s));
  EXPECT_FALSE(second->manager.leading());
}

TEST_F(LeaderElectionTest, AChangeOfLeaderThatAStandbyMissedAndARestoreUndidMakesNoSecondLeader) {
  server.inject({.match = {.user = "first"}, .times = ApiFault::always});
  sim.run_for(5s);
  const auto snapshot = server.snapshot();
  server.inject({.match = {.user = "second"}, .times = ApiFault::always});
  Candidate third{sim, server, "third", 1h};
  ASSERT_TRUE(sim.run_until([&] { return third.manager.leading(); }, 30s));

  server.clear_faults();
  server.inject({.match = {.user = "first"}, .times = ApiFault::always});
  server.inject({.match = {.user = "third"}, .times = ApiFault::always});
  server.restore(snapshot);
  ASSERT_TRUE(second_leads_within(30s));
  EXPECT_FALSE(third.manager.leading());
}

TEST_F(LeaderElectionTest, ALeaseThatGoesWhileAStandbyIsCutOffMakesNoSecondLeader) {
  server.inject({.match = {.user = "second"}, .times = ApiFault::always});
  sim.run_for(1min);

  server.clear_faults();
  server.inject({.match = {.user = "first"}, .times = ApiFault::always});
  server.remove(kube::lease_resource, {.name = "test", .ns = "kube-system"});
  ASSERT_TRUE(second_leads_within(30s));
  EXPECT_FALSE(first.manager.leading());
}

TEST(LeaderElection, RefusesANameThatTheServerWould) {
  const runtime::LeaderElection election{.lease_name = "My Lease"};
  EXPECT_THAT(election.validate(), FailsWith(Code::invalid_argument, "'My Lease' is no name"));
  const runtime::LeaderElection dotted{.lease_namespace = "c.d", .lease_name = "a.b"};
  EXPECT_THAT(dotted.validate(), FailsWith(Code::invalid_argument, "'c.d' is no namespace"));
}

TEST(LeaderElection, RefusesTimesThatWouldAllowTwoLeaders) {
  const runtime::LeaderElection election{.lease_name = "test", .lease_duration = 10s};
  EXPECT_THAT(election.validate(), FailsWith(Code::invalid_argument, "renew deadline"));
}

}  // namespace
}  // namespace davit::testing
