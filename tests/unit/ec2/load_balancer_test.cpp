#include <davit/testing/fake_ec2.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "nlb/state.hpp"
#include "support/balancer_owner.hpp"
#include "support/function_transport.hpp"

namespace davit::testing::nlb_tests {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Key;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;
using Tags = fake_ec2::Tags;

constexpr const char* name = "a0f3c2a105b7e4d219c447e1a2b3c4d5";
constexpr const char* front = "subnet-0000000a";
constexpr const char* back = "subnet-0000000b";

/// The cluster "blue", with two Nodes in the group "web". Only the subnet "back" is public.
struct Account {
  Account() {
    for (const auto* subnet : {"main", back}) {
      auto& table = aws.inventory().route_tables[subnet] = {{.id = subnet}};
      table.subnets = {subnet};
      table.routes["0.0.0.0/0"] = subnet == back ? "igw-1" : "nat-1";
    }
    annotate("type", "nlb");
    add_node("one");
    add_node("two");
  }

  void annotate(const std::string& key, std::string value) {
    owner.spec.options[std::string(ec2::nlb::annotation_prefix) + key] = std::move(value);
  }

  std::string add_node(const std::string& node) {
    const auto reply =
        aws.call("RunInstances", {{"ImageId", "ami-0000000a"}, {"SecurityGroup.1", "web"}});
    const auto id = ec2::xml::Document::parse(reply)
                        .value()
                        .root()["instancesSet"]["item"]["instanceId"]
                        .text();
    aws.inventory().instances.at(id).tags = {{"kubernetes.io/cluster/blue", "owned"}};
    owner.spec.members.push_back({node, {{.provider = "aws", .id = id}}, {}, {{"name", node}}});
    return id;
  }
  [[nodiscard]] std::string node(std::size_t at) const {
    return owner.spec.members.at(at).instance.value_or(InstanceIdentifier()).id;
  }

  void limit_to(const std::vector<std::string>& ranges) {
    owner.spec.source_ranges.clear();
    for (const auto& range : ranges) {
      if (const auto cidr = Cidr::parse(range)) owner.spec.source_ranges.push_back(*cidr);
    }
  }
  void reconfigure() {
    owner.provider = aws.provider(sim.context(), transport);
    owner.restart();
  }

  fake_ec2::LoadBalancer& balancer() {
    auto& all = aws.inventory().load_balancers;
    EXPECT_THAT(all, SizeIs(1));
    return all.at(all.empty() ? "" : all.begin()->first);
  }
  fake_ec2::TargetGroup& behind(int port) {
    return aws.inventory().target_groups.at(balancer().listeners.at(port).target_group);
  }
  fake_ec2::SecurityGroup& group(std::string_view start) {
    for (auto& [id, one] : aws.inventory().security_groups) {
      if (one.name.starts_with(start)) return one;
    }
    throw std::runtime_error("no such group");
  }
  /// "tcp 30080 0.0.0.0/0 client".
  std::vector<std::string> rules_of(std::string_view start) {
    std::vector<std::string> rules;
    for (const auto& rule : group(start).rules) {
      const auto kind = rule.description.substr(rule.description.rfind('/') + 1);
      if (rule.egress) continue;
      rules.push_back(fmt::format("{} {} {} {}", rule.protocol, rule.from_port, rule.peer,
                                  kind.substr(0, kind.find('='))));
    }
    return rules;
  }

  /// As upstream leaves it for one port, with its older name for the target group.
  void build_as_upstream(const std::string& source) {
    const http::Query tags{{"Tags.member.1.Key", "kubernetes.io/service-name"},
                           {"Tags.member.1.Value", "shop/web"},
                           {"Tags.member.2.Key", "kubernetes.io/cluster/blue"},
                           {"Tags.member.2.Value", "owned"}};
    const auto create = [&](const char* action, http::Query parameters) {
      parameters.insert(parameters.end(), tags.begin(), tags.end());
      aws.call(action, parameters);
    };
    create("CreateLoadBalancer", {{"Name", name}, {"SubnetMappings.member.1.SubnetId", back}});
    create("CreateTargetGroup", {{"Name", "k8s-tg-shop-web-80"},
                                 {"Protocol", "TCP"},
                                 {"Port", "30080"},
                                 {"VpcId", "vpc-0000000a"},
                                 {"HealthCheckProtocol", "TCP"},
                                 {"HealthCheckPort", "traffic-port"},
                                 {"HealthCheckIntervalSeconds", "30"},
                                 {"HealthyThresholdCount", "3"},
                                 {"UnhealthyThresholdCount", "3"}});
    balancer().listeners[80] = {"TCP", aws.inventory().target_groups.begin()->first};
    behind(80).targets = {node(0), node(1)};
    const auto rule = [&](const char* kind) {
      return fmt::format("kubernetes.io/rule/nlb/{}={}", kind, name);
    };
    auto& rules = group("web").rules;
    rules.push_back({false, "tcp", 30080, 30080, source, rule("client")});
    rules.push_back({false, "tcp", 30080, 30080, "10.7.1.0/24", rule("health")});
    rules.push_back({false, "icmp", 3, 4, source, "kubernetes.io/rule/nlb/mtu"});
    owner.record.recovered = true;
  }

  void expect_removal_leaves_nothing() {
    ASSERT_THAT(owner.remove(), IsOk());
    EXPECT_THAT(aws.inventory().load_balancers, IsEmpty());
    EXPECT_THAT(aws.inventory().target_groups, IsEmpty());
    EXPECT_THAT(aws.inventory().security_groups, SizeIs(2));
    EXPECT_THAT(rules_of("web"), IsEmpty());
  }

  /// Leaves `owner` with what `davit orphans` knows: the listed parts, and no spec.
  void lose_service() {
    auto& balancers = dynamic_cast<LoadBalancers&>(*owner.provider);
    owner.spec = {};
    owner.stored = {.mark = owner.record.mark};
    const auto listed = sim.run(balancers.list_load_balancer_parts({})).value();
    for (const auto& [mark, part] : listed) {
      if (mark != owner.stored.mark) continue;
      owner.stored.parts.push_back({.kind = part.kind,
                                    .name = part.name,
                                    .id = part.id,
                                    .state = owned::Entry::State::present});
    }
    owner.restart();
  }

  bool note(const http::Request& request) {
    const auto action = request.body.substr(7, request.body.find('&') - 7);
    if (action.starts_with("Describe") || action.starts_with("Get")) return false;
    writes.push_back(action);
    return std::ssize(writes) == write_to_lose;
  }

  Simulation sim;
  FakeEc2 aws{sim.context()};
  std::vector<std::string> writes;
  /// Counted from 1. The program hears no reply to it.
  int write_to_lose = 0;
  std::shared_ptr<http::Transport> transport =
      losing_replies(aws.transport(), std::bind_front(&Account::note, this));
  BalancerOwner owner{sim, aws.provider(sim.context(), transport)};
};

class Ec2Balancer : public ::testing::Test, public Account {};

TEST_F(Ec2Balancer, BuildsUpstreamsLayoutAndPublishesItWhileItIsProvisioning) {
  aws.behaviour().balancer_time = 3min;
  while (owner.spec.published.empty()) ASSERT_THAT(owner.advance(), IsOk());
  EXPECT_THAT(owner.advance().value().message, HasSubstr("is provisioning"));
  ASSERT_THAT(owner.build(), IsOk());

  Tags tags{{"davit-cluster", "c1"},
            {"davit-owner", "web"},
            {"kubernetes.io/cluster/blue", "owned"},
            {"kubernetes.io/service-name", "shop/web"}};
  EXPECT_THAT(owner.spec.published, ElementsAre(StartsWith(name)));
  EXPECT_EQ(balancer().name, name);
  EXPECT_EQ(balancer().tags, tags);
  EXPECT_EQ(balancer().scheme, "internet-facing");
  EXPECT_EQ(balancer().subnets.at(0).id, back);
  EXPECT_THAT(behind(80).name, AllOf(StartsWith("k8s-shop-web-"), SizeIs(23)));
  tags["davit-load-balancer"] = name;
  EXPECT_EQ(behind(80).tags, tags);
  EXPECT_THAT(behind(80).targets, UnorderedElementsAre(node(0), node(1)));
  EXPECT_THAT(rules_of("web"),
              UnorderedElementsAre("tcp 30080 0.0.0.0/0 client", "icmp 3 0.0.0.0/0 mtu"));
  EXPECT_THAT(owner.warnings, IsEmpty());
  expect_removal_leaves_nothing();
}

TEST(Ec2Takeover, TakesNoWriteAndThenEditsAndRemovesWhatUpstreamMade) {
  for (const std::string source : {"0.0.0.0/0", "192.0.2.0/24"}) {
    Account account;
    account.build_as_upstream(source);
    account.limit_to({source});
    account.behind(80).attributes["proxy_protocol_v2.enabled"] = "true";  // Set by hand.
    ASSERT_THAT(account.owner.build(), IsOk());
    EXPECT_THAT(account.writes, IsEmpty());
    EXPECT_THAT(account.owner.warnings, IsEmpty());

    account.owner.spec.members.pop_back();
    ASSERT_THAT(account.owner.build(), IsOk());
    EXPECT_THAT(account.writes, ElementsAre("DeregisterTargets"));
    account.expect_removal_leaves_nothing();
  }
}

TEST_F(Ec2Balancer, TakesOverUpstreamsManagedSecurityGroupAndSharedHealthCheck) {
  aws.config().load_balancers = {.own_security_group = true, .shared_health_check_port = 10256};
  reconfigure();
  build_as_upstream("0.0.0.0/0");
  aws.call("CreateSecurityGroup",
           {{"GroupName", "k8s-shop-web-6248b678ba"}, {"GroupDescription", "x"}});
  group("k8s-").rules = {{false, "tcp", 80, 80, "0.0.0.0/0"}, {false, "icmp", 3, 4, "0.0.0.0/0"}};
  balancer().security_groups = {group("k8s-").id};
  auto& check = behind(80).settings;
  check["HealthCheckProtocol"] = "HTTP";
  check["HealthCheckPort"] = "10256";
  check["HealthCheckPath"] = "/healthz";
  for (auto& rule : group("web").rules) {
    if (rule.description.contains("health")) rule.from_port = rule.to_port = 10256;
  }

  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(writes, IsEmpty());
  expect_removal_leaves_nothing();
}

TEST_F(Ec2Balancer, NeverTouchesABalancerOfItsNameWithAnotherMark) {
  ASSERT_THAT(owner.build(), IsOk());
  BalancerOwner clone(sim, owner.provider);
  clone.spec = owner.spec;
  clone.record.mark.cluster = "c2";
  writes.clear();

  EXPECT_THAT(clone.build(), FailsWith(Code::already_exists, "is not ours"));
  EXPECT_THAT(clone.remove(), IsOk());
  clone.record.parts = owner.record.parts;
  EXPECT_THAT(clone.advance(true).value().message, HasSubstr("does not bear the owner mark"));
  EXPECT_THAT(writes, IsEmpty());
}

TEST_F(Ec2Balancer, FollowsEditsOfPortsAndDeletesTheTargetGroupsThatTheyLeave) {
  ASSERT_THAT(owner.build(), IsOk());
  owner.spec.ports = {{.port = 80, .member_port = 30081}, {.port = 443, .member_port = 30443}};
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_EQ(behind(80).settings["Port"], "30081");
  EXPECT_THAT(aws.inventory().target_groups, SizeIs(2));

  owner.spec.ports = {{"UDP", 80, 30081}, {"UDP", 53, 0}};
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(balancer().listeners, ElementsAre(Key(80)));
  EXPECT_EQ(behind(80).settings["Protocol"], "UDP");
  EXPECT_THAT(aws.inventory().target_groups, SizeIs(1));
  EXPECT_THAT(rules_of("web"),
              UnorderedElementsAre("udp 30081 0.0.0.0/0 client", "icmp 3 0.0.0.0/0 mtu",
                                   "tcp 30081 10.7.1.0/24 health"));
  EXPECT_THAT(owner.warnings, ElementsAre(HasSubstr("port 53 has no nodePort")));
}

TEST_F(Ec2Balancer, RegistersTheSelectedMembersThatRunAndKeepsOneThatIsHidden) {
  const auto stopped = add_node("three");
  aws.call("StopInstances", {{"InstanceId.1", stopped}});
  owner.spec.members.push_back({"fargate", {{.provider = "aws", .id = "fargate-ip-10-0-0-1"}}});
  owner.spec.members.push_back({"new"});
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(behind(80).targets, UnorderedElementsAre(node(0), node(1)));
  EXPECT_THAT(owner.warnings, ElementsAre(HasSubstr("fargate is no target")));

  annotate("target-node-labels", "name=two");
  aws.inventory().instances.at(node(1)).visible_at = sim.clock().after(1h);
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(behind(80).targets, ElementsAre(node(1)));
  EXPECT_THAT(rules_of("web"), SizeIs(2));
}

TEST_F(Ec2Balancer, HonoursAnnotationsAndUndoesThemWhenTheyGo) {
  const auto plain = owner.spec.options;
  owner.spec.ports.push_back({.port = 443, .member_port = 30443, .name = "https"});
  owner.spec.health_check_port = 32000;
  for (const auto& [key, value] :
       Tags{{"ssl-cert", "arn:one"},
            {"ssl-ports", "https"},
            {"ssl-negotiation-policy", "strict"},
            {"backend-protocol", "ssl"},
            {"healthcheck-interval", "20"},
            {"healthcheck-timeout", "4"},
            {"cross-zone-load-balancing-enabled", "true"},
            {"target-group-attributes", "proxy_protocol_v2.enabled=true"},
            {"additional-resource-tags", "team=a b&c, bare"}}) {
    annotate(key, value);
  }
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(owner.warnings, IsEmpty());
  EXPECT_EQ(balancer().listeners[80].protocol, "TCP");
  EXPECT_EQ(balancer().listeners[443].tls_policy, "strict");
  EXPECT_EQ(balancer().attributes["load_balancing.cross_zone.enabled"], "true");
  EXPECT_THAT(balancer().tags, IsSupersetOf(Tags{{"team", "a b&c"}, {"bare", ""}}));
  EXPECT_THAT(behind(443).settings, IsSupersetOf(Tags{{"Protocol", "TLS"},
                                                      {"HealthCheckProtocol", "HTTP"},
                                                      {"HealthCheckPort", "32000"},
                                                      {"HealthCheckPath", "/healthz"},
                                                      {"HealthCheckIntervalSeconds", "20"},
                                                      {"HealthCheckTimeoutSeconds", "4"}}));
  EXPECT_EQ(behind(80).attributes["proxy_protocol_v2.enabled"], "true");
  EXPECT_THAT(rules_of("web"), Contains("tcp 32000 10.7.1.0/24 health"));

  writes.clear();
  annotate("ssl-cert", "arn:two");
  annotate("additional-resource-tags", "team=b");
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(writes, ElementsAre("ModifyListener", "AddTags", "AddTags", "AddTags"));
  EXPECT_EQ(balancer().listeners[443].certificate, "arn:two");

  owner.spec.options = plain;
  owner.spec.health_check_port = 0;
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_EQ(balancer().listeners[443].protocol, "TCP");
  EXPECT_EQ(balancer().attributes["load_balancing.cross_zone.enabled"], "false");
  EXPECT_THAT(behind(80).settings, IsSupersetOf(Tags{{"HealthCheckProtocol", "TCP"},
                                                     {"HealthCheckPort", "traffic-port"},
                                                     {"HealthCheckTimeoutSeconds", "10"}}));
  EXPECT_EQ(behind(80).attributes["proxy_protocol_v2.enabled"], "false");
  EXPECT_THAT(rules_of("web"), SizeIs(3));
}

TEST_F(Ec2Balancer, WarnsOfEachAnnotationThatHasNoEffect) {
  ASSERT_THAT(owner.build(), IsOk());
  const auto plain = owner.spec.options;
  writes.clear();
  for (const auto& [key, value] : Tags{{"proxy-protocol", "*"},
                                       {"ssl-ports", "443"},
                                       {"healthcheck-path", "/up"},
                                       {"backend-protocol", "http"},
                                       {"target-group-attributes", "stickiness.enabled=true"},
                                       {"internal", "true"},
                                       {"subnets", "front"},
                                       {"eip-allocations", "eipalloc-1"},
                                       {"private-ipv4-addresses", "10.7.1.9"},
                                       {"security-groups", "sg-1"}}) {
    owner.spec.options = plain;
    annotate(key, value);
    ASSERT_THAT(owner.build(), IsOk());
    EXPECT_THAT(owner.warnings, ElementsAre(HasSubstr("-" + key + " is not honoured")));
  }
  EXPECT_THAT(writes, IsEmpty());
}

TEST_F(Ec2Balancer, RefusesByNameBeforeItMakesAnything) {
  const auto plain = owner.spec;
  const auto expect_refusal = [&](const std::string& text, Code code = Code::invalid_argument) {
    EXPECT_THAT(owner.build(), FailsWith(code, text));
    EXPECT_THAT(owner.remove(), IsOk());
    owner.spec = plain;
  };
  owner.spec.address = IpAddress::parse("192.0.2.1");
  expect_refusal("loadBalancerIP");
  owner.spec.client_affinity = true;
  expect_refusal("sessionAffinity");
  owner.spec.ports.push_back({"UDP", 53, 30053});
  expect_refusal("mixed protocols");
  owner.spec.ipv6 = true;
  expect_refusal("IPv4");
  owner.spec.members.clear();
  expect_refusal("VPC in the cloud config", Code::failed_precondition);
  owner.spec.published = {"a1-2.us-east-1.elb.amazonaws.com"};
  expect_refusal("classic", Code::failed_precondition);
  annotate("type", "");
  expect_refusal("classic", Code::unsupported);
  annotate("type", "external");
  expect_refusal("AWS Load Balancer Controller", Code::unsupported);
  for (const auto& [key, value] : Tags{{"subnets", "fr*"},
                                       {"eip-allocations", "a,b"},
                                       {"healthcheck-protocol", "udp"},
                                       {"healthcheck-port", "http"},
                                       {"healthcheck-interval", "10s"},
                                       {"access-log-enabled", "yes"},
                                       {"additional-resource-tags", "davit-owner=me"},
                                       {"target-group-attributes", "proxy_protocol_v2.enabled"}}) {
    annotate(key, value);
    expect_refusal("aws-load-balancer-" + key);
  }
  aws.inventory().route_tables.erase(back);
  expect_refusal("no public subnet", Code::failed_precondition);
  EXPECT_THAT(writes, IsEmpty());
}

TEST_F(Ec2Balancer, IsPlacedAsItsAnnotationsSay) {
  annotate("internal", "0.0.0.0/0");
  annotate("subnets", "front");
  annotate("private-ipv4-addresses", "10.7.2.9");
  annotate("security-groups", group("default").id);
  ASSERT_THAT(owner.build(), IsOk());

  EXPECT_EQ(balancer().scheme, "internal");
  EXPECT_EQ(balancer().subnets.at(0).id, front);
  EXPECT_EQ(balancer().subnets.at(0).private_address, "10.7.2.9");
  EXPECT_THAT(balancer().security_groups, ElementsAre(group("default").id));
  EXPECT_THAT(rules_of("default"), IsEmpty());
  EXPECT_THAT(owner.warnings, IsEmpty());

  annotate("security-groups", "");
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(balancer().security_groups, ElementsAre(group("k8s-").id));
  annotate("security-groups", group("default").id);
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(aws.inventory().security_groups, SizeIs(2));
  expect_removal_leaves_nothing();
}

TEST(Ec2Subnets, OneIsChosenForEachOrdinaryZoneByItsRoleItsClusterAndItsId) {
  const Tags role{{"kubernetes.io/role/elb", "1"}};
  const Tags ours{{"kubernetes.io/cluster/blue", "shared"}};
  const std::vector<ec2::nlb::Subnet> all{
      {"b1", "eu-1b", "", {}, true},
      {"b2", "eu-1b", "", ours, true},
      {"a1", "eu-1a", "", ours, true},
      {"a2", "eu-1a", "", role, true},
      {"a3", "eu-1a", "", {{"kubernetes.io/role/internal-elb", "1"}}, false},
      {"c1", "eu-1c", "", role, false},
      {"d1", "eu-1d", "", {{"kubernetes.io/cluster/red", "owned"}}, true},
      {"local", "eu-1-ham-1a", "", role, true}};
  const auto chosen = [&](bool internal) {
    std::string ids;
    for (const auto& one : ec2::nlb::choose_subnets(all, "eu-1", "blue", internal)) ids += one.id;
    return ids;
  };
  EXPECT_EQ(chosen(false), "a2b2");
  EXPECT_EQ(chosen(true), "a3b2c1");
}

TEST_F(Ec2Balancer, NarrowsTheSourceRangesEvenWhileAnotherChangeFails) {
  ASSERT_THAT(owner.build(), IsOk());
  limit_to({"192.0.2.0/24", "2001:db8::/32"});
  annotate("ssl-cert", "typo");

  EXPECT_THAT(owner.build(), FailsWith(Code::invalid_argument, "Certificate 'typo'"));
  EXPECT_THAT(balancer().listeners, IsEmpty());
  EXPECT_THAT(rules_of("web"),
              UnorderedElementsAre("tcp 30080 192.0.2.0/24 client", "icmp 3 192.0.2.0/24 mtu",
                                   "tcp 30080 10.7.1.0/24 health"));

  annotate("ssl-cert", "");
  limit_to({"2001:db8::/32"});
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(rules_of("web"), ElementsAre("tcp 30080 10.7.1.0/24 health"));
  EXPECT_THAT(owner.warnings, ElementsAre(HasSubstr("IPv4 only")));
}

TEST(Ec2SourceRanges, WhereTheMembersCannotEnforceThemANewBalancerDoesAndAnOldOneOpensNoPort) {
  const std::vector<std::function<void(Account&)>> causes{
      [](Account& one) {
        one.annotate("target-group-attributes", "preserve_client_ip.enabled=false");
      },
      [](Account& one) {
        one.group("web").rules.push_back({false, "tcp", 30000, 32767, "0.0.0.0/0"});
      },
      [](Account& one) { one.group("web").rules.push_back({false, "-1", 0, 0, "203.0.113.0/24"}); },
      [](Account& one) {
        one.aws.config().load_balancers.member_rules = false;
        one.reconfigure();
      }};
  for (const auto& cause : causes) {
    Account fresh;
    fresh.limit_to({"192.0.2.0/24"});
    cause(fresh);
    ASSERT_THAT(fresh.owner.build(), IsOk());
    EXPECT_THAT(fresh.balancer().security_groups, ElementsAre(fresh.group("k8s-shop-web-").id));
    EXPECT_THAT(fresh.rules_of("k8s-"),
                ElementsAre("tcp 80 192.0.2.0/24 ", "icmp 3 192.0.2.0/24 "));
    EXPECT_THAT(fresh.owner.warnings, IsEmpty());
    fresh.annotate("security-groups", fresh.group("default").id);
    ASSERT_THAT(fresh.owner.build(), IsOk());
    EXPECT_THAT(fresh.balancer().security_groups, ElementsAre(fresh.group("k8s-").id));
    EXPECT_THAT(fresh.owner.warnings, ElementsAre(HasSubstr("security-groups is not honoured")));

    Account old;
    old.build_as_upstream("192.0.2.0/24");
    old.limit_to({"192.0.2.0/24"});
    cause(old);
    ASSERT_THAT(old.owner.build(), IsOk());
    EXPECT_THAT(old.writes, IsEmpty());
    EXPECT_THAT(old.owner.warnings, ElementsAre(StartsWith("LoadBalancerSourceRangesIgnored")));
    old.owner.spec.ports.push_back({.port = 443, .member_port = 30443});
    EXPECT_THAT(old.owner.build(), FailsWith(Code::failed_precondition, "port 443 is not opened"));
    EXPECT_THAT(old.balancer().listeners, ElementsAre(Key(80)));
  }
}

TEST_F(Ec2Balancer, ARuleForPrivateAddressesDoesNotOpenAPublicBalancer) {
  group("web").rules.push_back({false, "-1", 0, 0, "10.7.0.0/16"});
  limit_to({"192.0.2.0/24"});
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(balancer().security_groups, IsEmpty());
  EXPECT_THAT(owner.warnings, IsEmpty());
}

TEST_F(Ec2Balancer, OpensOnlyTheTaggedOneOfSeveralGroupsAndSparesOthersRules) {
  for (auto& [id, instance] : aws.inventory().instances) {
    instance.security_groups.push_back(group("default").id);
  }
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(owner.warnings, ElementsAre(HasSubstr("the tag kubernetes.io/cluster/blue")));
  EXPECT_THAT(rules_of("web"), IsEmpty());

  group("web").tags["kubernetes.io/cluster/blue"] = "owned";
  group("web").rules.push_back(
      {false, "tcp", 31000, 31000, "0.0.0.0/0", "kubernetes.io/rule/nlb/client=other"});
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(rules_of("web"), SizeIs(3));
  EXPECT_THAT(rules_of("default"), IsEmpty());
  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(rules_of("web"), ElementsAre("tcp 31000 0.0.0.0/0 client", "icmp 3 0.0.0.0/0 mtu"));
}

TEST_F(Ec2Balancer, ComesBackAfterADeletionByHandWhoseTargetGroupsARemovalFinds) {
  ASSERT_THAT(owner.build(), IsOk());
  const auto target_group = behind(80).id;
  aws.inventory().load_balancers.clear();
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_EQ(behind(80).id, target_group);

  aws.inventory().load_balancers.clear();
  owner.stored.parts.clear();
  owner.restart();
  expect_removal_leaves_nothing();
}

TEST(Ec2Orphans, TheRulesGoWhetherOrNotTheBalancerIsLeft) {
  for (const bool deleted_by_hand : {false, true}) {
    SCOPED_TRACE(deleted_by_hand);
    Account account;
    ASSERT_THAT(account.owner.build(), IsOk());
    if (deleted_by_hand) account.aws.inventory().load_balancers.clear();
    account.lose_service();
    account.expect_removal_leaves_nothing();
  }
}

TEST_F(Ec2Balancer, AnOrphanSparesTheRulesOfAnotherBalancerOfItsName) {
  ASSERT_THAT(owner.build(), IsOk());
  balancer().listeners.clear();
  balancer().tags["davit-cluster"] = "c2";
  lose_service();
  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(aws.inventory().target_groups, IsEmpty());
  EXPECT_THAT(rules_of("web"), SizeIs(2));
}

TEST_F(Ec2Balancer, ATargetGroupGetsBackTheTagThatLeadsToTheRules) {
  ASSERT_THAT(owner.build(), IsOk());
  behind(80).tags = balancer().tags;
  ASSERT_THAT(owner.build(), IsOk());
  aws.inventory().load_balancers.clear();
  lose_service();
  expect_removal_leaves_nothing();
}

TEST(Ec2Restore, TheRulesOfALostBalancerGoAlthoughTheServiceHasAnotherUid) {
  for (const bool remade : {false, true}) {
    SCOPED_TRACE(remade);
    Account account;
    ASSERT_THAT(account.owner.build(), IsOk());
    account.owner.spec.uid = "11111111-2222-4333-8444-555555555555";
    account.aws.inventory().load_balancers.clear();
    if (remade) {
      ASSERT_THAT(account.owner.build(), IsOk());
    }
    account.expect_removal_leaves_nothing();
  }
}

TEST_F(Ec2Balancer, ALostOneThatComesBackUnderAnotherNameSettles) {
  ASSERT_THAT(owner.build(), IsOk());
  owner.spec.uid = "11111111-2222-4333-8444-555555555555";
  aws.inventory().load_balancers.clear();
  aws.inventory().target_groups.clear();
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(aws.inventory().load_balancers, SizeIs(1));
}

TEST_F(Ec2Balancer, ReplacesOneThatFailsOnlyBeforeItIsPublished) {
  ASSERT_THAT(owner.advance(), IsOk());
  balancer().fault = "no addresses";
  ASSERT_THAT(owner.build(), IsOk());

  balancer().fault = "out of order";
  writes.clear();
  EXPECT_THAT(owner.build(), FailsWith(Code::failed_precondition, "out of order"));
  EXPECT_THAT(writes, IsEmpty());
  balancer().attributes["deletion_protection.enabled"] = "true";
  EXPECT_THAT(owner.remove(), FailsWith(Code::failed_precondition, "Deletion protection"));
}

TEST(Ec2BalancerFaults, NoLostReplyMakesADuplicateOrALeak) {
  for (int lost = 1; lost <= 11; ++lost) {
    SCOPED_TRACE(lost);
    Account account;
    account.aws.behaviour() = {.lag = 10s, .page_size = 1};
    account.aws.config().load_balancers.own_security_group = true;
    account.reconfigure();
    account.write_to_lose = lost;
    ASSERT_THAT(account.owner.build(), IsOk());
    EXPECT_THAT(account.behind(80).targets, SizeIs(2));
    EXPECT_THAT(account.aws.inventory().target_groups, SizeIs(1));
    account.expect_removal_leaves_nothing();
    EXPECT_GE(account.writes.size(), 11);
  }
}

}  // namespace
}  // namespace davit::testing::nlb_tests
