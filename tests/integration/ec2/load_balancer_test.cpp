#include <davit/ec2/provider.hpp>
#include <davit/testing/matchers.hpp>

#include "moto.hpp"
#include "support/balancer_owner.hpp"

namespace davit::testing {
namespace {

TEST(Ec2Provider, BuildsAPublicBalancerWithTlsAndSourceRangesAndRemovesIt) {
  using ::testing::IsEmpty;
  auto& moto = Moto::shared();
  const auto subnets =
      moto.call("DescribeSubnets", {{"Filter.1.Name", "tag:Name"}, {"Filter.1.Value.1", "back"}});
  const auto subnet = subnets.root()["subnetSet"]["item"];
  const auto gateway =
      moto.call("CreateInternetGateway").root()["internetGateway"]["internetGatewayId"].text();
  const auto table = moto.call("CreateRouteTable", {{"VpcId", subnet["vpcId"].text()}})
                         .root()["routeTable"]["routeTableId"]
                         .text();
  moto.call(
      "CreateRoute",
      {{"RouteTableId", table}, {"DestinationCidrBlock", "0.0.0.0/0"}, {"GatewayId", gateway}});
  moto.call("AssociateRouteTable",
            {{"RouteTableId", table}, {"SubnetId", subnet["subnetId"].text()}});
  const auto before = moto.inventory();

  RealTimeLoop loop;
  const auto provider = ec2::provider_entry()
                            .make({.context = loop.context(), .environment = moto.environment()})
                            .value();
  const InstanceSpec node{.name = "node",
                          .image = "linux",
                          .machine_type = "m5.large",
                          .interfaces = {{.network = "main", .subnet = "front"}},
                          .security_groups = {"web"}};
  const auto id = std::get<InstanceStatus>(loop.run(provider->create(node, {"c1", "node"})).value())
                      .identifier();
  BalancerOwner owner(loop, provider);
  owner.spec.members = {{"node", id}};
  owner.spec.health_check_port = 32000;
  if (const auto range = Cidr::parse("192.0.2.0/24")) owner.spec.source_ranges = {*range};
  for (const auto& [key, value] :
       http::Query{{"type", "nlb"},
                   {"ssl-cert", "arn:aws:iam::123456789012:server-certificate/web"},
                   {"cross-zone-load-balancing-enabled", "true"},
                   {"additional-resource-tags", "team=shop"},
                   {"target-group-attributes", "preserve_client_ip.enabled=false"}}) {
    owner.spec.options["service.beta.kubernetes.io/aws-load-balancer-" + key] = value;
  }
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(owner.warnings, IsEmpty());

  const auto elb = [&](const std::string& action, const http::Query& parameters) {
    return moto.call(action, parameters, "elasticloadbalancing");
  };
  const auto balancers = elb("DescribeLoadBalancers", {});
  const auto balancer = balancers.root()["DescribeLoadBalancersResult"]["LoadBalancers"]["member"];
  EXPECT_EQ(balancer["DNSName"].text(), owner.spec.published.at(0));
  EXPECT_EQ(balancer["AvailabilityZones"]["member"]["SubnetId"].text(), subnet["subnetId"].text());
  const auto listeners =
      elb("DescribeListeners", {{"LoadBalancerArn", balancer["LoadBalancerArn"].text()}});
  const auto listener = listeners.root()["DescribeListenersResult"]["Listeners"]["member"];
  EXPECT_EQ(listener["Protocol"].text(), "TLS");
  const auto health =
      elb("DescribeTargetHealth",
          {{"TargetGroupArn", listener["DefaultActions"]["member"]["TargetGroupArn"].text()}});
  EXPECT_EQ(health
                .root()["DescribeTargetHealthResult"]["TargetHealthDescriptions"]["member"]
                       ["Target"]["Id"]
                .text(),
            id.id);
  const auto sources_of = [&](const std::string& filter, const std::string& value) {
    const auto groups = moto.call("DescribeSecurityGroups",
                                  {{"Filter.1.Name", filter}, {"Filter.1.Value.1", value}});
    std::set<std::string> sources;
    for (const auto rule : groups.root()["securityGroupInfo"]["item"]["ipPermissions"].items()) {
      for (const auto range : rule["ipRanges"].items()) {
        sources.insert(rule["toPort"].text() + " " + range["cidrIp"].text());
      }
    }
    return sources;
  };
  EXPECT_THAT(sources_of("group-id", balancer["SecurityGroups"]["member"].text()),
              ::testing::ElementsAre("4 192.0.2.0/24", "80 192.0.2.0/24"));
  EXPECT_THAT(sources_of("group-name", "web"),
              ::testing::IsSupersetOf({"30080 10.7.1.0/24", "32000 10.7.1.0/24"}));

  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(sources_of("group-name", "web"), IsEmpty());
  ASSERT_THAT(loop.run(provider->destroy(id)), IsOk());
  EXPECT_EQ(moto.inventory(), before);
}

}  // namespace
}  // namespace davit::testing
