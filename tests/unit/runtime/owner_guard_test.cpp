#include <davit/kube/resources.hpp>
#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/owner_guard.hpp>
#include <davit/runtime/owner_id.hpp>
#include <davit/runtime/take_over.hpp>

#include "bucket_operator.hpp"
#include "common.hpp"

namespace davit::testing {
namespace {

using ::example::Bucket;
using runtime::Access;

struct EventList final : runtime::EventRecorder {
  void record(runtime::Event event) override { reasons.push_back(event.reason); }
  std::vector<std::string> reasons;
};

class Guarded : public ::testing::Test {
 protected:
  static constexpr auto crds = kube::crd_resource;
  static constexpr std::string_view finalizer = "example.test/bucket";

  Guarded() {
    server.install(Bucket::resource);
    server.add(Bucket{.metadata = {.name = key.name, .ns = key.ns}});
    EXPECT_EQ(check(), Access::full);
    sim.run_for(1min);
  }

  [[nodiscard]] runtime::OwnerGuard new_guard() const {
    return {server.client(), events, std::string(finalizer)};
  }

  [[nodiscard]] Bucket bucket() const { return server.find<Bucket>(key).value(); }

  Access check() {
    auto object = bucket();
    const auto access = sim.run(guard.check(object)).value().access;
    EXPECT_EQ(object.metadata, bucket().metadata);
    return access;
  }

  [[nodiscard]] runtime::Condition held() const {
    const auto conditions = bucket().status.conditions;
    const auto* found = conditions.find(runtime::held_condition);
    return found != nullptr ? *found : runtime::Condition();
  }

  void edit(const std::function<void(Bucket&)>& change) { server.edit(key, change); }

  void annotate(std::string_view name, std::string value = "true") {
    edit([&](Bucket& object) { object.metadata.annotations[std::string(name)] = value; });
  }

  void restore_elsewhere(const std::function<void(kube::ObjectMeta&)>& change = nullptr) {
    auto saved = bucket().metadata;
    if (change) change(saved);
    key = saved.key();
    server = ApiServer(sim.context());
    server.install(Bucket::resource);
    saved.creation_timestamp.reset();
    server.add(Bucket{.metadata = saved});
    guard = new_guard();
  }

  /// With an id and a status, but no home.
  void as_an_earlier_release_left_it() {
    edit([&](Bucket& object) {
      object.metadata.annotations = {
          {"example.test/id", runtime::derive_owner_id(Bucket::resource, object.metadata)}};
      object.status.conditions.set({.type = "Ready", .status = true, .reason = "Ready"},
                                   sim.clock().wall_now());
    });
  }

  std::size_t take_over() {
    return sim.run(runtime::take_over(server.client(), Bucket::resource)).value().size();
  }

  Simulation sim;
  ApiServer server{sim.context()};
  std::shared_ptr<EventList> events = std::make_shared<EventList>();
  runtime::OwnerGuard guard = new_guard();
  kube::ObjectKey key{.name = "logs", .ns = "default"};
  kube::ObjectKey crd{.name = "buckets.example.test"};
};

TEST_F(Guarded, PutsTheFinalizerBackAndIsOtherwiseSilent) {
  const auto before = bucket().metadata;
  edit([](Bucket& object) {
    object.metadata.finalizers.clear();
    object.metadata.annotations.clear();
  });
  EXPECT_EQ(check(), Access::full);
  EXPECT_THAT(bucket().metadata.finalizers, ElementsAre(finalizer));
  EXPECT_EQ(bucket().metadata.annotations, before.annotations);
  server.clear_calls();
  EXPECT_EQ(check(), Access::full);
  EXPECT_THAT(server.calls(), SizeIs(0));
}

TEST_F(Guarded, HoldsWhatGoesWithItsCrdUntilAPersonChooses) {
  server.remove(crds, crd);
  EXPECT_EQ(check(), Access::none);
  EXPECT_EQ(check(), Access::none);
  EXPECT_THAT(events->reasons, ElementsAre("CRDDeleted"));
  EXPECT_THAT(held().message, HasSubstr("davit.dev/abandon=true"));
  EXPECT_THAT(held().message, HasSubstr("davit.dev/confirm-deletion=true"));

  annotate(runtime::confirm_deletion_annotation);
  EXPECT_EQ(check(), Access::full);
  EXPECT_EQ(held().reason, "");
  annotate(runtime::abandon_annotation, "yes please");
  EXPECT_EQ(check(), Access::none);
  annotate(runtime::abandon_annotation);
  EXPECT_EQ(check(), Access::abandon);
}

TEST_F(Guarded, HoldsWhatOutlivedACrdThatWasForcedAway) {
  server.remove(crds, crd);
  server.patch_json(crds, crd, {{"metadata", json::Object{{"finalizers", nullptr}}}});
  EXPECT_EQ(check(), Access::none);
  sim.run_for(1h);
  server.install(Bucket::resource);
  guard = new_guard();
  EXPECT_EQ(check(), Access::none);
  EXPECT_EQ(held().reason, "CRDDeleted");
}

TEST_F(Guarded, HoldsWhatGoesWithTheCrdOfItsOwner) {
  edit([](Bucket& object) {
    object.metadata.owner_references = {
        {.api_version = "apps/v1", .kind = "StatefulSet", .name = "db", .uid = "1"},
        {.api_version = "example.test/v1", .kind = "Factory", .name = "main", .uid = "2"}};
  });
  server.install({"example.test", "v1", "factories", "Factory", true});
  sim.run_for(1min);
  server.remove(Bucket::resource, key);
  EXPECT_EQ(check(), Access::full);

  guard = new_guard();
  server.remove(crds, {.name = "factories.example.test"});
  EXPECT_EQ(check(), Access::none);
  EXPECT_THAT(held().message, HasSubstr("factories.example.test"));
  edit([](Bucket& object) { object.metadata.owner_references.back().kind = "Uninstalled"; });
  EXPECT_EQ(check(), Access::none);
  EXPECT_THAT(held().message, HasSubstr("Uninstalled"));
}

TEST_F(Guarded, DoesNotTakeAnOwnersRetiredVersionForADeletedCrd) {
  server.install({"example.test", "v2", "factories", "Factory", true});
  edit([](Bucket& object) {
    object.metadata.owner_references = {
        {.api_version = "example.test/v1beta1", .kind = "Factory", .name = "main", .uid = "2"}};
  });
  sim.run_for(1min);
  server.remove(Bucket::resource, key);
  EXPECT_EQ(check(), Access::full);
}

TEST_F(Guarded, FinishesADeletionThatCameBeforeTheCrds) {
  server.remove(Bucket::resource, key);
  EXPECT_EQ(check(), Access::full);
  server.remove(crds, crd);
  EXPECT_EQ(check(), Access::full);
}

TEST_F(Guarded, TellsByTheTimesThatAnUnseenDeletionCameFirst) {
  server.remove(Bucket::resource, key);
  sim.run_for(10s);
  server.remove(crds, crd);
  EXPECT_EQ(check(), Access::full);
}

TEST_F(Guarded, HoldsADeletionWhileItMayNotReadTheCrdOrTheCluster) {
  server.remove(Bucket::resource, key);
  for (const auto* resource : {"customresourcedefinitions", "namespaces"}) {
    guard = new_guard();
    server.inject({.match = {.resource = resource}, .status = 403});
    EXPECT_EQ(check(), Access::none) << resource;
    EXPECT_EQ(held().reason, "CheckFailed") << resource;
    sim.run_for(10s);
    EXPECT_EQ(check(), Access::full) << resource;
  }
}

TEST_F(Guarded, OnlyLooksInAnotherClusterUntilItIsTakenOver) {
  EXPECT_EQ(take_over(), 0);
  restore_elsewhere();
  EXPECT_EQ(check(), Access::read_only);
  EXPECT_THAT(held().message, HasSubstr("davit take-over"));
  edit([](Bucket& object) { object.metadata.annotations.clear(); });
  EXPECT_EQ(check(), Access::read_only);

  server.remove(Bucket::resource, key);
  annotate(runtime::confirm_deletion_annotation);
  EXPECT_EQ(check(), Access::none);
  EXPECT_THAT(held().message, HasSubstr("davit.dev/abandon=true"));
  EXPECT_EQ(take_over(), 1);
  EXPECT_EQ(check(), Access::full);
}

TEST_F(Guarded, ACopyUnderAnotherNameIsAtHomeAnywhere) {
  restore_elsewhere([](kube::ObjectMeta& saved) { saved.name = "copy"; });
  EXPECT_EQ(check(), Access::full);
}

TEST_F(Guarded, ABackupThatNamesNoClusterIsHeldWithOrWithoutItsStatus) {
  for (const bool with_status : {false, true}) {
    as_an_earlier_release_left_it();
    const auto status = bucket().status;
    sim.run_for(10s);
    restore_elsewhere();
    if (with_status) edit([&](Bucket& object) { object.status = status; });
    EXPECT_EQ(check(), Access::read_only) << with_status;
    EXPECT_EQ(check(), Access::read_only) << with_status;
    EXPECT_EQ(take_over(), 1);
    EXPECT_EQ(check(), Access::full);
  }
}

TEST_F(Guarded, SuchABackupIsHeldEvenIfItIsDeletedUnseen) {
  as_an_earlier_release_left_it();
  const auto status = bucket().status;
  sim.run_for(10s);
  restore_elsewhere();
  edit([&](Bucket& object) { object.status = status; });
  server.remove(Bucket::resource, key);
  annotate(runtime::abandon_annotation, "maybe");
  EXPECT_EQ(check(), Access::none);
  annotate(runtime::abandon_annotation, "false");
  EXPECT_EQ(check(), Access::none);
  EXPECT_EQ(take_over(), 1);
  EXPECT_EQ(check(), Access::full);
}

TEST_F(Guarded, WhatAnEarlierReleaseStoredHereIsAtHome) {
  as_an_earlier_release_left_it();
  EXPECT_EQ(take_over(), 0);
  EXPECT_EQ(check(), Access::full);
}

TEST_F(Guarded, NoticesThatTheClusterAtItsAddressIsAnother) {
  server.add_json(kube::namespace_resource, {{"metadata", json::Object{{"name", "kube-system"}}}});
  EXPECT_EQ(check(), Access::read_only);
}

TEST_F(Guarded, GivesNoAccessUnderAHoldThatItCannotShow) {
  edit([](Bucket& object) { object.metadata.finalizers.clear(); });
  for (const auto* resource : {"buckets", "buckets/status"}) {
    server.inject({.match = {.verb = "patch", .resource = resource}, .status = 422});
  }
  EXPECT_EQ(check(), Access::none);
}

TEST_F(Guarded, NamesARefusalOfTheFinalizerAndGoesOnWithoutTheAnnotation) {
  edit([](Bucket& object) {
    object.metadata.finalizers.clear();
    object.metadata.annotations.clear();
  });
  const ApiMatch write{.verb = "patch", .resource = "buckets"};
  server.inject({.match = write, .status = 422, .times = 2});
  EXPECT_EQ(check(), Access::read_only);
  EXPECT_EQ(held().reason, "FinalizerRefused");
  server.inject({.match = write, .status = 422});
  EXPECT_EQ(check(), Access::full);
  EXPECT_THAT(events->reasons, ElementsAre("FinalizerRefused", "AnnotationRefused"));
}

TEST_F(Guarded, AnIdIsDerivedAgainFromTheUidAndHoldsOnlyUnderItsName) {
  auto metadata = bucket().metadata;
  const auto id = runtime::derive_owner_id(Bucket::resource, metadata);
  EXPECT_THAT(id, SizeIs(53));
  EXPECT_EQ(runtime::derive_owner_id(Bucket::resource, metadata), id);
  EXPECT_NE(runtime::derive_owner_id(Bucket::resource, metadata, 1), id);
  metadata.uid = "another";
  EXPECT_NE(runtime::derive_owner_id(Bucket::resource, metadata), id);
  EXPECT_TRUE(runtime::is_id_of(Bucket::resource, key, id));
  EXPECT_FALSE(runtime::is_id_of(Bucket::resource, {.name = "copy", .ns = key.ns}, id));
}

}  // namespace
}  // namespace davit::testing
