#include <davit/cloud/routes.hpp>
#include <davit/testing/conformance.hpp>
#include <davit/testing/fake_ec2.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Ec2Routes : public ::testing::Test {
 protected:
  Ec2Routes() { fake.config().cluster_id = "blue"; }

  fake_ec2::RouteTable& add_table(const std::string& id, fake_ec2::Tags tags) {
    return fake.inventory().route_tables[id] = {{.id = id, .tags = std::move(tags)}};
  }

  /// To a new instance.
  Route route_for(std::string_view destination) {
    const auto reply = fake.call("RunInstances", {{"ImageId", "ami-0000000a"}});
    return {.destination = Cidr::parse(destination).value(),
            .instance = {{.provider = "aws", .id = reply.substr(reply.find(">i-") + 1, 19)}}};
  }
  fake_ec2::Instance& host_of(const Route& route) {
    return fake.inventory().instances.at(route.instance.value().id);
  }

  Routes& routes() {
    provider = fake.provider(sim.context());
    return dynamic_cast<Routes&>(*provider);
  }
  Result<std::vector<RouteStatus>> list() { return sim.run(routes().list_routes()); }
  RouteResults add(std::vector<Route> all) {
    return sim.run(routes().add_routes(std::move(all))).value();
  }

  Simulation sim;
  FakeEc2 fake{sim.context()};
  std::shared_ptr<Provider> provider;
  fake_ec2::RouteTable& table = add_table("rtb-1", {{"kubernetes.io/cluster/blue", "shared"}});
};

TEST_F(Ec2Routes, GoInTheNamedTableOrTheOnlyOneOfTheCluster) {
  add_table("rtb-2", {{"KubernetesCluster", "green"}});
  EXPECT_THAT(list(), IsOk());
  auto& second = add_table("rtb-3", {{"KubernetesCluster", "blue"}});
  EXPECT_THAT(list(), FailsWith(Code::ambiguous, "rtb-1, rtb-3"));
  fake.config().cluster_id = "red";
  EXPECT_THAT(list(), FailsWith(Code::not_found, "kubernetes.io/cluster/red"));
  fake.config().cluster_id = "";
  EXPECT_THAT(routes().why_routes_are_off(), HasSubstr("RouteTableID"));

  fake.config().route_table_id = "rtb-*";
  EXPECT_THAT(list(), FailsWith(Code::not_found, "rtb-*"));
  fake.config().route_table_id = "rtb-3";
  EXPECT_THAT(add({route_for("10.244.1.0/24"), route_for("fd00:244::/64")}), Each(IsOk()));
  EXPECT_EQ(second.routes.size(), 2);
}

TEST_F(Ec2Routes, TheSourceDestinationCheckIsTurnedOffAndWatched) {
  const auto route = route_for("10.244.1.0/24");
  EXPECT_THAT(add({route}), Each(IsOk()));
  EXPECT_FALSE(std::exchange(host_of(route).source_dest_check, true));
  EXPECT_THAT(list(), IsOkAnd(ElementsAre(RouteStatus{route, true})));
  EXPECT_THAT(add({route}), Each(IsOk()));
  EXPECT_THAT(list(), IsOkAnd(ElementsAre(RouteStatus{route})));
}

TEST_F(Ec2Routes, AStoppedInstanceKeepsItsRouteAndATerminatedOneLeavesABlackhole) {
  const auto route = route_for("10.244.1.0/24");
  add({route});
  host_of(route).state = "stopped";
  EXPECT_THAT(list(), IsOkAnd(ElementsAre(RouteStatus{route})));
  host_of(route).state = "terminated";
  const Route dead{route.destination};
  EXPECT_THAT(list(), IsOkAnd(ElementsAre(RouteStatus{dead})));
  EXPECT_THAT(sim.run(routes().remove_routes({dead})), IsOkAnd(Each(IsOk())));
  EXPECT_TRUE(table.routes.empty());
}

TEST_F(Ec2Routes, OneThatCannotBeAddedHoldsUpNoOtherAndAGatewayKeepsItsOwn) {
  table.routes["10.244.1.0/24"] = "vgw-1";
  table.most_routes = 2;
  const auto taken = route_for("10.244.1.0/24");
  auto foreign = route_for("10.244.2.0/24");
  foreign.instance.value().provider = "gce";
  const auto good = route_for("10.244.3.0/24");
  EXPECT_THAT(add({taken, foreign, good, route_for("10.244.4.0/24")}),
              ElementsAre(FailsWith(Code::invalid_argument, "RouteAlreadyExists"),
                          FailsWith(Code::not_mine), IsOk(),
                          FailsWith(Code::quota_exceeded, "Routes per route table")));
  EXPECT_TRUE(host_of(taken).source_dest_check);
  EXPECT_THAT(list(), IsOkAnd(ElementsAre(RouteStatus{good})));
  EXPECT_THAT(sim.run(routes().remove_routes({{taken.destination}})), IsOkAnd(Each(IsOk())));
  EXPECT_EQ(table.routes.size(), 2);
}

TEST(Ec2RouteTable, KeepsTheConformanceRule) {
  const auto make = [](const Context& context) {
    const FakeEc2 fake(context);
    fake.call("CreateRouteTable");
    fake.config().route_table_id = fake.inventory().route_tables.begin()->first;
    return fake.provider(context);
  };
  const auto verdicts = check_conformance({.make = make,
                                           .spec = {.image = "linux", .machine_type = "m5.large"},
                                           .long_list = 0,
                                           .route_destination = "10.244.200.0/24"});
  const auto& verdict = *std::ranges::find(verdicts, "routes", &RuleVerdict::rule);
  EXPECT_EQ(verdict.outcome, RuleVerdict::Outcome::held) << verdict;
}

}  // namespace
}  // namespace davit::testing
