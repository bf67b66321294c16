#include "site.hpp"

namespace davit::testing {
namespace {

class Adoption : public SiteTest {
 protected:
  Adoption() {
    add_cluster();
    add_node("node-1", provider_id);
    start();
  }

  Handle adopt(const std::string& name) {
    auto spec = parse_object(full_instance);
    spec["providerID"] = provider_id;
    return add_machine(name, json::write(spec));
  }

  InstanceStatus instance = cloud->add_instance("by-terraform");
  std::string provider_id = instance.identifier().provider_id();
};

TEST_F(Adoption, ChangesNothingInTheCloudUntilTheMachineIsDeleted) {
  auto worker = adopt("worker");
  ASSERT_TRUE(await_reason(worker, "Ready", "Ready", 10s)) << sim.logs();
  restart();
  sim.run_for(20min);
  EXPECT_EQ(worker.reason("Ready"), "Ready");
  EXPECT_THAT(cloud->instances(), ElementsAre(instance));
  EXPECT_THAT(cloud->resources(), IsEmpty());

  add_pod("app");
  worker.remove();
  ASSERT_TRUE(await_reason(worker, "Deleting", "DrainingNode"));
  sim.run_for(1s);
  finish_terminating_pods();
  ASSERT_TRUE(await_removal(worker, 30s));
  EXPECT_THAT(cloud_contents(), IsEmpty());
  EXPECT_FALSE(node());
}

TEST_F(Adoption, AnAbandonedMachineLetsGoAndAnotherMayThenAdopt) {
  auto first = adopt("first");
  ASSERT_TRUE(await_ready(first));
  const auto second = adopt("second");
  sim.run_for(10min);
  EXPECT_EQ(second.reason("Ready"), "AdoptionFailed");
  EXPECT_EQ(first.reason("Ready"), "Ready");

  first.patch(R"({"metadata": {"annotations": {"davit.dev/abandon": "true"}}})");
  first.remove();
  ASSERT_TRUE(await_removal(first));
  EXPECT_TRUE(await_ready(second));
  EXPECT_THAT(cloud->instances(), ElementsAre(instance));
}

TEST_F(Adoption, TwoMachinesThatComeTogetherNeverBothAdoptThroughAStaleCache) {
  sim.run_for(1s);
  server.set_watch_delay(20s);
  const auto first = adopt("first");
  sim.run_for(1s);
  const auto second = adopt("second");
  sim.run_for(10min);
  EXPECT_EQ(second.reason("Ready"), "AdoptionFailed");
  EXPECT_EQ(second.text("/status/providerID"), "");
  EXPECT_EQ(first.reason("Ready"), "Ready");
}

TEST_F(Adoption, AnInstanceThatIsMissingOrAnotherCloudsIsRefused) {
  provider_id = "fake:///vm-404";
  const auto missing = adopt("missing");
  provider_id = "aws:///i-1";
  const auto foreign = adopt("foreign");
  sim.run_for(10min);
  EXPECT_THAT(missing.condition("Ready").message, HasSubstr("no instance with the id 'vm-404'"));
  EXPECT_EQ(foreign.reason("Ready"), "OtherScope");
  EXPECT_EQ(cloud->count(Operation::create), 0);
}

TEST_F(Adoption, AnInstanceThatAnotherOwnerMarksLaterIsNotDeleted) {
  auto worker = adopt("worker");
  ASSERT_TRUE(await_ready(worker));
  cloud->edit_instance(instance.identifier().id,
                       [](auto& fields) { fields.owner = OwnerMark{"other", "owner"}; });
  worker.remove();
  EXPECT_FALSE(await_removal(worker));
  EXPECT_EQ(worker.reason("Deleting"), "InstanceNotOwned");
  EXPECT_THAT(cloud->instances(), SizeIs(1));
}

TEST_F(Adoption, ARestoredMachineAdoptsAnew) {
  auto worker = adopt("worker");
  ASSERT_TRUE(await_ready(worker));
  sim.run_for(1s);
  const auto saved = worker.object();
  EXPECT_EQ(worker.text("/metadata/annotations/davit.dev~1provider-id"), "");
  worker.lose();
  add_saved(machine_resource, saved);
  EXPECT_TRUE(await_reason(worker, "Ready", "Ready", 10s));
  EXPECT_THAT(cloud->instances(), ElementsAre(instance));
}

TEST_F(Adoption, AMachineWhoseCreateMayHaveTakenEffectAdoptsNothing) {
  cloud->behaviour().lag = 1min;
  cloud->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
  auto worker = add_machine("worker");
  sim.run_for(5s);
  worker.patch(fmt::format(R"({{"spec": {{"providerID": "{}"}}}})", provider_id));
  ASSERT_TRUE(await_reason(worker, "Ready", "AdoptionFailed"));
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), ElementsAre("by-terraform"));
}

}  // namespace
}  // namespace davit::testing
