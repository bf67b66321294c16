#include <davit/update/names.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class Healing : public PoolTest {
 protected:
  void add_check(std::string_view spec = "{}") {
    add(health_check_resource, "check", R"({"spec": {"clusterName": "prod", "selector": {},
        "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "timeout": "5m"},
                                {"type": "KernelDeadlock", "status": "True", "timeout": "1m"}]}})");
    patch(health_check_resource, "check", fmt::format(R"({{"spec": {}}})", spec));
  }

  [[nodiscard]] runtime::Condition check() const { return state(health_check_resource, "check"); }
};

TEST_F(Healing, OneSickNodeIsReplacedAfterItsTimeout) {
  add_ready_pool(3);
  add_check();
  const auto all = names();
  set_readiness(all[0], Readiness::unknown);
  harness.run_for(299s);
  EXPECT_EQ(counts.deleted, 0);
  harness.run_for(2min);
  EXPECT_THAT(names(), AllOf(SizeIs(3), Not(Contains(all[0]))));

  server.edit<kube::Node>({all[1]}, [](kube::Node& node) {
    node.status.other_conditions = {{"KernelDeadlock", "True"}};
  });
  harness.run_for(3min);
  EXPECT_THAT(names(), AllOf(SizeIs(3), Not(Contains(all[1]))));
  EXPECT_EQ(counts.created, 2);
  EXPECT_EQ(check().message, "0 of 3 Machines are unhealthy");
}

TEST_F(Healing, AnOutageReplacesNoneByDefaultNotEvenTheFirstOrTheLastNode) {
  for (const int size : {1, 2, 5}) {
    size == 1 ? add_ready_pool(size) : scale(size);
    ASSERT_TRUE(becomes("Ready"));
    if (size == 1) add_check();
    for (const auto& name : names()) {
      set_readiness(name, Readiness::unknown);
      harness.run_for(20s);
    }
    harness.run_for(20min);
    EXPECT_EQ(check().reason, "TooManyUnhealthy");
    EXPECT_THAT(check().message, HasSubstr(fmt::format("{0} of {0} Machines", size)));
    for (const auto& name : names()) {
      set_readiness(name, Readiness::ready);
      harness.run_for(1min);
    }
  }
  EXPECT_EQ(counts.deleted, 0);
  EXPECT_EQ(check().reason, "RemediationAllowed");
}

TEST_F(Healing, MaxUnhealthyMayAllowAll) {
  add_ready_pool(2);
  add_check(R"({"maxUnhealthy": "100%"})");
  for (const auto& name : names()) set_readiness(name, Readiness::unknown);
  harness.run_for(10min);
  EXPECT_EQ(counts.deleted, 2);
  EXPECT_EQ(available, 2);
}

TEST_F(Healing, ALostInstanceIsReplaced) {
  add_ready_pool(3);
  add_check(R"({"unhealthyConditions": null})");
  const auto lost = cloud.instances().at(0);
  cloud.erase_instance(lost.identifier().id);
  set_readiness(lost.name(), Readiness::unknown);
  harness.run_for(10min);
  EXPECT_THAT(names(), AllOf(SizeIs(3), Not(Contains(lost.name()))));
}

TEST_F(Healing, ANodeThatIsDeletedIsReplacedWhateverTheStartupTimeout) {
  add_ready_pool(3);
  add_check(R"({"nodeStartupTimeout": "0s"})");
  harness.run_for(1s);
  const auto gone = names().at(0);
  remove(kube::Node::resource, gone);
  harness.run_for(29s);
  EXPECT_EQ(counts.deleted, 0);
  harness.run_for(2min);
  EXPECT_THAT(names(), AllOf(SizeIs(3), Not(Contains(gone))));

  for (const auto& name : names()) remove(kube::Node::resource, name);
  harness.run_for(20min);
  EXPECT_EQ(counts.deleted, 1);
  const auto held = read(health_check_resource, "check");
  const auto conditions = runtime::Conditions::from_json(held.root()["status"]["conditions"]);
  ASSERT_NE(conditions.find("RemediationAllowed"), nullptr);
  EXPECT_EQ(conditions.find("RemediationAllowed")->reason, "TooManyUnhealthy");
}

TEST_F(Healing, ABadTemplateCostsFourMachinesWhateverTheRestarts) {
  add_ready_pool(3);
  add_check(R"({"nodeStartupTimeout": "2m"})");
  set_flavor(broken_flavor);
  for (int round = 0; round < 8; ++round) {
    harness.run_for(5min);
    harness.restart();
  }
  harness.run_for(5min);
  EXPECT_EQ(counts.created, 4);
  EXPECT_EQ(counts.fewest_available, 3);
  EXPECT_EQ(check().reason, "ReplacementsFailed");
  EXPECT_EQ(state().reason, "ProgressDeadlineExceeded");

  set_flavor("large");
  ASSERT_TRUE(becomes("Ready"));
  harness.run_for(5s);
  EXPECT_EQ(check().reason, "RemediationAllowed");
}

TEST_F(Healing, LeavesWhatNoActivePoolWouldReplace) {
  add_ready_pool(2);
  add_check(R"({"maxUnhealthy": "100%"})");
  const auto pooled = names();
  add(machine_resource, "single",
      R"({"spec": {"clusterName": "prod", "instance": {"image": "os", "flavor": "broken"}}})");
  annotate(pooled[0], pool::skip_remediation_annotation);
  patch(deployment_resource, "web", R"({"metadata": {"annotations": {"davit.dev/paused": ""}}})");
  for (const auto& name : pooled) set_readiness(name, Readiness::unknown);
  harness.run_for(20min);
  EXPECT_EQ(counts.deleted, 0);
  EXPECT_THAT(sim.logs(), HasSubstr("No active pool would replace it, although it has no Node"));

  patch(deployment_resource, "web", R"({"metadata": {"annotations": {"davit.dev/paused": null}}})");
  harness.run_for(1min);
  EXPECT_EQ(counts.deleted, 1);
  EXPECT_THAT(names(), Not(Contains(pooled[1])));
}

TEST_F(Healing, ANodeThatAnUpdateRebootsIsNotUnhealthyUntilThatHasFailed) {
  add_ready_pool(5);
  add_check();
  const auto all = names();
  const auto mark = [&](std::string_view key) {
    server.edit<kube::Node>({all[0]},
                            [&](kube::Node& node) { node.metadata.annotations.emplace(key, "x"); });
  };
  mark(update::cordoned_annotation);
  // Someone else has cordoned this one.
  add(update::shadow_resource, all[1], R"({"spec": {"state": "Rebooted"}})");
  for (const auto& name : {all[0], all[1]}) set_readiness(name, Readiness::unknown);
  harness.run_for(14min);
  EXPECT_EQ(counts.deleted, 0);

  mark(update::unhealthy_annotation);
  patch(update::shadow_resource, all[1], R"({"spec": {"state": "Idle"}})");
  harness.run_for(20min);
  EXPECT_EQ(counts.deleted, 2);
}

TEST_F(Healing, AProxysNotFoundDoesNotMeanThatNoUpdateRebootsTheNode) {
  add_ready_pool(5);
  add_check();
  server.inject({.match = {.verb = "get", .resource = "nodeshadows"},
                 .status = 404,
                 .times = -1,
                 .body = "<html>Not Found</html>"});
  set_readiness(names().at(0), Readiness::unknown);
  harness.run_for(20min);
  EXPECT_EQ(counts.deleted, 0);

  const kube::ObjectKey crd{.name = update::shadow_resource.crd_name()};
  server.remove(kube::crd_resource, crd);
  server.patch_json(kube::crd_resource, crd, {{"metadata", {{"finalizers", nullptr}}}});
  harness.run_for(20min);
  EXPECT_EQ(counts.deleted, 1);
}

TEST_F(Healing, ANodeThatHasRecoveredUnknownToTheCacheIsKept) {
  add_ready_pool(3);
  add_check();
  const auto sick = names().at(0);
  set_readiness(sick, Readiness::unknown);
  harness.run_for(290s);
  server.set_watch_delay(30s);
  set_readiness(sick, Readiness::ready);
  harness.run_for(10min);
  EXPECT_EQ(counts.deleted, 0);
}

}  // namespace
}  // namespace davit::testing
