#include <csignal>
#include <map>
#include <set>

#include "bed/openstack.hpp"
#include "fixture.hpp"
#include "moto.hpp"

namespace davit::testing {
namespace {

/// "east" is the project "demo" and "west" a new one, both with a new member. "aws" is moto.
class ThreeClouds : public OnRealKubernetes {
 protected:
  ThreeClouds() {
    const auto name = openstack.unique_name("west");
    west = create("identity", "/projects", "project", {{"name", name}, {"domain_id", "default"}});
    const auto user = create("identity", "/users", "user", {{"name", name}, {"password", "pw"}});
    const auto roles =
        openstack.request("GET", "identity", "/roles?name=member", {}, "admin").value();
    for (const auto& [cloud, project] : {std::pair("east", east), std::pair("west", west)}) {
      const auto grant = fmt::format("/projects/{}/users/{}/roles/{}", project, user,
                                     roles.root()["roles"].items().at(0)["id"].text());
      EXPECT_THAT(openstack.request("PUT", "identity", grant, {}, "admin"), IsOk());
      const auto config =
          files.write(fmt::format("{}.conf", cloud),
                      fmt::format("[Global]\nauth-url={}\nuser-id={}\npassword=pw\ntenant-id={}\n"
                                  "region=RegionOne\n[LoadBalancer]\nenabled=false\n",
                                  openstack.config()->auth_url, user, project));
      flags[cloud] = fmt::format("--cloud={}=openstack:{}", cloud, config.string());
    }
    const auto network =
        create("network", "/v2.0/networks", "network", {{"name", "private"}, {"project_id", west}});
    create("network", "/v2.0/subnets", "subnet",
           {{"network_id", network},
            {"project_id", west},
            {"cidr", "10.77.0.0/24"},
            {"ip_version", 4}});
  }

  void TearDown() override {
    moto.signal(SIGCONT);
    for (const auto& [cloud, name] : booted) instance(cloud, {"delete", name});
    // Neutron has given the new project a group of its own.
    const auto groups =
        openstack.request("GET", "network", "/v2.0/security-groups?project_id=" + west, {}, "admin")
            .value();
    for (const auto group : groups.root()["security_groups"].items()) {
      const auto path = "/v2.0/security-groups/" + group["id"].text();
      EXPECT_THAT(openstack.request("DELETE", "network", path, {}, "admin"), IsOk());
    }
  }

  std::string create(std::string_view service, std::string_view collection, std::string_view noun,
                     json::Object fields) {
    json::Object body;
    body[noun] = std::move(fields);
    return openstack.create(service, collection, body, "admin").value();
  }

  json::Document instance(const std::string& cloud, Words words) {
    words.insert(words.begin(), "instance");
    words.insert(words.end(), {flags.at(cloud), "-ojson"});
    auto options = davit_command(words);
    options.separate_errors = true;
    const auto result = run_to_end(options);
    EXPECT_EQ(result.exit_code, 0) << result.errors;
    return json::Document::parse(result.output).value_or(json::Document());
  }

  /// Gives its id.
  std::string boot(const std::string& cloud, const std::string& name) {
    booted.emplace(cloud, name);
    const auto made =
        instance(cloud, {"create", name, "--image=tiny", "--flavor=m1.tiny", "--network=private"});
    return made.root()["id"].text();
  }

  ProcessOptions on_all(Words words) {
    words.insert(words.end(), {flags.at("east"), flags.at("west"), "--cloud=aws=ec2",
                               "--kubeconfig=" + kubeconfig});
    return davit_command(words, moto.environment());
  }

  OpenStackBed openstack{loop};
  Moto& moto = Moto::shared();
  std::string east = openstack.seed()["project"].text();
  std::string west;
  std::map<std::string, std::string> flags;
  std::set<std::pair<std::string, std::string>> booted;
};

TEST_F(ThreeClouds, OneManagerServesThemAllWithOneStoppedForAWhile) {
  const auto in_east = openstack.unique_name("a");
  const auto in_west = openstack.unique_name("b");
  const auto twin = openstack.unique_name("twin");
  const auto east_id = boot("east", in_east);
  const auto west_id = boot("west", in_west);
  boot("east", twin);
  boot("west", twin);
  const auto reply = moto.call("RunInstances", {{"ImageId", moto.image_id},
                                                {"InstanceType", "t3.small"},
                                                {"MinCount", "1"},
                                                {"MaxCount", "1"}});
  const auto in_aws = reply.root()["instancesSet"]["item"]["privateDnsName"].text();

  moto.signal(SIGSTOP);
  const Process manager(on_all({"manager", "--secure-port=0", "--leader-elect=false",
                                "--node-monitor-period=1s", "--node-deletion-grace=2s"}));
  auto by_name = NodeBuilder(in_east).uninitialized().build();
  by_name.status.system_uuid = east_id;
  ASSERT_THAT(loop.run(nodes.create(by_name)), IsOk());
  add(NodeBuilder(in_west).uninitialized().provider_id("openstack:///" + west_id));
  add(NodeBuilder(in_aws).uninitialized());
  add(NodeBuilder(twin).uninitialized());

  const auto is_in = [](const std::string& scope) {
    return IsOkAnd(HasAnnotation(node::scope_annotation, scope));
  };
  ASSERT_TRUE(becomes(in_east, is_in("RegionOne/" + east))) << manager.output();
  ASSERT_TRUE(becomes(in_west, is_in("RegionOne/" + west))) << manager.output();
  instance("west", {"delete", in_west});
  booted.erase({"west", in_west});
  EXPECT_TRUE(becomes(in_west, FailsWith(Code::not_found))) << manager.output();
  EXPECT_THAT(get(in_aws), IsOkAnd(HasTaint(node::uninitialized_taint)));

  moto.signal(SIGCONT);
  EXPECT_TRUE(becomes(in_aws, is_in("us-east-1/123456789012"))) << manager.output();
  EXPECT_TRUE(prints(manager, "the clouds east, west each have an instance")) << manager.output();
  EXPECT_THAT(get(twin), IsOkAnd(HasTaint(node::uninitialized_taint)));
  // It has not been Ready all this time, and "west" would not have found it.
  EXPECT_THAT(get(in_east), IsOk());

  EXPECT_THAT(
      run_to_end(on_all({"doctor", "--leader-elect=false"})).output,
      AllOf(ContainsRegex("west: scope +RegionOne/" + west),
            ContainsRegex("controller service/aws +on"),
            ContainsRegex("controller service/east +off"), ContainsRegex(in_east + " +east +no"),
            ContainsRegex(in_aws + " +aws +no"), HasSubstr("found 1 problem")));
  const auto orphans = run_to_end(on_all({"orphans"}));
  EXPECT_EQ(orphans.exit_code, 0) << orphans.output;
  EXPECT_THAT(orphans.output, HasSubstr("No orphans found"));
}

}  // namespace
}  // namespace davit::testing
