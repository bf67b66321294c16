#include <davit/node/names.hpp>
#include <davit/route/controller.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/mock_routes.hpp>
#include <davit/testing/node_builder.hpp>

#include "support/json.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using fake::Operation;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

/// Node "node-N" has the address 10.77.0.N, and by default the pod CIDR 10.244.N.0/24.
class RouteController : public ::testing::Test {
 protected:
  void add_instance(const std::string& address) {
    cloud.add_instance(
        {.name = address, .state = InstanceState::running, .addresses = {{.address = address}}});
  }

  void add_node(int number, NodeBuilder node, const std::vector<std::string>& cidrs) {
    auto object =
        node.ready().address("InternalIP", fmt::format("10.77.0.{}", number)).build().to_json();
    object["spec"].as_object()["podCIDRs"] = json::Array(cidrs.begin(), cidrs.end());
    harness.server().add_json(kube::Node::resource, std::move(object));
  }
  void add_node(int number) {
    add_node(number, NodeBuilder(fmt::format("node-{}", number)),
             {fmt::format("10.244.{}.0/24", number)});
  }
  void join(int number) {
    add_instance(fmt::format("10.77.0.{}", number));
    add_node(number);
  }
  void leave(const std::string& name) { harness.server().remove(kube::Node::resource, {name}); }

  void set_addresses(const std::string& name, const std::vector<std::string>& addresses) {
    harness.server().edit<kube::Node>({name}, [&](kube::Node& node) {
      node.status.addresses.clear();
      for (const auto& one : addresses) node.status.addresses.push_back({"InternalIP", one});
    });
  }

  void add_route(std::string_view destination, std::string_view hop) {
    cloud.route_table().push_back({{Cidr::parse(destination).value(), IpAddress::parse(hop)}});
  }

  std::vector<std::string> table() {
    std::vector<std::string> lines;
    for (const auto& one : cloud.route_table()) lines.push_back(::testing::PrintToString(one));
    return lines;
  }

  /// The status and reason of `NetworkUnavailable`.
  std::string network_of(const std::string& name) {
    const auto node = harness.server().find_json(kube::Node::resource, {name}).value();
    for (const auto& one : node.at("status").at("conditions").as_array()) {
      if (one.at("type") != "NetworkUnavailable") continue;
      return fmt::format("{} {}", one.at("status").as_string().c_str(),
                         one.at("reason").as_string().c_str());
    }
    return "";
  }

  int cloud_writes() {
    return cloud.count(Operation::add_routes) + cloud.count(Operation::remove_routes);
  }

  route::Options options{.cluster_cidrs =
                             route::parse_cluster_cidrs("10.244.0.0/16, fd00:244::/48").value()};
  Harness harness{[this](runtime::Manager& manager, const Cloud& wrapped) {
    route::add_controller(manager, wrapped, options);
  }};
  fake::FakeProvider& cloud = harness.provider();
};

TEST_F(RouteController, RoutesEachPodCidrToTheFirstInternalAddressOfItsFamily) {
  add_instance("10.77.0.1");
  add_instance("fd00:77::1");
  add_node(
      1,
      NodeBuilder("node-1").address("ExternalIP", "192.0.2.1").address("InternalIP", "fd00:77::1"),
      {"10.244.1.0/24", "fd00:244:0:1::/64"});
  add_node(2, NodeBuilder("no-cidr"), {});
  harness.run_for(1s);
  EXPECT_THAT(table(),
              ElementsAre("10.244.1.0/24 via 10.77.0.1", "fd00:244:0:1::/64 via fd00:77::1"));
  EXPECT_EQ(network_of("node-1"), "False RouteCreated");
  EXPECT_TRUE(harness.server().find<kube::Node>({"node-1"}).value().is_ready());
  EXPECT_EQ(network_of("no-cidr"), "");
  EXPECT_THAT(harness.events(), IsEmpty());
}

TEST_F(RouteController, BatchesNodesThatJoinAndLeavesOtherRoutesAlone) {
  const std::vector<std::string> foreign{"192.168.50.0/24", "10.245.3.0/24", "10.244.0.0/16",
                                         "10.244.0.0/14", "0.0.0.0/0"};
  for (const auto& destination : foreign) add_route(destination, "10.77.0.200");
  auto expected = table();
  join(99);
  harness.run_for(2s);
  cloud.clear_calls();

  leave("node-99");
  for (int number = 1; number <= 25; ++number) {
    join(number);
    expected.push_back(fmt::format("10.244.{0}.0/24 via 10.77.0.{0}", number));
    harness.run_for(30ms);
  }
  harness.run_for(5s);
  EXPECT_THAT(table(), ::testing::UnorderedElementsAreArray(expected));
  EXPECT_THAT(cloud.calls(), SizeIs(3));
}

TEST_F(RouteController, TakingOverWritesNothingAndHeartbeatsCostNothing) {
  join(1);
  add_route("10.244.1.0/24", "10.77.0.1");
  const auto post = [&](std::string_view time) {
    harness.server().patch_json(
        kube::Node::resource, {"node-1"},
        parse_object(fmt::format(
            R"({{"status": {{"conditions": [{{"type": "Ready", "lastHeartbeatTime": "{}"}},
            {{"type": "NetworkUnavailable", "status": "False", "reason": "RouteCreated"}}]}}}})",
            time)));
  };
  for (int second = 10; second < 45; ++second) {
    post(fmt::format("2030-01-01T00:00:{}Z", second));
    harness.run_for(1s);
  }
  EXPECT_EQ(cloud_writes(), 0);
  EXPECT_EQ(cloud.count(Operation::list_routes), 4);
  EXPECT_EQ(harness.server().count({.verb = "patch"}), 0);
  EXPECT_EQ(harness.server().count({.verb = "list"}), 1);
}

TEST_F(RouteController, SharesTheCacheOfNodesAndKeepsTheirOtherConditionsWhole) {
  Harness shared([this](runtime::Manager& manager, const Cloud& wrapped) {
    route::add_controller(manager, wrapped, options);
    std::ignore = manager.cache<kube::Node>();
  });
  const auto pressure = parse_object(R"({"type": "DiskPressure", "status": "False",
      "message": "no pressure", "lastTransitionTime": "2030-01-01T00:00:00Z"})");
  auto node = NodeBuilder("node-1").build().to_json();
  node["status"].as_object()["conditions"].as_array().push_back(pressure);
  shared.server().add_json(kube::Node::resource, node);
  shared.run_for(2s);
  shared.server().edit<kube::Node>({"node-1"},
                                   [](kube::Node& one) { one.spec.pod_cidrs = {"10.244.1.0/24"}; });
  shared.run_for(2s);

  node = shared.server().find_json(kube::Node::resource, {"node-1"}).value();
  const auto& conditions = node.at("status").at("conditions").as_array();
  ASSERT_EQ(conditions.size(), 3);
  EXPECT_EQ(conditions[1].as_object(), pressure);
  EXPECT_EQ(conditions[2].at("reason"), "NoRouteCreated");
  EXPECT_EQ(shared.server().count({.verb = "list"}), 1);
}

TEST_F(RouteController, MendsDriftWithinThePeriod) {
  join(1);
  join(2);
  harness.run_for(1s);
  const auto before = table();
  cloud.route_table().pop_back();
  cloud.route_table().front().blocked = true;
  add_route("10.244.1.0/24", "10.77.0.2");
  add_route("10.244.9.0/24", "10.77.0.9");
  harness.run_for(20s);
  EXPECT_EQ(table(), before);
}

TEST_F(RouteController, ABadNodeHoldsUpNoOtherAndRecoversSoonWhateverThePeriod) {
  options.period = 1h;
  add_node(1);
  join(2);
  add_node(3, NodeBuilder("joining").uninitialized(), {"10.244.3.0/24"});
  harness.run_for(1min);
  EXPECT_THAT(table(), ElementsAre("10.244.2.0/24 via 10.77.0.2"));
  EXPECT_EQ(network_of("node-1"), "True NoRouteCreated");
  EXPECT_EQ(network_of("joining"), "True NoRouteCreated");
  EXPECT_THAT(harness.events(),
              ElementsAre(AllOf(Field(&runtime::Event::reason, "FailedToCreateRoute"),
                                Field(&runtime::Event::message, HasSubstr("address 10.77.0.1")))));
  add_instance("10.77.0.1");
  harness.run_for(10s);
  EXPECT_EQ(network_of("node-1"), "False RouteCreated");
}

TEST_F(RouteController, ANodeThatCannotBeWrittenHoldsUpNoOther) {
  join(1);
  join(2);
  harness.server().inject({.match = {.verb = "patch", .name = "node-1"}, .status = 403});
  harness.run_for(5s);
  EXPECT_EQ(network_of("node-2"), "False RouteCreated");
  EXPECT_THAT(harness.events(), ElementsAre(Field(&runtime::Event::reason, "WriteRefused")));
  harness.run_for(10s);
  EXPECT_EQ(network_of("node-1"), "False RouteCreated");
}

TEST_F(RouteController, FollowsAnAddressButGivesUpNoRouteThatMayStillWork) {
  join(1);
  harness.run_for(1s);
  for (const auto& addresses : {std::vector<std::string>{}, {"10.77.0.50", "10.77.0.1"}}) {
    set_addresses("node-1", addresses);
    harness.run_for(1min);
    EXPECT_THAT(table(), ElementsAre("10.244.1.0/24 via 10.77.0.1"));
    EXPECT_EQ(network_of("node-1"), "False RouteCreated");
  }
  add_instance("10.77.0.50");
  harness.run_for(20s);
  EXPECT_THAT(table(), ElementsAre("10.244.1.0/24 via 10.77.0.50"));

  set_addresses("node-1", {"10.77.0.1"});
  harness.run_for(2s);
  EXPECT_THAT(table(), ElementsAre("10.244.1.0/24 via 10.77.0.1"));

  // Its last address is now another Node's.
  set_addresses("node-1", {});
  add_node(1, NodeBuilder("heir"), {"10.244.2.0/24"});
  harness.run_for(2s);
  EXPECT_THAT(table(), ElementsAre("10.244.2.0/24 via 10.77.0.1"));
  EXPECT_EQ(network_of("node-1"), "True NoRouteCreated");
}

TEST_F(RouteController, RemovesNothingOnAStaleOrMissingViewOfTheNodes) {
  add_route("10.244.9.0/24", "10.77.0.9");
  const ApiFault no_lists{.match = {.verb = "list"}, .times = ApiFault::always};
  harness.server().inject(no_lists);
  harness.run_for(1min);
  EXPECT_EQ(cloud_writes(), 0);
  harness.server().clear_faults();
  ASSERT_TRUE(harness.run_until([&] { return table().empty(); }));
  cloud.clear_calls();

  // Another leader has routed a Node that this cache has yet to see.
  harness.server().set_watch_delay(40s);
  join(1);
  add_route("10.244.1.0/24", "10.77.0.1");
  harness.run_for(15s);
  harness.server().inject(no_lists);
  harness.run_for(20s);
  EXPECT_EQ(cloud_writes(), 0);
}

TEST_F(RouteController, ACloudThatIsDownChangesNoCondition) {
  join(1);
  harness.run_for(1s);
  cloud.inject({.times = fake::Fault::always});
  harness.run_for(5min);
  EXPECT_EQ(network_of("node-1"), "False RouteCreated");
}

TEST_F(RouteController, LeavesANodeThatIsNotItsOwnAloneWithItsRoutes) {
  options.selector = kube::LabelSelector::parse("!edge").value();
  add_node(1, NodeBuilder("edge").label("edge", ""), {"10.244.1.0/24"});
  add_node(2, NodeBuilder("ignored").label(node::ignore_label, "true"), {"10.244.2.0/24"});
  add_route("10.244.1.0/24", "10.77.0.200");
  add_route("10.244.8.0/24", "10.77.0.2");
  harness.run_for(1min);
  EXPECT_EQ(cloud_writes(), 0);
  EXPECT_EQ(harness.server().count({.verb = "patch"}), 0);
}

TEST_F(RouteController, WarnsOfARouteThatItWillNeverRemove) {
  add_instance("10.77.0.1");
  add_node(1, NodeBuilder("node-1"), {"10.200.1.0/24"});
  harness.run_for(5s);
  EXPECT_THAT(harness.events(),
              ElementsAre(Field(&runtime::Event::reason, "RouteOutsideClusterCIDR")));
  leave("node-1");
  harness.run_for(1min);
  EXPECT_THAT(table(), ElementsAre("10.200.1.0/24 via 10.77.0.1"));
}

TEST_F(RouteController, ANodeThatComesBackWithNoCidrLosesItsRouteAndSaysSo) {
  add_node(1, NodeBuilder("node-1"), {});
  add_route("10.244.1.0/24", "10.77.0.1");
  harness.run_for(1s);
  EXPECT_THAT(table(), IsEmpty());
  EXPECT_EQ(network_of("node-1"), "True NoRouteCreated");
}

TEST_F(RouteController, ADryRunAndADiagnosisChangeNothing) {
  harness.options().dry_run = true;
  join(1);
  add_route("10.244.9.0/24", "10.77.0.9");
  harness.run_for(1min);
  const auto findings = harness.simulation().run(
      route::diagnose(harness.cloud(), harness.server().client(), options));
  EXPECT_THAT(findings,
              IsOkAnd(AllOf(Contains(Field(&Finding::detail, "would be added for Node node-1")),
                            Contains(Field(&Finding::subject, HasSubstr("10.244.9.0/24"))))));
  EXPECT_EQ(cloud_writes(), 0);
  EXPECT_EQ(harness.server().count({.verb = "patch"}), 0);
}

TEST_F(RouteController, GoesByTheInstanceWhereTheCloudDoesAndCountsItsAnswers) {
  const auto to = [](std::string_view destination, const char* id) {
    return Route{.destination = Cidr::parse(destination).value(), .instance = {{.id = id}}};
  };
  const Route blackhole{Cidr::parse("10.244.2.0/24").value()};
  const auto mock = std::make_shared<::testing::StrictMock<MockRouteProvider>>();
  harness.use_provider(mock);
  add_node(1, NodeBuilder("node-1").provider_id("mock:///vm-1"), {"10.244.1.0/24"});
  add_node(2, NodeBuilder("node-2").provider_id("mock:///vm-2"), {"10.244.2.0/24"});
  const auto stray = to("10.244.3.0/24", "vm-1");
  EXPECT_CALL(*mock, list_routes)
      .WillOnce(
          CoReturn(std::vector<RouteStatus>{{to("10.244.1.0/24", "vm-1")}, {blackhole}, {stray}}));
  EXPECT_CALL(*mock, remove_routes(UnorderedElementsAre(blackhole, stray)))
      .WillOnce(CoReturn(RouteResults(2)));
  EXPECT_CALL(*mock, add_routes(SizeIs(1))).WillOnce(CoReturn(RouteResults()));
  harness.run_for(5s);
  EXPECT_EQ(network_of("node-1"), "False RouteCreated");
  EXPECT_THAT(harness.events(),
              ElementsAre(Field(&runtime::Event::message, HasSubstr("0 results for 1 routes"))));
}

TEST(ClusterCidrs, AreOneOrOneOfEachFamily) {
  EXPECT_THAT(route::parse_cluster_cidrs(" fd00::/48 "), IsOkAnd(SizeIs(1)));
  EXPECT_THAT(route::parse_cluster_cidrs("10.244.0.0"),
              FailsWith(Code::invalid_argument, "no CIDR"));
  for (const auto* text : {"", "10.0.0.0/16,10.1.0.0/16", "10.0.0.0/16,::/0,10.1.0.0/16"}) {
    EXPECT_THAT(route::parse_cluster_cidrs(text),
                FailsWith(Code::invalid_argument, "expected one"));
  }
}

}  // namespace
}  // namespace davit::testing
