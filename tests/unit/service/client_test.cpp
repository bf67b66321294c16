#include <davit/broker/connect.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/scripted_transport.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::broker {
namespace {

using testing::FailsWith;

class BrokerClient : public ::testing::Test {
 protected:
  Result<std::shared_ptr<Broker>> connect_to(const Endpoint& endpoint) {
    return connect(sim.context(), endpoint, wire.factory());
  }

  testing::Simulation sim;
  testing::ScriptedTransport wire{sim.context()};
  std::shared_ptr<Broker> client =
      connect_to({.url = "https://b.test/osb/", .username = "ann", .password = Secret("owl#7")})
          .value();
};

TEST_F(BrokerClient, KeepsIdsAndOperationsAsText) {
  wire.on("GET", "/osb/v2/service_instances/*/last_operation")
      .reply(200, R"({"state": "in progress"})")
      .header("Retry-After", "42");
  const auto progress = sim.run(client->last_operation(
      {.instance_id = "a/b", .service_id = "s&", .plan_id = "p"}, "x=1&y #"));
  ASSERT_TRUE(progress);
  EXPECT_EQ(progress->retry_after, std::chrono::seconds(42));
  const auto& request = wire.requests().at(0);
  EXPECT_EQ(request.url,
            "https://b.test/osb/v2/service_instances/a%2Fb/last_operation"
            "?service_id=s%26&plan_id=p&operation=x%3D1%26y%20%23");
  EXPECT_EQ(request.headers.get("Authorization"), "Basic YW5uOm93bCM3");
  EXPECT_EQ(request.headers.get("X-Broker-API-Version"), "2.17");
}

TEST_F(BrokerClient, AnUnbindWithoutAnIdIsNoDeprovision) {
  EXPECT_THAT(sim.run(client->unbind({.instance_id = "i"})), FailsWith(Code::invalid_argument));
  EXPECT_TRUE(wire.requests().empty());
}

TEST_F(BrokerClient, ADryRunSendsNoChange) {
  auto context = sim.context();
  context.dry_run = true;
  const auto dry = connect(context, {.url = "https://b.test"}, wire.factory()).value();
  const Subject subject{.instance_id = "i", .binding_id = "b"};
  const auto refused = FailsWith(Code::failed_precondition, "dry run");
  EXPECT_THAT(sim.run(dry->provision({.subject = subject})), refused);
  EXPECT_THAT(sim.run(dry->update({.subject = subject})), refused);
  EXPECT_THAT(sim.run(dry->deprovision(subject)), refused);
  EXPECT_THAT(sim.run(dry->bind({.subject = subject})), refused);
  EXPECT_THAT(sim.run(dry->unbind(subject)), refused);
  EXPECT_TRUE(wire.requests().empty());

  wire.on("GET", "/v2/catalog").reply(200, R"({"services": []})");
  EXPECT_TRUE(sim.run(dry->catalog()));
}

TEST_F(BrokerClient, TakesItsCredentialsOutOfTheBrokersWords) {
  wire.on("GET", "/osb/v2/catalog").reply(401, R"({"description": "owl#7 in YW5uOm93bCM3"})");
  EXPECT_THAT(sim.run(client->catalog()),
              FailsWith(Code::unauthenticated, "HTTP 401: [redacted] in [redacted]"));
}

TEST_F(BrokerClient, TakesItsCredentialsOutOfUrls) {
  const std::string body = R"({"dashboard_url": "https://ann:owl%237@b.test"})";
  wire.on("PUT", "/osb/v2/service_instances/i")
      .reply(201, body)
      .reply(202, body)
      .reply(500, R"({"description": "no answer from ann:owl%237@db"})");
  const auto provision = [&] {
    return sim.run(client->provision({.subject = {.instance_id = "i"}})).value();
  };
  EXPECT_EQ(std::get<Done>(provision()).dashboard_url, "https://ann:[redacted]@b.test");
  EXPECT_EQ(std::get<Accepted>(provision()).dashboard_url, "https://ann:[redacted]@b.test");
  EXPECT_EQ(std::get<Failure>(provision()).words, "no answer from ann:[redacted]@db");
}

TEST_F(BrokerClient, ReadsACatalog) {
  wire.on("GET", "/osb/v2/catalog")
      .reply(200, R"({"services": [{"id": "1", "name": "db", "bindable": true, "plans": [
        {"id": "2", "name": "s", "plan_updateable": true, "maximum_polling_duration": 90},
        {"id": "3", "name": "m", "bindable": false, "maximum_polling_duration": 9223372036854775807},
        {"id": "4", "name": "twin"}, {"id": "5", "name": "twin"}]}]})")
      .reply(200, R"({"services": [{"id": "1", "name": "db", "plans": [{"name": "s"}]}]})");
  const auto catalog = sim.run(client->catalog()).value();
  EXPECT_THAT(catalog.service_named("d"), FailsWith(Code::not_found, "no class 'd'; it has: db"));
  const auto service = catalog.service_named("db").value();
  EXPECT_EQ(service.plan_named("s").value(),
            (Plan{.id = "2",
                  .name = "s",
                  .bindable = true,
                  .updatable = true,
                  .maximum_polling_duration = std::chrono::seconds(90)}));
  EXPECT_FALSE(service.plan_named("m")->bindable);
  EXPECT_GT(service.plan_named("m")->maximum_polling_duration, std::chrono::years(1));
  EXPECT_THAT(service.plan_named("twin"), FailsWith(Code::ambiguous));
  EXPECT_THAT(sim.run(client->catalog()), FailsWith(Code::bad_reply, "services[0].plans[0]"));
}

TEST_F(BrokerClient, AsksForATransportThatRefusesLinkLocalAddresses) {
  bool refuses = false;
  const auto factory = [&](const Context& context, const http::TransportOptions& options) {
    refuses = options.refuse_link_local;
    return wire.factory()(context, options);
  };
  ASSERT_TRUE(connect(sim.context(), {.url = "https://b.test"}, factory));
  EXPECT_TRUE(refuses);
}

TEST_F(BrokerClient, RefusesABadEndpointWithoutQuotingASecret) {
  const std::vector<Endpoint> endpoints{
      {.url = ""},
      {.url = "ftp://b.test"},
      {.url = "https://ann:owl7@b.test"},
      {.url = "https://b.test/?key=owl7"},
      {.url = "https://b.test", .username = "a:b"},
      {.url = "https://b.test", .password = Secret("owl7")},
      {.url = "https://b.test", .username = "ann", .token = Secret("owl7")},
      {.url = "https://b.test", .token = Secret("owl7\r\nX: y")}};
  for (const auto& endpoint : endpoints) {
    const auto refused = connect_to(endpoint);
    ASSERT_THAT(refused, FailsWith(Code::invalid_argument)) << endpoint.url;
    EXPECT_FALSE(refused.error().message.contains("owl7"));
  }
}

}  // namespace
}  // namespace davit::broker
