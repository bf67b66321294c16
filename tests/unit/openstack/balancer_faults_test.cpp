#include "balancer_fixture.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

class OctaviaFaults : public OnFakeOctavia {
 protected:
  using Kind = FakeOpenStack::Fault::Kind;

  /// Goes on after errors, as the controller does.
  void ensure_at_last(Service& one) {
    for (int tries = 0; tries < 5 && !ensure(one); ++tries) sim.run_for(5s);
    EXPECT_THAT(ensure(one), IsOk());
  }
};

TEST_F(OctaviaFaults, EndsWithOneOfEachWhateverBecomesOfACreate) {
  restart({{"manage-security-groups", "true"}});
  for (const auto* path : {"/loadbalancers", "/floatingips", "/security-groups"}) {
    for (const auto kind : {Kind::act_late, Kind::lose_reply, Kind::act_twice, Kind::hang}) {
      SCOPED_TRACE(fmt::format("{} {}", path, std::to_underlying(kind)));
      auto& web = service("web");
      fake.inject({.method = "POST", .path = path, .kind = kind, .delay = 10s});
      if (!ensure(web)) restart();
      ensure_at_last(web);
      sim.run_for(3min);
      ensure_at_last(web);
      EXPECT_EQ(only("loadbalancers", "id"), web.status.id);
      EXPECT_EQ(only("floatingips", "floating_ip_address"), web.address());
      EXPECT_THAT(marked_parts(), SizeIs(3));
      ASSERT_THAT(remove(web), IsOk());
      ASSERT_EQ(project(), before);
    }
  }
}

TEST_F(OctaviaFaults, RemovesADuplicateThatComesLongAfterTheCreate) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  sim.run_for(10min);
  ASSERT_THAT(ensure(web), IsOk());
  by_hand("POST", "loadbalancers",
          fmt::format(R"({{"loadbalancer": {{"name": "{}", "tags": {}, "vip_subnet_id": "{}"}}}})",
                      only("loadbalancers", "name"), only("loadbalancers", "tags"), subnet));
  ASSERT_THAT(ensure(web), IsOk());
  sim.run_for(10s);
  EXPECT_EQ(only("loadbalancers", "id"), web.status.id);
}

TEST_F(OctaviaFaults, RemovesWhatCommitsAfterTheServiceIsDeleted) {
  auto& web = service("web");
  fake.inject({.method = "POST", .path = "/loadbalancers", .kind = Kind::act_late, .delay = 10s});
  EXPECT_FALSE(ensure(web));
  ASSERT_THAT(remove(web), IsOk());
  sim.run_for(1min);
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaFaults, MakesANewBalancerWhileItsNamesakeIsBeingDeleted) {
  fake.options().balancer_delete_time = 1min;
  for (const bool exported : {false, true}) {
    auto& old = service("web");
    run_upstream(old);
    by_hand("DELETE", "loadbalancers/" + old.status.id + "?cascade=true");
    auto& web = service("web");
    web.record.recovered = exported;
    if (exported) web.spec.options = old.spec.options;
    ASSERT_THAT(ensure(web), IsOk());
    EXPECT_NE(web.status.id, old.status.id);
    EXPECT_NE(web.spec.published, old.spec.published);
    ASSERT_THAT(remove(old), IsOk());
    EXPECT_EQ(only("floatingips", "floating_ip_address"), web.address());
    ASSERT_THAT(remove(web), IsOk());
  }
}

TEST_F(OctaviaFaults, DetectsTheSubnetFromTheNodesOwnServer) {
  fake.add_network("other", "other");
  const auto other = fake.add_subnet("other", "other", "10.0.0.0/24");
  const json::Object fixed{{"ip_address", nodes[0].addresses[0].to_string()}, {"subnet_id", other}};
  fake.add_port({{"id", "0"}, {"device_id", "stranger"}, {"fixed_ips", json::Array(1, fixed)}});
  note_project();
  restart({{"subnet-id", ""}});
  auto& web = service("web");
  web.spec.members = {{.name = "node-1", .addresses = nodes[0].addresses}};
  EXPECT_THAT(ensure(web), FailsWith(Code::failed_precondition, "no subnet-id is set"));
  web.spec.members = nodes;
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(only("loadbalancers", "vip_subnet_id"), subnet);
}

TEST_F(OctaviaFaults, DeletesEachNewBalancerThatFailsBeforeTheNext) {
  fake.options().balancer_fault = true;
  std::vector<Duration> creates;
  fake.override_replies([&](Route /*route*/, const http::Request& request) {
    if (request.method == "POST" && request.url.ends_with("/loadbalancers")) {
      EXPECT_EQ(project(), before);
      creates.push_back(sim.elapsed());
      fake.options().balancer_fault = creates.size() <= 5;
    }
    return Intercepted();
  });
  ASSERT_THAT(ensure(service("web")), IsOk());
  fake.override_replies({});
  ASSERT_THAT(creates, SizeIs(6));
  EXPECT_GT(creates[5] - creates[4], 8 * (creates[1] - creates[0]));
}

TEST_F(OctaviaFaults, KeepsABrokenBalancerThatHasServed) {
  restart({{"cascade-delete", "false"}});
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  fake.set_balancer_status(web.status.id, "ERROR");
  web.spec.published.clear();
  EXPECT_THAT(ensure(web), FailsWith(Code::failed_precondition, "is in ERROR"));
  EXPECT_EQ(only("loadbalancers", "id"), web.status.id);
}

TEST_F(OctaviaFaults, CleansUpAfterABalancerThatWasDeletedByHand) {
  restart({{"manage-security-groups", "true"}});
  auto& ours = service("ours");
  auto& adopted = service("adopted");
  run_upstream(adopted);
  ensure_together({&ours, &adopted});
  for (const auto& id : values("loadbalancers", "id")) fake.remove("loadbalancers", id);
  const auto began = sim.elapsed();
  remove_together({&ours, &adopted});
  EXPECT_LT(sim.elapsed() - began, 10s);
  EXPECT_EQ(project(), before);
}

TEST_F(OctaviaFaults, MakesALostBalancerAgainAtTheSameAddress) {
  auto& web = service("web");
  run_upstream(web);
  ASSERT_THAT(ensure(web), IsOk());
  const auto old = web.status;
  fake.remove("loadbalancers", old.id);
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_NE(web.status.id, old.id);
  EXPECT_EQ(web.status.address, old.address);
}

TEST_F(OctaviaFaults, ReplacesALostBalancersSuccessorThatFails) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  const auto old = web.status;
  fake.remove("loadbalancers", old.id);
  int creates = 0;
  fake.override_replies([&](Route /*route*/, const http::Request& request) {
    if (request.method == "POST" && request.url.ends_with("/loadbalancers")) {
      fake.options().balancer_fault = ++creates == 1;
    }
    return Intercepted();
  });
  EXPECT_THAT(ensure(web), IsOk());
  fake.override_replies({});
  EXPECT_EQ(creates, 2);
  EXPECT_EQ(web.status.address, old.address);

  fake.set_balancer_status(web.status.id, "ERROR");
  EXPECT_THAT(ensure(web), FailsWith(Code::failed_precondition, "is in ERROR"));
}

TEST_F(OctaviaFaults, BelievesNoNotFoundWhileTheVipPortIsThere) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  fake.reset_request_counts();
  fake.hide(web.status.id, sim.clock().after(90s));
  EXPECT_EQ(value_of(sim.run(pass(web))).state, State::missing);
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(fake.writes(), 0U);
}

TEST_F(OctaviaFaults, HoldsOneAddressAtMostThroughTwentyFailedPasses) {
  for (const auto kind : {Kind::fail_after_effect, Kind::fail}) {
    auto& web = service("web");
    fake.inject({.method = "POST", .path = "/floatingips", .kind = kind, .times = -1});
    fake.inject({.method = "PUT", .path = "/floatingips", .status = 404, .times = -1});
    for (int passes = 0; passes < 20; ++passes) {
      std::ignore = sim.run(pass(web));
      const auto ids = values("floatingips", "id");
      ASSERT_LE(ids.size(), 1U);
      for (const auto& id : ids) {
        by_hand("PUT", "floatingips/" + id, R"({"floatingip": {"port_id": null}})");
      }
      sim.run_for(30s);
    }
    fake.clear_faults();
    ASSERT_THAT(remove(web), IsOk());
    EXPECT_EQ(project(), before);
  }
}

TEST_F(OctaviaFaults, MakesWorkingMembersOfNodesWhoseAddressesComeAndGo) {
  auto late = add_node("late");
  const auto address = std::exchange(late.addresses, {});
  auto& web = service("web");
  web.spec.members = {{.name = "node-1"}, nodes[1], late};
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("late, node-1")));
  by_hand("PUT", fmt::format("pools/{}/members/{}", only("pools", "id"), only("members", "id")),
          R"({"member": {"weight": 0}})");

  late.addresses = address;
  web.spec.members = {nodes[0], {.name = "heir", .addresses = nodes[1].addresses}, late};
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(values("members", "name"), UnorderedElementsAre("node-1", "heir", "late"));
  EXPECT_THAT(values("members", "weight"), Each("1"));
}

TEST_F(OctaviaFaults, ReadsAgainAfterAMemberUpdateThatOutlastsItsDeadline) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  for (int at = 0; at < 158; ++at) {
    const auto address = IpAddress::parse(fmt::format("10.1.0.{}", at + 1)).value();
    web.spec.members.push_back({.name = fmt::format("n{}", at), .addresses = {address}});
  }
  fake.inject({.method = "PUT", .path = "/members", .kind = Kind::act_twice, .delay = 2min});
  fake.reset_request_counts();
  const auto slow = sim.start(settle(web));
  const auto began = sim.elapsed();
  ASSERT_THAT(ensure(service("mail", {}, 25)), IsOk());
  EXPECT_LT(sim.elapsed() - began, 20s);
  ASSERT_TRUE(sim.run_until([&] { return slow.result().has_value(); }, 2min));
  EXPECT_THAT(slow.result().value(), FailsWith(Code::deadline_exceeded));
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(fake.writes(), 3U);
  EXPECT_THAT(values("members", "id"), SizeIs(162));
}

TEST_F(OctaviaFaults, LetsNoRefusedSettingHoldUpRangesOrMembers) {
  auto& web = service("web");
  web.spec.ports.push_back({"TCP", 443, 30443});
  ASSERT_THAT(ensure(web), IsOk());
  web.annotate("connection-limit", "-5");
  web.annotate("proxy-protocol", "true");
  web.spec.source_ranges = {Cidr::parse("192.0.2.0/24").value()};
  web.spec.members.pop_back();
  EXPECT_THAT(ensure(web), FailsWith(Code::invalid_argument, "set connection_limit of listener"));
  EXPECT_THAT(values("listeners", "allowed_cidrs"), Each(R"(["192.0.2.0/24"])"));
  EXPECT_THAT(values("members", "name"), ElementsAre("node-1", "node-1"));
}

TEST_F(OctaviaFaults, WaitsForNoPoolToBecomeActive) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  auto pool = fake.items("pools").at(0);
  pool["provisioning_status"] = "PENDING_CREATE";
  const auto pools = fmt::format(R"({{"pools": [{}]}})", json::write(pool));
  fake.override_replies([pools](Route /*route*/, const http::Request& request) {
    return request.url.contains("/pools?") ? Intercepted(response_of(200, pools)) : std::nullopt;
  });
  web.spec.members.pop_back();
  EXPECT_THAT(ensure(web), IsOk());
  fake.override_replies({});
  EXPECT_EQ(only("members", "name"), "node-1");
}

TEST_F(OctaviaFaults, MendsDriftInEveryFieldThatItSets) {
  auto& web = service("web", {{"enable-health-monitor", "true"}});
  web.spec.members.pop_back();
  web.spec.source_ranges = {Cidr::parse("192.0.2.0/24").value()};
  ASSERT_THAT(ensure(web), IsOk());
  const auto path_of = [&](const std::string& noun) {
    const auto parent = noun == "member" ? "pools/" + only("pools", "id") + "/" : "";
    return parent + noun + "s/" + only(noun + "s", "id");
  };
  for (const auto& [noun, field, value] :
       std::vector<std::array<std::string, 3>>{{"loadbalancer", "name", R"("mine")"},
                                               {"loadbalancer", "tags", "[]"},
                                               {"loadbalancer", "admin_state_up", "false"},
                                               {"listener", "allowed_cidrs", "[]"},
                                               {"listener", "admin_state_up", "false"},
                                               {"listener", "timeout_member_data", "1"},
                                               {"pool", "lb_algorithm", R"("SOURCE_IP")"},
                                               {"pool", "admin_state_up", "false"},
                                               {"healthmonitor", "delay", "60"},
                                               {"healthmonitor", "admin_state_up", "false"},
                                               {"member", "weight", "0"},
                                               {"member", "backup", "true"},
                                               {"member", "monitor_port", "9"},
                                               {"member", "admin_state_up", "false"},
                                               {"floatingip", "port_id", "null"}}) {
    const auto usual = only(noun + "s", field);
    by_hand("PUT", path_of(noun), fmt::format(R"({{"{}": {{"{}": {}}}}})", noun, field, value));
    ASSERT_THAT(ensure(web), IsOk());
    EXPECT_EQ(only(noun + "s", field), usual) << noun << ' ' << field;
  }
  for (const auto* noun : {"member", "healthmonitor", "pool", "listener", "floatingip"}) {
    by_hand("DELETE", path_of(noun));
    ASSERT_THAT(ensure(web), IsOk());
    for (const auto* all : {"members", "healthmonitors", "pools", "listeners", "floatingips"}) {
      EXPECT_THAT(values(all, "id"), SizeIs(1)) << all << " after deleting the " << noun;
    }
  }
}

TEST_F(OctaviaFaults, AsksLessOftenOfABalancerThatStaysPending) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  fake.set_balancer_status(web.status.id, "PENDING_UPDATE");
  EXPECT_EQ(value_of(sim.run(pass(web))).retry_after, 1500ms);
  EXPECT_THAT(web.warnings, IsEmpty());
  sim.run_for(20min);
  EXPECT_EQ(value_of(sim.run(pass(web))).retry_after, 30s);
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("LoadBalancerStuck")));
  fake.set_balancer_status(web.status.id, "ACTIVE");
}

}  // namespace
}  // namespace davit::testing
