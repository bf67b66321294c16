#include <map>

#include <davit/core/file.hpp>
#include <davit/testing/fake_openstack.hpp>

#include "cost_trials.hpp"
#include "fixture.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

class NodesOnOpenStack : public NodeControllers {
 protected:
  NodesOnOpenStack() { harness.use_provider(openstack.provider().value()); }

  FakeOpenStack openstack{harness.simulation().context()};
};

TEST_F(NodesOnOpenStack, AProxysNotFoundDeletesNothing) {
  openstack.add_server("web");
  server.add(NodeBuilder("web").uninitialized().build());
  harness.run_for(1s);
  ASSERT_TRUE(is_initialized("web"));
  openstack.override_replies(
      [](auto /*route*/, const http::Request& request) -> std::optional<Result<http::Response>> {
        if (!request.url.contains("/compute")) return std::nullopt;
        http::Response page{.status = 404, .body = "<html>Not Found</html>"};
        page.headers.set("Content-Type", "text/html");
        return page;
      });
  harness.run_for(35min);

  EXPECT_TRUE(exists("web"));
  EXPECT_THAT(harness.events_about("web"), Contains(IsWarningEvent("InstanceLookupFailed")));
}

TEST(CostOnTheSlowCloud, AMachineListsNoOtherServer) {
  const auto cost = CostTrial(300).make_machines(1);
  EXPECT_LE(cost.time, 60s);
  EXPECT_LE(cost.servers_listed, 5);
}

TEST(CostOnTheSlowCloud, ServersListedGrowAsTheMachinesDo) {
  const auto few = CostTrial(100).make_machines(10).servers_listed;
  EXPECT_LE(CostTrial(100).make_machines(30).servers_listed, few * 9 / 2);
}

TEST(CostOnTheSlowCloud, StoppedNodesCostLittleAndTheirStartIsNoticed) {
  const auto cost = CostTrial(500).watch_stopped_nodes(10);
  EXPECT_LE(cost.requests_a_period, 1.5);
  EXPECT_LE(cost.start_noticed, 35s);
}

/// Each is what the upstream manager was given, and the Node as it left it.
class UpstreamCase : public NodesOnOpenStack, public ::testing::WithParamInterface<const char*> {
 protected:
  static json::Document read(const std::filesystem::path& path) {
    return json::Document::parse(read_file(path).value()).value();
  }

  static std::multimap<std::string, std::string> addresses_by_type(const Node& node) {
    std::multimap<std::string, std::string> by_type;
    for (const auto& [type, address] : node.status.addresses) by_type.emplace(type, address);
    return by_type;
  }

  void play(json::View input) {
    openstack.options().project = input["server"]["tenant_id"].as_string().value_or("p");
    server.add_json(Node::resource, input["node"].to_value().as_object());
    openstack.add_flavor(input["flavor"]["id"].text(), input["flavor"]["name"].text());
    if (input["server"].exists()) {
      openstack.add_raw_server(input["server"].to_value().as_object(),
                               input["ports"].to_value().as_array());
    }
    harness.run_for(1min);
    const auto then = input["then"].text();
    if (then == "GONE") openstack.remove_server(input["server"]["id"].text());
    if (then == "SHUTOFF") openstack.set_status(input["server"]["id"].text(), then);
    if (!then.empty()) set_readiness(GetParam(), kube::Readiness::unknown);
    harness.run_for(5min);
  }
};

TEST_P(UpstreamCase, EndsAsUpstreamLeftIt) {
  const auto directory = reference_data("upstream-nodes");
  if (!directory) GTEST_SKIP() << "the reference data is absent";
  const std::string name = GetParam();
  const auto input = read(*directory / "inputs" / (name + ".json"));
  const auto output = read(*directory / (name + ".json"));
  play(input.root());

  if (output.root()["kind"].text() != "Node") {
    EXPECT_FALSE(exists(name));
    return;
  }
  auto expected = Node::from_json(output.root()).value();
  const auto ours = stored(name);
  // The API server's own, which it adds on admission.
  std::erase_if(expected.spec.taints,
                [](const auto& one) { return one.key.ends_with("not-ready"); });
  EXPECT_EQ(ours.spec.provider_id, expected.spec.provider_id);
  EXPECT_EQ(ours.spec.taints, expected.spec.taints);
  EXPECT_EQ(ours.metadata.labels, expected.metadata.labels);
  // Upstream keeps the order of Neutron's reply, which we never do.
  if (name == "two-networks") std::ranges::sort(expected.status.addresses);
  EXPECT_EQ(addresses_by_type(ours), addresses_by_type(expected));
}

INSTANTIATE_TEST_SUITE_P(Recorded, UpstreamCase,
                         ::testing::Values("access-ip-and-hostname", "dual-stack", "floating-ip",
                                           "no-server", "preset-provider-id", "provided-node-ip",
                                           "provided-node-ip-dual-stack",
                                           "provided-node-ip-unknown", "single-network",
                                           "then-gone", "then-shutoff", "two-networks"));

}  // namespace
}  // namespace davit::testing
