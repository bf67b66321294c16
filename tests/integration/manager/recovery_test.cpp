#include <csignal>

#include "fixture.hpp"
#include "standin/openstack.hpp"

namespace davit::testing {
namespace {

class ManagerRecovery : public OnRealKubernetes {
 protected:
  ManagerRecovery() {
    cloud_config = files.write("cloud.conf", openstack.cloud_conf(cloud->url()));
  }

  OpenStackStandIn openstack{loop.context()};
  std::unique_ptr<http::Server> cloud =
      http::Server::listen(loop.context(), {}, openstack.handler()).value();
  EventLoop::Background serving = loop.start(cloud->run());
};

TEST_F(ManagerRecovery, ALeaderThatWasFrozenWritesNothingWhenItWakes) {
  const Words short_lease{"--leader-elect-lease-duration=3s", "--leader-elect-renew-deadline=2s",
                          "--leader-elect-retry-period=200ms"};
  openstack.add_server("web");
  add(NodeBuilder("web").uninitialized());
  const auto before = get("web");

  // It is frozen as its lookup arrives, and wakes to the reply.
  std::optional<Process> leader;
  bool frozen = false;
  openstack.override_replies([&](OpenStackStandIn::Route route, const http::Request& /*request*/) {
    if (route == OpenStackStandIn::Route::ports && !std::exchange(frozen, true)) {
      leader->signal(SIGSTOP);
    }
    return std::optional<Result<http::Response>>();
  });
  leader.emplace(command("manager", short_lease));
  ASSERT_TRUE(eventually([&] { return frozen; })) << leader->output();

  auto only_lifecycle = short_lease;
  only_lifecycle.emplace_back("--controllers=cloud-node-lifecycle");
  const Process standby(command("manager", only_lifecycle));
  ASSERT_TRUE(prints(standby, "became the leader")) << standby.output();
  leader->signal(SIGCONT);
  ASSERT_TRUE(prints(*leader, "lost the lease")) << leader->output();
  EXPECT_EQ(get("web"), before);
}

TEST_F(ManagerRecovery, AControllerStartsWhenItsDefinitionsComeAndAgainWhenTheyComeBack) {
  const Process manager(
      command("manager", {"--controllers=service-broker", "--leader-elect=false"}));
  ASSERT_TRUE(prints(manager, "stays off")) << manager.output();
  for (const std::string name : {"first", "second"}) {
    apply_manifests(bed(), {"crds", "--only=services"});
    bed().kubectl({"create", "-f", "-"}, R"({"apiVersion": "davit.dev/v1alpha1",
        "kind": "ServiceInstance", "metadata": {"namespace": "default", "name": ")" +
                                             name + R"("},
        "spec": {"brokerName": "none", "className": "a", "planName": "b",
                 "parameters": {"id": 104729553016487735420}}})");
    EXPECT_TRUE(prints(manager, "default/" + name)) << manager.output();
    bed().kubectl({"delete", "serviceinstance", name, "-n", "default"});
    bed().kubectl({"delete", "crds", "--all"});
  }
}

}  // namespace
}  // namespace davit::testing
