#include <functional>

#include <gmock/gmock.h>

#include <davit/testing/fake_ec2.hpp>
#include <davit/testing/simulation.hpp>

#include "moto.hpp"

// The same exchanges on moto and on FakeEc2, which the simulation trusts.
namespace davit::testing {
namespace {

class Ec2Contract : public ::testing::TestWithParam<std::string> {
 protected:
  ec2::xml::Document call(const std::string& action, const http::Query& parameters) {
    if (GetParam() == "moto") return Moto::shared().call(action, parameters);
    return ec2::xml::Document::parse(fake_.call(action, parameters)).value();
  }

  void expect_refusal(const std::string& action, const http::Query& parameters,
                      const std::string& code) {
    EXPECT_THAT([&] { call(action, parameters); },
                ::testing::ThrowsMessage<std::exception>(::testing::HasSubstr(code)));
  }

  /// Gives the tag "contract" to what the request makes of these types.
  static http::Query tagged(http::Query parameters, const std::vector<std::string>& types) {
    for (int number = 0; const auto& type : types) {
      const auto prefix = fmt::format("TagSpecification.{}.", ++number);
      parameters.insert(parameters.end(), {{prefix + "ResourceType", type},
                                           {prefix + "Tag.1.Key", "contract"},
                                           {prefix + "Tag.1.Value", "a&b"}});
    }
    return parameters;
  }

  const http::Query by_tag_{{"Filter.1.Name", "tag:contract"}, {"Filter.1.Value.1", "a?b"}};

 private:
  Simulation loop_;
  FakeEc2 fake_{loop_.context()};
};

TEST_P(Ec2Contract, AnInstanceTakesItsVolumeAndLeavesItsAddress) {
  const auto images =
      call("DescribeImages", {{"Filter.1.Name", "name"}, {"Filter.1.Value.1", "linux"}});
  const auto launched = call(
      "RunInstances", tagged({{"ImageId", images.root()["imagesSet"]["item"]["imageId"].text()},
                              {"MinCount", "1"},
                              {"MaxCount", "1"},
                              {"InstanceType", "m5.large"}},
                             {"instance", "volume"}));
  const auto instance = launched.root()["instancesSet"]["item"];
  const auto id = instance["instanceId"].text();
  EXPECT_EQ(instance["instanceState"]["name"].text(), "pending");
  EXPECT_EQ(instance["tagSet"]["item"]["value"].text(), "a&b");

  const auto volumes = call("DescribeVolumes", by_tag_);
  const auto volume = volumes.root()["volumeSet"]["item"];
  EXPECT_EQ(volume["attachmentSet"]["item"]["instanceId"].text(), id);
  expect_refusal("DeleteVolume", {{"VolumeId", volume["volumeId"].text()}}, "VolumeInUse");

  const auto allocation = call("AllocateAddress", tagged({{"Domain", "vpc"}}, {"elastic-ip"}))
                              .root()["allocationId"]
                              .text();
  call("AssociateAddress", {{"AllocationId", allocation}, {"InstanceId", id}});
  const auto addresses = call("DescribeAddresses", by_tag_);
  const auto address = addresses.root()["addressesSet"]["item"];
  EXPECT_EQ(address["instanceId"].text(), id);
  call("DisassociateAddress", {{"AssociationId", address["associationId"].text()}});

  call("TerminateInstances", {{"InstanceId.1", id}});
  call("TerminateInstances", {{"InstanceId.1", id}});
  const auto ended = call("DescribeInstances", {{"InstanceId.1", id}});
  const auto reservation = ended.root()["reservationSet"]["item"];
  EXPECT_EQ(reservation["instancesSet"]["item"]["instanceState"]["name"].text(), "terminated");
  EXPECT_TRUE(call("DescribeVolumes", by_tag_).root()["volumeSet"].items().empty());
  call("ReleaseAddress", {{"AllocationId", allocation}});
  expect_refusal("ReleaseAddress", {{"AllocationId", allocation}}, "InvalidAllocationID.NotFound");
}

TEST_P(Ec2Contract, AnUnknownIdFailsARequestButNotAFilter) {
  const std::string id = "i-0123456789abcdef0";
  expect_refusal("DescribeInstances", {{"InstanceId.1", id}}, "InvalidInstanceID.NotFound");
  expect_refusal("TerminateInstances", {{"InstanceId.1", id}}, "InvalidInstanceID.NotFound");
  expect_refusal("DeleteVolume", {{"VolumeId", "vol-0000000a"}}, "InvalidVolume.NotFound");
  const auto listed =
      call("DescribeInstances", {{"Filter.1.Name", "instance-id"}, {"Filter.1.Value.1", id}});
  EXPECT_TRUE(listed.root()["reservationSet"].exists());
  EXPECT_TRUE(listed.root()["reservationSet"].items().empty());
}

TEST_P(Ec2Contract, AGroupHasEachNameAndRuleOnce) {
  const http::Query creation{{"GroupName", "contract"}, {"GroupDescription", "contract"}};
  const auto id = call("CreateSecurityGroup", creation).root()["groupId"].text();
  expect_refusal("CreateSecurityGroup", creation, "InvalidGroup.Duplicate");
  const http::Query rule{{"GroupId", id},
                         {"IpPermissions.1.IpProtocol", "tcp"},
                         {"IpPermissions.1.FromPort", "22"},
                         {"IpPermissions.1.ToPort", "22"},
                         {"IpPermissions.1.Groups.1.GroupId", id}};
  call("AuthorizeSecurityGroupIngress", rule);
  expect_refusal("AuthorizeSecurityGroupIngress", rule, "InvalidPermission.Duplicate");

  const auto groups = call("DescribeSecurityGroups", {{"GroupId.1", id}});
  const auto group = groups.root()["securityGroupInfo"]["item"];
  EXPECT_EQ(group["ipPermissions"]["item"]["groups"]["item"]["groupId"].text(), id);
  EXPECT_EQ(group["ipPermissionsEgress"]["item"]["ipRanges"]["item"]["cidrIp"].text(), "0.0.0.0/0");

  call("RevokeSecurityGroupIngress", rule);
  expect_refusal("RevokeSecurityGroupIngress", rule, "InvalidPermission.NotFound");
  call("DeleteSecurityGroup", {{"GroupId", id}});
  expect_refusal("DescribeSecurityGroups", {{"GroupId.1", id}}, "InvalidGroup.NotFound");
}

INSTANTIATE_TEST_SUITE_P(, Ec2Contract, ::testing::Values("fake", "moto"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace davit::testing
