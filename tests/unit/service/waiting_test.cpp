#include "site.hpp"

namespace davit::service {
namespace {

using Waiting = SiteTest;

TEST_F(Waiting, AnEditDuringAPollDoesNotCutRetryAfterShort) {
  broker.options().operation_time = 1h;
  broker.options().retry_after = 10min;
  harness.server().set_watch_delay(1s);
  broker.options().latency = 3s;
  broker.inject({.verb = Api::poll, .kind = Fault::Kind::pass, .before = [this](const auto&) {
                   change_instance(R"({"planName": "large"})");
                 }});
  add_instance();
  run(19min);
  EXPECT_EQ(broker.count(Api::poll), 1);
  EXPECT_THAT(condition("db"), HasSubstr("the broker asks for a wait of 10m"));
}

TEST_F(Waiting, NeitherAnEditNorADeletionCutsRetryAfterShort) {
  provision();
  broker.inject({.verb = Api::update, .status = 429, .retry_after = 10min});
  change_instance(R"({"planName": "large"})");
  run();
  change_instance(R"({"parameters": {"size": 2}})");
  run();
  remove(instance_resource, "db");
  run(9min);
  EXPECT_THAT(changes(), ElementsAre("PUT", "PATCH"));
  run(1min);
  EXPECT_FALSE(exists(instance_resource, "db"));
}

TEST_F(Waiting, AHugeRetryAfterIsBoundedAndNamed) {
  broker.inject({.verb = Api::provision, .status = 429, .retry_after = 1000h});
  add_instance();
  run(59min);
  EXPECT_THAT(condition("db"), HasSubstr("the broker asks for a wait of 1h"));
  run(2min);
  EXPECT_EQ(status(), "Ready");
}

TEST_F(Waiting, AStoredTimeFarAheadHoldsNothingUp) {
  broker.options().operation_time = 1min;
  add_instance();
  run();
  harness.restart();
  patch(instance_resource, "db", R"({"status": {"nextCall": "2099-01-01T00:00:00Z"}})");
  run(2min);
  EXPECT_EQ(status(), "Ready");
}

TEST_F(Waiting, ForATurnAtASilentBrokerIsNamed) {
  options.max_concurrent_calls = 1;
  broker.inject({.verb = Api::provision, .kind = Fault::Kind::hang, .times = Fault::always});
  for (const auto* name : {"a", "b", "db"}) add_instance("{}", name);
  run(61s);
  EXPECT_THAT(condition("db"), HasSubstr("ServiceBroker data has been busy with other calls"));
}

TEST(AnEmpty410, EndsAMitigationAndADeletion) {
  Site site;
  site.broker.inject({.verb = Api::provision});
  site.broker.inject({.verb = Api::deprovision, .status = 410, .body = "", .times = 2});
  site.provision();
  site.remove(instance_resource, "db");
  site.run();
  EXPECT_FALSE(site.exists(instance_resource, "db"));
}

TEST(WhatIsDeletedAtTheBroker, IsNoticedAndNeverMadeAgain) {
  for (const std::string body : {"", "{}"}) {
    Site site;
    site.provision_and_bind();
    site.broker.remove(site.status("id"));
    site.broker.inject({.verb = Api::fetch_instance, .status = 404, .body = body});
    site.run(5min);
    EXPECT_THAT(site.condition("db", "Ready"),
                StartsWith("False Lost: The broker has no instance"));
    EXPECT_THAT(site.condition("app", "Ready"), StartsWith("False Lost"));
    EXPECT_THAT(site.event_reasons("db"), ElementsAre("Provisioned", "Lost"));

    site.change_instance(R"({"planName": "large"})");
    site.harness.restart();
    site.run(6min);
    EXPECT_THAT(site.changes(), ElementsAre("PUT", "PUT"));
    site.remove(instance_resource, "db");
    site.remove(binding_resource, "app");
    site.run();
    EXPECT_FALSE(site.exists(instance_resource, "db"));
  }
}

using Fetch = SiteTest;

TEST_F(Fetch, ThatFailsChangesNothingAndAFalse404IsUndone) {
  provision();
  broker.inject({.verb = Api::fetch_instance, .status = 404, .body = "<html>"});
  broker.inject({.verb = Api::fetch_instance, .status = 503});
  broker.inject({.verb = Api::fetch_instance, .status = 404});
  run(10min);
  EXPECT_THAT(event_reasons("db"), ElementsAre("Provisioned"));
  run(5min);
  EXPECT_THAT(condition("db", "Ready"), StartsWith("False Lost"));
  run(5min);
  EXPECT_THAT(condition("db", "Ready"), StartsWith("True"));
}

TEST_F(Fetch, IsNotSentToABrokerThatDoesNotOfferIt) {
  set_retrievable(false);
  provision_and_bind();
  run(10min);
  EXPECT_EQ(broker.count(Api::fetch_instance) + broker.count(Api::fetch_binding), 0);
}

}  // namespace
}  // namespace davit::service
