#include <algorithm>
#include <csignal>

#include "cluster.hpp"

namespace davit::testing {
namespace {

TEST_F(UpdateCluster, ARestoreToTheMiddleOfARolloutDrainsAndRebootsNoNodeTwice) {
  const std::vector<std::string> names{"draining", "rebooting", "waiting"};
  const auto all_are_done = [&] {
    for (const auto& name : names) {
      if (is_down(name)) boot(name);
    }
    // Read from the server, since a cache may still show what the restore undid.
    const auto states =
        bed().kubectl({"get", "nodeshadows", "-o",
                       "jsonpath={.items[*].spec.state} {.items[*].status.currentVersion}"});
    return states == "Idle Idle Idle 2 2 2" && std::ranges::none_of(names, [&](const auto& name) {
             return node(name).spec.unschedulable;
           });
  };
  set_policy("{maxConcurrent: 2, paused: true}");
  for (const auto& name : names) {
    add_node(name);
    start_agent(name);
  }
  block_drain_of("draining");
  start_manager();
  ASSERT_TRUE(eventually([&] {
    return std::ranges::none_of(
        names, [&](const auto& name) { return shadow(name).status.current_version.empty(); });
  }));
  updates({"resume"});
  ASSERT_TRUE(
      eventually([&] { return is_down("rebooting") && node("draining").spec.unschedulable; }));
  const auto snapshot = bed().snapshot();
  bed().kubectl({"delete", "pdb", "keep-db"});
  ASSERT_TRUE(eventually(all_are_done));

  // The budget is back too, so a second drain would never end.
  bed().restore(snapshot);
  ASSERT_TRUE(eventually(all_are_done));
  for (const auto& name : names) EXPECT_EQ(history(name), "stage 2\nreboot 2\n") << name;
  // A server that is starting refuses requests until it has read the roles, so the log is not
  // checked.
  manager->signal(SIGTERM);
  EXPECT_EQ(manager->wait(), 0);
  manager.reset();
}

}  // namespace
}  // namespace davit::testing
