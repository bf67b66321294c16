#include <csignal>

#include <davit/testing/fake_openstack.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class ManagerRecovery : public OnRealKubernetes {
 protected:
  ManagerRecovery() {
    cloud_config = files.write("cloud.conf", openstack.cloud_conf(cloud->url()));
  }

  FakeOpenStack openstack{loop.context()};
  std::unique_ptr<http::Server> cloud =
      http::Server::listen(loop.context(), {}, openstack.handler()).value();
  EventLoop::Background serving = loop.start(cloud->run());
};

TEST_F(ManagerRecovery, ALeaderThatWasFrozenWritesNothingWhenItWakes) {
  const Words short_lease{"--leader-elect-lease-duration=3s", "--leader-elect-renew-deadline=2s",
                          "--leader-elect-retry-period=200ms"};
  for (const auto* name : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
    openstack.add_server(name);
    add(NodeBuilder(name).uninitialized());
  }
  const auto all_nodes = [&] { return loop.run(nodes.list()).value(); };
  const auto untouched = all_nodes();

  // Its writes queue for the rate limit, so one is due the moment that it wakes.
  auto paced = short_lease;
  paced.insert(paced.end(), {"--controllers=cloud-node", "--kube-api-qps=2", "--kube-api-burst=1"});
  Process leader(command("manager", paced));
  ASSERT_TRUE(eventually([&] { return all_nodes() != untouched; })) << leader.output();
  leader.signal(SIGSTOP);

  auto idle = short_lease;
  idle.emplace_back("--controllers=cloud-node-lifecycle");
  const Process standby(command("manager", idle));
  ASSERT_TRUE(prints(standby, "became the leader")) << standby.output();
  const auto at_takeover = all_nodes();
  leader.signal(SIGCONT);
  ASSERT_TRUE(prints(leader, "lost the lease")) << leader.output();
  leader.signal(SIGTERM);
  EXPECT_EQ(status_of(leader), 0);
  EXPECT_EQ(all_nodes(), at_takeover);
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
