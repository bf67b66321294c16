#include <algorithm>
#include <array>
#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>
#include <support/json.hpp>

#include "service.hpp"
#include "story.hpp"

// Faults that users of load balancers have met, on the real Octavia and Neutron. A balancer takes
// seconds there, so the stories all run at once, and each is then reported as a test.
namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAreArray;
using FaultKind = Proxy::Fault::Kind;

/// Two clusters that are both named "kubernetes", with no subnet or floating network configured.
struct World {
  World() {
    // A server on another network has the Nodes' address too, and its port is the older one.
    project.create_server_port(project.create_subnet("10.77.0", /*routed=*/false), "10.77.0.7");
    subnet = project.create_subnet("10.77.0", /*routed=*/true);
    auto node = node_on(project.create_server_port(subnet, "10.77.0.7"), "main");
    node.metadata.labels["pool"] = "main";
    // With this timeout, a create whose outcome is unknown is waited for for half a minute.
    const std::vector<std::string> flags{"--controllers=service", "--load-balancer-sync-period=15s",
                                         "--cloud-request-timeout=15s", "--cloud-settle-time=30s"};
    for (auto* site : {&plain, &guarded}) site->create(kube::Node::resource, node.to_json());
    plain.start_manager("", flags);
    guarded.start_manager("[LoadBalancer]\nmanage-security-groups=true", flags);
  }

  json::Value create_floating_ip(const json::Object& members) {
    auto all = members;
    all["floating_network_id"] = project.seeded("networks", "public");
    return project.create("floatingips", all);
  }

  /// That of the balancer, or "" once it is gone.
  std::string status_of(const std::string& id) {
    const auto balancer = project.get("loadbalancers/" + id);
    return balancer.is_null() ? "" : text_at(balancer, "provisioning_status");
  }

  std::vector<std::int64_t> ports_of(const std::string& balancer) {
    std::vector<std::int64_t> ports;
    for (const auto& listener : project.list("listeners?loadbalancer_id=" + balancer)) {
      ports.push_back(listener.at("protocol_port").as_int64());
    }
    return ports;
  }

  /// The path of the balancer's first pool.
  std::string pool_of(const std::string& balancer) {
    return "pools/" + text_at(project.get("loadbalancers/" + balancer).at("pools").at(0), "id");
  }

  /// Whether these are its members, each as "name address weight", and it has no change under way.
  bool has_members(const std::string& balancer, const std::set<std::string>& expected) {
    std::set<std::string> members;
    for (const auto& member : project.list(pool_of(balancer) + "/members")) {
      members.insert(fmt::format("{} {} {}", text_at(member, "name"), text_at(member, "address"),
                                 member.at("weight").as_int64()));
    }
    return members == expected && status_of(balancer) == "ACTIVE";
  }

  RealTimeLoop loop;
  Project project{loop};
  std::string subnet;
  Site plain{loop, project};
  /// It manages security groups.
  Site guarded{loop, project};
  bool kill_is_coming = false;
};

json::Object annotated(const std::string& key, std::string_view value) {
  return parse_object(fmt::format(R"({{"metadata":{{"annotations":{{"{}":"{}"}}}}}})", key, value));
}

Story late_and_lost_creates(World& world) {
  auto& proxy = world.plain.proxy;
  const auto& late = proxy.inject({"POST", "/loadbalancers", "default_late", FaultKind::act_late});
  const auto& lost = proxy.inject({"POST", "/floatingips", "default/late", FaultKind::lose_reply});
  ServiceUnderTest service(world.plain, world.project, "late");
  co_yield [&] { return late.struck && !service.address().empty(); };
  EXPECT_TRUE(lost.struck);
  EXPECT_THAT(service.balancers(), SizeIs(1));
  EXPECT_THAT(service.floating_ips(), SizeIs(1));

  service.remove();
  co_yield [&] { return service.is_gone(); };
  EXPECT_EQ(service.resources(), 0);
}

Story kill_and_deletion_by_hand(World& world) {
  world.kill_is_coming = true;
  const auto& kill = world.guarded.proxy.inject(
      {.method = "POST", .path = "/loadbalancers", .body = "default_killed", .then = [&world] {
         world.guarded.replace_manager();
         world.kill_is_coming = false;
       }});
  ServiceUnderTest service(world.guarded, world.project, "killed");
  co_yield [&] { return service.has_event("EnsuredLoadBalancer"); };
  EXPECT_TRUE(kill.struck);
  EXPECT_FALSE(service.has_event("LoadBalancerSecurityGroupSkipped"));
  EXPECT_THAT(service.balancers(), SizeIs(1));
  EXPECT_THAT(service.floating_ips(), SizeIs(1));
  EXPECT_THAT(service.groups(), SizeIs(1));

  const auto balancer = service.balancer();
  co_yield [&] { return world.status_of(balancer) == "ACTIVE"; };
  world.project.send("DELETE", "loadbalancers/" + balancer + "?cascade=true");
  co_yield [&] { return world.status_of(balancer).empty(); };
  service.remove();
  co_yield [&] { return service.is_gone(); };
  EXPECT_EQ(service.resources(), 0);
}

Story errors(World& world) {
  auto& proxy = world.plain.proxy;
  proxy.inject({"POST", "/loadbalancers", "default_broken", FaultKind::end_in_error});
  ServiceUnderTest service(world.plain, world.project, "broken");
  json::Array seen;
  co_yield [&] { return !(seen = service.balancers()).empty(); };
  const auto first = text_at(seen.at(0), "id");
  co_yield [&] {
    const bool has_address = !service.floating_ips().empty();
    const bool replaced =
        proxy.writes("\"name\":\"" + ServiceUnderTest::full_name("broken")).size() > 1;
    if (world.status_of(first).empty()) return true;
    EXPECT_FALSE(has_address || replaced) << "while the failed balancer exists";
    return false;
  };
  co_yield [&] { return !service.address().empty(); };

  const auto served = service.balancer();
  const auto address = service.address();
  proxy.show_error(served);
  service.annotate(octavia_key + "connection-limit", "7");
  co_yield [&] { return service.has_event("Warning SyncLoadBalancerFailed", "ERROR"); };
  EXPECT_THAT(proxy.writes(served), IsEmpty());
  EXPECT_EQ(service.address(), address);
  service.remove();
  co_yield [&] { return service.is_gone(); };
  EXPECT_EQ(service.resources(), 0);
}

Story one_name_three_times(World& world) {
  ServiceUnderTest ours(world.plain, world.project, "web");
  co_yield [&] { return !ours.address().empty(); };
  const auto first = ours.balancer();
  const auto address_id = text_at(ours.floating_ips().at(0), "id");
  EXPECT_EQ(text_at(world.project.get("loadbalancers/" + first), "vip_subnet_id"), world.subnet);

  ServiceUnderTest theirs(world.guarded, world.project, "web", 81);
  co_yield [&] { return !theirs.address().empty(); };
  const auto other = theirs.balancer();
  EXPECT_NE(other, first);
  EXPECT_THAT(world.ports_of(first), ElementsAre(80));

  // A user who will not wait for the deletion takes the finalizer off.
  ours.remove();
  co_yield [&] { return world.status_of(first) != "ACTIVE"; };
  world.plain.drop_finalizers({kube::Service::resource, {"web", "default"}});
  ServiceUnderTest again(world.plain, world.project, "web");
  co_yield [&] { return !again.address().empty(); };
  EXPECT_THAT(again.balancer(), ::testing::Not(::testing::AnyOf(first, other)));
  // By id, since Neutron may give out the same address again.
  const auto shown = world.project.list("floatingips?floating_ip_address=" + again.address());
  EXPECT_NE(text_at(shown.at(0), "id"), address_id);
  EXPECT_NE(again.address(), theirs.address());
  EXPECT_THAT(world.ports_of(other), ElementsAre(81));

  again.remove();
  theirs.remove();
  co_yield [&] { return again.is_gone() && theirs.is_gone(); };
  EXPECT_THAT(world.plain.proxy.writes(other), IsEmpty());
  EXPECT_THAT(world.guarded.proxy.writes(first), IsEmpty());
  EXPECT_EQ(again.resources(), 0);
}

Story sharing_on_a_users_address(World& world) {
  const auto lent = world.create_floating_ip({{"description", "in our DNS"}});
  const auto address = text_at(lent, "floating_ip_address");
  ServiceUnderTest shop(world.plain, world.project, "shop", 80,
                        parse_object(R"({"spec":{"loadBalancerIP":")" + address + "\"}}"));
  co_yield [&] { return shop.address() == address; };
  const auto balancer = shop.balancer();
  const auto joining = annotated(octavia_key + "load-balancer-id", balancer);
  ServiceUnderTest mail(world.plain, world.project, "mail", 25, joining);
  co_yield [&] { return mail.has_event("EnsuredLoadBalancer"); };

  shop.remove();
  co_yield [&] { return shop.is_gone(); };
  ServiceUnderTest third(world.plain, world.project, "third", 25, joining);
  co_yield [&] { return third.has_event("Warning SyncLoadBalancerFailed", "25"); };
  EXPECT_EQ(third.address(), "");
  third.remove();
  co_yield [&] { return third.is_gone(); };
  EXPECT_THAT(world.ports_of(balancer), ElementsAre(25));
  EXPECT_EQ(mail.address(), address);
  const auto path = "floatingips/" + text_at(lent, "id");
  EXPECT_NE(text_at(world.project.get(path), "port_id"), "");

  mail.remove();
  co_yield [&] { return mail.is_gone(); };
  EXPECT_EQ(world.status_of(balancer), "");
  EXPECT_EQ(text_at(world.project.get(path), "port_id"), "");
}

Story members_and_their_group(World& world) {
  auto& site = world.guarded;
  auto& project = world.project;
  const auto add_node = [&](const json::Value& port, std::string name, bool with_address = true) {
    auto node = node_on(port, std::move(name));
    node.metadata.labels["pool"] = "changing";
    if (!with_address) node.status.addresses.clear();
    site.create(kube::Node::resource, node.to_json());
  };
  const auto set_addresses = [&](const std::string& name, std::string_view addresses) {
    site.patch({kube::Node::resource, {name}, "status"},
               fmt::format(R"({{"status":{{"addresses":[{}]}}}})", addresses));
  };
  const auto drained = project.create_server_port(world.subnet, "10.77.0.21");
  const auto flapping = project.create_server_port(world.subnet, "10.77.0.22");
  const auto slow = project.create_server_port(world.subnet, "10.77.0.23");
  add_node(drained, "drained");
  add_node(flapping, "flapping");
  auto changes = annotated(octavia_key + "node-selector", "pool=changing");
  changes["spec"] = json::Object{{"externalTrafficPolicy", "Local"}};
  // A warning is sent only once, so a kill could lose it.
  co_yield [&] { return !world.kill_is_coming; };
  ServiceUnderTest service(site, project, "local", 80, changes);
  co_yield [&] { return service.has_event("EnsuredLoadBalancer"); };
  EXPECT_TRUE(service.has_event("Warning", "drop"));
  const auto balancer = service.balancer();
  const auto pool = world.pool_of(balancer);
  const auto group = service.groups().at(0);

  add_node(slow, "slow", /*with_address=*/false);
  set_addresses("flapping", "");
  co_yield [&] { return world.has_members(balancer, {"drained 10.77.0.21 1"}); };

  const auto member = project.list(pool + "/members").at(0);
  project.send("PUT", pool + "/members/" + text_at(member, "id"), R"({"member":{"weight":0}})");
  site.remove(kube::Node::resource, {"drained"});
  add_node(drained, "heir");
  set_addresses("flapping", R"({"type":"InternalIP","address":"10.77.0.22"})");
  const auto& lost = site.proxy.inject({"PUT", "/members", "10.77.0.23", FaultKind::lose_reply});
  set_addresses("slow", R"({"type":"InternalIP","address":"10.77.0.23"})");
  co_yield [&] {
    return world.has_members(balancer,
                             {"heir 10.77.0.21 1", "flapping 10.77.0.22 1", "slow 10.77.0.23 1"});
  };
  auto groups = slow.at("security_groups").as_array();
  groups.push_back(group.at("id"));
  co_yield [&] {
    return ::testing::Value(
        project.get("ports/" + text_at(slow, "id")).at("security_groups").as_array(),
        UnorderedElementsAreArray(groups));
  };
  EXPECT_EQ(service.groups().at(0).at("security_group_rules"), group.at("security_group_rules"));

  service.patch(R"({"spec":{"ports":[{"port":8080,"nodePort":30080}]}})");
  const std::vector<std::int64_t> opened{30'080, service.get().spec.health_check_node_port};
  co_yield [&] {
    std::vector<std::int64_t> ports;
    for (const auto& rule :
         project.list("security-group-rules?security_group_id=" + text_at(group, "id"))) {
      ports.push_back(rule.at("port_range_min").as_int64());
    }
    return std::ranges::is_permutation(ports, opened) &&
           world.ports_of(balancer) == std::vector<std::int64_t>{8080};
  };
  EXPECT_TRUE(lost.struck);
  EXPECT_THAT(site.proxy.writes(pool + "/members"),
              ::testing::Contains(::testing::HasSubstr("10.77.0.23")).Times(1))
      << "the update whose reply was lost is not repeated";

  // Its floating IP is to outlive it.
  const auto kept = "floatingips/" + text_at(service.floating_ips().at(0), "id");
  service.annotate(octavia_key + "keep-floatingip", "true");
  service.remove();
  co_yield [&] { return service.is_gone(); };
  EXPECT_EQ(text_at(project.get(kept), "port_id"), "");
  project.send("DELETE", kept);
  EXPECT_EQ(service.resources(), 0);
}

Story takeover_and_drift(World& world) {
  auto& project = world.project;
  auto& proxy = world.plain.proxy;
  const auto made = project.create(
      "loadbalancers", parse_object(fmt::format(R"({{
      "name":"{0}", "tags":["{0}"], "vip_subnet_id":"{1}",
      "description":"Kubernetes external service default/old from cluster kubernetes",
      "listeners":[{{"name":"listener_0_{0}", "tags":["{0}"], "protocol":"TCP", "protocol_port":80,
        "allowed_cidrs":["0.0.0.0/0"], "default_pool":{{
          "name":"pool_0_{0}", "protocol":"TCP", "lb_algorithm":"ROUND_ROBIN", "members":[{{
            "name":"main", "address":"10.77.0.7", "protocol_port":30001, "subnet_id":"{1}"}}]}}}}]}})",
                                                ServiceUnderTest::full_name("old"), world.subnet)));
  const auto balancer = text_at(made, "id");
  const auto floating = world.create_floating_ip(
      {{"port_id", made.at("vip_port_id")},
       {"description",
        "Floating IP for Kubernetes external service default/old from cluster kubernetes"}});
  const auto address = text_at(floating, "floating_ip_address");
  co_yield [&] { return world.status_of(balancer) == "ACTIVE"; };

  ServiceUnderTest service(world.plain, project, "old", 80,
                           parse_object(fmt::format(R"({{
      "metadata":{{"finalizers":["service.kubernetes.io/load-balancer-cleanup"], "annotations":{{
        "{0}load-balancer-id":"{1}", "{0}load-balancer-address":"{2}"}}}},
      "spec":{{"ports":[{{"port":80, "nodePort":30001}}]}}}})",
                                                    octavia_key, balancer, address)));
  co_yield [&] { return service.has_event("EnsuredLoadBalancer"); };
  EXPECT_EQ(service.address(), address);
  const auto pool = world.pool_of(balancer);
  const auto listener = "listeners/" + text_at(made.at("listeners").at(0), "id");
  for (const auto& part : {balancer, pool, listener, text_at(floating, "id"),
                           std::string("default_old"), std::string("default/old")}) {
    EXPECT_THAT(proxy.writes(part), IsEmpty());
  }

  project.send("PUT", listener, R"({"listener":{"allowed_cidrs":["192.0.2.0/24"]}})");
  project.send("PUT", "floatingips/" + text_at(floating, "id"),
               R"({"floatingip":{"port_id":null}})");
  co_yield [&] {
    return !proxy.writes(listener).empty() && !proxy.writes(text_at(floating, "id")).empty();
  };
  co_yield [&] { return service.floating_ips().at(0).at("port_id") == made.at("vip_port_id"); };
  co_yield [&] { return project.get(listener).at("allowed_cidrs").at(0) == "0.0.0.0/0"; };
  EXPECT_EQ(service.address(), address);

  service.annotate("service.beta.kubernetes.io/openstack-internal-load-balancer", "true");
  co_yield [&] { return service.address() == text_at(made, "vip_address"); };
  co_yield [&] { return service.floating_ips().empty(); };
  project.hand_over("floatingips", text_at(floating, "id"));
  project.hand_over("loadbalancers", balancer);
  project.hand_over("ports", text_at(made, "vip_port_id"));
  service.remove();
  co_yield [&] { return service.is_gone(); };
  EXPECT_EQ(service.resources(), 0);
}

struct Row {
  const char* name;
  Story (*tell)(World&);

  friend void PrintTo(const Row& row, std::ostream* out) { *out << row.name; }
};

constexpr auto rows = std::to_array<Row>({
    {"AKillAtACreateMakesNoDuplicateAndADeletionByHandLeaksNothing", kill_and_deletion_by_hand},
    {"CreatesThatCommitLateOrLoseTheirReplyMakeOneOfEach", late_and_lost_creates},
    {"ABalancerInErrorIsReplacedOnlyIfItNeverServed", errors},
    {"AnotherClusterOrANewServiceOfTheSameNameGetsItsOwnBalancer", one_name_three_times},
    {"TheLastToLeaveASharedBalancerDeletesItButNotAUsersAddress", sharing_on_a_users_address},
    {"MembersAndRulesFollowNodesAndPorts", members_and_their_group},
    {"UpstreamsBalancerIsTakenOverWithNoWriteAndItsDriftIsMended", takeover_and_drift},
});

class OnRealOctavia : public ::testing::TestWithParam<Row> {
 protected:
  /// Plays the stories of the tests that are to run.
  static void SetUpTestSuite() {
    World world;
    std::map<std::string, Story> stories;
    const auto& suite = *::testing::UnitTest::GetInstance()->current_test_suite();
    for (int at = 0; at < suite.total_test_count(); ++at) {
      const auto& test = *suite.GetTestInfo(at);
      if (!test.should_run()) continue;
      const auto& row = *std::ranges::find(rows, std::string_view(test.value_param()), &Row::name);
      stories.emplace(row.name, row.tell(world));
    }
    const auto for_each_story = [&](const std::function<void(Story&)>& act) {
      for (auto& [name, story] : stories) {
        const ::testing::ScopedFakeTestPartResultReporter reporter(&failures[name]);
        if (!story.is_over()) act(story);
      }
      return std::ranges::all_of(stories, [](const auto& one) { return one.second.is_over(); });
    };
    eventually(world.loop, [&] { return for_each_story(&Story::advance); });
    for_each_story([](Story& story) { story.give_up("this never came to hold"); });
    const bool failed =
        std::ranges::any_of(failures, [](const auto& one) { return one.second.size() > 0; });
    if (failed) fmt::print("{}\n{}\n", world.plain.log(), world.guarded.log());
    changes = world.project.changes();
  }

  static inline std::map<std::string, ::testing::TestPartResultArray> failures;
  static inline std::vector<std::string> changes;
};

TEST_P(OnRealOctavia, Holds) {
  const auto& own = failures.at(GetParam().name);
  for (int at = 0; at < own.size(); ++at) {
    const auto& failure = own.GetTestPartResult(at);
    ADD_FAILURE_AT(failure.file_name(), failure.line_number()) << failure.message();
  }
  EXPECT_THAT(changes, IsEmpty()) << "the project is not as before";
}

INSTANTIATE_TEST_SUITE_P(Faults, OnRealOctavia, ::testing::ValuesIn(rows),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace davit::testing
