#include "contract.hpp"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class OctaviaContract : public OpenStackContract {
 protected:
  void TearDown() override {
    if (values.contains("balancer")) send("DELETE", balancer + "?cascade=true");
    OpenStackContract::TearDown();
  }

  void settle() { await(balancer, "ACTIVE", "provisioning_status"); }

  /// The status, and for an error the first words of its text.
  std::string answer(std::string_view method, const std::string& path, std::string_view body = "") {
    const auto reply = send(method, lbaas + path, body);
    return fmt::format("{} {:.13}", reply.status, reply["faultstring"].text());
  }

  const std::string lbaas = "load-balancer/v2/lbaas/";
  const std::string balancer = lbaas + "loadbalancers/$balancer";
};

TEST_F(OctaviaContract, ABalancerIsMadeWholeChangedOneWriteAtATimeAndDeletedWithItsPort) {
  EXPECT_EQ(get("load-balancer/")["versions"].items().back()["id"].text(), "v2.26");
  const auto made = create("balancer", lbaas + "loadbalancers", R"({"loadbalancer":{
      "name":"$unique", "tags":["b-$unique","a"], "vip_network_id":"$network",
      "listeners":[{"protocol":"TCP", "protocol_port":80, "allowed_cidrs":["10.1.2.3/8"],
        "default_pool":{"name":"p", "protocol":"TCP", "lb_algorithm":"ROUND_ROBIN", "members":[
          {"address":"10.0.0.1", "protocol_port":1, "weight":0, "monitor_port":5, "name":"kept"},
          {"address":"10.0.0.2", "protocol_port":1}]}}]}})");
  EXPECT_EQ(answer("DELETE", "loadbalancers/$balancer?cascade=true"), "409 Invalid state");
  const auto created = made["loadbalancer"];
  EXPECT_EQ(show(created, {"provisioning_status", "provider", "tags"}),
            R"(PENDING_CREATE amphora ["a","b-$unique"])");
  EXPECT_EQ(show(created["listeners"].items().at(0), {"allowed_cidrs", "connection_limit"}),
            R"(["10.0.0.0/8"] -1)");
  values["vip"] = created["vip_port_id"].text();
  values["backend"] = created["pools"].items().at(0)["id"].text();
  EXPECT_EQ(shown("network/v2.0/ports/$vip", {"device_id", "device_owner"}),
            "lb-$balancer Octavia");
  create("address", "network/v2.0/floatingips",
         R"({"floatingip":{"floating_network_id":"$pool","port_id":"$vip"}})");
  EXPECT_EQ(outcome("POST", "network/v2.0/floatingips", R"({"floatingip":{
                "floating_network_id":"$pool","floating_ip_address":"198.18.3.3"}})"),
            "403 PolicyNotAuthorized");

  EXPECT_THAT(listed(lbaas + "loadbalancers?tags=A,b-$unique"), ElementsAre("balancer"));
  EXPECT_THAT(listed(lbaas + "loadbalancers?tags-any=x,b-$unique"), ElementsAre("balancer"));
  EXPECT_THAT(listed(lbaas + "loadbalancers?name=$unique&not-tags=a"), IsEmpty());
  EXPECT_THAT(listed(lbaas + "pools?loadbalancer_id=$balancer"), ElementsAre("backend"));
  EXPECT_EQ(answer("GET", "loadbalancers?bogus=1"), "400 One or more a");
  EXPECT_EQ(outcome("GET", lbaas + "loadbalancers?id=$balancer&id=$nothing"), "500");
  const auto page = get(lbaas + "loadbalancers?name=$unique&limit=1");
  EXPECT_THAT(page["loadbalancers_links"].items().at(0)["href"].text(),
              ::testing::EndsWith("?limit=1&marker=" + values["balancer"]));
  settle();

  const auto listener = [&](const std::string& members) {
    return answer(
        "POST", "listeners",
        R"({"listener":{"loadbalancer_id":"$balancer","protocol_port":80,)" + members + "}}");
  };
  EXPECT_EQ(listener(R"("protocol":"HTTP")"), "409 Another Liste");
  EXPECT_EQ(listener(R"("protocol":"UDP","default_pool_id":"$backend")"), "400 Validation fa");
  EXPECT_EQ(listener(R"("protocol":"UDP","allowed_cidrs":["::/0"])"), "400 Validation fa");
  EXPECT_EQ(answer("PUT", "pools/$backend", R"({"pool":{"protocol":"HTTP"}})"),
            "400 Unknown attri");
  EXPECT_EQ(answer("PUT", "pools/$backend", R"({"pool":{"lb_algorithm":"SOURCE_IP_PORT"}})"),
            "501 Provider 'amp");
  EXPECT_EQ(answer("DELETE", "loadbalancers/$balancer"), "400 Validation fa");
  // This frees the pool, which Octavia 11.0.0 has left pending.
  EXPECT_EQ(answer("PUT", "pools/$backend", R"({"pool":{"name":"q"}})"), "200 ");
  settle();

  const std::string added = R"({"address":"10.0.0.3","protocol_port":1})";
  const auto set_members = [&](const std::string& other) {
    return answer("PUT", "pools/$backend/members", R"({"members":[)" + added + "," + other + "]}");
  };
  EXPECT_EQ(set_members(added), "409 Another membe");
  EXPECT_EQ(set_members(R"({"address":"10.0.0.1","protocol_port":1})"), "202 ");
  settle();
  EXPECT_EQ(show(get(lbaas + "pools/$backend/members?address=10.0.0.1")["members"].items().at(0),
                 {"name", "weight", "monitor_port"}),
            "kept 1 null");
  const auto tree = get(balancer + "/status");
  std::vector<std::string> members;
  const auto pools = tree["statuses"]["loadbalancer"]["listeners"].items().at(0)["pools"];
  for (const auto member : pools.items().at(0)["members"].items()) {
    members.push_back(show(member, {"address", "provisioning_status"}));
  }
  EXPECT_THAT(members, ::testing::UnorderedElementsAre("10.0.0.1 ACTIVE", "10.0.0.3 ACTIVE"));

  EXPECT_EQ(answer("DELETE", "loadbalancers/$balancer?cascade=true"), "204 ");
  EXPECT_EQ(shown(balancer, {"provisioning_status"}), "PENDING_DELETE");
  await(balancer, "");
  EXPECT_EQ(outcome("GET", lbaas + "pools/$backend"), "404");
  EXPECT_EQ(outcome("GET", "network/v2.0/ports/$vip"), "404 PortNotFound");
  EXPECT_EQ(shown("network/v2.0/floatingips/$address", {"port_id"}), "null");
}

}  // namespace
}  // namespace davit::testing
