#include "balancer_fixture.hpp"

namespace davit::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

class OctaviaSettings : public OnFakeOctavia {
 protected:
  static constexpr const char* internal =
      "service.beta.kubernetes.io/openstack-internal-load-balancer";

  static std::vector<Cidr> ranges(const Strings& texts) {
    std::vector<Cidr> all;
    for (const auto& one : texts) all.push_back(Cidr::parse(one).value());
    return all;
  }

  /// "tcp 30080 10.0.0.0/8" for each rule of the one managed group.
  [[nodiscard]] Strings rules() const {
    Strings all;
    for (const auto& group : fake.items("security-groups")) {
      if (!text_of(group, "name").starts_with("lb-sg-")) continue;
      for (const auto& rule : group.at("security_group_rules").as_array()) {
        const auto& fields = rule.as_object();
        all.push_back(fmt::format("{} {} {}", text_of(fields, "protocol"),
                                  text_of(fields, "port_range_min"),
                                  text_of(fields, "remote_ip_prefix")));
      }
    }
    return all;
  }

  [[nodiscard]] std::ptrdiff_t ports_in_group(const Service& one) const {
    const auto& id = one.record.find("security_group")->id;
    return std::ranges::count_if(values("ports", "security_groups"),
                                 [&](const auto& groups) { return groups.contains(id); });
  }
};

TEST_F(OctaviaSettings, BuildsUpstreamsLayoutWithOurMarkBeside) {
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());

  EXPECT_EQ(only("loadbalancers", "name"), "kube_service_trial_shop_web");
  EXPECT_EQ(only("loadbalancers", "description"),
            "Kubernetes external service shop/web from cluster trial [davit:cluster-1:uid-0]");
  EXPECT_THAT(only("loadbalancers", "tags"), AllOf(HasSubstr(R"("kube_service_trial_shop_web")"),
                                                   HasSubstr(R"("davit:cluster-1:uid-0:)")));
  EXPECT_EQ(only("listeners", "name"), "listener_0_kube_service_trial_shop_web");
  EXPECT_EQ(only("listeners", "allowed_cidrs"), R"(["0.0.0.0/0"])");
  EXPECT_THAT(values("members", "name"), ElementsAre("node-1", "node-2"));
  EXPECT_THAT(values("members", "subnet_id"), Each(subnet));
  EXPECT_EQ(web.address(), only("floatingips", "floating_ip_address"));
  EXPECT_EQ(web.status.options,
            (Annotations{{"loadbalancer.openstack.org/load-balancer-address", web.address()},
                         {"loadbalancer.openstack.org/load-balancer-id", web.status.id}}));
  EXPECT_THAT(web.warnings, IsEmpty());
}

TEST_F(OctaviaSettings, FollowsEachAnnotationThereAndBack) {
  struct Case {
    const char *annotation, *value, *collection, *field, *expected;
  };
  restart({{"create-monitor", "true"},
           {"monitor-delay", "1m"},
           {"monitor-timeout", "4s"},
           {"monitor-max-retries", "2"},
           {"monitor-max-retries-down", "4"},
           {"lb-method", "SOURCE_IP"}});
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(only("pools", "lb_algorithm"), "SOURCE_IP");
  for (const auto& [field, value] : Annotations{
           {"delay", "60"}, {"timeout", "4"}, {"max_retries", "2"}, {"max_retries_down", "4"}}) {
    EXPECT_EQ(only("healthmonitors", field), value);
  }
  const auto address = web.address();
  for (const auto& one : std::initializer_list<Case>{
           {"connection-limit", "9", "listeners", "connection_limit", "9"},
           {"timeout-client-data", "1", "listeners", "timeout_client_data", "1"},
           {"timeout-member-data", "2", "listeners", "timeout_member_data", "2"},
           {"timeout-member-connect", "3", "listeners", "timeout_member_connect", "3"},
           {"timeout-tcp-inspect", "4", "listeners", "timeout_tcp_inspect", "4"},
           {"lb-method", "LEAST_CONNECTIONS", "pools", "lb_algorithm", "LEAST_CONNECTIONS"},
           {"proxy-protocol", "true", "pools", "protocol", "PROXY"},
           {"proxy-protocol", "v1", "pools", "protocol", "PROXY"},
           {"proxy-protocol", "v2", "pools", "protocol", "PROXYV2"},
           {"x-forwarded-for", "true", "pools", "protocol", "HTTP"},
           {"x-forwarded-for", "true", "listeners", "insert_headers",
            R"({"X-Forwarded-For":"true"})"},
           {"enable-health-monitor", "false", "healthmonitors", "type", ""},
           {"health-monitor-delay", "7", "healthmonitors", "delay", "7"},
           {"health-monitor-timeout", "6", "healthmonitors", "timeout", "6"},
           {"health-monitor-max-retries", "5", "healthmonitors", "max_retries", "5"},
           {"health-monitor-max-retries-down", "8", "healthmonitors", "max_retries_down", "8"}}) {
    SCOPED_TRACE(one.annotation);
    const auto options = web.spec.options;
    const auto usual = only(one.collection, one.field);
    web.annotate(one.annotation, one.value);
    ASSERT_THAT(ensure(web), IsOk());
    EXPECT_EQ(only(one.collection, one.field), one.expected);
    EXPECT_THAT(web.warnings, IsEmpty());
    web.spec.options = options;
    ASSERT_THAT(ensure(web), IsOk());
    EXPECT_EQ(only(one.collection, one.field), usual);
    EXPECT_THAT(values("members", "name"), UnorderedElementsAre("node-1", "node-2"));
  }
  EXPECT_EQ(web.address(), address);
}

TEST_F(OctaviaSettings, FollowsThePortsTheAffinityAndTheTrafficPolicy) {
  fake.options().stuck_children = true;
  auto& dns = service("dns", {{"enable-health-monitor", "true"}}, 53);
  ASSERT_THAT(ensure(dns), IsOk());
  dns.spec.ports = {{"UDP", 53, 30001}, {"TCP", 53, 30002}, {"SCTP", 9, 0}};
  dns.spec.client_affinity = true;
  ASSERT_THAT(ensure(dns), IsOk());
  EXPECT_THAT(values("healthmonitors", "type"), UnorderedElementsAre("TCP", "UDP-CONNECT", "SCTP"));
  EXPECT_THAT(values("members", "protocol_port"),
              UnorderedElementsAre("30001", "30001", "30002", "30002"));
  EXPECT_THAT(values("pools", "session_persistence"), Each(HasSubstr("SOURCE_IP")));
  EXPECT_THAT(dns.warnings, ElementsAre(HasSubstr("port 9 has no nodePort")));

  dns.spec.ports = {{"UDP", 53, 30001}};
  dns.spec.client_affinity = false;
  dns.spec.health_check_port = 31000;
  ASSERT_THAT(ensure(dns), IsOk());
  EXPECT_EQ(only("listeners", "protocol"), "UDP");
  EXPECT_EQ(only("pools", "session_persistence"), "null");
  EXPECT_EQ(only("healthmonitors", "url_path"), "/healthz");
  EXPECT_THAT(values("members", "monitor_port"), ElementsAre("31000", "31000"));

  dns.annotate("enable-health-monitor", "false");
  ASSERT_THAT(ensure(dns), IsOk());
  EXPECT_THAT(values("members", "monitor_port"), ElementsAre("null", "null"));
  EXPECT_THAT(dns.warnings, ElementsAre(HasSubstr("Nodes without a pod will drop traffic")));
}

TEST_F(OctaviaSettings, NamesWhatItCannotRead) {
  auto& web = service("web", {{"connection-limit", "many"},
                              {"health-monitor-delay", "5s"},
                              {"lb-method", "FASTEST"},
                              {"proxy-protocol", "v3"},
                              {"timeout-clinet-data", "1"},
                              {"x-forwarded-for", "True"}});
  web.spec.dual_stack = true;
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(web.warnings,
              UnorderedElementsAre(
                  HasSubstr("connection-limit must be a whole number"),
                  HasSubstr("health-monitor-delay must be a whole number"),
                  StartsWith("LoadBalancerLbMethodUnknown: lb-method 'FASTEST'"),
                  HasSubstr("proxy-protocol must be"), HasSubstr("timeout-clinet-data is unknown"),
                  HasSubstr("x-forwarded-for must be true or false"), HasSubstr("ipFamilies")));

  auto& typo = service("typo");
  typo.spec.options[internal] = "yes";
  EXPECT_THAT(ensure(typo), FailsWith(Code::invalid_argument, "must be true or false"));
  EXPECT_THAT(ensure(service("a", {{"class", "dmz"}})),
              FailsWith(Code::invalid_argument, R"(no [LoadBalancerClass "dmz"])"));
  EXPECT_THAT(ensure(service("b", {{"proxy-protocol", "v1"}, {"x-forwarded-for", "true"}})),
              FailsWith(Code::invalid_argument, "exclude each other"));
  EXPECT_THAT(ensure(service("c", {{"load-balancer-id", "../pools"}})),
              FailsWith(Code::invalid_argument, "load-balancer-id must be an id"));
  EXPECT_THAT(ensure(service("d", {{"load-balancer-id", "abc"}})),
              FailsWith(Code::not_found, "load balancer abc does not exist"));
  restart({{"lb-version", "v1"}});
  EXPECT_THAT(ensure(web), FailsWith(Code::invalid_argument, "lb-version must be v2"));
  EXPECT_EQ(values("loadbalancers", "id").size(), 1U);
}

TEST_F(OctaviaSettings, PlacesTheVipAndTheMembersByAnnotationThenClassThenKey) {
  const auto of_class = fake.add_subnet(FakeOpenStack::private_network, "b", "172.16.1.0/24");
  const auto own = fake.add_subnet(FakeOpenStack::private_network, "c", "172.16.2.0/24");
  config.load_balancer.classes["dmz"] = {{"subnet-id", of_class}};
  restart();
  auto& web = service("web", {{"class", "dmz"}});
  ASSERT_THAT(ensure(web), IsOk());
  ASSERT_THAT(ensure(service("own", {{"class", "dmz"}, {"subnet-id", own}})), IsOk());
  EXPECT_THAT(values("loadbalancers", "vip_subnet_id"), ElementsAre(of_class, own));
  EXPECT_THAT(values("members", "subnet_id"), Each(subnet));

  web.annotate("member-subnet-id", own);
  web.annotate("subnet-id", own);
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(values("members", "subnet_id"), UnorderedElementsAre(own, own, subnet, subnet));
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("subnet-id counts only for a new balancer")));
}

TEST_F(OctaviaSettings, TakesANetworkOrAUsersPortForTheVip) {
  const std::string network(FakeOpenStack::private_network);
  const auto port = text_of(
      by_hand("POST", "ports", fmt::format(R"({{"port": {{"network_id": "{}"}}}})", network)),
      "id");
  note_project();
  restart({{"subnet-id", ""}, {"network-id", network}});
  ASSERT_THAT(ensure(service("web")), IsOk());
  ASSERT_THAT(ensure(service("own", {{"port-id", port}})), IsOk());
  EXPECT_THAT(values("loadbalancers", "vip_subnet_id"), ElementsAre(subnet, subnet));
  EXPECT_EQ(values("loadbalancers", "vip_port_id").back(), port);
}

TEST_F(OctaviaSettings, SendsTheFlavorAndTheZone) {
  restart({{"flavor-id", "f1"}, {"availability-zone", "az1"}});
  fake.inject({.method = "POST", .path = "/loadbalancers", .status = 403, .times = 2});
  record_requests();
  EXPECT_FALSE(ensure(service("web")));
  EXPECT_THAT(sent.back().body,
              AllOf(HasSubstr(R"("flavor_id":"f1")"), HasSubstr(R"("availability_zone":"az1")")));
  EXPECT_FALSE(ensure(service("own", {{"flavor-id", "f2"}, {"availability-zone", ""}})));
  EXPECT_THAT(sent.back().body,
              AllOf(HasSubstr(R"("flavor_id":"f2")"), ::testing::Not(HasSubstr("zone"))));
}

TEST_F(OctaviaSettings, ChoosesTheFloatingSubnet) {
  const auto north = fake.add_subnet(external, "edge-north", "198.18.1.0/24", {"a", "b"});
  fake.add_subnet(external, "edge-south", "198.18.2.0/24", {"b", "c"});
  config.load_balancer.classes["north"] = {{"floating-subnet", "*north"}};
  restart({{"floating-network-id", ""}, {"floating-subnet-id", north}});
  for (const auto& [annotations, start] : std::vector<std::pair<Annotations, std::string>>{
           {{}, "198.18.1."},
           {{{"floating-subnet", "edge-{west,s?uth}"}}, "198.18.2."},
           {{{"floating-subnet", "!*north"}, {"floating-subnet-tags", "b"}}, "198.18.2."},
           {{{"floating-subnet", R"(~\w+-s.*)"}}, "198.18.2."},
           {{{"floating-subnet-tags", "x, c"}}, "198.18.2."},
           {{{"floating-subnet-tags", "&b,c"}}, "198.18.2."},
           {{{"floating-subnet-tags", "!&a,b"}, {"floating-subnet", "edge*"}}, "198.18.2."},
           {{{"floating-subnet-id", north}, {"floating-subnet", "*south"}}, "198.18.1."},
           {{{"class", "north"}, {"floating-subnet", "*south"}}, "198.18.1."}}) {
    auto& one = service(fmt::format("s{}", services.size()), annotations);
    ASSERT_THAT(ensure(one), IsOk());
    EXPECT_THAT(one.address(), StartsWith(start)) << one.spec.name;
  }
  EXPECT_THAT(services.back().warnings, ElementsAre(HasSubstr("yields to the class")));
  EXPECT_THAT(ensure(service("none", {{"floating-subnet", "edge"}})),
              FailsWith(Code::invalid_argument, "passes floating-subnet 'edge'"));
  EXPECT_THAT(ensure(service("bad", {{"floating-subnet", "~("}})),
              FailsWith(Code::invalid_argument, "no usable pattern"));

  auto& first = services.front();
  first.annotate("floating-subnet", "*south");
  ASSERT_THAT(ensure(first), IsOk());
  EXPECT_THAT(first.warnings, ElementsAre(HasSubstr("only for a new floating IP")));

  fake.inject({.method = "POST", .path = "/floatingips", .status = 409});
  auto& second_try = service("full", {{"floating-subnet", "edge-*"}});
  ASSERT_THAT(ensure(second_try), IsOk());
  EXPECT_THAT(second_try.address(), StartsWith("198.18.2."));
}

TEST_F(OctaviaSettings, PublishesTheVipWhereThereIsNoExternalNetwork) {
  fake.remove("networks", external);
  restart({{"floating-network-id", ""}});
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), only("loadbalancers", "vip_address"));
  EXPECT_THAT(web.warnings, ElementsAre(StartsWith("LoadBalancerForcedInternal")));
}

TEST_F(OctaviaSettings, TurnsInternalAndBack) {
  auto& web = service("web");
  web.spec.options[internal] = "true";
  web.spec.address = IpAddress::parse("10.0.9.9");
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), "10.0.9.9");

  web.spec.options[internal] = "false";
  web.spec.address.reset();
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), only("floatingips", "floating_ip_address"));

  restart({{"internal-lb", "true"}});
  web.spec.address = IpAddress::parse("10.0.9.8");
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.address(), "10.0.9.9");
  EXPECT_THAT(values("floatingips", "id"), IsEmpty());
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("yields to internal-lb=true"),
                                        HasSubstr("loadBalancerIP 10.0.9.8 is ignored")));
}

TEST_F(OctaviaSettings, ServesIPv6WithNoFloatingIp) {
  const auto v6 = fake.add_subnet(FakeOpenStack::private_network, "v6", "fd00:77::/64");
  auto& web = service("web");
  web.spec.ipv6 = true;
  web.spec.members.front().addresses.push_back(IpAddress::parse("fd00:77::11").value());
  EXPECT_THAT(ensure(web), FailsWith(Code::invalid_argument, "the Service is IPv6"));

  restart({{"subnet-id", ""}, {"network-id", std::string(FakeOpenStack::private_network)}});
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(web.address(), StartsWith("fd00:77:"));
  EXPECT_EQ(only("listeners", "allowed_cidrs"), R"(["::/0"])");
  EXPECT_EQ(only("members", "address"), "fd00:77::11");
  EXPECT_EQ(only("members", "subnet_id"), v6);
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("no IPv6 address of their own: node-2"),
                                        StartsWith("LoadBalancerFloatingIPSkipped")));
}

TEST_F(OctaviaSettings, PublishesAHostName) {
  auto& web = service("web", {{"proxy-protocol", "true"}});
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_TRUE(web.status.proxied);
  const auto address = web.address();

  restart({{"enable-ingress-hostname", "true"}, {"ingress-hostname-suffix", "ip.test"}});
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.status.hostname, address + ".ip.test");
  web.annotate("hostname", "shop.test");
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(web.status.hostname, "shop.test");
  EXPECT_EQ(web.address(), "");
}

TEST_F(OctaviaSettings, SelectsNodesByLabel) {
  nodes[0].labels = {{"pool", "edge"}, {"fast", ""}};
  nodes[1].labels = {{"pool", "core"}, {"fast", "yes"}};
  restart({{"node-selector", "pool=edge, fast"}});
  auto& web = service("web");
  for (const auto& [selector, members] : std::vector<std::pair<std::string, std::string>>{
           {"-", "node-1"}, {"", "node-1 and node-2"}, {"fast=yes", "node-2"}, {"gpu", ""}}) {
    if (selector != "-") web.annotate("node-selector", selector);
    ASSERT_THAT(ensure(web), IsOk());
    EXPECT_EQ(only("members", "name"), members);
  }
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("node-selector 'gpu' matches no Node")));
}

TEST_F(OctaviaSettings, ChecksATlsReferenceBeforeItReplacesAListener) {
  const auto reference = "https://keys.invalid/v1/secrets/" + fake.add("secrets", {});
  auto& web = service("web", {}, 443);
  web.spec.ports.push_back({"UDP", 443, 30001});
  ASSERT_THAT(ensure(web), IsOk());
  web.annotate("default-tls-container-ref", "https://keys.invalid/v1/containers/typo");
  EXPECT_THAT(ensure(web), FailsWith(Code::invalid_argument, "default-tls-container-ref"));
  EXPECT_THAT(values("listeners", "protocol"), ElementsAre("TCP", "UDP"));

  web.annotate("default-tls-container-ref", reference);
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(values("listeners", "protocol"), ElementsAre("UDP", "TERMINATED_HTTPS"));
  EXPECT_THAT(values("pools", "protocol"), ElementsAre("UDP", "HTTP"));
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("is ignored for UDP port 443")));

  fake.options().barbican = false;
  restart({{"default-tls-container-ref", reference}});
  auto& other = service("other");
  EXPECT_THAT(ensure(other), FailsWith(Code::unsupported, "no key_manager endpoint"));
  restart({{"container-store", "external"}});
  ASSERT_THAT(ensure(other), IsOk());
  EXPECT_EQ(values("listeners", "default_tls_container_ref").back(), reference);
}

TEST_F(OctaviaSettings, NeverWidensSourceRanges) {
  auto& web = service("web");
  web.spec.source_ranges = ranges({"198.51.100.7/32", "192.0.2.9/24", "fd00::/8"});
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(only("listeners", "allowed_cidrs"), R"(["192.0.2.0/24","198.51.100.7/32"])");
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("fd00::/8 is not of the balancer's family")));

  web.spec.source_ranges = ranges({"fd00::/8"});
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(only("listeners", "allowed_cidrs"), R"(["0.0.0.0/32"])");

  restart();
  fake.override_replies([](Route /*route*/, const http::Request& request) {
    return request.url.ends_with("/load-balancer/") ? Intercepted(response_of(404)) : std::nullopt;
  });
  fake.reset_request_counts();
  EXPECT_FALSE(ensure(service("other")));
  EXPECT_EQ(fake.writes(), 0U);
}

TEST_F(OctaviaSettings, OpensNothingNewWhereSourceRangesCannotBeEnforced) {
  restart({{"lb-provider", "ovn"}});
  auto& web = service("web");
  web.spec.source_ranges = ranges({"192.0.2.0/24"});
  EXPECT_THAT(ensure(web), FailsWith(Code::failed_precondition, "manage-security-groups=true"));
  EXPECT_THAT(web.warnings, ElementsAre(StartsWith("LoadBalancerSourceRangesIgnored")));
  EXPECT_EQ(project(), before);

  const auto given = std::exchange(web.spec.source_ranges, {});
  ASSERT_THAT(ensure(web), IsOk());
  web.spec.source_ranges = given;
  web.spec.members.pop_back();
  web.spec.ports.push_back({"TCP", 22, 30022});
  EXPECT_THAT(ensure(web), FailsWith(Code::failed_precondition, "will not create listener"));
  EXPECT_EQ(only("members", "name"), "node-1");
}

TEST_F(OctaviaSettings, UsesOnlyWhatAnOldOctaviaHas) {
  fake.options().octavia_version = 0;
  auto& web = service("web", {{"timeout-client-data", "1"},
                              {"flavor-id", "f1"},
                              {"availability-zone", "az1"},
                              {"lb-method", "SOURCE_IP_PORT"}});
  fake.inject(
      {.method = "POST", .path = "/loadbalancers", .kind = FakeOpenStack::Fault::Kind::lose_reply});
  EXPECT_FALSE(ensure(web));
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(web.warnings, UnorderedElementsAre(
                                HasSubstr("timeout-client-data is ignored: it needs Octavia 2.1"),
                                HasSubstr("flavor-id is ignored"), HasSubstr("lb-method"),
                                StartsWith("LoadBalancerAvailabilityZonesIgnored")));
  EXPECT_THAT(ensure(service("v2", {{"proxy-protocol", "v2"}})),
              FailsWith(Code::unsupported, "needs Octavia 2.22"));
  EXPECT_THAT(ensure(service("mail", {{"load-balancer-id", web.status.id}}, 25)),
              FailsWith(Code::failed_precondition, "before Octavia 2.5"));
  auto& office = service("office");
  office.spec.source_ranges = ranges({"192.0.2.0/24"});
  EXPECT_THAT(ensure(office), FailsWith(Code::failed_precondition, "needs Octavia 2.12"));
  EXPECT_EQ(values("loadbalancers", "id").size(), 1U);
}

TEST_F(OctaviaSettings, SendsEachChildSinglyInSerialModeAndDeletesWithoutCascade) {
  restart({{"provider-requires-serial-api-calls", "true"},
           {"cascade-delete", "false"},
           {"create-monitor", "true"}});
  record_requests();
  auto& web = service("web");
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(values("members", "name"),
              Contains(fmt::format("member_node-1_{}_30080", nodes[0].addresses[0].to_string())));
  web.spec.members.pop_back();
  ASSERT_THAT(ensure(web), IsOk());
  ASSERT_THAT(remove(web), IsOk());

  Strings writes;
  for (const auto& request : sent) {
    const auto path = text::split(request.url, '/');
    if (request.method == "GET" || !request.url.contains("/lbaas/")) continue;
    EXPECT_FALSE(request.url.contains("cascade"));
    writes.push_back(fmt::format("{} {}", request.method, path.at(path.size() > 8 ? 8 : 6)));
  }
  EXPECT_THAT(writes, ElementsAre("POST loadbalancers", "POST listeners", "POST pools",
                                  "POST members", "POST members", "POST healthmonitors",
                                  "DELETE members", "DELETE healthmonitors", "DELETE pools",
                                  "DELETE listeners", "DELETE loadbalancers"));
}

TEST_F(OctaviaSettings, ManagesASecurityGroupUntilThatIsTurnedOff) {
  restart({{"manage-security-groups", "true"}});
  auto& web = service("web", {{"enable-health-monitor", "true"}});
  auto& mail = service("mail", {}, 25);
  web.spec.health_check_port = 31000;
  ensure_together({&web, &mail});
  EXPECT_THAT(rules(), UnorderedElementsAre("tcp 30080 10.0.0.0/8", "tcp 31000 10.0.0.0/8",
                                            "tcp 30025 10.0.0.0/8"));
  EXPECT_THAT(values("security-groups", "name"), Contains("lb-sg-uid-0-shop-web"));
  EXPECT_EQ(ports_in_group(web), 2);
  EXPECT_EQ(ports_in_group(mail), 2);
  EXPECT_FALSE(mail.ever_warned);

  web.spec.members.pop_back();
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(ports_in_group(web), 1);

  restart({{"manage-security-groups", "false"}});
  ensure_together({&web, &mail});
  EXPECT_THAT(rules(), IsEmpty());
}

TEST_F(OctaviaSettings, PutsTheSourceRangesOfOvnIntoTheGroup) {
  const auto third = add_node("node-3");
  restart({{"lb-provider", "ovn"}, {"manage-security-groups", "true"}, {"create-monitor", "true"}});
  auto& web = service("web", {{"timeout-client-data", "1"}});
  web.spec.source_ranges = ranges({"192.0.2.0/24"});
  web.spec.health_check_port = 31000;
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(only("pools", "lb_algorithm"), "SOURCE_IP_PORT");
  EXPECT_EQ(only("healthmonitors", "type"), "TCP");
  EXPECT_THAT(web.warnings, ElementsAre(HasSubstr("the provider ovn lacks it")));
  const auto ids = values("security-group-rules", "id");

  web.spec.members.push_back(third);
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_EQ(values("security-group-rules", "id"), ids);
  EXPECT_EQ(ports_in_group(web), 3);

  web.spec.ports = {{"TCP", 443, 30443}};
  ASSERT_THAT(ensure(web), IsOk());
  EXPECT_THAT(rules(), UnorderedElementsAre("tcp 30443 192.0.2.0/24", "tcp 31000 10.0.0.0/8"));
  web.annotate("proxy-protocol", "true");
  EXPECT_THAT(ensure(web), FailsWith(Code::unsupported, "proxy-protocol cannot be honoured"));
}

TEST_F(OctaviaSettings, SaysWhyBalancersAreOff) {
  EXPECT_THAT(sim.run(balancers().why_load_balancers_are_off()), IsOkAnd(""));
  fake.options().octavia = false;
  restart();
  EXPECT_THAT(sim.run(balancers().why_load_balancers_are_off()), IsOkAnd(HasSubstr("Octavia")));
  EXPECT_THAT(value_of(sim.run(cloud.diagnose())),
              Each(::testing::Field(&Finding::problem, false)));
  restart({{"enabled", "no"}});
  EXPECT_THAT(sim.run(balancers().why_load_balancers_are_off()),
              IsOkAnd(HasSubstr("enabled=false")));
}

TEST_F(OctaviaSettings, DiagnosesOctaviaAndTheConfiguredNetworks) {
  config.load_balancer.classes["dmz"] = {{"floating-network-id", subnet}, {"subnet-id", "typo"}};
  restart({{"floating-subnet-id", std::string(FakeOpenStack::public_subnet)}});
  const auto findings = value_of(sim.run(cloud.diagnose()));
  EXPECT_THAT(findings, Contains(Finding{"Octavia version", "2.26"}));
  EXPECT_THAT(findings, Contains(Finding{"list load balancers", "allowed"}));
  Strings problems;
  for (const auto& finding : findings) {
    if (finding.problem) problems.push_back(finding.subject);
  }
  EXPECT_THAT(problems,
              ElementsAre("floating-network-id of class 'dmz'", "subnet-id of class 'dmz'"));
}

}  // namespace
}  // namespace davit::testing
