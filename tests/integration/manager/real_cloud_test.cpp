#include <csignal>

#include <davit/core/text.hpp>

#include "bed/openstack.hpp"
#include "fixture.hpp"

namespace davit::testing {
namespace {

/// As a plain member of the project "demo", made for the test so that its tokens can be revoked.
class ManagerOnOpenStack : public OnRealKubernetes {
 protected:
  ManagerOnOpenStack() {
    const auto name = openstack.unique_name("manager");
    const json::Object user{{"name", name}, {"password", "owl#7;fig$x"}};
    user_id = openstack.create("identity", "/users", {{"user", user}}, "admin").value();
    for (const std::string role : {"member", "load-balancer_member"}) {
      const auto roles =
          openstack.request("GET", "identity", "/roles?name=" + role, {}, "admin").value();
      const auto grant = fmt::format("/projects/{}/users/{}/roles/{}", scope.project, user_id,
                                     roles.root()["roles"].items().at(0)["id"].text());
      EXPECT_THAT(openstack.request("PUT", "identity", grant, {}, "admin"), IsOk());
    }
    cloud_config = files.write(
        "cloud.conf", fmt::format("[Global]\nauth-url={}\nuser-id={}\npassword=\"owl#7;fig$x\"\n"
                                  "tenant-id={}\nregion=RegionOne\n",
                                  openstack.config()->auth_url, user_id, scope.project));
  }

  /// `davit instance`, and what it printed as JSON.
  json::Document instance(Words words) {
    words.insert(words.begin(), "instance");
    words.insert(words.end(),
                 {"--cloud-provider=openstack", "--cloud-config", cloud_config, "-ojson"});
    auto options = davit_command(words);
    options.separate_errors = true;
    const auto result = run_to_end(options);
    EXPECT_EQ(result.exit_code, 0) << result.errors;
    return json::Document::parse(result.output).value_or(json::Document());
  }

  /// Boots a server, and gives its name and what Nova itself says of its addresses.
  struct Server {
    std::string name;
    std::string id;
    /// By "<network> <IP version> <fixed or floating>".
    std::map<std::string, std::string> ips;
  };

  Server boot(const Words& networks) {
    const auto name = openstack.unique_name("node");
    return describe(name, openstack.boot(name, networks).value());
  }

  Server describe(const std::string& name, const std::string& id) {
    Server server{.name = name, .id = id};
    const auto shown = openstack.request("GET", "compute", "/servers/" + id).value();
    for (const auto& [network, entries] : shown.root()["server"]["addresses"].members()) {
      for (const auto& entry : entries.items()) {
        server.ips[fmt::format("{} {} {}", network, entry["version"].as_int().value_or(0),
                               entry["OS-EXT-IPS:type"].text())] = entry["addr"].text();
      }
    }
    return server;
  }

  void expect_initialized(const Server& server, const std::vector<kube::NodeAddress>& addresses) {
    ASSERT_TRUE(becomes_initialized(server.name)) << server.name;
    const auto node = get(server.name).value();
    EXPECT_EQ(node.spec.provider_id, "openstack:///" + server.id);
    EXPECT_EQ(node.status.addresses, addresses);
    EXPECT_THAT(node, HasLabel(node::instance_type_label, "m1.tiny"));
    EXPECT_THAT(node, HasLabel(node::region_label, "RegionOne"));
    EXPECT_THAT(node.metadata.labels.at(std::string(node::zone_label)), ContainsRegex("^az[12]$"));
    EXPECT_THAT(node, HasAnnotation(node::scope_annotation, scope.to_string()));
  }

  void revoke_tokens() {
    for (const bool enabled : {false, true}) {
      const json::Object body{{"user", json::Object{{"enabled", enabled}}}};
      ASSERT_THAT(openstack.request("PATCH", "identity", "/users/" + user_id, body, "admin"),
                  IsOk());
    }
  }

  OpenStackBed openstack{loop};
  std::shared_ptr<Provider> provider = openstack.provider().value();
  Scope scope = loop.run(provider->scope()).value();
  std::string user_id;
};

TEST_F(ManagerOnOpenStack, InitializesNodesOfEveryKindOfNetworking) {
  // As cloud-init names a host, and as firmware spells a UUID.
  auto single = boot({"private"});
  single.name += ".novalocal";
  auto two = boot({"private", "dual"});
  two.id = text::to_upper(two.id);
  const auto dual = boot({"dual"});
  const auto provided = boot({"private", "dual"});
  const auto name = openstack.unique_name("node");
  const auto created = instance({"create", name, "--image=tiny", "--flavor=m1.tiny",
                                 "--network=private", "--floating-ip=public"});
  const auto id = created.root()["id"].text();
  Server floating;
  ASSERT_TRUE(eventually([&] {
    floating = describe(name, id);
    return floating.ips.size() == 2;
  }));

  const Process manager(command("manager", {}));
  for (const auto& server : {single, dual, floating}) add(NodeBuilder(server.name).uninitialized());
  add(NodeBuilder(two.name).uninitialized().provider_id("openstack:///" + two.id));
  add(NodeBuilder(provided.name)
          .uninitialized()
          .annotation(node::provided_ip_annotation, provided.ips.at("private 4 fixed")));

  const auto internal = [](const Server& server, const std::string& key) {
    return kube::NodeAddress{"InternalIP", server.ips.at(key + " fixed")};
  };
  expect_initialized(single, {internal(single, "private 4")});
  expect_initialized(
      two, {internal(two, "dual 4"), internal(two, "private 4"), internal(two, "dual 6")});
  expect_initialized(dual, {internal(dual, "dual 4"), internal(dual, "dual 6")});
  expect_initialized(provided, {internal(provided, "private 4")});
  expect_initialized(floating, {internal(floating, "private 4"),
                                {"ExternalIP", floating.ips.at("private 4 floating")}});
  EXPECT_THAT(manager.output(), Not(HasSubstr("failed")));
  const auto doctor = run_to_end(command("doctor", {}));
  EXPECT_EQ(doctor.exit_code, 0) << doctor.output;

  instance({"delete", name});
  const auto left = openstack.request("GET", "network", "/v2.0/floatingips").value();
  EXPECT_THAT(json::write(left.root().to_value()),
              Not(HasSubstr('"' + floating.ips.at("private 4 floating") + '"')));
}

TEST_F(ManagerOnOpenStack, FollowsServersThroughRevocationARestartAndTheLossOfItsLeader) {
  const auto stopping = boot({"private"});
  const auto vanishing = boot({"private"});
  const auto witness = boot({"private"});
  const auto options =
      command("manager", {"--node-monitor-period=1s", "--node-deletion-grace=3s", "--v=6",
                          "--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=4s",
                          "--leader-elect-retry-period=1s"});
  Process first(options);
  add(NodeBuilder(stopping.name).uninitialized());
  add(NodeBuilder(vanishing.name).uninitialized());
  ASSERT_TRUE(becomes_initialized(stopping.name)) << first.output();
  ASSERT_TRUE(becomes_initialized(vanishing.name)) << first.output();

  revoke_tokens();
  ASSERT_TRUE(prints(first, "status=401")) << first.output();
  bed().restart();
  add(NodeBuilder(witness.name).uninitialized().ready());
  ASSERT_TRUE(becomes_initialized(witness.name)) << first.output();
  instance({"stop", stopping.name});
  EXPECT_TRUE(becomes(stopping.name, IsOkAnd(HasTaint(node::shutdown_taint)))) << first.output();

  const Process second(options);
  ASSERT_TRUE(prints(second, "waiting to become the leader"));
  first.signal(SIGKILL);
  instance({"delete", vanishing.id});
  EXPECT_TRUE(becomes(vanishing.name, FailsWith(Code::not_found))) << second.output();
  EXPECT_THAT(second.output(), HasSubstr("DeletingNode"));
  instance({"start", stopping.name});
  EXPECT_TRUE(becomes(stopping.name, IsOkAnd(Not(HasTaint(node::shutdown_taint)))));
  EXPECT_THAT(get(witness.name), IsOk());
}

}  // namespace
}  // namespace davit::testing
