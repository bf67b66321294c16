#include <algorithm>

#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/routes.hpp>
#include <davit/ec2/provider.hpp>
#include <davit/testing/conformance.hpp>
#include <davit/testing/matchers.hpp>

#include "moto.hpp"
#include "support/files.hpp"
#include "support/removal.hpp"

namespace davit::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

/// The provider on moto, with one variable replaced.
ConformanceSubject::Factory on_moto(const std::string& variable = "",
                                    const std::string& value = "") {
  auto environment = Moto::shared().environment();
  if (!variable.empty()) environment.variables[variable] = value;
  return [environment](const Context& context) {
    return ec2::provider_entry().make({.context = context, .environment = environment});
  };
}

InstanceSpec two_interface_spec() {
  return {
      .image = "linux",
      .machine_type = "m5.large",
      .zone = "us-east-1b",
      .interfaces = {{.network = "main", .subnet = "front"}, {.network = "main", .subnet = "back"}},
      .security_groups = {"web"},
      .boot_volume = VolumeSpec{.size_gib = 20},
      .extra_volumes = {{.name = "data", .size_gib = 5}},
      .metadata = {{"team", "a b&c=d+é"}}};
}

TEST(Ec2Provider, Conforms) {
  auto& moto = Moto::shared();
  const auto before = moto.inventory();
  auto spec = two_interface_spec();
  ConformanceSubject subject{
      .make = on_moto(),
      .spec = spec,
      .real_time = true,
      .capabilities = ec2::provider_entry().capabilities,
      .outages = {on_moto("AWS_ENDPOINT_URL_EC2", moto.url() + "/moto-api/nothing"),
                  on_moto("AWS_SECRET_ACCESS_KEY", "wrong")},
      .name_ending = R"(2*?\[x)",
      .leftovers =
          [&](const std::string& /*prefix*/) {
            std::vector<std::string> added;
            std::ranges::set_difference(moto.inventory(), before, std::back_inserter(added));
            return added;
          },
      .load_balancer_options = {{"service.beta.kubernetes.io/aws-load-balancer-type", "nlb"},
                                {"service.beta.kubernetes.io/aws-load-balancer-internal", "true"}}};
  (subject.rejected_specs["image 'linu?'"] = spec).image = "linu?";
  (subject.rejected_specs["group 'w*'"] = spec).security_groups = {"w*"};
  (subject.rejected_specs["VPC 'ma*'"] = spec).interfaces = {{.network = "ma*"}};
  (subject.rejected_specs["more than one subnet"] = spec).interfaces = {{.network = "main"}};
  const std::string id = "i-0123456789abcdef0";
  for (const auto* start : {"aws:///us-east-1a/", "aws:////", "aws:///", "us-east-1a/", ""}) {
    subject.provider_ids[start + id] = subject.provider_ids[start + id + "/"] = id;
  }
  expect_conformance(subject);
}

TEST(Ec2Provider, KeepsRoutesInTheTableWithTheClustersTag) {
  auto& moto = Moto::shared();
  const auto vpcs =
      moto.call("DescribeVpcs", {{"Filter.1.Name", "is-default"}, {"Filter.1.Value.1", "true"}});
  const auto made = moto.call("CreateRouteTable",
                              {{"VpcId", vpcs.root()["vpcSet"]["item"]["vpcId"].text()},
                               {"TagSpecification.1.ResourceType", "route-table"},
                               {"TagSpecification.1.Tag.1.Key", "kubernetes.io/cluster/routed"},
                               {"TagSpecification.1.Tag.1.Value", "owned"}});
  const auto launched =
      moto.call("RunInstances", {{"ImageId", moto.image_id}, {"MinCount", "1"}, {"MaxCount", "1"}});
  const auto id = launched.root()["instancesSet"]["item"]["instanceId"].text();
  RealTimeLoop loop;
  TempDir files;
  const auto provider =
      ec2::provider_entry()
          .make({.context = loop.context(),
                 .config_file = files.write("cloud.conf", "[Global]\nKubernetesClusterID = routed"),
                 .environment = moto.environment()})
          .value();
  auto& routes = dynamic_cast<Routes&>(*provider);
  const InstanceIdentifier host{.provider = "aws", .id = id};
  const Route v4{.destination = Cidr::parse("10.244.1.0/24").value(), .instance = host};
  const Route v6{.destination = Cidr::parse("fd00:244::/64").value(), .instance = host};
  const auto all_succeed = IsOkAnd(::testing::Each(IsOk()));

  EXPECT_THAT(loop.run(routes.add_routes({v4, v6})), all_succeed);
  EXPECT_THAT(loop.run(routes.list_routes()),
              IsOkAnd(ElementsAre(RouteStatus{v4}, RouteStatus{v6})));
  moto.call("ModifyInstanceAttribute", {{"InstanceId", id}, {"SourceDestCheck.Value", "true"}});
  EXPECT_THAT(loop.run(routes.remove_routes({v6})), all_succeed);
  EXPECT_THAT(loop.run(routes.list_routes()), IsOkAnd(ElementsAre(RouteStatus{v4, true})));
  EXPECT_THAT(loop.run(routes.add_routes({v4})), all_succeed);
  EXPECT_THAT(loop.run(routes.list_routes()), IsOkAnd(ElementsAre(RouteStatus{v4})));

  moto.call("DeleteRouteTable",
            {{"RouteTableId", made.root()["routeTable"]["routeTableId"].text()}});
  moto.call("TerminateInstances", {{"InstanceId.1", id}});
}

TEST(Ec2Provider, PlacesEachInterfaceAndKeepsTheirOrder) {
  RealTimeLoop loop;
  const auto provider = on_moto()(loop.context()).value();
  Cloud cloud(loop.context(), provider);
  auto spec = two_interface_spec();
  spec.name = "placed";
  spec.image = Moto::shared().image_id;
  spec.interfaces[0] = {.network = "main", .address = "10.7.2.77"};
  const OwnerMark mark{.cluster = "test", .owner = "placed"};
  ASSERT_THAT(loop.run(provider->create(spec, mark)), IsOk());

  const auto found = loop.run(cloud.list({.owner = mark})).value().at(0);
  const auto network = InstanceNetworkStatus::of(found, {}).value();
  std::vector<std::string> internal;
  for (const auto& one : network.addresses()) {
    if (one.type == AddressType::internal_ip) internal.push_back(one.address);
  }
  EXPECT_THAT(internal, ElementsAre("10.7.2.77", StartsWith("10.7.1.")));
  const std::string short_name(short_name_of(found.fields().aliases.at(0)));
  EXPECT_THAT(loop.run(cloud.list({.short_name = short_name})), IsOkAnd(ElementsAre(found)));
  EXPECT_FALSE(found.fields().may_be_copy);
  EXPECT_THAT(loop.run(read_console(cloud, found.identifier())),
              IsOkAnd(::testing::HasSubstr("Linux version")));
  EXPECT_THAT(remove_by_mark(loop, provider, mark, spec.name), IsOkAnd(Removal(Removed())));
}

TEST(Ec2Provider, WorksUnderAnAssumedRoleAndUnderAWebIdentity) {
  auto& moto = Moto::shared();
  RealTimeLoop loop;
  TempDir files;
  const std::string role = "arn:aws:iam::123456789012:role/davit";
  const auto expect_works = [&](const ProviderSettings& settings) {
    Cloud cloud(loop.context(), ec2::provider_entry().make(settings).value());
    const auto findings = loop.run(cloud.diagnose());
    ASSERT_THAT(findings, IsOk());
    for (const auto& finding : *findings) {
      EXPECT_FALSE(finding.problem) << finding.detail;
      if (finding.subject != "identity") continue;
      EXPECT_THAT(finding.detail, StartsWith("arn:aws:sts::123456789012:assumed-role/davit/"));
    }
  };
  expect_works({.context = loop.context(),
                .config_file = files.write("cloud.conf", "[Global]\nRoleARN = " + role),
                .environment = moto.environment()});

  auto environment = moto.environment();
  environment.variables.erase("AWS_ACCESS_KEY_ID");
  environment.variables.erase("AWS_SECRET_ACCESS_KEY");
  environment.variables["AWS_ROLE_ARN"] = role;
  environment.variables["AWS_WEB_IDENTITY_TOKEN_FILE"] = files.write("token", "a.b.c");
  // Unlike STS, moto would ask for a signature on the request that presents the token.
  moto.skip_checks("1");
  expect_works({.context = loop.context(), .environment = environment});
}

TEST(Ec2Provider, ACheckNamesEachReferenceThatIsWrong) {
  RealTimeLoop loop;
  const auto provider = on_moto()(loop.context()).value();
  const auto check = [&](const InstanceSpec& spec, const FloatingIpSpec& address = {}) {
    return loop.run(dynamic_cast<SpecCheck&>(*provider).check_spec(spec, address));
  };
  auto good = two_interface_spec();
  good.name = "checked";
  good.key_pair = "checked";
  Moto::shared().call("CreateKeyPair", {{"KeyName", good.key_pair}, {"KeyType", "ed25519"}});
  EXPECT_THAT(check(good), IsOk());
  std::map<std::string, InstanceSpec> cases;
  cases["image 'ami-0000000a'"] = {
      .name = "a", .image = "ami-0000000a", .machine_type = "m5.large"};
  cases["zone 'us-east-1x'"] = {
      .name = "a", .image = "linux", .machine_type = "m5.large", .zone = "us-east-1x"};
  (cases["instance type 'm5.lager'"] = good).machine_type = "m5.lager";
  (cases["key pair 'lost'"] = good).key_pair = "lost";
  (cases["security group 'sg-0000000a'"] = good).security_groups = {"sg-0000000a"};
  (cases["volume type 'gp9'"] = good).boot_volume = VolumeSpec{.size_gib = 8, .type = "gp9"};
  for (const auto& [words, spec] : cases) {
    EXPECT_THAT(check(spec), FailsWith(Code::invalid_argument, words));
  }
  EXPECT_THAT(check(good, {.address = "192.0.2.1"}),
              FailsWith(Code::invalid_argument, "192.0.2.1"));
}

TEST(Ec2Provider, KnowsWhichNetworksExist) {
  RealTimeLoop loop;
  Cloud cloud(loop.context(), on_moto()(loop.context()).value());
  const auto subnets = Moto::shared().call("DescribeSubnets");
  const auto subnet = subnets.root()["subnetSet"]["item"];
  for (const std::string& network :
       {std::string("main"), subnet["vpcId"].text(), subnet["subnetId"].text()}) {
    EXPECT_THAT(loop.run(cloud.check_network(network)), IsOk());
  }
  for (const std::string network : {"mian", "vpc-0000000a", "subnet-0000000a"}) {
    EXPECT_THAT(loop.run(cloud.check_network(network)), FailsWith(Code::invalid_argument, network));
  }
}

TEST(Ec2Provider, LeavesTheElasticIpThatAnInstanceHas) {
  auto& moto = Moto::shared();
  RealTimeLoop loop;
  const auto provider = on_moto()(loop.context()).value();
  Cloud cloud(loop.context(), provider);
  auto spec = two_interface_spec();
  spec.name = "reachable";
  const OwnerMark mark{.cluster = "test", .owner = "reachable"};
  spec.interfaces.pop_back();
  const auto id =
      std::get<InstanceStatus>(loop.run(provider->create(spec, mark)).value()).identifier();
  const auto theirs = moto.call("AllocateAddress", {{"Domain", "vpc"}});
  const auto allocation = theirs.root()["allocationId"].text();
  moto.call("AssociateAddress", {{"AllocationId", allocation}, {"InstanceId", id.id}});

  EXPECT_THAT(loop.run(dynamic_cast<FloatingIps&>(*provider).attach_floating_ip(id, {}, mark)),
              FailsWith(Code::failed_precondition, theirs.root()["publicIp"].text()));
  EXPECT_THAT(remove_by_mark(loop, provider, mark, spec.name), IsOkAnd(Removal(Removed())));
  moto.call("ReleaseAddress", {{"AllocationId", allocation}});
}

}  // namespace
}  // namespace davit::testing
