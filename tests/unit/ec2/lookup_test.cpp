#include <davit/core/file.hpp>

#include "scripted_aws.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

using Ec2Lookup = ScriptedAws;

TEST_F(Ec2Lookup, OnlyEc2sOwnWordMeansAbsent) {
  for (const auto& reply : {refusal(400, "InvalidInstanceID.NotFound"), instances(""),
                            instances(instance(vm, "terminated"))}) {
    script["DescribeInstances"] = {reply};
    EXPECT_THAT(find_vm(), IsOkAnd(Lookup(Absent{account}))) << reply.body;
  }
  EXPECT_THAT(sent["DescribeInstances"][0],
              Sends({{"InstanceId.1", vm}, {"Version", "2016-11-15"}}));
}

TEST_F(Ec2Lookup, AnyDoubtIsAnError) {
  const std::vector<std::pair<http::Response, Code>> cases{
      {{.status = 404, .body = "<html>InvalidInstanceID.NotFound</html>"}, Code::bad_reply},
      {{.status = 400}, Code::bad_reply},
      {{.status = 302}, Code::bad_reply},
      {{.status = 200, .body = "<html>Sign in</html>"}, Code::bad_reply},
      {{.status = 200}, Code::bad_reply},
      {{.status = 200, .body = instances("").body.substr(0, 60)}, Code::bad_reply},
      {success("DescribeInstances", ""), Code::bad_reply},
      {success("DescribeInstances", "<reservationSet><item/></reservationSet>"), Code::bad_reply},
      {instances("", "more"), Code::bad_reply},
      {instances(instance("i-0000000b", "terminated")), Code::bad_reply},
      {instances(instance(vm, "")), Code::bad_reply},
      {refusal(500, "InvalidInstanceID.NotFound"), Code::unavailable},
      {refusal(400, "InvalidInstanceID.Malformed"), Code::invalid_argument},
      {refusal(503, "RequestLimitExceeded"), Code::throttled},
      {refusal(503, "EC2ThrottledException"), Code::throttled},
      {refusal(400, "BandwidthLimitExceeded"), Code::throttled},
      {refusal(400, "PriorRequestNotComplete"), Code::throttled},
      {refusal(429, "NewlyInvented"), Code::throttled},
      {refusal(400, "RequestTimeout"), Code::unavailable},
      {refusal(403, "RegionDisabledException"), Code::permission_denied},
      {refusal(403, "UnauthorizedOperation"), Code::permission_denied},
      {refusal(401, "AuthFailure"), Code::unauthenticated},
      {{.status = 502}, Code::unavailable},
  };
  for (const auto& [reply, code] : cases) {
    script["DescribeInstances"] = {reply};
    EXPECT_THAT(find_vm(), FailsWith(code)) << reply.status << reply.body;
  }
}

TEST_F(Ec2Lookup, AnotherRegionAccountOrKindIsNotMineAndIsNeverAskedFor) {
  auto of_another_account = id("aws:///us-east-1a/i-0000000a");
  of_another_account.scope = Scope{.region = "us-east-1", .project = "222"};
  for (const auto& foreign :
       {id("aws:///us-west-2a/i-0000000a"), id("aws:///us-east-10a/i-0000000a"),
        id("aws:///us-east-1a/0123/fargate-ip-10-0-0-1"), id("aws:///us-east-1a/i-*"),
        id("gce:///i-0000000a"), of_another_account}) {
    EXPECT_THAT(sim.run(provider->find(foreign)), IsOkAnd(VariantWith<NotMine>(::testing::_)));
    EXPECT_THAT(sim.run(provider->destroy(foreign)), FailsWith(Code::not_mine));
  }
  EXPECT_THAT(sent, IsEmpty());
  for (const std::string start : {"aws:///us-east-1a/", "aws://us-east-1b/", "aws:///", "aws:////",
                                  "aws:///us-east-1-bos-1a/"}) {
    EXPECT_THAT(sim.run(provider->find(id(start + vm))), IsOkAnd(Lookup(Absent{account})));
  }
}

TEST_F(Ec2Lookup, ReadsEveryProviderIdThatUpstreamReads) {
  script["DescribeInstances"] = {instances(instance(vm, "running"))};
  for (const std::string start : {"", "/", "us-east-1a/", "/us-east-1a/", "aws:///", "aws:////",
                                  "aws:///us-east-1a/", "aws://us-east-1a/", "aws:///us-east-1/"}) {
    for (const std::string end : {"", "/"}) {
      const auto text = fmt::format("{}{}{}", start, vm, end);
      const auto read = cloud.read_provider_id(text);
      ASSERT_THAT(read, IsOk()) << text;
      EXPECT_EQ(read->provider_id(), text);
      EXPECT_THAT(sim.run(cloud.find(*read)), IsOkAnd(VariantWith<InstanceStatus>(::testing::_)))
          << text;
    }
  }
}

TEST_F(Ec2Lookup, AFailedLaunchShowsItsReason) {
  const std::string cause = "Client.VolumeLimitExceeded: Volume limit exceeded";
  const auto reason = "<stateReason><code>Client.VolumeLimitExceeded</code><message>" + cause +
                      "</message></stateReason>";
  script["DescribeInstances"] = {instances(instance(vm, "shutting-down", reason)),
                                 instances(instance(vm, "terminated", reason))};
  EXPECT_EQ(std::get<InstanceStatus>(find_vm().value()).fields().fault, cause);
  const auto lookup = sim.run(cloud.find({.id = vm}));
  ASSERT_THAT(lookup, IsOkAnd(Lookup(Absent{account})));
  EXPECT_EQ(std::get<Absent>(*lookup).reason, cause);
}

TEST_F(Ec2Lookup, ANodeGetsTheIpv6AddressThatItAsksForOrHasAlready) {
  script["DescribeInstances"] = {instances(instance(vm, "running", R"(<networkInterfaceSet><item>
      <status>in-use</status><privateIpAddress>10.0.1.9</privateIpAddress>
      <ipv6AddressesSet><item><ipv6Address>2001:db8::b</ipv6Address></item>
        <item><ipv6Address>2001:db8::a</ipv6Address></item></ipv6AddressesSet>
    </item></networkInterfaceSet>)"))};
  const auto shown = [&](const AddressPreference& preference) -> Result<std::string> {
    open();
    DAVIT_TRY(const auto network,
              InstanceNetworkStatus::of(std::get<InstanceStatus>(find_vm().value()), preference));
    std::string text;
    for (const auto& one : network.addresses()) text += one.address + " ";
    return text;
  };
  const std::vector both{IpAddress::parse("10.0.1.9").value(),
                         IpAddress::parse("2001:db8::b").value()};
  EXPECT_THAT(shown({}), IsOkAnd("10.0.1.9 "));
  EXPECT_THAT(shown({.provided = both}), IsOkAnd("10.0.1.9 2001:db8::b "));
  config.only_ip_families = true;
  EXPECT_THAT(shown({.provided = both}), FailsWith(Code::failed_precondition, "NodeIPFamilies"));
  config.ip_families = ec2::IpFamilies::ipv4_then_ipv6;
  EXPECT_THAT(shown({}), IsOkAnd("10.0.1.9 2001:db8::a "));
  EXPECT_THAT(shown({.current = {{.address = "10.0.1.9"}, {.address = "2001:db8::b"}}}),
              IsOkAnd("10.0.1.9 2001:db8::b "));
}

TEST_F(Ec2Lookup, AShortNameIsSoughtWithinTheCluster) {
  const std::string name = "<privateDnsName>ip-10-0-0-1.ec2.internal</privateDnsName>";
  script["DescribeInstances"] = {
      instances(instance(vm, "running", name + tags({{"kubernetes.io/cluster/blue", "owned"}})) +
                instance("i-0000000b", "running", name))};
  config.cluster_id = "blue";
  open();
  const auto found = sim.run(cloud.list({.short_name = "IP-10-0-0-1"})).value();
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].identifier().id, vm);
  EXPECT_THAT(sent["DescribeInstances"].front(), Sends({{"Filter.1.Value.1", "ip-10-0-0-1.*"}}));
}

TEST_F(Ec2Lookup, AShortNameThatIsOnlyOutsideTheClusterNamesTheMissingTag) {
  script["DescribeInstances"] = {instances(
      instance(vm, "running", "<privateDnsName>ip-10-0-0-1.ec2.internal</privateDnsName>"))};
  config.cluster_id = "blue";
  open();
  EXPECT_THAT(sim.run(cloud.list({.short_name = "ip-10-0-0-1"})),
              FailsWith(Code::not_found, "lacks the tag kubernetes.io/cluster/blue"));
}

TEST_F(Ec2Lookup, HalfAMarkListsAllThatBearIt) {
  script["DescribeInstances"] = {
      instances(instance(vm, "running", tags({{"davit-cluster", "farm"}, {"davit-owner", "m1"}})) +
                instance("i-0000000b", "running"))};
  EXPECT_THAT(sim.run(cloud.list({.owner = OwnerMark{.cluster = "farm"}})), IsOkAnd(SizeIs(1)));
}

TEST_F(Ec2Lookup, OnlyStoppedCountsAsStopped) {
  const std::map<std::string, InstanceState> states{
      {"pending", InstanceState::pending},        {"running", InstanceState::running},
      {"stopping", InstanceState::other},         {"stopped", InstanceState::stopped},
      {"shutting-down", InstanceState::deleting}, {"dreaming", InstanceState::other}};
  for (const auto& [name, state] : states) {
    script["DescribeInstances"] = {instances(instance(vm, name))};
    EXPECT_EQ(std::get<InstanceStatus>(find_vm().value()).state(), state) << name;
  }
}

TEST_F(Ec2Lookup, OrdersAddressesByDeviceWithThePrimaryFirst) {
  script["DescribeInstances"] = {instances(instance(vm, "running", R"(
    <privateDnsName>inner</privateDnsName><dnsName>outer</dnsName><ipAddress>192.0.2.1</ipAddress>
    <networkInterfaceSet>
      <item><status>in-use</status><attachment><deviceIndex>10</deviceIndex></attachment>
        <privateIpAddress>10.0.0.1</privateIpAddress></item>
      <item><status>detaching</status><privateIpAddress>10.0.0.2</privateIpAddress></item>
      <item><status>in-use</status><attachment><deviceIndex>2</deviceIndex></attachment>
        <privateIpAddress>10.0.1.9</privateIpAddress>
        <privateIpAddressesSet><item><privateIpAddress>10.0.1.3</privateIpAddress></item>
          <item><privateIpAddress>10.0.1.9</privateIpAddress></item></privateIpAddressesSet>
        <ipv6AddressesSet><item><ipv6Address>2001:db8::b</ipv6Address></item>
          <item><ipv6Address>2001:db8::a</ipv6Address></item></ipv6AddressesSet></item>
    </networkInterfaceSet>)"))};
  const auto addresses = [&](ec2::IpFamilies families) {
    config.ip_families = families;
    open();
    const auto network = InstanceNetworkStatus::of(std::get<InstanceStatus>(find_vm().value()),
                                                   provider->address_preference());
    std::string text;
    for (const auto& one : network.value().addresses()) {
      text += fmt::format("{}={} ", to_string(one.type), one.address);
    }
    return text;
  };
  const std::string v4 =
      "InternalIP=10.0.1.9 InternalIP=10.0.1.3 InternalIP=10.0.0.1 ExternalIP=192.0.2.1 "
      "InternalDNS=inner Hostname=inner ExternalDNS=outer ";
  EXPECT_EQ(addresses(ec2::IpFamilies::ipv4), v4);
  EXPECT_EQ(addresses(ec2::IpFamilies::ipv6), "InternalIP=2001:db8::a ");
  EXPECT_EQ(addresses(ec2::IpFamilies::ipv6_then_ipv4), "InternalIP=2001:db8::a " + v4);
}

TEST_F(Ec2Lookup, ReadsAReplyRecordedFromEc2) {
  const auto file =
      reference_data("public/botocore/response_parsing/xml/responses/ec2-describe-instances.xml");
  if (!file) GTEST_SKIP() << "the reference data is absent";
  script["DescribeInstances"] = {http::Response{.body = read_file(*file).value()}};
  const auto listed = sim.run(provider->list({})).value();
  ASSERT_THAT(listed, SizeIs(2));
  EXPECT_EQ(listed[0].identifier().provider_id(), "aws:///us-west-2b/i-78f1b94a");
  EXPECT_EQ(listed[0].fields().machine_type, "m1.medium");
  EXPECT_EQ(listed[0].fields().addresses.at(0).address, "10.253.17.74");
  EXPECT_EQ(listed[0].fields().created, parse_timestamp("2013-03-12T01:55:59Z"));
  EXPECT_EQ(listed[1].state(), InstanceState::stopped);
}

TEST_F(Ec2Lookup, AListHasEveryPageOrFails) {
  const auto first = instances(instance(vm, "running"), "a+b=");
  script["DescribeInstances"] = {first, instances("", "2"),
                                 instances(instance("i-0000000b", "running"))};
  EXPECT_THAT(sim.run(provider->list({})), IsOkAnd(SizeIs(2)));
  EXPECT_THAT(sent["DescribeInstances"][1], Sends({{"NextToken", "a+b="}}));
  script["DescribeInstances"] = {first, refusal(500, "InternalError")};
  EXPECT_THAT(sim.run(provider->list({})), FailsWith(Code::unavailable));
  script["DescribeInstances"] = {first};
  EXPECT_THAT(sim.run(provider->list({})), FailsWith(Code::bad_reply, "never end"));
}

TEST_F(Ec2Lookup, WildcardsInANameStayText) {
  script["DescribeInstances"] = {
      instances(instance(vm, "running", tags({{"Name", "db-12"}})) +
                instance("i-0000000b", "running", tags({{"Name", "DB-1*"}})))};
  const auto found = sim.run(provider->list({.name = "db-1*"})).value();
  ASSERT_THAT(found, SizeIs(1));
  EXPECT_EQ(found[0].name(), "DB-1*");
  EXPECT_THAT(
      sent["DescribeInstances"],
      ElementsAre(Sends({{"Filter.1.Name", "tag:Name"}, {"Filter.1.Value.1", R"(??-1?)"}})));
}

TEST_F(Ec2Lookup, FindsANodeByIdOrByPrivateNameWithinTheCluster) {
  const std::string name = "<privateDnsName>ip-10-0-0-1.ec2.internal</privateDnsName>";
  script["DescribeInstances"] = {instances(
      instance(vm, "running", name + tags({{"kubernetes.io/cluster/blue", "owned"}})) +
      instance("i-0000000b", "running", name) + instance("i-0000000c", "terminated", name))};
  EXPECT_THAT(sim.run(cloud.find_by_name("ip-10-0-0-1.ec2.internal")), FailsWith(Code::ambiguous));
  config.cluster_id = "blue";
  open();
  const auto id_of = [&](std::string node) {
    const auto found = sim.run(cloud.find_by_name(std::move(node))).value();
    return found ? found->identifier().id : "";
  };
  EXPECT_EQ(id_of("ip-10-0-0-1.ec2.internal"), vm);
  EXPECT_EQ(id_of("i-0000000b.corp.example"), "i-0000000b");
  EXPECT_EQ(id_of("i-0000000c"), "");
}

Task<void> expect_present(Cloud cloud, InstanceIdentifier id) {
  DAVIT_CO_TRY(const auto lookup, co_await cloud.find(std::move(id)));
  EXPECT_TRUE(std::holds_alternative<InstanceStatus>(lookup));
  co_return ok();
}

TEST_F(Ec2Lookup, AThousandLookupsTakeFiveRequestsAndSurviveThrottling) {
  script["DescribeInstances"] = {refusal(503, "RequestLimitExceeded")};
  std::vector<Task<void>> lookups;
  std::string page;
  for (int number = 1; number <= 1000; ++number) {
    const auto one = fmt::format("i-{:08x}", number);
    lookups.push_back(expect_present(cloud, {.id = one}));
    page += instance(one, "running");
    if (number % 200 == 0)
      script["DescribeInstances"].emplace_back(instances(std::exchange(page, "")));
  }
  EXPECT_THAT(sim.run(run_all(std::move(lookups))), IsOk());
  ASSERT_THAT(sent["DescribeInstances"], SizeIs(6));
  EXPECT_THAT(sent["DescribeInstances"][5],
              Sends({{"Filter.1.Name", "instance-id"}, {"Filter.1.Value.200", "i-000003e8"}}));
}

}  // namespace
}  // namespace davit::testing
