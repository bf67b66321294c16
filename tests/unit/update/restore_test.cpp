#include "fleet.hpp"

namespace davit::testing {
namespace {

class RestoreInState : public Fleet, public ::testing::WithParamInterface<State> {
 protected:
  /// Finishes an update, and takes the store back to the middle of it, an hour later.
  void update_and_go_back() {
    add_hosts(1);
    add_pod("n1");
    std::shared_ptr<const ApiServer::Snapshot> snapshot;
    // At the first request that finds the shadow in that state.
    server().inject({.kind = ApiFault::Kind::pass,
                     .before =
                         [&](const ApiCall& /*call*/) {
                           const auto stored = server().find<NodeShadow>({"n1"});
                           if (snapshot || !stored || stored->status.current_version.empty())
                             return;
                           if (stored->spec.state == GetParam()) snapshot = server().snapshot();
                         },
                     .times = ApiFault::always});
    ASSERT_TRUE(run_until_all_on("2"));
    server().clear_faults();
    harness.run_for(1h);
    ASSERT_TRUE(snapshot);
    harness.restart();
    hosts["n1"].agent.stop();
    server().restore(snapshot);
    server().clear_calls();
    // The manager is back before the agent.
    run(30s);
    start_agent("n1");
    run(5min);
  }
};

TEST_P(RestoreInState, NothingIsStagedDrainedOrRebootedAgain) {
  update_and_go_back();
  EXPECT_EQ(hosts["n1"].stages, 1);
  EXPECT_EQ(hosts["n1"].reboots, 1);
  EXPECT_EQ(server().count({.resource = "pods/eviction"}), 0);
  EXPECT_FALSE(node("n1").spec.unschedulable);
  EXPECT_EQ(progress("n1").phase, "UpToDate");
  EXPECT_THAT(rollout().status.slots, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Every, RestoreInState,
                         ::testing::Values(State::idle, State::staged, State::draining,
                                           State::rebooted, State::monitoring),
                         [](const auto& test) { return std::string(to_string(test.param)); });

}  // namespace
}  // namespace davit::testing
