#include <gmock/gmock.h>
#include <support/files.hpp>
#include <support/json.hpp>

#include <davit/core/file.hpp>
#include <davit/testing/node_builder.hpp>

#include "site.hpp"

namespace davit::testing {
namespace {

using ::testing::IsEmpty;

/// Lines such as "10.244.1.0/24 via 10.77.0.11" and "10.244.1.0/24 allowed at node-1".
using RouteLines = std::set<std::string>;

void add_route_lines(const json::Value& routes, RouteLines& lines) {
  for (const auto& one : routes.as_array()) {
    lines.insert(text_at(one, "destination") + " via " + text_at(one, "nexthop"));
  }
}

RouteLines recorded_lines(const json::Value& neutron) {
  RouteLines lines;
  add_route_lines(neutron.at("routes"), lines);
  for (const auto& [node, pairs] : neutron.at("allowed_address_pairs").as_object()) {
    for (const auto& pair : pairs.as_array()) {
      lines.insert(fmt::format("{} allowed at {}", pair.as_string().c_str(), std::string(node)));
    }
  }
  return lines;
}

/// A router of its own on the network of the recorded case.
class RealRoutes : public ::testing::Test {
 protected:
  RealRoutes() {
    for (const std::string_view cidr : {"10.77.0.0/24", "fd00:77::/64"}) {
      const auto subnet = project.create("subnets", {{"network_id", network},
                                                     {"ip_version", cidr.contains(':') ? 6 : 4},
                                                     {"cidr", cidr},
                                                     {"enable_dhcp", false}});
      interfaces.push_back(fmt::format(R"({{"subnet_id":"{}"}})", text_at(subnet, "id")));
      project.send("PUT", router + "/add_router_interface", interfaces.back());
    }
  }

  void TearDown() override {
    project.send("PUT", router, R"({"router": {"routes": []}})");
    for (const auto& one : interfaces)
      project.send("PUT", router + "/remove_router_interface", one);
  }

  void add_port(const std::string& name, const json::Array& addresses, const json::Array& allowed) {
    const auto as_objects = [](const json::Array& texts) {
      json::Array objects;
      for (const auto& text : texts) objects.push_back(json::Object{{"ip_address", text}});
      return objects;
    };
    project.create("ports", {{"name", name},
                             {"network_id", network},
                             {"fixed_ips", as_objects(addresses)},
                             {"allowed_address_pairs", as_objects(allowed)}});
  }

  void add_node(const std::string& name, const json::Array& addresses, const json::Array& cidrs) {
    NodeBuilder builder(name);
    for (const auto& one : addresses) builder.address("InternalIP", one.as_string().c_str());
    auto node = builder.build().to_json();
    node["spec"] = {{"podCIDR", cidrs.front()}, {"podCIDRs", cidrs}};
    site.create(kube::Node::resource, node);
  }

  void add_routes(const json::Value& routes) {
    project.send("PUT", router + "/add_extraroutes",
                 fmt::format(R"({{"router": {{"routes": {}}}}})", json::write(routes)));
  }

  RouteLines shown() {
    RouteLines lines;
    add_route_lines(project.get(router).at("routes"), lines);
    for (const auto& port : project.list("ports?network_id=" + network)) {
      for (const auto& pair : port.at("allowed_address_pairs").as_array()) {
        lines.insert(text_at(pair, "ip_address") + " allowed at " + text_at(port, "name"));
      }
    }
    return lines;
  }

  void expect_to_reach(const RouteLines& lines) {
    eventually(loop, [&] { return shown() == lines; });
    EXPECT_EQ(shown(), lines) << site.log();
  }

  /// Waits for it, and leaves its times out.
  json::Object network_condition(const std::string& name) {
    json::Object found;
    eventually(loop, [&] {
      const auto node = site.get(kube::Node::resource, {name});
      for (const auto& one : node.at("status").at("conditions").as_array()) {
        if (one.at("type") == "NetworkUnavailable") found = one.as_object();
      }
      return !found.empty();
    });
    found.erase("lastHeartbeatTime");
    found.erase("lastTransitionTime");
    return found;
  }

  void replay(const json::Value& recorded) {
    const auto& input = recorded.at("input");
    add_routes(input.at("routes"));
    for (const auto& node : input.at("nodes").as_array()) {
      const auto name = text_at(node, "name");
      const auto& addresses = node.at("InternalIP").as_array();
      const auto* allowed = input.at("allowed_address_pairs").as_object().if_contains(name);
      add_port(name, addresses, allowed != nullptr ? allowed->as_array() : json::Array());
      add_node(name, addresses, node.at("podCIDRs").as_array());
    }
    expect_to_reach(recorded_lines(recorded.at("neutron")));
    for (const auto& node : recorded.at("kubernetes").as_array()) {
      EXPECT_EQ(network_condition(text_at(node, "name")), node.at("conditions").at(0).as_object());
    }

    site.remove(kube::Node::resource, {"node-2"});
    auto after = recorded_lines(recorded.at("neutron_after_deleting_node-2"));
    // Upstream leaves these behind.
    std::erase_if(after, [](const std::string& line) { return line.ends_with("at node-2"); });
    expect_to_reach(after);
  }

  void let_25_join_and_one_leave() {
    add_routes(parse_object(R"({"routes": [
        {"destination": "192.168.50.0/24", "nexthop": "10.77.0.200"},
        {"destination": "10.245.3.0/24", "nexthop": "10.77.0.201"}]})")
                   .at("routes"));
    auto expected = shown();
    const auto address_of = [](int node) { return fmt::format("10.77.0.{}", node); };
    const auto cidr_of = [](int node) { return fmt::format("10.244.{}.0/24", node); };
    // Neutron takes long over each port, so up to nine Nodes share one.
    for (int first = 101; first <= 125; first += 9) {
      const auto port = fmt::format("port-{}", first);
      json::Array addresses;
      for (int node = first; node < first + 9 && node <= 125; ++node) {
        addresses.emplace_back(address_of(node));
        if (node == 101) continue;
        expected.insert(cidr_of(node) + " via " + address_of(node));
        expected.insert(cidr_of(node) + " allowed at " + port);
      }
      add_port(port, addresses, json::Array(1, "10.77.0.200"));
      expected.insert("10.77.0.200 allowed at " + port);
    }
    const auto earlier = site.proxy.writes("add_extraroutes").size();
    for (int node = 101; node <= 125; ++node) {
      add_node(fmt::format("node-{}", node), json::Array(1, address_of(node).c_str()),
               json::Array(1, cidr_of(node).c_str()));
    }
    EXPECT_EQ(text_at(network_condition("node-101"), "status"), "False");
    site.remove(kube::Node::resource, {"node-101"});
    expect_to_reach(expected);
    EXPECT_LE(site.proxy.writes("add_extraroutes").size(), earlier + 3);
  }

  RealTimeLoop loop;
  Project project{loop};
  std::string network = text_at(project.create("networks", {{"name", "routes"}}), "id");
  std::string router = "routers/" + text_at(project.create("routers", {{"name", "routes"}}), "id");
  std::vector<std::string> interfaces;
  Site site{loop, project};
};

// One test, since setting the scene takes longer than either case.
TEST_F(RealRoutes, MatchUpstreamsRecordAndTake25NodesAtOnce) {
  site.start_manager("[Route]\nrouter-id=" + router.substr(router.find('/') + 1),
                     {"--controllers=route", "--cluster-cidr=10.244.0.0/16,fd00:244::/48",
                      "--allocate-node-cidrs=true"});
  const auto recorded = reference_data("upstream-services/routes.json");
  if (recorded) replay(parse_object(read_text_file(*recorded).value()));
  let_25_join_and_one_leave();
  EXPECT_THAT(project.changes(), IsEmpty());
  if (!recorded) GTEST_SKIP() << "the recorded case needs $DAVIT_TEST_DATA; the other has run";
}

}  // namespace
}  // namespace davit::testing
