#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

TEST(OpenStack, AStopWhoseReplyIsLostStillStopsTheServer) {
  Simulation sim;
  FakeOpenStack fake(sim.context());
  const auto id = fake.add_server("web");
  fake.inject({.path = "/action", .kind = FakeOpenStack::Fault::Kind::lose_reply});
  Cloud cloud(sim.context(), fake.provider().value());

  EXPECT_THAT(sim.run(cloud.stop({.provider = "openstack", .id = id})), IsOk());

  EXPECT_EQ(fake.items("servers").at(0).at("status"), "SHUTOFF");
}

}  // namespace
}  // namespace davit::testing
