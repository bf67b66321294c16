#include <davit/runtime/finalizers.hpp>
#include <davit/testing/mock_broker.hpp>
#include <davit/testing/mock_runtime.hpp>

#include "dependencies.hpp"
#include "site.hpp"

namespace davit::service {
namespace {

using ::testing::_;
using testing::CoReturn;
using State = broker::Progress::State;

/// Takes one reconcile at a time, of an instance that is provisioned and then deleted.
class DeprovisionSteps : public SiteTest {
 protected:
  void SetUp() override {
    const auto recorder = std::make_shared<testing::MockEventRecorder>();
    EXPECT_CALL(*recorder, record).WillRepeatedly([this](const runtime::Event& event) {
      events.push_back(fmt::format("{} {}: {}",
                                   event.type == runtime::EventType::normal ? "Normal" : "Warning",
                                   event.reason, event.message));
    });
    options.backoff.jitter = 0;
    options.connect = [this](const broker::Endpoint& /*endpoint*/) { return mock; };
    setup = [this, recorder](runtime::Manager& manager) {
      const auto deps = std::make_shared<Dependencies>(manager, options);
      deps->events = recorder;
      reconciler = make_instance_reconciler(manager, deps);
    };
    EXPECT_CALL(*mock, catalog).WillOnce(CoReturn(broker.options().catalog));
    EXPECT_CALL(*mock, provision).WillOnce(CoReturn(broker::Done()));
    add_instance();
    run(1s);
    EXPECT_THAT(step(), ElementsAre("Normal Provisioned: The instance is ready"));
    subject = {.instance_id = status("id"), .service_id = "database-id", .plan_id = "small-id"};
    remove(instance_resource, "db");
  }

  /// Gives the events of this reconcile, after waiting as the last one asked.
  std::vector<std::string> step(bool wait = true) {
    if (wait) run(next.delay.value_or(0s));
    next = harness.step(*reconciler, {.name = "db", .ns = "shop"}).value();
    ::testing::Mock::VerifyAndClearExpectations(mock.get());
    return std::exchange(events, {});
  }

  void expect_held(const std::string& phase, const std::string& synced) {
    const auto instance = harness.server().find<ServiceInstance>({"db", "shop"});
    EXPECT_THAT(instance.value_or(ServiceInstance()).metadata.finalizers, ElementsAre(finalizer));
    EXPECT_EQ(status(), phase);
    EXPECT_EQ(condition("db", "Synced"), synced);
    EXPECT_EQ(condition("db", "Ready"), "False" + synced.substr(synced.find(' ')));
  }

  void expect_poll(broker::Progress progress) {
    EXPECT_CALL(*mock, last_operation(subject, "op-1")).WillOnce(CoReturn(std::move(progress)));
  }

  void accept_deprovision() {
    EXPECT_CALL(*mock, deprovision(subject)).WillOnce([this](const broker::Subject& /*subject*/) {
      EXPECT_EQ(status(), "Deleting") << "the intent comes before the call";
      return testing::detail::ready<Result<broker::Reply>>(
          broker::Accepted{.operation = "op-1", .retry_after = 30s});
    });
    EXPECT_THAT(step(), ElementsAre("Normal " + in_progress));
    expect_held("AwaitingDeletion", "False " + in_progress);
    EXPECT_EQ(status("operation"), "op-1");
    EXPECT_EQ(next, runtime::Requeue::after(30s));
  }

  void expect_completion() {
    const std::string done = "Deprovisioned: The instance is gone from the broker";
    EXPECT_THAT(step(), ElementsAre("Normal " + done));
    expect_held("Gone", "True " + done);
    EXPECT_THAT(step(), IsEmpty());
    EXPECT_FALSE(exists(instance_resource, "db"));
  }

  const std::string in_progress = "Deprovisioning: Deprovisioning is in progress at the broker";
  std::shared_ptr<::testing::StrictMock<testing::MockBroker>> mock =
      std::make_shared<::testing::StrictMock<testing::MockBroker>>();
  std::shared_ptr<runtime::Reconciler> reconciler;
  std::vector<std::string> events;
  runtime::Requeue next;
  broker::Subject subject;
};

TEST_F(DeprovisionSteps, KeepTheFinalizerUntilThePollSucceeds) {
  accept_deprovision();

  EXPECT_THAT(step(false), IsEmpty()) << "no call before Retry-After is over";
  expect_held("AwaitingDeletion", "False " + in_progress);

  expect_poll({.state = State::in_progress, .words = "40% done"});
  EXPECT_THAT(step(), IsEmpty());
  expect_held("AwaitingDeletion", "False " + in_progress + ": 40% done");

  const std::string trouble =
      "PollFailed: Deprovisioning goes on, but a poll of it failed: HTTP 502";
  expect_poll({.state = State::unknown, .summary = "HTTP 502"});
  EXPECT_THAT(step(), ElementsAre("Warning " + trouble));
  expect_held("AwaitingDeletion", "False " + trouble);

  expect_poll({.state = State::succeeded});
  expect_completion();
}

TEST_F(DeprovisionSteps, EndWithA410) {
  accept_deprovision();
  expect_poll({.state = State::gone});
  expect_completion();
}

TEST_F(DeprovisionSteps, StartAgainAfterAFailureAndBackOff) {
  accept_deprovision();

  const std::string failed = "DeprovisionFailed: Deprovisioning failed: ";
  expect_poll({.state = State::failed, .words = "a backup is running"});
  EXPECT_THAT(step(),
              ElementsAre("Warning " + failed + "the operation failed: a backup is running"));
  expect_held("Deleting", "False " + failed + "the operation failed: a backup is running");
  EXPECT_EQ(status("operation"), "");
  EXPECT_EQ(next, runtime::Requeue::after(1s));

  for (const auto delay : {2s, 4s}) {
    EXPECT_CALL(*mock, deprovision(subject))
        .WillOnce(CoReturn(broker::Failure{
            .error = {.message = "HTTP 400"}, .words = "locked", .repeatable = false}));
    EXPECT_THAT(step(), ElementsAre("Warning " + failed + "HTTP 400: locked"));
    expect_held("Deleting", "False " + failed + "HTTP 400: locked");
    EXPECT_EQ(next, runtime::Requeue::after(delay));
  }

  accept_deprovision();
  expect_poll({.state = State::not_found, .summary = "HTTP 404"});
  EXPECT_THAT(step(), ElementsAre("Warning " + failed + "HTTP 404"));
  expect_held("Deleting", "False " + failed + "HTTP 404");

  EXPECT_CALL(*mock, deprovision(_)).WillOnce(CoReturn(broker::Done()));
  expect_completion();
}

using Deprovision = SiteTest;

TEST(AnyDeprovision, TakesNoProxysWordForIt) {
  for (const int code : {200, 404, 410}) {
    for (const auto verb : {Api::deprovision, Api::poll}) {
      Site site;
      site.provision();
      site.broker.options().operation_time = 5min;
      site.broker.inject({.verb = verb, .status = code, .body = "<html>", .times = Fault::always});
      site.remove(instance_resource, "db");
      site.run(2min);
      EXPECT_THAT(site.condition("db"), HasSubstr(fmt::format("HTTP {}", code)));
      site.broker.clear_faults();
      site.broker.options().operation_time = 1s;
      site.run(10min);
      EXPECT_FALSE(site.exists(instance_resource, "db"));
      EXPECT_THAT(site.broker.instances(), IsEmpty());
    }
  }
}

TEST_F(Deprovision, WaitsForAProvisionInProgress) {
  broker.options().operation_time = 5min;
  add_instance();
  run();
  remove(instance_resource, "db");
  run(4min);
  EXPECT_THAT(changes(), ElementsAre("PUT"));
  run(10min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "DELETE"));
  EXPECT_FALSE(exists(instance_resource, "db"));
  EXPECT_THAT(broker.instances(), IsEmpty());
}

TEST_F(Deprovision, IsBlockedByBindings) {
  provision_and_bind();
  remove(instance_resource, "db");
  run();
  add_binding("{}", "late");
  run(10min);
  EXPECT_EQ(condition("db"),
            "False DeprovisionBlocked: Delete its ServiceBindings first: app, late");
  EXPECT_EQ(condition("late"), "False BindBlocked: ServiceInstance db is being deleted");
  EXPECT_EQ(broker.count(Api::deprovision), 0);
  remove(binding_resource, "app");
  remove(binding_resource, "late");
  run(1s);
  EXPECT_FALSE(exists(instance_resource, "db"));
  EXPECT_THAT(changes(), ElementsAre("PUT", "PUT", "DELETE", "DELETE"));
}

TEST_F(Deprovision, IsBlockedByABindingThatCannotBeRead) {
  provision_and_bind();
  harness.restart();
  patch(binding_resource, "app", R"({"status": {"phase": "OfALaterRelease"}})");
  remove(instance_resource, "db");
  run();
  EXPECT_THAT(condition("db"), HasSubstr("ServiceBindings first: app (unreadable)"));
}

TEST_F(Deprovision, OutlivesTheDeletionOfTheBrokerAndItsSecret) {
  broker.options().operation_time = 30s;
  provision_and_bind();
  remove(secret_resource, "login");
  remove(broker_resource, "data");
  run();
  add_instance("{}", "late");
  run();
  EXPECT_EQ(condition("data", "Ready"),
            "False DeletionBlocked: It is in use by ServiceInstance db, ServiceBinding app");
  EXPECT_EQ(condition("late"), "False ProvisionBlocked: ServiceBroker data is being deleted");
  remove(instance_resource, "db");
  remove(binding_resource, "app");
  run(5min);
  EXPECT_THAT(broker.instances(), IsEmpty());
  EXPECT_FALSE(exists(broker_resource, "data"));
  EXPECT_FALSE(exists(secret_resource, "login"));
}

TEST(AnyDeprovision, FollowsABrokerThatMovedButBelievesNoOther) {
  for (const bool retrievable : {false, true}) {
    Site site;
    site.set_retrievable(retrievable);
    testing::FakeBroker other(site.harness.simulation().context());
    if (!retrievable) other.options().catalog.services[0].id = "another-id";
    site.options.connect = [&](const broker::Endpoint& endpoint) {
      return (endpoint.url == "https://other.test" ? other : site.broker).connect(endpoint);
    };
    site.provision();
    site.patch(broker_resource, "data", R"({"spec": {"url": "https://other.test"}})");
    site.remove(instance_resource, "db");
    site.run();
    EXPECT_THAT(site.condition("db"), HasSubstr("https://other.test does not have it"));
    site.patch(broker_resource, "data", R"({"spec": {"url": "https://moved.test"}})");
    site.run();
    EXPECT_FALSE(site.exists(instance_resource, "db"));
    EXPECT_THAT(site.broker.instances(), IsEmpty());
  }
}

TEST_F(Deprovision, WaitsForABrokerThatWasForcedOut) {
  provision();
  remove(broker_resource, "data");
  patch(broker_resource, "data", R"({"metadata": {"finalizers": null}})");
  remove(instance_resource, "db");
  run(10min);
  EXPECT_EQ(condition("db"),
            "False DeprovisionBlocked: ServiceBroker data does not exist. Bring it back, or "
            "annotate this object davit.dev/abandon=true");
  add(broker_resource, "data",
      R"({"url": "https://broker.test", "auth": {"type": "Bearer", "secretName": "login"}})");
  run();
  EXPECT_THAT(broker.instances(), IsEmpty());
  EXPECT_THAT(secret("login").metadata.finalizers, IsEmpty());
}

TEST(AnyDeprovision, CanBeAbandonedInAnyPhase) {
  for (int phase = 0; phase <= static_cast<int>(Phase::gone); ++phase) {
    Site site;
    site.provision();
    site.patch(instance_resource, "db",
               fmt::format(R"({{"metadata": {{"annotations": {{"davit.dev/abandon": "true"}}}},
                                "status": {{"phase": "{}"}}}})",
                           to_string(static_cast<Phase>(phase))));
    site.run();
    EXPECT_THAT(site.condition("db"), StartsWith("Unknown Abandoned"));
    site.remove(instance_resource, "db");
    site.run();
    EXPECT_FALSE(site.exists(instance_resource, "db"));
    EXPECT_THAT(site.changes(), ElementsAre("PUT"));
    EXPECT_EQ(site.broker.count(Api::poll), 0);
  }
}

TEST(AnyDeprovision, DoesNotOvertakeAProvisionThatAGatewayGaveUpOn) {
  const std::vector<Fault> faults{{.status = 504, .body = R"({"error": "Gateway Timeout"})"},
                                  {.status = 503, .body = "upstream reset"}};
  for (auto fault : faults) {
    Site site;
    fault.verb = Api::provision;
    site.broker.inject(fault);
    site.add_instance();
    site.run(0s);
    ASSERT_THAT(site.changes(), ElementsAre("PUT"));
    const auto request = site.broker.calls().back().request;
    site.remove(instance_resource, "db");
    site.run(50s);
    ASSERT_EQ(site.harness.simulation().run(site.broker.handler()(request)).value().status, 201);
    site.run(1min);
    EXPECT_FALSE(site.exists(instance_resource, "db"));
    EXPECT_THAT(site.broker.instances(), IsEmpty()) << fault.status;
  }
}

TEST_F(Deprovision, KeepsABrokerWhoseUseTheCacheHasYetToShow) {
  run();
  harness.server().set_watch_delay(7s);
  add_instance();
  run(3s);
  remove(broker_resource, "data");
  run(1min);
  ASSERT_THAT(broker.instances(), SizeIs(1));
  EXPECT_TRUE(exists(broker_resource, "data"));
  remove(instance_resource, "db");
  run(2min);
  EXPECT_THAT(broker.instances(), IsEmpty());
  EXPECT_FALSE(exists(broker_resource, "data"));
}

TEST(AnyDeprovision, WaitsWhileTheAbandonAnnotationIsUnclear) {
  for (const std::string value : {"yes", ""}) {
    Site site;
    const auto annotate = [&](const std::string& text) {
      site.patch(
          instance_resource, "db",
          fmt::format(R"({{"metadata": {{"annotations": {{"davit.dev/abandon": "{}"}}}}}})", text));
    };
    site.provision();
    annotate(value);
    site.remove(instance_resource, "db");
    site.run();
    EXPECT_THAT(site.condition("db", "Held"), HasSubstr("davit.dev/abandon must be true or false"));
    ASSERT_THAT(site.broker.instances(), SizeIs(1));
    annotate("false");
    site.run();
    EXPECT_THAT(site.broker.instances(), IsEmpty());
  }
}

}  // namespace
}  // namespace davit::service
