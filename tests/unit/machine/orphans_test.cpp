#include <davit/cloud/security_group.hpp>
#include <davit/machine/orphans.hpp>
#include <davit/runtime/owner_id.hpp>
#include <davit/testing/actions.hpp>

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

  Result<std::vector<Unowned>> search(OrphanOptions options = {.min_age = 0s}) {
    return sim.run(machine::find_unowned(server.client(), wrapped, std::move(options)));
  }

  Result<void> search_and_delete() {
    return sim.run(remove_orphans(wrapped, search().value(), 1min));
  }

  static auto one_spared(const std::string& words) {
    return IsOkAnd(ElementsAre(::testing::Field(&Unowned::spared_because, HasSubstr(words))));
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

  auto dry = sim.context();
  dry.dry_run = true;
  EXPECT_THAT(sim.run(remove_orphans(Cloud(dry, cloud), found, 1min)),
              FailsWith(Code::failed_precondition, "orphans are left"));
  EXPECT_THAT(cloud_contents(), SizeIs(owned.size() + 6));
  cloud->behaviour().deletion_time = 10s;
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_EQ(cloud_contents(), owned);
}

TEST_F(Orphans, SparesYoungOnes) {
  EXPECT_THAT(search(OrphanOptions()), one_spared("younger than 1h"));
  sim.run_for(1h);
  EXPECT_TRUE(search(OrphanOptions()).value().at(0).is_orphaned());
}

// EC2 gives no time of creation for an address, a target group or a rule.
TEST_F(Orphans, AnUndatedPartIsAsOldAsTheOthersWithItsMark) {
  const OwnerMark mark{"c", "web"};
  MarkedParts parts{{mark, {.kind = "target_group", .id = "undated"}}};
  const auto list = [&] { return detail::ready(Result<MarkedParts>(parts)); };
  const OwnerKind kind{
      .can_have_made = [](const OwnedResource& /*one*/) { return true; },
      .list_parts = list,
      .make_driver =
          [&] { return std::make_shared<SecurityGroupDriver>(wrapped, SecurityGroupsSpec()); }};
  const auto reason = [&] {
    const auto found = sim.run(find_unowned(wrapped, {kind}, {.cluster_ids = {"c"}})).value();
    return std::ranges::find(found, mark, &Unowned::mark)->spared_because;
  };
  EXPECT_THAT(reason(), HasSubstr("the age of target_group undated is unknown"));
  parts.push_back(
      {mark, {.kind = "balancer", .id = "dated", .created = sim.context().clock->wall_now()}});
  EXPECT_THAT(reason(), HasSubstr("younger than 1h"));
  sim.run_for(1h);
  EXPECT_EQ(reason(), "");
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
  // As 0.1 made it.
  const std::string owner = "1ff18234-dc4f-4c85-9947-6d491b53d6c6.b9890fada8838542";
  cloud->add_instance({.name = "theirs", .owner = OwnerMark{.cluster = "other", .owner = owner}});
  EXPECT_THAT(search(), one_spared("cluster id other"));
  EXPECT_TRUE(search({.min_age = 0s, .cluster_ids = {"other"}}).value().at(0).is_orphaned());
}

TEST_F(Orphans, SparesWhatNoRegisteredKindOfOwnerCanHaveMade) {
  EXPECT_THAT(search_and_delete(), IsOk());
  const kube::Resource runners{"example.com", "v1", "runners", "Runner", true};
  const auto derived = runtime::derive_owner_id(runners, {.name = "ci", .uid = "7"});
  const auto cluster_id = cluster.text("/status/clusterID");
  for (const auto& owner : {derived, std::string("lb-1")}) {
    for (const auto& id : {cluster_id, std::string("deleted")}) {
      const auto theirs = cloud->add_instance({.name = "ci", .owner = OwnerMark{id, owner}});
      EXPECT_THAT(search({.min_age = 0s, .cluster_ids = {"deleted"}}),
                  one_spared("no known kind of owner"));
      cloud->erase_instance(theirs.identifier().id);
    }
  }
}

TEST_F(Orphans, ARegisteredKindHasItsOrphansFoundAndItsLivingOwnersRespected) {
  EXPECT_THAT(search_and_delete(), IsOk());
  const auto cluster_id = cluster.text("/status/clusterID");
  for (const std::string owner : {"runner-live", "runner-gone"}) {
    cloud->add_instance({.name = owner, .owner = OwnerMark{cluster_id, owner}});
  }
  auto kinds = machine::owner_kinds(server.client(), wrapped);
  kinds.push_back({.add_claims = [](Claims& claims) -> Task<void> {
                     claims.marks.insert({.owner = "runner-live"});
                     co_return ok();
                   },
                   .can_have_made = [](auto& one) { return one.name.starts_with("runner-"); }});
  const auto found = sim.run(find_unowned(wrapped, kinds, {.min_age = 0s})).value();
  EXPECT_THAT(sim.run(remove_orphans(wrapped, found, 1min)), IsOk());
  EXPECT_THAT(cloud_contents(), AllOf(Contains("runner-live"), SizeIs(owned.size() + 1)));
}

TEST_F(Orphans, SparesAUsersCopiesWhileTheOriginalsGoAndAfterwards) {
  sim.run_for(1h);
  cloud->copy(InstanceIdentifier::parse(lost_provider_id).value().id, "experiment");
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_THAT(search(), one_spared("named 'experiment'"));
  EXPECT_THAT(cloud_contents(), AllOf(Contains("experiment"), SizeIs(owned.size() + 1)));
}

TEST_F(Orphans, SparesACopiedVolumeWhoseInstanceIsGone) {
  sim.run_for(1h);
  const auto copy = cloud->copy(id_of("lost-data"), "backup");
  cloud->erase_instance(InstanceIdentifier::parse(lost_provider_id).value().id);
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_THAT(search(), one_spared(copy + ", named 'backup'"));
  EXPECT_THAT(cloud_contents(), AllOf(Contains("backup"), SizeIs(owned.size() + 1)));
}

TEST_F(Orphans, SparesARestoredVolumeWhileTheOriginalsGoAndAfterwards) {
  const auto parts = search().value().at(0).resources;
  const auto volume = std::ranges::find(parts, ResourceKind::volume, &OwnedResource::kind);
  const auto restored = cloud->restore(volume->id);
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_THAT(search(), one_spared(restored + " may be a user's copy"));
  EXPECT_THAT(cloud_contents(), SizeIs(owned.size() + 1));
}

TEST_F(Orphans, TheSecurityGroupsOfADeletedClusterGoOnceItsIdIsGiven) {
  for (const auto& id : {cluster.text("/status/clusterID"), std::string("deleted")}) {
    ASSERT_THAT(sim.run(cloud->create_security_group(id, "", {id, "security-groups"})), IsOk());
  }
  EXPECT_THAT(search_and_delete(), IsOk());
  EXPECT_THAT(search(), one_spared("cluster id deleted"));
  const auto found = search({.min_age = 0s, .cluster_ids = {"deleted"}}).value();
  EXPECT_EQ(found.at(0).kind_of(found.at(0).resources.at(0)), "security_group");
  EXPECT_THAT(sim.run(remove_orphans(wrapped, found, 1min)), IsOk());
  EXPECT_THAT(cloud->security_groups(), SizeIs(1));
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
