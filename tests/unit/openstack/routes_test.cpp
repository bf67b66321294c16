#include <davit/cloud/provider_caller.hpp>
#include <davit/cloud/routes.hpp>
#include <davit/testing/conformance.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

std::string add_router(FakeOpenStack& fake) {
  auto id = fake.add("routers", {{"routes", json::Array()}});
  fake.call("PUT", "/network/v2.0/routers/" + id + "/add_router_interface",
            {{"subnet_id", FakeOpenStack::private_subnet}});
  return id;
}

davit::Route via(std::string_view destination, std::string_view hop) {
  return {.destination = Cidr::parse(destination).value(), .address = IpAddress::parse(hop)};
}

/// The parameter says whether Neutron has "extraroute-atomic".
class NeutronRoutes : public OnFakeOpenStack, public ::testing::WithParamInterface<bool> {
 protected:
  NeutronRoutes() {
    if (!GetParam()) fake.remove("extensions", "extraroute-atomic");
    config.router_id = add_router(fake);
    connect(fake.add_subnet(FakeOpenStack::private_network, "v6", "fd00:77::/64"));
    sim.run_for(std::chrono::minutes(1));
  }

  void connect(const std::string& subnet) {
    put("routers/" + config.router_id + "/add_router_interface", {{"subnet_id", subnet}});
  }
  void put(const std::string& path, const json::Object& body) {
    const auto reply = fake.call("PUT", "/network/v2.0/" + path, body);
    ASSERT_EQ(reply.status, 200) << reply.body;
  }

  std::string add_port(const std::vector<std::string>& addresses, bool secured = true,
                       std::string_view network = FakeOpenStack::private_network) {
    json::Array fixed;
    for (const auto& address : addresses) fixed.push_back(json::Object{{"ip_address", address}});
    json::Object body;
    body["port"] = {
        {"network_id", network}, {"fixed_ips", fixed}, {"port_security_enabled", secured}};
    const auto reply = parse_object(fake.call("POST", "/network/v2.0/ports", body).body);
    return reply.at("port").at("id").as_string().c_str();
  }

  void set_pairs(const std::string& port, std::string_view pairs) {
    put("ports/" + port,
        parse_object(fmt::format(R"({{"port": {{"allowed_address_pairs": {}}}}})", pairs)));
  }
  void set_routes(std::string_view routes) {
    put("routers/" + config.router_id,
        parse_object(fmt::format(R"({{"router": {{"routes": {}}}}})", routes)));
  }

  std::vector<std::string> pairs_of(const std::string& id) {
    std::vector<std::string> pairs;
    for (const auto& port : fake.items("ports")) {
      if (port.at("id") != id.c_str()) continue;
      for (const auto& pair : port.at("allowed_address_pairs").as_array()) {
        pairs.emplace_back(pair.at("ip_address").as_string());
      }
    }
    return pairs;
  }

  std::vector<RouteStatus> list() {
    return value_of(sim.run(cloud.caller()->call("list", CallKind::reading, &Routes::list_routes)));
  }
  RouteResults change(Task<RouteResults> (Routes::*method)(std::vector<davit::Route>),
                      std::vector<davit::Route> routes) {
    return value_of(
        sim.run(cloud.caller()->call("change", CallKind::changing, method, std::move(routes))));
  }
  RouteResults add(std::vector<davit::Route> routes) {
    return change(&Routes::add_routes, std::move(routes));
  }
  RouteResults remove(std::vector<davit::Route> routes) {
    return change(&Routes::remove_routes, std::move(routes));
  }

  const davit::Route one = via("10.244.1.0/24", "10.77.0.11");
  const davit::Route one_v6 = via("fd00:244:0:1::/64", "fd00:77::11");
  const davit::Route two = via("10.244.2.0/24", "10.77.0.12");
};

TEST_P(NeutronRoutes, CostNoMoreRequestsThanUpstreams) {
  const auto port = add_port({"10.77.0.11", "fd00:77::11"});
  add_port({"10.77.0.12"});
  list();
  fake.reset_request_counts();
  EXPECT_THAT(add({two}), Each(IsOk()));
  EXPECT_EQ(fake.requests(), GetParam() ? 3 : 4);

  fake.reset_request_counts();
  EXPECT_THAT(add({one, one_v6}), Each(IsOk()));
  EXPECT_EQ(fake.writes(), 2);
  EXPECT_THAT(pairs_of(port), ElementsAre("10.244.1.0/24", "fd00:244:0:1::/64"));

  fake.reset_request_counts();
  EXPECT_THAT(list(), ElementsAre(RouteStatus{two}, RouteStatus{one}, RouteStatus{one_v6}));
  EXPECT_EQ(fake.requests(), 2);
}

TEST_P(NeutronRoutes, KeepWhatAnotherWriterAddsMeanwhile) {
  const auto port = add_port({"10.77.0.11"});
  const auto foreign = via("192.168.50.0/24", "10.77.0.200");
  bool written = false;
  fake.override_replies([&](Route /*route*/, const http::Request& request) {
    if (request.method != "PUT" || std::exchange(written, true)) return Intercepted();
    set_routes(R"([{"destination": "192.168.50.0/24", "nexthop": "10.77.0.200"}])");
    set_pairs(port, R"([{"ip_address": "10.77.0.200"},
                        {"ip_address": "10.244.1.0/24", "mac_address": "02:00:00:00:00:01"}])");
    return Intercepted();
  });
  EXPECT_THAT(add({one}), Each(IsOk()));
  EXPECT_THAT(list(), UnorderedElementsAre(RouteStatus{one}, RouteStatus{foreign}));
  EXPECT_THAT(pairs_of(port), ElementsAre("10.77.0.200", "10.244.1.0/24", "10.244.1.0/24"));

  EXPECT_THAT(remove({one}), Each(IsOk()));
  EXPECT_THAT(list(), ElementsAre(RouteStatus{foreign}));
  EXPECT_THAT(pairs_of(port), ElementsAre("10.77.0.200", "10.244.1.0/24"));
}

TEST_P(NeutronRoutes, ALostPairIsNoticedAndMendedWithOneWrite) {
  const auto port = add_port({"10.77.0.11"});
  add({one});
  set_pairs(port, "[]");
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one, true}));
  fake.reset_request_counts();
  EXPECT_THAT(add({one}), Each(IsOk()));
  EXPECT_EQ(fake.writes(), 1);
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one}));
}

TEST_P(NeutronRoutes, APairGoesOnlyOnASecuredPortOfTheRoutersNetworks) {
  fake.add_network("other", "other");
  const auto stranger = add_port({"10.77.0.11"}, true, "other");
  EXPECT_THAT(add({one}), ElementsAre(FailsWith(Code::failed_precondition, "no port")));
  const auto open = add_port({"10.77.0.11"}, false);
  EXPECT_THAT(add({one}), Each(IsOk()));
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one}));
  EXPECT_THAT(pairs_of(stranger), IsEmpty());
  EXPECT_THAT(pairs_of(open), IsEmpty());

  fake.add_network("later", "later");
  connect(fake.add_subnet("later", "later", "172.16.0.0/24"));
  const auto late = add_port({"172.16.0.200"}, true, "later");
  EXPECT_THAT(add({via("10.244.3.0/24", "172.16.0.200")}), Each(IsOk()));
  EXPECT_THAT(pairs_of(late), ElementsAre("10.244.3.0/24"));
}

TEST_P(NeutronRoutes, AListThatOnceHidTheRoutersPortsHidesNoPairForGood) {
  add_port({"10.77.0.11"});
  set_routes(R"([{"destination": "10.244.1.0/24", "nexthop": "10.77.0.11"}])");
  answer(Route::ports, response_of(200, R"({"ports": []})"));
  list();
  fake.override_replies(nullptr);
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one, true}));
}

TEST_P(NeutronRoutes, ABadHopHoldsUpNoOther) {
  fake.remove("extensions", "allowed-address-pairs");
  EXPECT_THAT(add({via("10.244.3.0/24", "172.16.0.9"), one, via("fd00:244::/64", ""), two}),
              ElementsAre(FailsWith(Code::invalid_argument, "not connected"), IsOk(),
                          FailsWith(Code::failed_precondition, "no internal IPv6"), IsOk()));
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one}, RouteStatus{two}));
}

TEST_P(NeutronRoutes, APortThatHangsHoldsUpNoOther) {
  const auto port = add_port({"10.77.0.11"});
  add_port({"10.77.0.12"});
  fake.inject({.method = "PUT", .path = port, .kind = FakeOpenStack::Fault::Kind::hang});
  EXPECT_THAT(add({one, two}), ElementsAre(FailsWith(Code::deadline_exceeded), IsOk()));
}

TEST_P(NeutronRoutes, NameTheirQuotasAndFillWhatRoomThereIs) {
  add_port({"10.77.0.11", "fd00:77::11"});
  add_port({"10.77.0.12"});
  fake.options().quotas = {{"routes", 1}, {"allowed_address_pairs", 0}};
  EXPECT_THAT(add({one, two, one_v6}),
              ElementsAre(FailsWith(Code::quota_exceeded, "max_allowed_address_pair"),
                          FailsWith(Code::quota_exceeded, "max_routes"),
                          FailsWith(Code::quota_exceeded, "max_routes")));
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one, true}));
}

TEST_P(NeutronRoutes, ARouteOutlivesItsPairUnlessThatMayNotBeRemoved) {
  const auto port = add_port({"10.77.0.11"});
  add_port({"10.77.0.12"});
  add({one, two});
  fake.inject({.method = "PUT", .path = port});
  EXPECT_THAT(remove({one, two}), ElementsAre(FailsWith(Code::unavailable), IsOk()));
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one}));
  for (const int status : {400, 403}) {
    add({one});
    fake.inject({.method = "PUT", .path = port, .status = status});
    EXPECT_THAT(remove({one}), Each(IsOk()));
    EXPECT_THAT(list(), IsEmpty());
  }
}

TEST_P(NeutronRoutes, APairThatOutlivesItsRouteIsListedUntilItIsRemovedOrMended) {
  const auto port = add_port({"10.77.0.11"});
  add_port({"10.77.0.12"});
  set_pairs(port, R"([{"ip_address": "10.244.7.0/24"}])");
  add({one, two});
  set_routes("[]");
  for (int time = 0; time < 2; ++time) {
    sim.run_for(std::chrono::hours(1));
    EXPECT_THAT(list(), ElementsAre(RouteStatus{one, true}, RouteStatus{two, true}));
  }
  EXPECT_THAT(remove({one}), Each(IsOk()));
  EXPECT_THAT(add({two}), Each(IsOk()));
  EXPECT_THAT(list(), ElementsAre(RouteStatus{two}));
  EXPECT_THAT(pairs_of(port), ElementsAre("10.244.7.0/24"));

  set_pairs(port, R"([{"ip_address": "10.244.1.0/24"}])");  // From now on it is a user's.
  EXPECT_THAT(list(), ElementsAre(RouteStatus{two}));
}

TEST_P(NeutronRoutes, APairThatLandsAfterItsRouteWasRemovedIsListed) {
  const auto port = add_port({"10.77.0.11"});
  fake.inject({.method = "PUT", .path = port, .kind = FakeOpenStack::Fault::Kind::hang});
  EXPECT_THAT(add({one}), ElementsAre(FailsWith(Code::deadline_exceeded)));
  EXPECT_THAT(remove({one}), Each(IsOk()));
  EXPECT_THAT(list(), IsEmpty());
  set_pairs(port, R"([{"ip_address": "10.244.1.0/24"}])");
  EXPECT_THAT(list(), ElementsAre(RouteStatus{one, true}));
}

TEST_P(NeutronRoutes, APairStaysWhileARouteToAnotherAddressOfItsPortNeedsIt) {
  add_port({"10.77.0.11", "10.77.0.21"});
  const auto second = via("10.244.1.0/24", "10.77.0.21");
  add({one, second});
  EXPECT_THAT(remove({one}), Each(IsOk()));
  EXPECT_THAT(list(), ElementsAre(RouteStatus{second}));
}

TEST_P(NeutronRoutes, AreRemovedHoweverTheyAreSpelled) {
  set_routes(R"([{"destination": "10.244.1.7/24", "nexthop": "10.77.0.11"}])");
  EXPECT_THAT(remove({list().at(0).route}), Each(IsOk()));
  EXPECT_THAT(list(), IsEmpty());
}

TEST_P(NeutronRoutes, SayWhatIsMissing) {
  auto& routes = dynamic_cast<Routes&>(*provider);
  fake.remove("extensions", "extraroute");
  fake.remove("routers", config.router_id);
  EXPECT_THAT(sim.run(routes.list_routes()),
              GetParam() ? FailsWith(Code::not_found, std::string("router-id"))
                         : FailsWith(Code::unsupported, std::string("extraroute")));
}

INSTANTIATE_TEST_SUITE_P(, NeutronRoutes, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "atomic" : "plain"; });

TEST(NeutronRouter, KeepsTheConformanceRule) {
  const auto make = [](const Context& context) {
    FakeOpenStack fake(context);
    auto config = fake.config();
    config.router_id = add_router(fake);
    return openstack::make_provider(context, [config] { return config; }, fake.transport_factory());
  };
  const auto verdicts = check_conformance({.make = make,
                                           .spec = {.image = "tiny",
                                                    .machine_type = "m1.small",
                                                    .interfaces = {{.network = "private"}}},
                                           .long_list = 0,
                                           .route_destination = "10.244.200.0/24"});
  const auto& verdict = *std::ranges::find(verdicts, "routes", &RuleVerdict::rule);
  EXPECT_EQ(verdict.outcome, RuleVerdict::Outcome::held) << verdict;
}

}  // namespace
}  // namespace davit::testing
