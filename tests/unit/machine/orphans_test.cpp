#include <davit/machine/orphans.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

/// The Machine "lost" is gone without its finalizer, and "kept" and a bastion live on.
class Orphans : public SiteTest {
 protected:
  Orphans() {
    start();
    EXPECT_TRUE(await_ready(kept) && await_ready(cluster));
    cloud->add_instance("by-hand");
    owned = cloud_contents();
    auto lost = add_machine("lost", full_instance);
    EXPECT_TRUE(await_ready(lost));
    lost_provider_id = lost.text("/spec/providerID");
    crash();
    lost.lose();
  }

  Result<std::vector<machine::Unowned>> search(machine::OrphanOptions options = {.min_age = 0s}) {
    return sim.run(machine::find_unowned(server.client(), wrapped, std::move(options)));
  }

  Result<void> search_and_delete(kube::ClientOptions options = {}) {
    return sim.run(
        machine::remove_orphans(server.client("test", options), wrapped, search().value(), 1min));
  }

  static auto one_spared(const std::string& words) {
    return IsOkAnd(
        ElementsAre(::testing::Field(&machine::Unowned::spared_because, HasSubstr(words))));
  }

  Cloud wrapped{sim.context(), cloud};
  Handle cluster = add_cluster(fmt::format(R"({{"bastion": {}}})", full_instance));
  Handle kept = add_machine("kept", full_instance);
  std::vector<std::string> owned;
  std::string lost_provider_id;
};

TEST_F(Orphans, ListsAndDeletesOnlyWhatHasLostItsOwner) {
  const auto found = search().value();
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_TRUE(found[0].is_orphaned());
  EXPECT_THAT(found[0].resources, SizeIs(6));

  EXPECT_THAT(search_and_delete({.dry_run = true}), IsOk());
  EXPECT_THAT(cloud_contents(), SizeIs(owned.size() + 6));
  cloud->behaviour().deletion_time = 10s;
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_EQ(cloud_contents(), owned);
}

TEST_F(Orphans, SparesYoungOnes) {
  EXPECT_THAT(search(machine::OrphanOptions()), one_spared("younger than 1h"));
  sim.run_for(1h);
  EXPECT_TRUE(search(machine::OrphanOptions()).value().at(0).is_orphaned());
}

TEST_F(Orphans, SparesAllOfAnInstanceThatANodeNames) {
  add_node("node-1", lost_provider_id);
  EXPECT_THAT(search(), one_spared("Node node-1 names"));
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_THAT(cloud_contents(), SizeIs(owned.size() + 6));
}

TEST_F(Orphans, SparesAnInstanceWhoseNodeHasNoProviderIdYet) {
  add_node("lost");
  EXPECT_THAT(search(), one_spared("Node lost has the name"));
}

TEST_F(Orphans, SparesAnInstanceThatAMachineNames) {
  add_machine("heir", fmt::format(R"({{"providerID": "{}"}})", lost_provider_id));
  EXPECT_THAT(search(), one_spared("Machine default/heir names"));
}

TEST_F(Orphans, SparesWhatIsAttachedToAnUnmarkedInstance) {
  cloud->edit_instance(InstanceIdentifier::parse(lost_provider_id).value().id,
                       [](InstanceStatus::Fields& fields) { fields.owner.reset(); });
  EXPECT_THAT(search(), one_spared("not listed with this mark"));
}

TEST_F(Orphans, CountsRestoredObjectsAsOwnersBeforeTheyHaveAStatus) {
  kept.patch(R"({"status": null})");
  cluster.patch(R"({"status": null})");
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_EQ(cloud_contents(), owned);
}

TEST_F(Orphans, SparesAnotherClustersResourcesUnlessItsIdIsGiven) {
  EXPECT_THAT(search_and_delete(), IsOk());
  cloud->add_instance({.name = "theirs", .owner = OwnerMark{.cluster = "other", .owner = "one"}});
  EXPECT_THAT(search(), one_spared("cluster id other"));
  EXPECT_TRUE(search({.min_age = 0s, .cluster_ids = {"other"}}).value().at(0).is_orphaned());
}

TEST_F(Orphans, ACopiedObjectDoesNotMakeAnotherClustersResourcesOurs) {
  EXPECT_THAT(search_and_delete(), IsOk());
  for (const std::string id : {"davit-cli", "other"}) {
    cloud->add_instance({.name = id, .owner = OwnerMark{.cluster = id, .owner = "one"}});
    for (auto copy : {add_cluster("{}", id), add_machine(id)}) {
      copy.patch(fmt::format(
          R"({{"metadata": {{"annotations": {{"davit.dev/cluster-id": "{}"}}}}}})", id));
    }
  }
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_THAT(cloud_contents(), AllOf(Contains("davit-cli"), Contains("other")));
}

TEST_F(Orphans, RefusesWhenItCannotReadAnyKindOfOwner) {
  for (const auto* resource : {"machines", "cloudclusters", "nodes"}) {
    server.inject({.match = {.resource = resource}, .status = 403});
    EXPECT_THAT(search(), FailsWith(Code::permission_denied, "owners cannot be read")) << resource;
  }
  const ApiServer without_crds(sim.context());
  EXPECT_THAT(sim.run(machine::find_unowned(without_crds.client(), wrapped, {})),
              FailsWith(Code::unsupported, "owners cannot be read"));
}

TEST_F(Orphans, SaysWhatIsLeftWhenItsPatienceEnds) {
  cloud->behaviour().deletion_time = 1h;
  EXPECT_THAT(search_and_delete(), FailsWith(Code::deadline_exceeded, "is being deleted"));
}

}  // namespace
}  // namespace davit::testing
