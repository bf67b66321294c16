#include "services_fixture.hpp"

namespace davit::testing {
namespace {

using enum fake::Operation;

std::vector<std::string> member_names(const fake::LoadBalancer& balancer) {
  std::vector<std::string> names;
  names.reserve(balancer.spec.members.size());
  for (const auto& member : balancer.spec.members) names.push_back(member.name);
  return names;
}

TEST_F(Services, GetABalancerWithUpstreamsStatusAndEventsAndLeaveNothing) {
  const auto web = serve(manifest("web"));
  ASSERT_THAT(cloud.load_balancers(), SizeIs(1));
  const auto made = cloud.load_balancers().front();
  EXPECT_EQ(made.name, "prod/shop/web");
  EXPECT_THAT(member_names(made), ElementsAre("a", "b"));
  EXPECT_THAT(web, AllOf(HasFinalizer(balancer::finalizer), HasAnnotation("fake/id", made.id)));
  EXPECT_EQ(status_of("web"),
            fmt::format(R"({{"loadBalancer":{{"ingress":[{{"ip":"{}","ipMode":"VIP"}}]}}}})",
                        cloud.load_balancer_addresses().at(0).address));

  EXPECT_TRUE(is_deleted_within("web", 10s));
  harness.run_until_idle();
  EXPECT_EQ(cloud_parts(), 0U);
  EXPECT_THAT(reasons_about("web"), ElementsAre("EnsuringLoadBalancer", "EnsuredLoadBalancer",
                                                "DeletingLoadBalancer", "DeletedLoadBalancer"));
}

TEST_F(Services, PassTheirWholeSpecOn) {
  auto web = manifest("web", {{"service.beta.kubernetes.io/load-balancer-source-ranges",
                               " 10.1.0.0/16, 10.2.0.0/16 "},
                              {"fake/proxied", "true"}});
  web.spec.ports.push_back({.name = "dns", .protocol = "UDP", .port = 53, .node_port = 30053});
  web.spec.ip_families = {"IPv6", "IPv4"};
  web.spec.session_affinity = "ClientIP";
  web.spec.external_traffic_policy = "Local";
  web.spec.health_check_node_port = 31000;
  web.spec.load_balancer_ip = "2001:db8::7";
  EXPECT_THAT(serve(web).status.load_balancer.ingress,
              ElementsAre(Service::Ingress{.ip = "2001:db8::7", .ip_mode = "Proxy"}));
  const auto spec = cloud.load_balancers().at(0).spec;
  EXPECT_THAT(spec.ports, ElementsAre(LoadBalancerPort{"TCP", 80, 30080},
                                      LoadBalancerPort{"UDP", 53, 30053, "dns"}));
  EXPECT_TRUE(spec.ipv6 && spec.dual_stack && spec.client_affinity);
  EXPECT_EQ(spec.health_check_port, 31000);
  EXPECT_THAT(spec.source_ranges,
              ElementsAre(Cidr::parse("10.1.0.0/16"), Cidr::parse("10.2.0.0/16")));

  edit("web", [](Service& one) { one.spec.load_balancer_source_ranges = {" 10.3.0.0/16"}; });
  annotate("web", "fake/hostname", "web.example.test");
  harness.run_for(10s);
  EXPECT_THAT(cloud.load_balancers().at(0).spec.source_ranges,
              ElementsAre(Cidr::parse("10.3.0.0/16")));
  EXPECT_THAT(get("web").status.load_balancer.ingress,
              ElementsAre(Service::Ingress{.hostname = "web.example.test"}));
}

TEST_F(Services, ABadRangeOpensNothingAndHoldsUpNoDeletion) {
  server.add(manifest("web", {{"service.beta.kubernetes.io/load-balancer-source-ranges", "all"}}));
  harness.run_for(1min);
  EXPECT_EQ(cloud_parts(), 0U);
  EXPECT_THAT(harness.events_about("web"),
              ElementsAre(IsWarningEvent("SyncLoadBalancerFailed", "source-ranges: 'all' is no")));
  EXPECT_THAT(status_of("web"), HasSubstr("LoadBalancerReady"));
  EXPECT_TRUE(is_deleted_within("web", 1s));
}

TEST_F(Services, FiftyAreReadyAtOnceWithFewWritesAndARestartWritesNothing) {
  cloud.behaviour().latency = 50ms;
  server.set_latency(5ms);
  for (int i = 0; i < 50; ++i) server.add(manifest(fmt::format("s{}", i), {{"fake/odd", "1"}}));
  harness.run_for(8s);
  for (int i = 0; i < 50; ++i) EXPECT_NE(address_of(fmt::format("s{}", i)), "");
  harness.run_for(20s);
  EXPECT_LE(server.count({.verb = "patch"}), 50 * 7);

  harness.restart();
  server.clear_calls();
  const auto reads = calls_of(read_load_balancer);
  harness.run_for(4min);
  EXPECT_EQ(api_writes(), 0);
  EXPECT_EQ(calls_of(read_load_balancer) - reads, 50);
}

TEST_F(Services, OneThatHangsHoldsUpNoOther) {
  cloud.inject({.operation = create_load_balancer, .kind = fake::Fault::Kind::hang});
  server.add(manifest("slow"));
  harness.run_for(1s);
  server.add(manifest("web"));
  harness.run_for(7s);
  EXPECT_NE(address_of("web"), "");
  EXPECT_EQ(address_of("slow"), "");
}

TEST_F(Services, ASlowChangeShowsInAConditionUntilItEnds) {
  cloud.behaviour().balancer_time = 2min;
  server.add(manifest("web"));
  harness.run_for(1min);
  EXPECT_THAT(status_of("web"), AllOf(HasSubstr("EnsuringLoadBalancer"), HasSubstr("is pending")));
  harness.run_for(70s);
  EXPECT_THAT(status_of("web"), AllOf(HasSubstr("ingress"), Not(HasSubstr("conditions"))));
}

TEST_F(Services, ChangesOfNodesAreMergedAndAHeartbeatCostsNothing) {
  serve(manifest("web"));
  for (int i = 0; i < 8; ++i) {
    add_node(fmt::format("n{}", i), fmt::format("10.0.1.{}", i + 1));
    harness.run_for(400ms);
  }
  harness.run_for(20s);
  EXPECT_EQ(calls_of(update_load_balancer), 1);
  EXPECT_THAT(cloud.load_balancers().at(0).spec.members, SizeIs(10));
  EXPECT_EQ(reasons_about("web").back(), "UpdatedLoadBalancer");

  const auto calls = cloud.calls().size();
  server.edit<kube::Node>({"a"}, [&](kube::Node& node) {
    node.status.readiness = kube::Readiness::unknown;
    node.status.last_heartbeat = harness.simulation().clock().wall_now();
  });
  harness.run_for(20s);
  EXPECT_EQ(cloud.calls().size(), calls);
}

TEST_F(Services, MembersAreTheNodesThatUpstreamCounts) {
  constexpr auto exclusion = "node.kubernetes.io/exclude-from-external-load-balancers";
  server.add(NodeBuilder("excluded").label(exclusion, "").build());
  server.add(NodeBuilder("going").taint("ToBeDeletedByClusterAutoscaler").build());
  server.add(NodeBuilder("included").label(exclusion, "false").build());
  serve(manifest("web"));
  EXPECT_THAT(member_names(cloud.load_balancers().at(0)), ElementsAre("a", "b", "included"));

  server.edit<kube::Node>({"included"}, [](auto& node) { node.spec.provider_id = "fake:///vm-7"; });
  harness.run_for(5s);
  server.edit<kube::Node>({"included"}, [](kube::Node& node) {
    node.status.addresses = {{"ExternalIP", "192.0.2.7"}, {"InternalIP", "10.0.0.7"}};
  });
  harness.run_for(20s);
  const auto member = cloud.load_balancers().at(0).spec.members.at(2);
  EXPECT_EQ(member.instance.value_or(InstanceIdentifier()).id, "vm-7");
  EXPECT_THAT(member.addresses,
              ElementsAre(IpAddress::parse("10.0.0.7"), IpAddress::parse("192.0.2.7")));

  for (const auto* name : {"a", "b", "included"}) server.remove(kube::Node::resource, {name});
  harness.run_for(20s);
  EXPECT_THAT(cloud.load_balancers().at(0).spec.members, IsEmpty());
  EXPECT_THAT(harness.events_about("web"), Contains(IsWarningEvent("UnAvailableLoadBalancer")));
}

TEST_F(Services, DriftIsMendedAndALostBalancerGetsItsAddressBack) {
  serve(manifest("web"));
  const auto address = address_of("web");
  const auto first = cloud.load_balancers().at(0);
  cloud.edit_load_balancer(first.id, [](auto& drifted) { drifted.spec.ports.clear(); });
  harness.run_for(6min);
  EXPECT_EQ(cloud.load_balancers().at(0).spec, first.spec);

  cloud.erase_load_balancer_part(first.id);
  harness.run_for(10min);
  ASSERT_THAT(cloud.load_balancers(), SizeIs(1));
  EXPECT_EQ(address_of("web"), address);
  EXPECT_THAT(get("web"), HasAnnotation("fake/id", cloud.load_balancers().at(0).id));
  EXPECT_THAT(harness.events_about("web"), Contains(IsWarningEvent("LoadBalancerNotFound")));
}

TEST_F(Services, OneThatTurnsInternalLosesADuplicateAddressToo) {
  // The first address hides for so long that a second is made, and kept.
  cloud.inject({.operation = fake::Operation::attach_load_balancer_address,
                .kind = fake::Fault::Kind::fail_after_effect});
  cloud.inject(
      {.operation = fake::Operation::remove_load_balancer_part, .times = fake::Fault::always});
  server.add(manifest("web"));
  ASSERT_TRUE(harness.run_until([&] { return cloud_parts() == 1; }));
  cloud.behaviour().lag = 5min;
  ASSERT_TRUE(harness.run_until([&] { return cloud_parts() == 2; }));
  cloud.behaviour().lag = {};
  harness.run_for(15min);
  ASSERT_THAT(get("web").metadata.annotations.at("davit.dev/load-balancer"),
              HasSubstr("Duplicate"));

  cloud.erase_load_balancer_part(cloud.load_balancer_addresses().at(1).id);
  annotate("web", "fake/internal", "true");
  cloud.clear_faults();
  harness.run_for(30min);
  EXPECT_THAT(cloud.load_balancer_addresses(), IsEmpty());
}

TEST_F(Services, AWarningIsOneEventForAsLongAsItHolds) {
  serve(manifest("web", {{"fake/odd", "1"}}));
  harness.restart();
  harness.run_for(2h);
  EXPECT_THAT(harness.events_about("web"),
              Contains(IsWarningEvent("LoadBalancerOptionIgnored", "fake/odd")).Times(1));
  EXPECT_EQ(event_writes("patch"), 0);

  edit("web", [](Service& one) { one.metadata.annotations.erase("fake/odd"); });
  harness.run_for(1s);
  server.clear_calls();
  annotate("web", "fake/odd", "1");
  harness.run_for(10s);
  EXPECT_EQ(event_writes("create"), 1);
}

TEST_F(Services, FailuresBackOffFromFiveSeconds) {
  cloud.inject({.operation = create_load_balancer,
                .error = {.code = Code::quota_exceeded, .message = "no quota"},
                .times = 4});
  server.add(manifest("web"));
  harness.run_for(40s);
  EXPECT_EQ(calls_of(create_load_balancer), 4);
  EXPECT_THAT(harness.events_about("web"),
              Contains(IsWarningEvent("SyncLoadBalancerFailed", "no quota")));
  harness.run_for(1min);
  EXPECT_THAT(status_of("web"), AllOf(HasSubstr("ingress"), Not(HasSubstr("conditions"))));
}

TEST_F(Services, ABalancerThatHasServedIsNotReplacedForFailing) {
  serve(manifest("web"));
  cloud.edit_load_balancer(cloud.load_balancers().at(0).id,
                           [](auto& one) { one.state = fake::LoadBalancer::State::failed; });
  harness.run_for(30min);
  EXPECT_EQ(calls_of(create_load_balancer), 1);
  EXPECT_THAT(harness.events_about("web"),
              Contains(IsWarningEvent("SyncLoadBalancerFailed", "has failed")));
  EXPECT_TRUE(is_deleted_within("web", 10s));
  EXPECT_EQ(cloud_parts(), 0U);
}

TEST_F(Services, ACrashAtAnySecondMakesNoSecondBalancer) {
  cloud.behaviour().lag = 3s;
  for (int seconds = 0; seconds < 12; ++seconds) {
    server.add(manifest("web"));
    harness.run_for(std::chrono::seconds(seconds));
    harness.restart();
    harness.run_for(1min);
    EXPECT_NE(address_of("web"), "") << seconds;
    EXPECT_EQ(calls_of(create_load_balancer), seconds + 1);
    ASSERT_TRUE(is_deleted_within("web", 1min)) << seconds;
    EXPECT_EQ(cloud_parts(), 0U) << seconds;
  }
}

TEST_F(Services, ADryRunWritesNothing) {
  serve(manifest("old"));
  server.remove(Service::resource, key("old"));
  server.add(manifest("new"));
  harness.options().dry_run = true;
  harness.restart();
  const auto before = server.list<Service>();
  const auto reads = calls_of(read_load_balancer);
  harness.run_for(1min);
  EXPECT_EQ(calls_of(read_load_balancer) - reads, 2);
  EXPECT_EQ(server.list<Service>(), before);
  EXPECT_EQ(cloud_parts(), 2U);
}

TEST(ServiceController, StartsOnceTheCloudHasBalancers) {
  bool started = false;
  Harness harness([&](runtime::Manager& manager, const Cloud& cloud) {
    manager.add_when(
        "service", [cloud] { return balancer::why_off(cloud); }, [&] { started = true; });
  });
  harness.provider().behaviour().why_balancers_are_off = "switched off";
  harness.run_for(5min);
  EXPECT_FALSE(started);
  EXPECT_THAT(harness.manager().health(), IsOk());
  harness.provider().behaviour().why_balancers_are_off.clear();
  harness.run_for(1min);
  EXPECT_TRUE(started);
}

}  // namespace
}  // namespace davit::testing
