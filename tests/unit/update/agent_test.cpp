#include <davit/testing/mock_updater.hpp>

#include "fleet.hpp"

namespace davit::testing {
namespace {

using update::Versions;

/// The test plays the controller.
class UpdateAgent : public ::testing::Test {
 protected:
  UpdateAgent() {
    server.install(update::shadow_resource);
    server.add(NodeShadow{.metadata = {.name = "n"}});
    server.add(kube::Node{.metadata = {.name = "n"}, .spec = {.unschedulable = true}});
    running({.current = "1", .available = "2", .boot_id = "a"});
  }

  void running(const Versions& versions) {
    ON_CALL(*updater, check).WillByDefault(CoReturn(versions));
  }

  void restart(kube::ClientOptions options = {}) {
    agent.stop();
    const update::Agent fresh(server.client("agent", options), updater, {.node_name = "n"});
    agent = simulation.start(fresh.run());
    simulation.run_for(10s);
  }

  void order(State state) {
    server.edit<NodeShadow>({.name = "n"}, [&](NodeShadow& shadow) {
      shadow.spec = {.state = state, .attempt = 1, .version = "2"};
    });
  }

  void order_and_run(State state) {
    order(state);
    simulation.run_for(10s);
  }

  void stage() {
    restart();
    order_and_run(State::staged);
    ASSERT_EQ(status().state, State::staged);
  }

  NodeShadow::Status status() { return server.list<NodeShadow>().at(0).status; }
  update::Cause problem() { return status().problem.value_or(update::Cause()); }

  Simulation simulation;
  ApiServer server{simulation.context()};
  std::shared_ptr<MockUpdater> updater = std::make_shared<::testing::NiceMock<MockUpdater>>();
  EventLoop::Background agent;
};

TEST_F(UpdateAgent, RebootsOnceHoweverOftenItRestarts) {
  EXPECT_CALL(*updater, stage("2"));
  stage();
  EXPECT_CALL(*updater, reboot).Times(0);
  order_and_run(State::draining);
  restart();

  EXPECT_CALL(*updater, reboot("2")).WillOnce(CoHang());
  order_and_run(State::rebooted);
  restart();
  restart();
  EXPECT_EQ(status().state, State::staged);

  running({.current = "2", .boot_id = "b"});
  restart();
  EXPECT_EQ(status().state, State::rebooted);
  EXPECT_EQ(status().current_version, "2");
}

TEST_F(UpdateAgent, StagesAgainIfItWasCutShort) {
  EXPECT_CALL(*updater, stage("2")).WillOnce(CoHang()).WillOnce(CoReturn());
  order(State::staged);
  restart();
  restart();
  EXPECT_EQ(status().state, State::staged);
}

TEST_F(UpdateAgent, DoesNotRebootOnAnOrderThatIsWithdrawnAsItActs) {
  stage();
  EXPECT_CALL(*updater, reboot).Times(0);
  server.inject({.match = {.verb = "patch"},
                 .kind = ApiFault::Kind::pass,
                 .before = [&](const ApiCall& /*call*/) { order(State::idle); }});
  order_and_run(State::rebooted);
  EXPECT_EQ(status().state, State::idle);
}

TEST_F(UpdateAgent, DoesNotRebootANodeThatWasUncordonedWhileNoControllerRan) {
  stage();
  EXPECT_CALL(*updater, reboot).Times(0);
  server.edit<kube::Node>({.name = "n"}, [](kube::Node& node) { node.spec.unschedulable = false; });
  order_and_run(State::rebooted);
  EXPECT_TRUE(status().failed);
  EXPECT_EQ(problem().reason, "Uncordoned");
}

TEST_F(UpdateAgent, DoesNotRebootUntilItCanReadItsNode) {
  stage();
  EXPECT_CALL(*updater, reboot).Times(0);
  server.inject({.match = {.resource = "nodes"}, .status = 403, .times = ApiFault::always});
  order_and_run(State::rebooted);
  EXPECT_EQ(problem().reason, "NodeUnreadable");

  EXPECT_CALL(*updater, reboot("2"));
  server.clear_faults();
  simulation.run_for(10s);
}

TEST_F(UpdateAgent, DoesNotRebootIntoWhatItNeverStaged) {
  EXPECT_CALL(*updater, reboot).Times(0);
  order(State::rebooted);
  restart();
  EXPECT_TRUE(status().failed);
  EXPECT_EQ(problem().reason, "StatusLost");
}

TEST_F(UpdateAgent, ReportsABootIntoTheWrongVersion) {
  stage();
  order_and_run(State::rebooted);
  running({.current = "1", .boot_id = "b"});
  restart();
  EXPECT_TRUE(status().failed);
  EXPECT_EQ(problem().message, "the Node came back on 1");
}

TEST_F(UpdateAgent, TakesNoNewVersionForARebootWhileTheBootIsTheSame) {
  stage();
  order_and_run(State::rebooted);
  running({.current = "2", .boot_id = "a"});
  simulation.run_for(1min);
  EXPECT_EQ(status().state, State::staged);
}

TEST_F(UpdateAgent, AwaitsARebootThatMayHaveBegun) {
  stage();
  EXPECT_CALL(*updater, reboot).WillOnce(CoFail(Code::unavailable));
  order_and_run(State::rebooted);
  EXPECT_FALSE(status().failed);
}

TEST_F(UpdateAgent, GivesUpOnARebootThatWasRefused) {
  stage();
  EXPECT_CALL(*updater, reboot).WillOnce(CoFail(Code::failed_precondition));
  order_and_run(State::rebooted);
  EXPECT_TRUE(status().failed);
  EXPECT_EQ(problem().reason, "RebootFailed");
}

TEST_F(UpdateAgent, EndsACallThatHangs) {
  EXPECT_CALL(*updater, stage).WillOnce(CoHang());
  order(State::staged);
  restart();
  simulation.run_for(30min);
  EXPECT_EQ(problem().reason, "StageFailed");
  EXPECT_THAT(problem().message, HasSubstr("30m"));
}

TEST_F(UpdateAgent, ReportsNoVersionThatCouldPassForAFlag) {
  running({.current = "1", .available = "-rf"});
  restart();
  EXPECT_THAT(status().available_version, IsEmpty());
  EXPECT_THAT(problem().message, HasSubstr("'-rf' is no version"));
}

TEST_F(UpdateAgent, InADryRunOnlyChecks) {
  stage();
  agent.stop();
  EXPECT_CALL(*updater, reboot).Times(0);
  order(State::rebooted);
  restart({.dry_run = true});
  EXPECT_THAT(status().reboot_claim, IsEmpty());
}

TEST_F(UpdateAgent, RefusesANameThatWouldChangeItsSelector) {
  const update::Agent misnamed(server.client(), updater, {.node_name = "n,x=y"});
  EXPECT_THAT(simulation.run(misnamed.run()), FailsWith(Code::invalid_argument, "n,x=y"));
}

TEST_F(UpdateAgent, DeclinesAnOrderThatTheNodeHasOutlived) {
  restart();
  running({.current = "3", .boot_id = "c"});
  EXPECT_CALL(*updater, stage).Times(0);
  order_and_run(State::staged);
  EXPECT_EQ(problem().reason, update::outdated_reason);
  EXPECT_EQ(status().current_version, "3");
}

TEST_F(UpdateAgent, DoesNotRebootAgainIfItsClaimIsLostWhileTheNodeGoesDown) {
  stage();
  EXPECT_CALL(*updater, reboot);
  order_and_run(State::rebooted);
  server.edit<NodeShadow>({.name = "n"}, [](NodeShadow& old) { old.status.reboot_claim.clear(); });
  simulation.run_for(10s);
  EXPECT_THAT(status().reboot_claim, Not(IsEmpty()));
}

TEST_F(UpdateAgent, DoesNotRebootANodeThatIsBeingRemoved) {
  stage();
  EXPECT_CALL(*updater, reboot).Times(0);
  server.edit<kube::Node>({.name = "n"}, [](kube::Node& node) {
    node.spec.taints = {{.key = "karpenter.sh/disrupted", .effect = "NoSchedule"}};
  });
  order_and_run(State::rebooted);
  EXPECT_EQ(problem().reason, "NodeBeingRemoved");
}

}  // namespace
}  // namespace davit::testing
