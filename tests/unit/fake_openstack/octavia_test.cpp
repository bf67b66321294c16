#include <support/json.hpp>

#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

// What the fake's Octavia does that the real one in the tests lacks, or cannot be made to do.
namespace davit::testing {
namespace {

using namespace std::chrono_literals;

class FakeOctavia : public ::testing::Test {
 protected:
  int status_for(std::string_view method, const std::string& path, const std::string& body = "{}") {
    return fake.call(method, "/load-balancer/v2.0/lbaas/" + path, parse_object(body)).status;
  }

  int create(std::string_view provider = "amphora", std::string_view algorithm = "ROUND_ROBIN") {
    return status_for("POST", "loadbalancers",
                      fmt::format(R"({{"loadbalancer":{{
        "provider":"{}", "vip_subnet_id":"{}", "tags":[], "listeners":[{{
          "protocol":"TCP", "protocol_port":80,
          "default_pool":{{"name":"p", "protocol":"TCP", "lb_algorithm":"{}"}}}}]}}}})",
                                  provider, subnet, algorithm));
  }

  std::string first(const std::string& collection, std::string_view key = "id") const {
    return fake.items(collection).at(0).at(key).as_string().c_str();
  }

  std::string status_after(Duration time) {
    EXPECT_THAT(sim.run(sim.clock().sleep_for(time)), IsOk());
    return first("loadbalancers", "provisioning_status");
  }

  Simulation sim;
  FakeOpenStack fake{sim.context()};
  std::string subnet{FakeOpenStack::private_subnet};
};

TEST_F(FakeOctavia, ABalancerThatEndsInErrorCanOnlyBeDeleted) {
  fake.options().balancer_build_time = 5s;
  fake.options().balancer_fault = true;
  ASSERT_EQ(create(), 201);
  EXPECT_EQ(status_after(4s), "PENDING_CREATE");
  EXPECT_EQ(status_after(1s), "ERROR");
  EXPECT_EQ(status_for("DELETE", "listeners/" + first("listeners")), 409);
  EXPECT_EQ(status_for("DELETE", "loadbalancers/" + first("loadbalancers") + "?cascade=true"), 204);
  for (const auto* collection : {"loadbalancers", "listeners", "pools", "ports"}) {
    EXPECT_THAT(fake.items(collection), ::testing::IsEmpty()) << collection;
  }
}

TEST_F(FakeOctavia, AStatusThatIsSetOutlastsTheChangeUnderWay) {
  fake.options().balancer_build_time = 5s;
  ASSERT_EQ(create(), 201);
  fake.set_balancer_status(first("loadbalancers"), "PENDING_UPDATE");
  EXPECT_EQ(status_after(1h), "PENDING_UPDATE");
}

TEST_F(FakeOctavia, AStuckPoolTakesMembersOnlyAfterItsOwnUpdate) {
  fake.options().stuck_children = true;
  ASSERT_EQ(create(), 201);
  const auto pool = "pools/" + first("pools");
  EXPECT_EQ(status_for("PUT", pool + "/members", R"({"members":[]})"), 409);
  EXPECT_EQ(status_for("PUT", pool, R"({"pool":{}})"), 200);
  EXPECT_EQ(status_for("PUT", pool + "/members", R"({"members":[]})"), 202);
}

TEST_F(FakeOctavia, WhatAProviderOrAVersionLacksIsRefusedAndLeavesNothing) {
  EXPECT_EQ(create("ovn"), 501);
  fake.options().octavia_version = 4;
  EXPECT_EQ(create(), 400) << "tags";
  EXPECT_THAT(fake.items("ports"), ::testing::IsEmpty());
  fake.options().octavia_version = 13;
  EXPECT_EQ(create("ovn", "SOURCE_IP_PORT"), 201);
  EXPECT_THAT(fake.items("loadbalancers"), ::testing::SizeIs(1));
}

TEST_F(FakeOctavia, AddressesComeFromTheirSubnetUntilItIsFull) {
  subnet = fake.add_subnet(FakeOpenStack::private_network, "six", "fd00:1::/64");
  ASSERT_EQ(create(), 201);
  EXPECT_THAT(first("loadbalancers", "vip_address"), ::testing::StartsWith("fd00:1::"));

  const json::Object address{
      {"floatingip", json::Object{{"floating_network_id", FakeOpenStack::public_network},
                                  {"subnet_id", fake.add_subnet(FakeOpenStack::public_network,
                                                                "one", "192.0.2.0/30")}}}};
  EXPECT_EQ(fake.call("POST", "/network/v2.0/floatingips", address).status, 201);
  EXPECT_EQ(first("floatingips", "floating_ip_address"), "192.0.2.2");
  EXPECT_EQ(fake.call("POST", "/network/v2.0/floatingips", address).status, 409);
}

TEST_F(FakeOctavia, BarbicanShowsWhatWasAdded) {
  const auto id = fake.add("secrets", {{"name", "certificate"}});
  EXPECT_EQ(fake.call("GET", "/key-manager/v1/secrets/" + id).status, 200);
  EXPECT_EQ(fake.call("GET", "/key-manager/v1/containers/" + id).status, 404);
}

}  // namespace
}  // namespace davit::testing
