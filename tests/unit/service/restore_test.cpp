#include <map>

#include <davit/runtime/owner_id.hpp>

#include "site.hpp"

namespace davit::service {
namespace {

using Snapshot = decltype(std::declval<testing::ApiServer>().snapshot());

/// A site that keeps the first snapshot of etcd in each pair of phases.
struct RestoredSite : Site {
  RestoredSite(bool asynchronous, bool retrievable) {
    options.request_timeout = 3s;
    if (asynchronous) broker.options().operation_time = 2s;
    set_retrievable(retrievable);
    // Such a broker has no other way to hand over credentials.
    if (asynchronous) broker.options().catalog.services[0].bindings_retrievable = true;
    start();
    for (const std::string resource : {"serviceinstances/status", "servicebindings/status"}) {
      harness.server().inject({.match = {.verb = "patch", .resource = resource},
                               .kind = testing::ApiFault::Kind::pass,
                               .before = [this](const auto& /*call*/) { take_snapshot(); },
                               .times = testing::ApiFault::always});
    }
  }

  void take_snapshot() {
    snapshots.try_emplace(status() + "/" + status("phase", "app"), harness.server().snapshot());
  }

  /// The first provision and the first bind fail and are mitigated. Then the plan is changed.
  void live(Fault::Kind failure) {
    broker.inject({.verb = Api::provision, .kind = failure});
    broker.inject({.verb = Api::bind, .kind = Fault::Kind::fail_after_effect});
    add_instance();
    add_binding();
    run(1min);
    if (status() == "Failed") change_instance(R"({"parameters": {"size": 1}})");
    run(1min);
    change_instance(R"({"planName": "large"})");
    run();
    ASSERT_THAT(condition("db"), StartsWith("True Updated"));
    ASSERT_THAT(condition("app"), StartsWith("True Bound"));
    harness.server().clear_faults();
  }

  void go_back(const Snapshot& snapshot) {
    harness.restart();
    harness.server().restore(snapshot);
  }

  [[nodiscard]] int deletions() const {
    return broker.count(Api::deprovision) + broker.count(Api::unbind);
  }

  std::map<std::string, Snapshot> snapshots;
};

/// Whether the broker is asynchronous, and whether it can be fetched from.
class EtcdRestore : public ::testing::TestWithParam<std::tuple<bool, bool>> {
 protected:
  RestoredSite site{std::get<0>(GetParam()), std::get<1>(GetParam())};
};

TEST_P(EtcdRestore, ToAnyPhaseDestroysAndDuplicatesNothing) {
  const bool asynchronous = std::get<0>(GetParam());
  site.live(asynchronous ? Fault::Kind::fail_operation : Fault::Kind::fail_after_effect);
  const auto id = site.status("id");
  const auto credentials = site.secret("app").data;
  const int deletions = site.deletions();
  EXPECT_GE(site.snapshots.size(), asynchronous ? 12U : 8U);

  for (const auto& [phases, snapshot] : site.snapshots) {
    SCOPED_TRACE(phases);
    site.go_back(snapshot);
    site.broker.inject({.verb = Api::provision, .status = 503});
    site.broker.inject({.verb = Api::bind, .kind = Fault::Kind::lose_reply});
    site.broker.inject({.verb = Api::poll, .status = 503});
    site.run(30s);
    site.change_instance(R"({"planName": "large", "parameters": {"size": 1}})");
    site.run(1min);
    site.broker.clear_faults();

    ASSERT_EQ(site.deletions(), deletions);
    ASSERT_THAT(site.broker.instances(), SizeIs(1));
    ASSERT_THAT(site.broker.bindings(), SizeIs(1));
    EXPECT_EQ(site.status("id"), id);
    EXPECT_THAT(site.condition("db"), StartsWith("True"));
    EXPECT_THAT(site.condition("app"), StartsWith("True"));
    EXPECT_EQ(site.secret("app").data, credentials);
  }
}

INSTANTIATE_TEST_SUITE_P(Service, EtcdRestore,
                         ::testing::Combine(::testing::Bool(), ::testing::Bool()));

TEST(EtcdRestoreUnderARunningManager, DestroysNothing) {
  for (const std::string phases : {"/", "Mitigating/Pending", "Ready/Mitigating"}) {
    SCOPED_TRACE(phases);
    RestoredSite site(false, false);
    site.live(Fault::Kind::fail_after_effect);
    const int deletions = site.deletions();
    site.harness.server().restore(site.snapshots.at(phases));
    site.broker.inject({.verb = Api::provision, .status = 503});
    site.run(6min);
    EXPECT_EQ(site.deletions(), deletions);
    EXPECT_THAT(site.condition("db"), StartsWith("True"));
    EXPECT_THAT(site.broker.instances(), SizeIs(1));
  }
}

TEST(ARestoredInstanceWithNoStatus, GetsThePlanThatIsAskedForNow) {
  Site site;
  site.broker.options().operation_time = 5s;
  site.add_instance();
  const auto snapshot = site.harness.server().snapshot();
  site.run(1min);
  site.harness.server().restore(snapshot);
  site.change_instance(R"({"planName": "large"})");
  // So the 409 comes to a repeat, and a poll shows the success of the first provision.
  site.broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_after_effect});
  site.harness.restart();
  site.run(10min);
  EXPECT_THAT(site.condition("db"), StartsWith("True"));
  EXPECT_EQ(site.broker.instances().at(0).subject.plan_id, "large-id");
}

TEST(ARestoredPhaseThatHoldsNothing, LeaksNothingWhenItIsDeleted) {
  for (const std::string phases : {"/", "Failed/Pending", "Ready/Pending"}) {
    SCOPED_TRACE(phases);
    RestoredSite site(true, false);
    site.live(Fault::Kind::fail_operation);
    site.go_back(site.snapshots.at(phases));
    site.patch(binding_resource, "app", R"({"metadata": {"finalizers": ["davit.dev/service"]}})");
    site.remove(instance_resource, "db");
    site.remove(binding_resource, "app");
    site.run(1min);
    EXPECT_FALSE(site.exists(instance_resource, "db"));
    EXPECT_THAT(site.broker.instances(), IsEmpty());
    EXPECT_THAT(site.broker.bindings(), IsEmpty());
  }
}

using Restart = SiteTest;

TEST_F(Restart, DoesNotHoldUpTheDeletionOfWhatWasNeverMade) {
  broker.inject({.verb = Api::provision, .status = 400});
  broker.inject({.verb = Api::deprovision, .status = 404, .times = Fault::always});
  add_instance();
  add_instance(R"({"planName": "huge"})", "no-plan");
  add_instance(R"({"brokerName": "none"})", "no-broker");
  run();
  harness.restart();
  for (const auto* name : {"db", "no-plan", "no-broker"}) remove(instance_resource, name);
  run();
  EXPECT_THAT(harness.server().list_json(instance_resource), IsEmpty());
}

TEST(AFailedOperation, IsMitigatedAfterARestartOrElseWaitsForAPerson) {
  for (const bool retrievable : {false, true}) {
    for (const std::string phases : {"AwaitingCreation", "Mitigating"}) {
      SCOPED_TRACE(phases);
      Site site;
      site.set_retrievable(retrievable);
      site.broker.options().operation_time = 20s;
      site.broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_operation});
      site.add_instance();
      while (site.status() != phases) site.run(100ms);
      if (phases == "Mitigating") {
        // Against the specification, some brokers answer so to the repeat of a failed provision.
        site.broker.inject(
            {.verb = Api::provision, .status = 200, .body = "{}", .times = Fault::always});
      }
      site.harness.restart();
      site.run(2min);
      if (retrievable) {
        EXPECT_EQ(site.status(), "Failed");
      } else {
        EXPECT_THAT(site.condition("db"), StartsWith("False OrphanMitigationBlocked"));
        site.remove(instance_resource, "db");
        site.run(5min);
      }
      EXPECT_THAT(site.broker.instances(), IsEmpty());
    }
  }
}

TEST(AFailedOperation, NeedsNoPersonIfTheBrokerAcceptsItsRepeat) {
  Site site;
  site.set_retrievable(false);
  site.broker.options().operation_time = 20s;
  site.broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_operation});
  site.add_instance();
  while (site.status() != "Mitigating") site.run(100ms);
  site.harness.restart();
  site.run(2min);
  EXPECT_EQ(site.status(), "Failed");
  EXPECT_THAT(site.broker.instances(), IsEmpty());
}

TEST(AFailedUpdate, IsNotTakenForTheFailureOfARestoredCreation) {
  for (const bool retrievable : {false, true}) {
    for (const std::string phases : {"AwaitingCreation/Pending", "Mitigating/Pending"}) {
      SCOPED_TRACE(phases);
      RestoredSite site(true, retrievable);
      site.live(Fault::Kind::fail_operation);
      const int deletions = site.deletions();
      site.go_back(site.snapshots.at(phases));
      site.broker.inject({.verb = Api::poll,
                          .status = 200,
                          .body = R"({"state": "failed"})",
                          .times = Fault::always});
      site.run(1min);
      EXPECT_EQ(site.deletions(), deletions);
      EXPECT_THAT(site.condition("db"), StartsWith("False OrphanMitigationBlocked"));
      site.broker.clear_faults();
      site.remove(instance_resource, "db");
      site.remove(binding_resource, "app");
      site.run(2min);
      EXPECT_THAT(site.broker.instances(), IsEmpty());
    }
  }
}

TEST(AFailedUpdate, DestroysNothingAtABrokerThatIgnoresOperationNamesAndParameters) {
  for (const std::string phases : {"AwaitingCreation/Pending", "Mitigating/Pending"}) {
    SCOPED_TRACE(phases);
    RestoredSite site(true, false);
    site.live(Fault::Kind::fail_operation);
    const int deletions = site.deletions();
    site.go_back(site.snapshots.at(phases));
    auto& broker = site.broker;
    broker.inject({.verb = Api::provision, .status = 200, .body = "{}", .times = Fault::always});
    if (phases.starts_with("Awaiting")) {
      broker.inject({.verb = Api::poll, .status = 200, .body = R"({"state": "in progress"})"});
    }
    broker.inject({.verb = Api::poll,
                   .status = 200,
                   .body = R"({"state": "failed"})",
                   .times = Fault::always});
    site.run(2min);
    EXPECT_EQ(site.deletions(), deletions);
    EXPECT_THAT(site.condition("db"), StartsWith("False OrphanMitigationBlocked"));
  }
}

TEST(ThePollingLimit, CountsOnlyWatchedTimeAndNoFailedPollDeletes) {
  Site site;
  site.options.max_polling_duration = 1min;
  site.broker.options().operation_time = 10min;
  site.add_instance();
  site.run();
  site.harness.restart();
  site.harness.simulation().run_for(5min);
  site.run(50s);
  EXPECT_EQ(site.status(), "AwaitingCreation");
  site.broker.inject({.verb = Api::poll, .status = 503, .times = Fault::always});
  site.run(6min);
  EXPECT_EQ(site.broker.count(Api::deprovision), 0);
  EXPECT_EQ(site.status(), "Ready");
}

TEST(AGatewaysEmpty404, DoesNotPermitAMitigation) {
  RestoredSite site(false, true);
  site.live(Fault::Kind::fail_after_effect);
  const int deletions = site.deletions();
  site.go_back(site.snapshots.at("Mitigating/Pending"));
  site.broker.inject({.status = 404, .body = "", .skip = 1, .times = 2});
  site.run(2min);
  EXPECT_EQ(site.deletions(), deletions);
  EXPECT_THAT(site.condition("db"), StartsWith("True"));
}

using LateRequest = SiteTest;

TEST_F(LateRequest, ThatLandsAfterTheLastMitigationIsRemovedWithTheObject) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::hang});
  broker.inject({.verb = Api::provision, .status = 400});
  add_instance();
  run(1s);
  const auto request = broker.calls().back().request;
  run(5min);
  ASSERT_EQ(status(), "Failed");
  ASSERT_EQ(harness.simulation().run(broker.handler()(request)).value().status, 201);
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(broker.instances(), IsEmpty());
}

TEST_F(LateRequest, ToMitigateIsNotOvertakenByTheRetry) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_after_effect});
  broker.inject({.verb = Api::deprovision, .status = 504});
  start();
  add_instance();
  run(59s);
  EXPECT_THAT(changes(), ElementsAre("PUT", "DELETE"));
}

TEST_F(LateRequest, BehindARefusalIsRemovedWithTheObject) {
  // As when a proxy resends a request that the broker has acted on.
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_after_effect, .status = 429});
  start();
  add_instance();
  run(0s);
  ASSERT_EQ(status(), "Pending");
  remove(instance_resource, "db");
  run();
  EXPECT_FALSE(exists(instance_resource, "db"));
  EXPECT_THAT(broker.instances(), IsEmpty());
}

TEST_F(LateRequest, BehindARefusalKeepsItsBrokerUntilItIsRemoved) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_after_effect, .status = 429});
  start();
  add_instance();
  run(0s);
  ASSERT_EQ(status(), "Pending");
  remove(secret_resource, "login");
  remove(broker_resource, "data");
  run();
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(broker.instances(), IsEmpty());
  EXPECT_FALSE(exists(broker_resource, "data"));
}

TEST_F(LateRequest, BehindARefusalIsNotForgottenWhileTheLoginFails) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_after_effect, .status = 429});
  start();
  add_instance();
  run(0s);
  harness.restart();
  broker.inject({.status = 401, .times = Fault::always});
  remove(instance_resource, "db");
  run();
  ASSERT_THAT(broker.instances(), SizeIs(1));
  broker.clear_faults();
  run(5min);
  EXPECT_THAT(broker.instances(), IsEmpty());
}

/// A binding has come back, as by a restore of etcd, and only the server knows yet.
class UnseenBinding : public SiteTest {
 protected:
  void bring_back_after(const std::function<void()>& meanwhile) {
    provision_and_bind();
    auto binding = stored(binding_resource, "app");
    remove(binding_resource, "app");
    meanwhile();
    run();
    harness.server().inject({.match = {.verb = "watch", .resource = "servicebindings"},
                             .kind = testing::ApiFault::Kind::hang});
    harness.server().close_watches();
    run(2s);
    for (const auto* field : {"uid", "resourceVersion"}) {
      binding.at("metadata").as_object().erase(field);
    }
    harness.server().add_json(binding_resource, std::move(binding));
  }

  void delete_binding() {
    remove(binding_resource, "app");
    run(15min);
    EXPECT_FALSE(exists(binding_resource, "app"));
  }
};

TEST_F(UnseenBinding, KeepsItsInstance) {
  bring_back_after([] {});
  remove(instance_resource, "db");
  run();
  EXPECT_EQ(broker.count(Api::deprovision), 0);
  EXPECT_THAT(condition("db"), StartsWith("False DeprovisionBlocked"));
  delete_binding();
  EXPECT_FALSE(exists(instance_resource, "db"));
}

TEST_F(UnseenBinding, KeepsItsBrokerAndSoCanBeDeletedWithoutItsInstance) {
  bring_back_after([this] { remove(instance_resource, "db"); });
  remove(broker_resource, "data");
  run();
  EXPECT_THAT(condition("data", "Ready"), HasSubstr("in use by ServiceBinding app"));
  delete_binding();
  EXPECT_FALSE(exists(broker_resource, "data"));
}

TEST_F(Restart, FindsTheDigestThatEarlierReleasesStored) {
  provision(R"({"parameters": {"ratio": 0.5}})");
  EXPECT_THAT(json::write(stored(instance_resource, "db")),
              HasSubstr(runtime::digest_of(R"({"ratio":5E-1})")));
}

}  // namespace
}  // namespace davit::service
