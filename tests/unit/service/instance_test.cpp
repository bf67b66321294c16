#include "site.hpp"

namespace davit::service {
namespace {

using Instance = SiteTest;

TEST_F(Instance, IsProvisionedOnceAndThenCostsNoCallOrWrite) {
  provision(R"({"parameters": {"size": 20}})");
  EXPECT_EQ(last_body(), parse_object(R"({
    "service_id": "database-id", "plan_id": "small-id", "parameters": {"size": 20},
    "organization_guid": "kubernetes", "space_guid": "shop",
    "context": {"platform": "kubernetes", "namespace": "shop", "clusterid": "kubernetes",
                "instance_name": "db"}})"));
  EXPECT_EQ(status("id"), broker.instances().at(0).subject.instance_id);
  EXPECT_THAT(status("id"), ::testing::MatchesRegex("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
  EXPECT_EQ(status("dashboardURL"), "https://dashboard.test/" + status("id"));
  EXPECT_EQ(broker.count(Api::catalog), 1);

  harness.server().clear_calls();
  harness.restart();
  run(1h);
  EXPECT_THAT(changes(), ElementsAre("PUT"));
  EXPECT_EQ(harness.server().count({.verb = "patch"}), 0);
  EXPECT_THAT(event_reasons("db"), ElementsAre("Provisioned"));
}

TEST_F(Instance, WaitsForItsPlanToAppear) {
  add_instance(R"({"planName": "huge"})");
  run();
  EXPECT_EQ(condition("db"),
            "False ProvisionBlocked: class 'database' has no plan 'huge'; it has: small, large");
  broker.options().catalog.services[0].plans.push_back({.id = "huge-id", .name = "huge"});
  run(1min);
  EXPECT_EQ(status(), "Ready");
  add_binding();
  run();
  EXPECT_EQ(condition("app"), "False BindBlocked: plan 'huge' is not bindable");
}

TEST_F(Instance, AFailedOperationIsDeprovisionedUntilThatSucceeds) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_operation});
  broker.inject({.verb = Api::deprovision, .times = 2});
  broker.inject({.verb = Api::deprovision, .kind = Fault::Kind::fail_operation});
  add_instance();
  run(1h);
  EXPECT_THAT(changes(), ElementsAre("PUT", "DELETE", "DELETE", "DELETE", "DELETE"));
  EXPECT_THAT(broker.instances(), IsEmpty());
  EXPECT_EQ(status(), "Failed");
  EXPECT_THAT(condition("db"), HasSubstr("the operation failed: injected failure"));

  change_instance(R"({"planName": "large"})");
  run();
  EXPECT_EQ(status(), "Ready");
}

TEST(AnyProvision, IsMitigatedAsTheSpecificationSays) {
  using enum Fault::Kind;
  struct Case {
    Fault fault;
    std::vector<std::string> changes;
  };
  const std::vector<std::string> mitigated{"PUT", "DELETE", "PUT"};
  const std::vector<std::string> repeated{"PUT", "PUT"};
  const std::vector<Case> cases{
      {{.kind = fail_after_effect, .status = 200, .body = "{"}, repeated},
      {{.kind = fail_after_effect, .status = 201, .body = "{"}, mitigated},
      {{.kind = fail_after_effect, .status = 202, .body = "{"}, mitigated},
      {{.kind = fail_after_effect, .status = 204}, mitigated},
      {{.status = 408}, repeated},
      {{.status = 409}, repeated},
      {{.status = 422, .body = R"({"error": "ConcurrencyError"})"}, repeated},
      {{.kind = fail_after_effect, .status = 503}, mitigated},
      {{.kind = lose_reply}, mitigated},
      {{.kind = hang_after_effect}, mitigated}};
  for (auto [fault, expected] : cases) {
    Site site;
    fault.verb = Api::provision;
    site.broker.inject(fault);
    site.start();
    site.add_instance();
    site.run(5min);
    EXPECT_EQ(site.changes(), expected) << fault.status;
    EXPECT_EQ(site.status(), "Ready");
    EXPECT_THAT(site.broker.instances(), SizeIs(1));
  }
}

TEST_F(Instance, ThatWasRefusedIsNeitherRepeatedNorDeprovisioned) {
  broker.inject({.verb = Api::provision, .status = 400, .body = R"({"description": "too big"})"});
  start();
  add_instance();
  run(1h);
  EXPECT_EQ(condition("db"),
            "False ProvisionFailed: Provisioning failed: HTTP 400: too big; change the spec to "
            "try again");
  remove(instance_resource, "db");
  run();
  EXPECT_FALSE(exists(instance_resource, "db"));
  EXPECT_THAT(changes(), ElementsAre("PUT"));
}

TEST_F(Instance, ARefusedRepeatDoesNotDisproveTheFirstRequest) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::hang_after_effect});
  broker.inject({.verb = Api::provision, .status = 400});
  add_instance();
  run();
  harness.restart();
  run(5min);
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT", "DELETE"));
  EXPECT_THAT(broker.instances(), IsEmpty());
}

TEST(ARepeatedProvision, ThatGetsA409IsSettledByAPoll) {
  struct Case {
    int status;
    std::string poll;
    std::string phase;
  };
  const std::vector<Case> cases{{200, R"({"state": "succeeded"})", "Ready"},
                                {200, R"({"state": "in progress"})", "AwaitingCreation"},
                                {200, R"({"state": "failed"})", "Failed"},
                                {404, "{}", "Creating"}};
  for (const auto& [status, poll, phase] : cases) {
    Site site;
    site.broker.inject({.verb = Api::provision, .kind = Fault::Kind::hang});
    site.broker.inject({.verb = Api::provision, .status = 409, .times = Fault::always});
    site.broker.inject({.verb = Api::poll, .status = status, .body = poll, .times = Fault::always});
    site.add_instance();
    site.run();
    site.harness.restart();
    site.run(2min);
    EXPECT_EQ(site.status(), phase) << poll;
  }
}

TEST_F(Instance, ThatGetsA409AtOnceTakesNoOlderOperationForItsOwn) {
  broker.inject({.verb = Api::provision, .status = 409, .times = Fault::always});
  broker.inject({.verb = Api::poll, .status = 200, .body = R"({"state": "succeeded"})"});
  start();
  add_instance();
  run(5min);
  EXPECT_EQ(status(), "Creating");
  EXPECT_EQ(broker.count(Api::poll), 0);
}

TEST_F(Instance, FollowsARenamedPlanWithoutAnUpdate) {
  provision();
  broker.options().catalog.services[0].plans[0].name = "tiny";
  run(10min);
  change_instance(R"({"planName": "tiny"})");
  run();
  EXPECT_THAT(condition("db"), StartsWith("True Updated"));
  EXPECT_THAT(changes(), ElementsAre("PUT"));
}

TEST_F(Instance, TakesAnOperationOfTenThousandCharacters) {
  std::string operation;
  for (int count = 0; count < 10'000; ++count) operation += "é";
  broker.inject({.verb = Api::provision,
                 .status = 202,
                 .body = json::write(json::Object{{"operation", operation}})});
  add_instance();
  run();
  EXPECT_EQ(status("operation"), operation);
}

TEST_F(Instance, HonoursRetryAfterAcrossRestarts) {
  broker.options().operation_time = 25min;
  broker.options().retry_after = 10min;
  broker.inject({.verb = Api::provision, .status = 429, .retry_after = 7min});
  add_instance();
  for (int minute = 0; minute < 40; ++minute) {
    run(1min);
    harness.restart();
  }
  std::vector<Duration> times;
  for (const auto& call : broker.calls()) {
    if (call.verb == Api::catalog || call.verb == Api::fetch_instance) continue;
    times.push_back(call.time - broker.calls().front().time);
  }
  EXPECT_THAT(times, ElementsAre(0min, 7min, 17min, 27min, 37min));
  EXPECT_EQ(status(), "Ready");
}

TEST_F(Instance, StopsPollingAtThePlansLimit) {
  broker.options().catalog.services[0].plans[0].maximum_polling_duration = 10min;
  broker.options().operation_time = 15min;
  add_instance();
  run(599s);
  EXPECT_EQ(status(), "AwaitingCreation");
  run(1s);
  EXPECT_THAT(condition("db"), HasSubstr("did not end within 10m"));
  broker.options().operation_time = 1min;
  run(1h);
  EXPECT_EQ(status(), "Failed");
  EXPECT_THAT(broker.instances(), IsEmpty());
}

TEST_F(Instance, GoesOnPollingAProvisionAfterA410) {
  broker.options().operation_time = 1min;
  broker.inject({.verb = Api::poll, .status = 410, .body = "{}", .times = 2});
  broker.inject({.verb = Api::poll, .status = 400});
  provision();
  EXPECT_THAT(changes(), ElementsAre("PUT"));
}

TEST_F(Instance, AnUpdateSendsOnlyWhatChanged) {
  provision(R"({"parameters": {"size": 20}})");
  change_instance(R"({"planName": "large"})");
  run();
  EXPECT_EQ(last_body()["plan_id"], "large-id");
  EXPECT_EQ(last_body()["previous_values"], parse_object(R"({"plan_id": "small-id"})"));
  EXPECT_FALSE(last_body().contains("parameters"));

  broker.options().catalog.services.clear();
  run(10min);
  change_instance(R"({"parameters": {"size": 30}})");
  run();
  EXPECT_FALSE(last_body().contains("plan_id"));
  EXPECT_EQ(broker.instances().at(0).parameters, parse_object(R"({"size": 30})"));
  EXPECT_EQ(condition("db"), "True Updated: The instance is ready");
}

TEST_F(Instance, AChangeDuringAnOperationFollowsIt) {
  broker.options().operation_time = 1min;
  add_instance(R"({"parameters": {"size": 1}})");
  run();
  change_instance(R"({"planName": "large", "parameters": {"size": 2}})");
  run(90s);
  ASSERT_EQ(status(), "AwaitingUpdate");
  EXPECT_THAT(condition("db", "Ready"), StartsWith("True"));
  EXPECT_THAT(broker.calls().back().request.url, HasSubstr("plan_id=small-id"));
  change_instance(R"({"parameters": {"size": 3}})");
  run(10min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PATCH", "PATCH"));
  EXPECT_EQ(broker.instances().at(0).parameters, parse_object(R"({"size": 3})"));
}

TEST_F(Instance, AChangeAfterACrashUpdatesWhatTheLostAnswerMade) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::hang_after_effect});
  add_instance(R"({"parameters": {"size": 1}})");
  run();
  harness.restart();
  change_instance(R"({"parameters": {"size": 2}})");
  run(5min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT", "PATCH"));
  EXPECT_EQ(broker.instances().at(0).parameters, parse_object(R"({"size": 2})"));
}

TEST(AnyUpdate, WhoseOutcomeIsUnknownIsUndoneWhenTheSpecGoesBack) {
  for (const bool crash : {false, true}) {
    Site site;
    site.provision();
    site.broker.inject({.verb = Api::update, .kind = Fault::Kind::hang_after_effect});
    site.change_instance(R"({"planName": "large"})");
    site.run();
    if (crash) site.harness.restart();
    site.change_instance(R"({"planName": "small"})");
    site.run(5min);
    EXPECT_THAT(site.changes(), ElementsAre("PUT", "PATCH", "PATCH"));
    EXPECT_EQ(site.broker.instances().at(0).subject.plan_id, "small-id");
  }
}

TEST_F(Instance, NoRequestFollowsALostReplyWithinTheRequestTimeout) {
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::lose_reply});
  add_instance();
  run(59s);
  EXPECT_THAT(changes(), ElementsAre("PUT"));
  run();
  ASSERT_EQ(status(), "Ready");

  broker.inject({.verb = Api::update, .kind = Fault::Kind::lose_reply});
  change_instance(R"({"planName": "large"})");
  run();
  change_instance(R"({"planName": "small"})");
  run(49s);
  EXPECT_EQ(broker.count(Api::update), 1);
  EXPECT_THAT(condition("db", "Ready"), StartsWith("True"));
  run();
  EXPECT_EQ(broker.instances().at(0).subject.plan_id, "small-id");
}

TEST_F(Instance, AnUpdateThatCannotBeRepeatedIsNot) {
  provision();
  broker.inject({.verb = Api::update,
                 .status = 422,
                 .body = R"({"description": "no room", "update_repeatable": false})"});
  change_instance(R"({"planName": "large"})");
  run(1h);
  EXPECT_THAT(condition("db"),
              StartsWith("False UpdateFailed: Updating failed: HTTP 422: no room"));
  EXPECT_THAT(condition("db", "Ready"), StartsWith("True"));
  change_instance(R"({"planName": "small"})");
  run();
  EXPECT_THAT(condition("db"), StartsWith("True"));
  EXPECT_THAT(changes(), ElementsAre("PUT", "PATCH"));
}

TEST_F(Instance, IsNotReadyWhileTheBrokerCallsItUnusable) {
  provision();
  broker.inject(
      {.verb = Api::update, .body = R"({"instance_usable": false})", .retry_after = 1min});
  change_instance(R"({"planName": "large"})");
  run();
  EXPECT_THAT(condition("db", "Ready"), StartsWith("False Unusable"));
  run(1min);
  EXPECT_THAT(condition("db", "Ready"), StartsWith("True"));
}

TEST_F(Instance, StaysOnAPlanThatIsNotUpdatable) {
  broker.options().catalog.services[0].plans[0].updatable = false;
  provision();
  change_instance(R"({"planName": "large"})");
  run();
  EXPECT_EQ(condition("db"), "False UpdateBlocked: the broker allows no change from plan 'small'");
  EXPECT_THAT(changes(), ElementsAre("PUT"));
}

TEST_F(Instance, ABrokerThatHangsHoldsUpNoOther) {
  add(broker_resource, "other",
      R"({"url": "https://other.test", "auth": {"type": "Bearer", "secretName": "login"}})");
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::hang, .times = 8});
  for (int number = 0; number < 30; ++number) add_instance("{}", fmt::format("db-{}", number));
  run();
  EXPECT_EQ(broker.count(Api::provision), 8);
  add_instance(R"({"brokerName": "other"})");
  run();
  EXPECT_EQ(status(), "Ready");
  EXPECT_EQ(broker.count(Api::catalog), 2);
}

TEST_F(Instance, ADryRunOnlyReadsTheCatalog) {
  provision_and_bind();
  harness.restart();
  add_instance("{}", "new");
  change_instance(R"({"planName": "large"})");
  remove(binding_resource, "app");
  const auto before = harness.server().list_json(instance_resource);

  runtime::Manager manager(harness.server().client("dry", {.dry_run = true}));
  add_controllers(manager, options);
  const auto running = harness.simulation().start(manager.run());
  harness.simulation().run_for(10min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT"));
  EXPECT_EQ(harness.server().list_json(instance_resource), before);
  EXPECT_TRUE(exists(secret_resource, "app"));
  for (const std::string action : {"create", "update", "remove"}) {
    EXPECT_THAT(harness.simulation().logs(), HasSubstr("action=" + action));
  }
}

TEST(ServiceOptions, ThatCannotWorkAreRefused) {
  testing::Harness harness;
  EXPECT_THROW(add_controllers(harness.manager(), {.cluster_id = ""}), std::invalid_argument);
  EXPECT_THROW(add_controllers(harness.manager(), {.retry_period = 0s}), std::invalid_argument);
}

}  // namespace
}  // namespace davit::service
