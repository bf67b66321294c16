#include <davit/balancer/orphans.hpp>
#include <davit/machine/orphans.hpp>

#include "fixture.hpp"
#include "support/json.hpp"

namespace davit::testing {
namespace {

using kube::Service;

/// Each cloud has a Node with the same address: "east-1" and "west-1".
class ResourcesOfTwoClouds : public TwoClouds {
 protected:
  ResourcesOfTwoClouds() {
    add_routed_node(NodeBuilder("east-1").bound_to(east.add_instance("east-1")), "10.244.1.0/24");
    add_routed_node(NodeBuilder("west-1").bound_to(west.add_instance("west-1")), "10.244.2.0/24");
  }

  void add_controllers(runtime::Manager& manager, const Clouds& clouds) override {
    balancer::add_service_controller(manager, clouds, {.max_concurrent_syncs = 2});
    route::add_controller(manager, clouds,
                          {.cluster_cidrs = route::parse_cluster_cidrs("10.244.0.0/16").value()});
    machine::add_machine_controller(manager, clouds, {.max_concurrent_creates = 1});
    machine::add_cluster_controller(manager, clouds);
  }

  void add_routed_node(NodeBuilder builder, const std::string& cidr) {
    auto object = builder.ready().address("InternalIP", "10.64.0.1").build().to_json();
    object["spec"].as_object()["podCIDRs"] = json::Array{json::Value(cidr)};
    server.add_json(Node::resource, std::move(object));
  }
  static std::vector<std::string> routes_of(FakeProvider& cloud) {
    std::vector<std::string> all;
    for (const auto& one : cloud.route_table()) all.push_back(one.route.destination.to_string());
    return all;
  }

  static kube::ObjectKey key(const std::string& name) { return {.name = name, .ns = "default"}; }
  static Service manifest(const std::string& name, const std::string& cloud) {
    Service service{.metadata = {.name = name, .ns = "default"},
                    .spec = {.type = "LoadBalancer", .ports = {{.port = 80, .node_port = 30080}}}};
    if (!cloud.empty()) service.metadata.annotations.emplace(cloud_name_key, cloud);
    return service;
  }
  void ask_for(const std::string& service, const std::string& cloud) {
    server.edit<Service>(key(service), [&](Service& one) {
      one.metadata.annotations[std::string(cloud_name_key)] = cloud;
    });
  }
  static std::vector<std::string> members_in(const FakeProvider& cloud) {
    std::vector<std::string> names;
    for (const auto& balancer : cloud.load_balancers()) {
      for (const auto& member : balancer.spec.members) names.push_back(member.name);
    }
    return names;
  }

  void add_object(const kube::Resource& resource, const std::string& name, std::string_view spec) {
    json::Object object;
    object["metadata"] = kube::ObjectMeta{.name = name, .ns = "default"}.to_json();
    object["spec"] = parse_object(spec);
    server.add_json(resource, std::move(object));
  }
  void add_cluster(const std::string& name, std::string_view spec) {
    add_object(machine::cluster_resource, name, spec);
  }
  void add_machine(const std::string& name, const std::string& cluster) {
    add_object(
        machine::machine_resource, name,
        fmt::format(R"({{"clusterName": "{}", "instance": {{"image": "os", "flavor": "s"}}}})",
                    cluster));
  }
  void move_cluster(const std::string& name, const std::string& cloud) {
    server.patch_json(machine::cluster_resource, key(name),
                      parse_object(fmt::format(R"({{"spec": {{"cloud": "{}"}}}})", cloud)));
  }
  static std::vector<std::string> instances_in(const FakeProvider& cloud) {
    std::vector<std::string> names;
    for (const auto& instance : cloud.instances()) names.push_back(instance.name());
    std::ranges::sort(names);
    return names;
  }
  bool is_removed(const kube::Resource& resource, const std::string& name) {
    server.remove(resource, key(name));
    return harness.run_until([&] { return !server.find_json(resource, key(name)); });
  }
  void retype(const std::string& service, const std::string& type) {
    server.edit<Service>(key(service), [&](Service& one) { one.spec.type = type; });
    harness.run_for(1min);
  }
  /// What an object names is spared in any cloud, and real ones do not give the same ids.
  void skip_balancer_ids_of_west() {
    for (const auto* name : {"a", "b"}) server.add(manifest(name, "west"));
    harness.run_for(1min);
    for (const auto* name : {"a", "b"}) EXPECT_TRUE(is_removed(Service::resource, name));
  }
  /// As `davit orphans --delete` does. Gives "CLOUD: why" for all that it lists.
  std::vector<std::string> sweep_orphans() {
    auto& simulation = harness.simulation();
    const auto clouds = open_clouds(simulation.context());
    std::vector<std::string> listed;
    for (const auto& [name, cloud] : clouds.all()) {
      auto kinds = machine::owner_kinds(server.client(), cloud);
      kinds.push_back(balancer::owner_kind(server.client(), cloud));
      const auto found = simulation.run(find_unowned(cloud, kinds, {.min_age = 0s})).value();
      EXPECT_THAT(simulation.run(remove_orphans(cloud, found, 5min)), IsOk()) << name;
      for (const auto& one : found) listed.push_back(name + ": " + one.spared_because);
    }
    return listed;
  }
};

TEST_F(ResourcesOfTwoClouds, EachTableGetsItsOwnNodesRoutesAndKeepsTheOthers) {
  // As on a router that both share.
  const auto hop = IpAddress::parse("10.64.0.9");
  east.route_table() = {{{Cidr::parse("10.244.2.0/24").value(), hop}},
                        {{Cidr::parse("10.244.9.0/24").value(), hop}}};
  add_routed_node(NodeBuilder("unplaced").provider_id("fake:///vm-00001"), "10.244.3.0/24");
  harness.run_for(1min);
  EXPECT_THAT(routes_of(east), ElementsAre("10.244.2.0/24", "10.244.1.0/24"));
  EXPECT_THAT(routes_of(west), ElementsAre("10.244.2.0/24"));
  EXPECT_THAT(server.find<Node>({"unplaced"}).value().status.other_conditions, IsEmpty());
}

TEST_F(ResourcesOfTwoClouds, ABalancerIsMadeInTheNamedCloudWithThatCloudsNodes) {
  server.add(manifest("plain", ""));
  server.add(manifest("named", "west"));
  harness.run_for(1min);
  EXPECT_THAT(members_in(east), ElementsAre("east-1"));
  EXPECT_THAT(members_in(west), ElementsAre("west-1"));
  EXPECT_THAT(harness.simulation().metrics(),
              HasSubstr(R"(davit_load_balancers{cloud="west",state="ready"} 1)"));

  const auto reads = east.count(Operation::read_load_balancer);
  server.add(NodeBuilder("west-2")
                 .bound_to(west.add_instance("west-2"))
                 .address("InternalIP", "10.64.0.2")
                 .build());
  harness.run_for(30s);
  EXPECT_THAT(members_in(west), ElementsAre("west-1", "west-2"));
  EXPECT_EQ(east.count(Operation::read_load_balancer), reads);
}

TEST_F(ResourcesOfTwoClouds, ANodeThatRecordsNoScopeYetStaysAMember) {
  server.add(
      NodeBuilder("old").provider_id("fake:///vm-7").address("InternalIP", "10.64.0.7").build());
  server.add(
      NodeBuilder("alien").provider_id("other:///7").address("InternalIP", "10.64.0.8").build());
  server.add(manifest("web", "west"));
  harness.run_for(1min);
  EXPECT_THAT(members_in(west), ElementsAre("old", "west-1"));
}

TEST_F(ResourcesOfTwoClouds, ABalancerStaysWhereItIsThroughEditsAndReorderedFlags) {
  server.add(manifest("web", ""));
  harness.run_for(1min);
  std::ranges::reverse(flags);
  harness.restart();
  harness.run_for(1min);
  for (const auto* name : {"west", "typo"}) {
    ask_for("web", name);
    harness.run_for(10min);
    EXPECT_THAT(east.load_balancers(), SizeIs(1));
  }
  EXPECT_THAT(harness.events_about("web"),
              Contains(IsWarningEvent("CloudChangeIgnored", "stays in cloud 'east'")));
  EXPECT_TRUE(is_removed(Service::resource, "web"));
  EXPECT_THAT(east.load_balancers(), IsEmpty());
  EXPECT_THAT(east.load_balancer_addresses(), IsEmpty());
  EXPECT_EQ(west.count(Operation::read_load_balancer), 0);
}

TEST_F(ResourcesOfTwoClouds, AServiceMovesOnlyIfNothingCanHaveBeenMade) {
  east.inject({.operation = Operation::create_load_balancer,
               .subject = "refused",
               .error = {Code::quota_exceeded, "no room"},
               .times = Fault::always});
  east.inject({.operation = Operation::create_load_balancer,
               .subject = "lost",
               .kind = Fault::Kind::fail_after_effect});
  server.add(manifest("refused", "east"));
  server.add(manifest("lost", "east"));
  harness.run_for(2s);
  ask_for("refused", "west");
  ask_for("lost", "west");
  harness.restart();
  harness.run_for(10min);
  using ::testing::Field;
  EXPECT_THAT(east.load_balancers(),
              ElementsAre(Field(&fake::LoadBalancer::name, HasSubstr("lost"))));
  EXPECT_THAT(west.load_balancers(),
              ElementsAre(Field(&fake::LoadBalancer::name, HasSubstr("refused"))));
}

TEST_F(ResourcesOfTwoClouds, AServiceThatLostItsRecordIsNotGuessedAt) {
  server.add(manifest("web", "west"));
  harness.run_for(1min);
  harness.restart();
  server.edit<Service>(key("web"), [](Service& one) { one.metadata.annotations.clear(); });
  harness.run_for(10min);
  EXPECT_THAT(east.load_balancers(), IsEmpty());
  EXPECT_THAT(harness.events_about("web"),
              Contains(IsWarningEvent("SyncLoadBalancerFailed", "davit.dev/cloud")));
  ask_for("web", "west");
  EXPECT_TRUE(is_removed(Service::resource, "web"));
  EXPECT_THAT(west.load_balancers(), IsEmpty());
}

TEST_F(ResourcesOfTwoClouds, AServiceOfAnUnknownCloudOrOfOneWithoutBalancersIsLeftAlone) {
  west.behaviour().why_balancers_are_off = "it has no Octavia";
  server.add(manifest("typo", "esat"));
  server.add(manifest("off", "west"));
  harness.run_for(10min);
  EXPECT_THAT(harness.events_about("typo"),
              ElementsAre(IsWarningEvent("LoadBalancerDeclined", "no cloud is named 'esat'")));
  EXPECT_THAT(harness.events_about("off"),
              ElementsAre(IsWarningEvent("LoadBalancerDeclined", "'west': it has no Octavia")));
  for (const auto& one : server.list<Service>()) EXPECT_THAT(one.metadata.finalizers, IsEmpty());
}

TEST_F(ResourcesOfTwoClouds, OneThatHangsTakesNoWorkersFromTheOther) {
  east.inject({.kind = Fault::Kind::hang, .times = Fault::always});
  add_cluster("slow", "{}");
  add_cluster("quick", R"({"cloud": "west"})");
  for (int at = 0; at < 10; ++at) {
    server.add(manifest(fmt::format("a-{}", at), "east"));
    add_machine(fmt::format("a-{}", at), "slow");
  }
  harness.run_for(1s);
  server.add(manifest("web", "west"));
  add_machine("worker", "quick");
  harness.run_for(10s);
  EXPECT_THAT(west.load_balancers(), SizeIs(1));
  EXPECT_THAT(instances_in(west), ElementsAre("west-1", "worker"));
  EXPECT_THAT(routes_of(west), SizeIs(1));
}

TEST_F(ResourcesOfTwoClouds, AChangedClusterSendsOnlyNewMachinesElsewhere) {
  add_cluster("prod", "{}");
  add_machine("first", "prod");
  harness.run_for(1min);
  move_cluster("prod", "west");
  harness.run_for(1s);
  add_machine("second", "prod");
  harness.run_for(20min);
  EXPECT_THAT(instances_in(east), ElementsAre("east-1", "first"));
  EXPECT_THAT(instances_in(west), ElementsAre("second", "west-1"));

  // Both instances have one id, and each Machine must take only its own Node with it.
  server.add(NodeBuilder("first").bound_to(east.instances().back()).build());
  server.add(NodeBuilder("second").provider_id("fake:///vm-00002").build());
  EXPECT_TRUE(is_removed(machine::machine_resource, "first"));
  EXPECT_FALSE(server.find<Node>({"first"}));
  EXPECT_TRUE(server.find<Node>({"second"}));
  EXPECT_THAT(instances_in(east), ElementsAre("east-1"));
  EXPECT_THAT(instances_in(west), SizeIs(2));
}

TEST_F(ResourcesOfTwoClouds, ABastionAndGroupsTieTheirClusterToItsCloud) {
  add_cluster("prod", R"({"cloud": "west", "managedSecurityGroups": {},
                          "bastion": {"instance": {"image": "os", "flavor": "s"}}})");
  harness.run_for(1min);
  move_cluster("prod", "east");
  add_machine("worker", "prod");
  harness.restart();
  harness.run_for(20min);
  EXPECT_THAT(instances_in(west), ElementsAre("prod-bastion", "west-1", "worker"));
  EXPECT_THAT(harness.events_about("prod"), Contains(IsWarningEvent("CloudChangeIgnored")));

  EXPECT_TRUE(is_removed(machine::machine_resource, "worker"));
  EXPECT_TRUE(is_removed(machine::cluster_resource, "prod"));
  EXPECT_THAT(instances_in(west), ElementsAre("west-1"));
  EXPECT_THAT(west.security_groups(), IsEmpty());
  EXPECT_THAT(instances_in(east), ElementsAre("east-1"));
}

TEST_F(ResourcesOfTwoClouds, ABastionIsReplacedInItsOwnCloudAndTiesNothingOnceItIsOff) {
  add_cluster("prod",
              R"({"cloud": "west", "bastion": {"instance": {"image": "os", "flavor": "s"}}})");
  harness.run_for(1min);
  const auto first_id = west.instances().back().identifier().id;
  server.patch_json(
      machine::cluster_resource, key("prod"),
      parse_object(R"({"spec": {"cloud": "east", "bastion": {"instance": {"flavor": "m"}}}})"));
  harness.run_for(10min);
  EXPECT_THAT(instances_in(west), ElementsAre("prod-bastion", "west-1"));
  EXPECT_NE(west.instances().back().identifier().id, first_id);
  EXPECT_THAT(instances_in(east), ElementsAre("east-1"));

  server.patch_json(machine::cluster_resource, key("prod"),
                    parse_object(R"({"spec": {"bastion": {"enabled": false}}})"));
  harness.run_for(10min);
  add_machine("worker", "prod");
  harness.run_for(1min);
  EXPECT_THAT(instances_in(west), ElementsAre("west-1"));
  EXPECT_THAT(instances_in(east), ElementsAre("east-1", "worker"));
}

TEST_F(ResourcesOfTwoClouds, ARenamedCloudStillReplacesABastionAndLetsItsClusterGo) {
  add_cluster("prod",
              R"({"cloud": "west", "bastion": {"instance": {"image": "os", "flavor": "s"}}})");
  harness.run_for(1min);
  flags.back().first = "renamed";
  harness.restart();
  server.patch_json(machine::cluster_resource, key("prod"),
                    parse_object(R"({"spec": {"bastion": {"instance": {"flavor": "m"}}}})"));
  harness.run_for(10min);
  EXPECT_THAT(instances_in(west), ElementsAre("prod-bastion", "west-1"));
  EXPECT_TRUE(is_removed(machine::cluster_resource, "prod"));
  EXPECT_THAT(instances_in(west), ElementsAre("west-1"));
}

TEST_F(ResourcesOfTwoClouds, WhatADroppedCloudHoldsIsNeitherMadeAgainNorLetGo) {
  add_cluster("prod", R"({"cloud": "west"})");
  add_machine("worker", "prod");
  server.add(manifest("web", "west"));
  harness.run_for(1min);
  flags.pop_back();
  harness.restart();
  add_machine("late", "prod");
  EXPECT_FALSE(is_removed(machine::machine_resource, "worker"));
  EXPECT_FALSE(is_removed(Service::resource, "web"));
  EXPECT_THAT(instances_in(east), ElementsAre("east-1"));
  EXPECT_THAT(east.load_balancers(), IsEmpty());
  EXPECT_THAT(harness.events_about("late"),
              Contains(IsWarningEvent("CloudError", "no cloud is named 'west'")));

  flags.emplace_back("renamed", shared_west);
  harness.restart();
  harness.run_for(5min);
  EXPECT_THAT(instances_in(west), ElementsAre("west-1"));
  EXPECT_THAT(west.load_balancers(), IsEmpty());
}

TEST_F(ResourcesOfTwoClouds, ABalancerThatARestoreLeavesInAnotherCloudIsListed) {
  skip_balancer_ids_of_west();
  server.add(manifest("web", "east"));
  harness.run_for(1min);
  const auto snapshot = server.snapshot();
  retype("web", "ClusterIP");
  ask_for("web", "west");
  retype("web", "LoadBalancer");
  harness.restart();
  server.restore(snapshot);
  harness.run_for(5min);
  ASSERT_THAT(east.load_balancers(), SizeIs(1));
  ASSERT_THAT(west.load_balancers(), SizeIs(1));

  EXPECT_THAT(sweep_orphans(), ElementsAre(HasSubstr("west: its owner has its resources in")));
  EXPECT_THAT(east.load_balancers(), SizeIs(1));
  EXPECT_THAT(west.load_balancers(), SizeIs(1));
}

TEST_F(ResourcesOfTwoClouds, WhatARestoredClusterLeavesInAnotherCloudIsListed) {
  // Real clouds do not give the same ids.
  add_cluster("other", R"({"cloud": "west", "managedSecurityGroups": {}})");
  add_machine("other", "other");
  harness.run_for(1min);
  ASSERT_TRUE(is_removed(machine::machine_resource, "other"));
  const auto groups_of_other = west.security_groups().size();
  add_cluster("prod", R"({"managedSecurityGroups": {}})");
  add_machine("worker", "prod");
  const auto snapshot = server.snapshot();
  harness.run_for(1min);
  harness.restart();
  server.restore(snapshot);
  move_cluster("prod", "west");
  harness.run_for(1min);
  ASSERT_THAT(instances_in(east), ElementsAre("east-1", "worker"));

  // The instance and the groups could as well be a user's copies.
  const auto left_behind = HasSubstr("east: its owner has its resources in another scope");
  EXPECT_THAT(sweep_orphans(), ElementsAre(left_behind, left_behind));
  EXPECT_THAT(instances_in(east), ElementsAre("east-1", "worker"));
  EXPECT_THAT(east.security_groups(), SizeIs(groups_of_other));
  EXPECT_THAT(instances_in(west), ElementsAre("west-1", "worker"));
  EXPECT_THAT(west.security_groups(), SizeIs(2 * groups_of_other));
}

TEST_F(ResourcesOfTwoClouds, WhatIsAbandonedOrRecordedOrMayYetBeFoundIsNoOrphan) {
  skip_balancer_ids_of_west();
  add_cluster("prod", R"({"cloud": "west", "managedSecurityGroups": {}})");
  server.add(manifest("undecided", "east"));
  const auto snapshot = server.snapshot();
  harness.run_for(1min);
  harness.restart();
  server.restore(snapshot);
  west.inject({.operation = Operation::create_load_balancer,
               .subject = "undecided",
               .error = {Code::quota_exceeded, "no room"},
               .times = Fault::always});
  ask_for("undecided", "west");

  auto abandoned = manifest("abandoned", "east");
  abandoned.metadata.annotations["davit.dev/abandon"] = "true";
  server.add(abandoned);
  harness.run_for(1min);
  retype("abandoned", "ClusterIP");
  ask_for("abandoned", "west");
  retype("abandoned", "LoadBalancer");
  ASSERT_THAT(west.load_balancers(), SizeIs(1));

  // As if the credentials showed the recorded groups under a second scope.
  server.patch_json(machine::cluster_resource, key("prod"),
                    parse_object(R"({"status": {"securityGroups": {"scope": "alias/west"}}})"));
  EXPECT_THAT(sweep_orphans(), IsEmpty());
  EXPECT_THAT(east.load_balancers(), SizeIs(2));
  EXPECT_THAT(west.security_groups(), SizeIs(2));
}

TEST_F(ResourcesOfTwoClouds, ADryRunChangesNeitherAndNamesTheCloud) {
  harness.options().dry_run = true;
  harness.options().client.dry_run = true;
  server.add(manifest("web", "west"));
  harness.run_for(1min);
  EXPECT_THAT(west.load_balancers(), IsEmpty());
  EXPECT_THAT(routes_of(west), IsEmpty());
  EXPECT_THAT(harness.simulation().logs(),
              AllOf(::testing::ContainsRegex("would create[^\n]*cloud=west"),
                    ::testing::ContainsRegex("would add a route[^\n]*10.244.1.0[^\n]*cloud=east")));
}

}  // namespace
}  // namespace davit::testing
