#include <gtest/gtest.h>

#include <davit/testing/fake_broker.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

TEST(FakeBroker, TheRepeatOfAFailedProvisionTriesAgain) {
  Simulation loop;
  FakeBroker broker(loop.context());
  broker.options().operation_time = std::chrono::seconds(1);
  broker.inject({.verb = BrokerVerb::provision, .kind = BrokerFault::Kind::fail_operation});
  http::Request request{
      .method = "PUT",
      .url = "https://broker.invalid/v2/service_instances/db?accepts_incomplete=true",
      .body = R"({"service_id": "database-id", "plan_id": "small-id"})"};
  request.headers.set("X-Broker-API-Version", "2.17");

  for (const int status : {202, 202, 200}) {
    EXPECT_EQ(loop.run(broker.handler()(request)).value().status, status);
    loop.run_for(std::chrono::seconds(2));
  }
}

}  // namespace
}  // namespace davit::testing
