#include <davit/kube/pod.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

using Scaling = PoolTest;
using Rolling = PoolTest;

TEST_F(Scaling, SpreadsOverItsZonesOnTheWayUpAndDown) {
  add_ready_pool(7, R"({"failureDomains": ["a", "b", "c"]})");
  EXPECT_THAT(zones(), ElementsAre(Pair("a", 3), Pair("b", 2), Pair("c", 2)));
  scale(3);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(zones(), ElementsAre(Pair("a", 1), Pair("b", 1), Pair("c", 1)));
  edit_pool(R"({"replicas": 2, "failureDomains": ["a", "c"]})");
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(zones(), ElementsAre(Pair("a", 1), Pair("c", 1)));
  EXPECT_EQ(counts.created, 0);
  EXPECT_THAT(cloud.instances(), SizeIs(2));
}

TEST_F(Scaling, TakesTheMarkedFirstAndThenTheUnhealthy) {
  add_ready_pool(5);
  const auto all = names();
  set_readiness(all[1], Readiness::not_ready);
  annotate(all[2], pool::cluster_api_delete_annotation);
  annotate(all[4], pool::delete_annotation);
  scale(3);
  harness.run_for(1min);
  EXPECT_THAT(names(), ElementsAre(all[0], all[1], all[3]));
  scale(2);
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(names(), ElementsAre(all[0], all[3]));
}

TEST_F(Scaling, GoesThroughTheDrainAndSaysWhatHoldsItUp) {
  add_ready_pool(1);
  server.add(kube::Pod{.metadata = {.name = "app", .ns = "default"},
                       .spec = {.node_name = names().at(0)},
                       .status = {.phase = "Running"}});
  scale(0);
  ASSERT_TRUE(becomes("ProgressDeadlineExceeded"));
  EXPECT_THAT(state().message, AllOf(HasSubstr("DrainingNode"), HasSubstr("default/app")));
  EXPECT_THAT(cloud.instances(), SizeIs(1));
  edit_pool(R"({"template": {"spec": {"nodeDrainTimeout": "1m"}}})");
  ASSERT_TRUE(becomes("Ready", 1min));
  EXPECT_THAT(cloud.instances(), IsEmpty());
}

TEST_F(Scaling, AnInvalidSpecMakesNothingAndNamesTheField) {
  add_pool(2);
  for (const auto& [spec, words] : {
           std::pair(R"({"selector": {"matchLabels": {"a": "b"}}})", "does not match"),
           std::pair(R"j({"selector": {"matchLabels": {"a": "b,c"}}})j", "spec.selector: 'b,c'"),
           std::pair(R"({"selector": {"matchLabels": null, "matchExpressions":
                         [{"key": "a", "operator": "NotIn"}]}})",
                     "takes one or more values"),
           std::pair(R"({"template": {"metadata": {"labels": {"a b": ""}}}})",
                     "spec.template.metadata.labels: 'a b'"),
       }) {
    edit_pool(spec);
    ASSERT_TRUE(becomes("InvalidSpec", 5s)) << spec;
    EXPECT_THAT(state().message, HasSubstr(words));
  }
  EXPECT_EQ(counts.created, 0);
}

TEST_F(Scaling, APauseOfThePoolOrItsClusterStopsEverything) {
  add_ready_pool(2);
  for (int size = 2; const auto& [kind, name] : {std::pair(deployment_resource, "web"),
                                                 std::pair(machine::cluster_resource, "prod")}) {
    patch(kind, name, R"({"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}})");
    harness.run_for(1s);
    scale(size + 1);
    harness.run_for(10min);
    EXPECT_EQ(total, size);
    patch(kind, name, R"({"metadata": {"annotations": {"cluster.x-k8s.io/paused": null}}})");
    ASSERT_TRUE(becomes("Ready"));
    EXPECT_EQ(total, ++size);
  }
}

TEST(ScalingCost, RequestsGrowInProportion) {
  const auto cost = [](int size) {
    PoolSite site;
    site.add_ready_pool(size, R"({"strategy": {"rollingUpdate": {"maxSurge": "25%"}}})");
    site.set_flavor("large");
    EXPECT_TRUE(site.becomes("Ready"));
    // A step of a roll lists nothing.
    EXPECT_LT(site.server.count({.verb = "list", .resource = "machines", .user = "manager"}), 12);
    return site.requests();
  };
  EXPECT_LT(cost(32), 8 * cost(4));
}

struct Bounds {
  const char* strategy;
  int most;
  int fewest;
};

class RollingWithin : public PoolTest, public ::testing::WithParamInterface<Bounds> {};

TEST_P(RollingWithin, ReachesItsBoundsAndNeverPassesThem) {
  add_ready_pool(5, fmt::format(R"({{"failureDomains": ["a", "b"],
                                     "strategy": {{"rollingUpdate": {}}}}})",
                                GetParam().strategy));
  set_flavor("large");
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(counts.most, GetParam().most);
  EXPECT_EQ(counts.fewest_available, GetParam().fewest);
  EXPECT_EQ(counts.created, 5);
  EXPECT_THAT(flavors(), ElementsAre(Pair("large", 5)));
  EXPECT_THAT(zones(), Each(Pair(::testing::_, ::testing::AnyOf(2, 3))));
  harness.run_for(5s);
  EXPECT_THAT(sets(), SizeIs(1));
}

INSTANTIATE_TEST_SUITE_P(
    Pool, RollingWithin,
    ::testing::Values(Bounds{"{}", 6, 5}, Bounds{R"({"maxSurge": 0})", 5, 4},
                      Bounds{R"({"maxSurge": "25%", "maxUnavailable": "25%"})", 7, 4},
                      Bounds{R"({"maxSurge": 0, "maxUnavailable": 9})", 5, 0}));

TEST_F(Rolling, StopsAtMachinesThatNeverBecomeReadyAndCanBeTakenBack) {
  add_ready_pool(3);
  const auto old = names();
  set_flavor(broken_flavor);
  harness.run_for(30s);
  EXPECT_THAT(state().message, HasSubstr("WaitingForNode"));
  ASSERT_TRUE(becomes("ProgressDeadlineExceeded", 10min));
  EXPECT_THAT(state().message, HasSubstr("WaitingForNode"));
  harness.run_for(1h);
  EXPECT_THAT(flavors(), ElementsAre(Pair("broken", 1), Pair("small", 3)));

  set_flavor("small");
  ASSERT_TRUE(becomes("Ready"));
  harness.run_for(5s);
  EXPECT_EQ(names(), old);
  EXPECT_EQ(counts.created, 1);
  ASSERT_THAT(sets(), SizeIs(1));
  EXPECT_EQ(sets()[0]["metadata"].at("annotations").at(pool::revision_annotation), "3");
}

TEST_F(Rolling, KeepsOldMachinesThatAnOutageMakesUnavailable) {
  add_ready_pool(3);
  for (const auto& name : names()) set_readiness(name, Readiness::unknown);
  set_flavor(broken_flavor);
  harness.run_for(1h);
  EXPECT_EQ(counts.deleted, 0);
}

TEST_F(Rolling, WaitsForMinReadySeconds) {
  add_ready_pool(1, R"({"minReadySeconds": 120})");
  set_flavor("large");
  ASSERT_TRUE(harness.run_until([&] { return available == 2; }));
  harness.run_for(118s);
  EXPECT_EQ(counts.deleted, 0);
  harness.run_for(3s);
  EXPECT_EQ(counts.deleted, 1);
}

TEST_F(Rolling, APausedRollKeepsItsSurgeAndStillScales) {
  add_ready_pool(3);
  set_flavor("large");
  ASSERT_TRUE(harness.run_until([&] { return total == 4; }));
  edit_pool(R"({"paused": true})");
  harness.run_for(1h);
  EXPECT_EQ(state().reason, "RolloutPaused");
  EXPECT_THAT(flavors(), ElementsAre(Pair("large", 1), Pair("small", 3)));
  scale(5);
  harness.run_for(1min);
  EXPECT_THAT(flavors(), ElementsAre(Pair("large", 2), Pair("small", 3)));
  edit_pool(R"({"paused": false})");
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_THAT(flavors(), ElementsAre(Pair("large", 5)));
}

TEST_F(Rolling, APoolThatIsCreatedPausedMakesNothingUntilItIsResumed) {
  add_pool(2, R"({"paused": true})");
  harness.run_for(1h);
  EXPECT_EQ(state().reason, "RolloutPaused");
  EXPECT_THAT(sets(), IsEmpty());
  EXPECT_EQ(total, 0);
  edit_pool(R"({"paused": false})");
  ASSERT_TRUE(becomes("Ready"));
  EXPECT_EQ(counts.created, 2);
}

TEST_F(Rolling, ATemplateThatBearsTheDeleteAnnotationRollsLikeAnyOther) {
  add_ready_pool(2, R"({"template": {"metadata": {"annotations":
      {"davit.dev/delete-machine": "", "cluster.x-k8s.io/delete-machine": ""}}}})");
  set_flavor("large");
  EXPECT_TRUE(becomes("Ready", 10min));
  EXPECT_EQ(counts.created, 2);
  EXPECT_THAT(flavors(), ElementsAre(Pair("large", 2)));
}

TEST_F(Rolling, LabelsAnnotationsAndTimeoutsChangeInPlace) {
  add_ready_pool(2, R"({"template": {"metadata": {"labels": {"a": "1", "b": "1"},
      "annotations": {"hook": ""}}, "spec": {"nodeDrainTimeout": "1m"}}})");
  const auto name = names().at(0);
  patch(machine_resource, name,
        R"({"metadata": {"labels": {"own": "1"}, "annotations": {"hook": null}}})");
  edit_pool(R"({"template": {"metadata": {"labels": {"a": null, "b": "2"}},
      "spec": {"nodeDrainTimeout": null, "nodeVolumeDetachTimeout": "2m"}}})");
  harness.run_for(1min);
  const auto machine = machines().at(0);
  EXPECT_THAT(machine.metadata.labels, AllOf(Contains(Pair("b", "2")), Contains(Pair("own", "1")),
                                             Not(Contains(Pair("a", "1")))));
  EXPECT_FALSE(machine.metadata.annotations.contains("hook"));
  EXPECT_FALSE(machine.spec.contains("nodeDrainTimeout"));
  EXPECT_EQ(machine.spec.at("nodeVolumeDetachTimeout"), "2m");
  EXPECT_EQ(counts.created + counts.deleted, 0);
}

TEST_F(Scaling, ShowsTheAutoscalerWhatItReads) {
  add_ready_pool(1);
  const auto machine = machines().at(0).metadata;
  EXPECT_THAT(server.find<kube::Node>({machine.name}).value().metadata.annotations,
              AllOf(Contains(Pair("davit.dev/machine", machine.name)),
                    Contains(Pair("davit.dev/cluster-namespace", "default"))));
  const auto set = read(set_resource, machine.owner_references.at(0).name);
  EXPECT_EQ(set.root()["metadata"]["labels"]["cluster.x-k8s.io/deployment-name"].text(), "web");
  EXPECT_EQ(set.root()["spec"]["replicas"].as_int(), 1);
  EXPECT_EQ(set.root()["status"]["replicas"].as_int(), 1);
  const auto deployment = read(deployment_resource, "web");
  EXPECT_EQ(
      deployment.root()["spec"]["selector"]["matchLabels"][pool::deployment_name_label].text(),
      kube::value_of(machine.labels, pool::deployment_name_label));

  cloud.behaviour().boot_fault = "No valid host";
  scale(2);
  harness.run_for(1min);
  EXPECT_THAT(json::write(json::to_value(server.list_json(machine_resource))),
              ::testing::ContainsRegex(R"("failureMessage":"[^"]*No valid host)"));
}

}  // namespace
}  // namespace davit::testing
