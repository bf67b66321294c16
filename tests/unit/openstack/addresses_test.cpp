#include <algorithm>

#include "fixture.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

class OpenStackAddresses : public OnFakeOpenStack {
 protected:
  /// A port, and its addresses as Nova shows them.
  void connect(const std::string& network, const std::vector<std::string>& fixed,
               const std::string& floating = "", const json::Object& port_members = {}) {
    const auto mac = "mac-" + network;
    json::Object port{
        {"id", "port-" + network},  {"device_id", "server"},         {"mac_address", mac},
        {"tenant_id", "project-a"}, {"network_id", network + "-id"}, {"status", "ACTIVE"}};
    json::Array on_port;
    json::Array shown;
    const auto show = [&](const std::string& address, const char* type) {
      shown.push_back(json::Object{
          {"addr", address}, {"OS-EXT-IPS:type", type}, {"OS-EXT-IPS-MAC:mac_addr", mac}});
    };
    for (const auto& address : fixed) {
      on_port.emplace_back(json::Object()).as_object()["ip_address"] = address;
      show(address, "fixed");
    }
    if (!floating.empty()) show(floating, "floating");
    port["fixed_ips"] = std::move(on_port);
    for (const auto& member : port_members) port[member.key()] = member.value();
    fake.add_port(port);
    server["addresses"].as_object()[network] = std::move(shown);
  }

  /// Each as "InternalIP 10.0.0.1".
  std::vector<std::string> addresses() {
    fake.add_raw_server(server, {});
    sim.run_for(6s);
    const auto status = status_of("server");
    const auto ordered = value_of(InstanceNetworkStatus::of(status, cloud.address_preference()));
    std::vector<std::string> texts;
    for (const auto& address : ordered.addresses()) {
      texts.push_back(fmt::format("{} {}", to_string(address.type), address.address));
    }
    return texts;
  }

  json::Object server = parse_object(
      R"({"id":"server","name":"worker","status":"ACTIVE","tenant_id":"project-a","addresses":{}})");
};

TEST_F(OpenStackAddresses, FixedAreInternalAndFloatingAndAccessAddressesExternal) {
  connect("private", {"fd00::5", "10.0.0.5"}, "203.0.113.5");
  server["accessIPv4"] = "203.0.113.5";
  server["accessIPv6"] = "2001:DB8::0:1";
  server["metadata"] = parse_object(R"({"hostname":"worker.example"})");
  EXPECT_THAT(addresses(),
              ElementsAre("InternalIP 10.0.0.5", "InternalIP fd00::5", "ExternalIP 203.0.113.5",
                          "ExternalIP 2001:db8::1", "Hostname worker.example"));
}

TEST_F(OpenStackAddresses, NetworkingOptionsSortReclassifyAndDrop) {
  connect("a", {"10.1.0.5", "fd00::5"}, "203.0.113.5");
  connect("b", {"10.2.0.5"});
  connect("c", {"10.3.0.5"});
  config.networking.ipv6_disabled = true;
  if (const auto first = Cidr::parse("10.3.0.0/16")) {
    config.networking.address_sort_order = {*first};
  }
  EXPECT_THAT(addresses(), ElementsAre("InternalIP 10.3.0.5", "InternalIP 10.1.0.5",
                                       "InternalIP 10.2.0.5", "ExternalIP 203.0.113.5"));
  config.networking = {.public_networks = {"b"}, .internal_networks = {"c"}};
  EXPECT_THAT(addresses(),
              ElementsAre("InternalIP 10.3.0.5", "ExternalIP 203.0.113.5", "ExternalIP 10.2.0.5"));
}

TEST_F(OpenStackAddresses, OnlyAnActivePortCountsBeforeNovaShowsItsAddress) {
  connect("a", {"10.1.0.5"});
  connect("b", {"10.2.0.5"}, "", parse_object(R"({"status":"DOWN"})"));
  server["addresses"].emplace_object();
  EXPECT_THAT(addresses(), ElementsAre("InternalIP 10.1.0.5"));
}

TEST_F(OpenStackAddresses, TheSettingsHoldBeforeNovaShowsAnyAddress) {
  for (const std::string network : {"cluster", "storage", "front"}) {
    fake.add_network(network + "-id", network);
  }
  connect("cluster", {"10.9.0.5", "fd00::5"}, "", parse_object(R"({"status":"DOWN"})"));
  connect("storage", {"10.1.0.5"});
  connect("front", {"10.2.0.5"});
  server["addresses"].emplace_object();
  server["status"] = "BUILD";
  config.networking = {
      .public_networks = {"front"}, .internal_networks = {"cluster"}, .ipv6_disabled = true};
  EXPECT_THAT(addresses(), ElementsAre("InternalIP 10.9.0.5", "ExternalIP 10.2.0.5"));
  const auto by = [](const char* key) {
    return ::testing::Field(&UnlistedAddress::excluded_by, key);
  };
  EXPECT_THAT(
      status_of("server").fields().unlisted_addresses,
      ::testing::UnorderedElementsAre(by("internal-network-name"), by("ipv6-support-disabled")));
}

TEST_F(OpenStackAddresses, OurPortsKeepTheOrderOfTheSpecAndSubportsComeLast) {
  connect("b", {"10.2.0.5"}, "", parse_object(R"({"name":"worker-1","description":"davit:c:m"})"));
  connect("z", {"10.9.0.5"}, "", parse_object(R"({"name":"worker-0","description":"davit:c:m",
      "trunk_details":{"sub_ports":[{"port_id":"sub"}]}})"));
  fake.add_network("vlan-id", "a-vlan");
  fake.add_port(parse_object(R"({"id":"sub","tenant_id":"project-a","network_id":"vlan-id",
      "fixed_ips":[{"ip_address":"10.0.0.5"}]})"));
  EXPECT_THAT(addresses(),
              ElementsAre("InternalIP 10.9.0.5", "InternalIP 10.2.0.5", "InternalIP 10.0.0.5"));
}

TEST_F(OpenStackAddresses, TheOrderOfAReplyChangesNothing) {
  connect("b", {"fd00::5", "10.2.0.5", "10.2.0.4"}, "203.0.113.5");
  connect("a", {"10.3.0.5"}, "203.0.113.9");
  const auto before = addresses();
  const auto status = status_of("server");

  json::Object reversed;
  for (const auto* network : {"a", "b"}) {
    auto entries = server["addresses"].at(network).as_array();
    std::ranges::reverse(entries);
    reversed[network] = std::move(entries);
  }
  server["addresses"] = std::move(reversed);
  fake.override_replies([&](Route route, const http::Request& request) -> Intercepted {
    if (route != Route::ports) return std::nullopt;
    auto body = parse_object(fake.serve(request).body);
    std::ranges::reverse(body["ports"].as_array());
    return response_of(200, json::write(body));
  });
  EXPECT_EQ(addresses(), before);
  EXPECT_EQ(status_of("server"), status);
  EXPECT_EQ(before.front(), "InternalIP 10.3.0.5");
}

TEST_F(OpenStackAddresses, AMalformedAddressIsAnErrorThatNamesTheServer) {
  connect("a", {"10.1.0"});
  fake.add_raw_server(server, {});
  EXPECT_THAT(find("server"), FailsWith(Code::bad_reply, "server server: '10.1.0'"));
}

}  // namespace
}  // namespace davit::testing
