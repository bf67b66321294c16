#include "scripted_aws.hpp"

namespace davit::testing {
namespace {

class Ec2Addresses : public ScriptedAws {
 protected:
  Ec2Addresses() {
    script["DescribeInstances"] = {instances(
        instance(vm, "running",
                 "<networkInterfaceSet><item><networkInterfaceId>eni-1</networkInterfaceId>"
                 "<privateIpAddress>10.0.0.1</privateIpAddress>"
                 "<status>in-use</status></item></networkInterfaceSet>"))};
    script["AllocateAddress"] = {
        success("AllocateAddress",
                "<publicIp>192.0.2.7</publicIp><allocationId>eipalloc-1</allocationId>")};
  }

  Result<Attachment> attach(const FloatingIpSpec& address = {}) {
    return sim.run(
        dynamic_cast<FloatingIps&>(*provider).attach_floating_ip({.id = vm}, address, mark));
  }

  OwnerMark mark{.cluster = "c1", .owner = "m1"};
};

TEST_F(Ec2Addresses, AnAddressThatCannotBeAttachedIsAllocatedOnceAndReleased) {
  script["AssociateAddress"] = {refusal(400, "InvalidAllocationID.NotFound"),
                                refusal(400, "Gateway.NotAttached", "no internet gateway")};
  EXPECT_THAT(attach(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  for (int reconcile = 0; reconcile < 20; ++reconcile) {
    EXPECT_THAT(attach(), FailsWith(Code::failed_precondition, "no internet gateway"));
  }
  EXPECT_THAT(sent["AllocateAddress"],
              ElementsAre(Sends({{"TagSpecification.1.ResourceType", "elastic-ip"},
                                 {"TagSpecification.1.Tag.2.Value", "m1"}})));
  EXPECT_THAT(sent["AssociateAddress"][0], Sends({{"AllowReassociation", "false"}}));

  script["ReleaseAddress"] = {refusal(400, "InvalidAllocationID.NotFound"),
                              success("ReleaseAddress", "")};
  const auto clean_up = [&] { return remove_by_mark(sim, provider, mark); };
  EXPECT_THAT(clean_up(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  EXPECT_THAT(clean_up(), IsOkAnd(Removal(Removed())));
}

TEST_F(Ec2Addresses, TheAttachedAddressIsUsedAndOnlyAMarkedOneIsReleased) {
  const auto address = [](int number, std::string_view more) {
    return fmt::format(
        "<item><publicIp>192.0.2.{0}</publicIp><allocationId>eipalloc-{0}</allocationId>{1}</item>",
        number, more);
  };
  const auto ours = tags({{"davit-cluster", "c1"}, {"davit-owner", "m1"}});
  script["DescribeAddresses"] = {success(
      "DescribeAddresses", "<addressesSet>" + address(1, ours) +
                               address(2, ours + "<networkInterfaceId>eni-1</networkInterfaceId>") +
                               address(3, "") + address(4, "<instanceId>i-0000000b</instanceId>") +
                               "</addressesSet>")};
  script["ReleaseAddress"] = {success("ReleaseAddress", "")};
  EXPECT_EQ(std::get<IpAddress>(attach().value()).to_string(), "192.0.2.2");
  EXPECT_THAT(attach({.address = "192.0.2.4"}), FailsWith(Code::failed_precondition, "i-0000000b"));
  const auto remove = [&](const char* allocation) {
    return sim.run(dynamic_cast<ConfirmedRemoval&>(*provider).remove_if_found(
        {.kind = ResourceKind::floating_ip, .id = allocation, .owner = mark, .scope = account}));
  };
  EXPECT_THAT(remove("eipalloc-1"), IsOkAnd(true));
  EXPECT_THAT(remove("eipalloc-3"), FailsWith(Code::not_mine));
  EXPECT_THAT(remove("eipalloc-5"), IsOkAnd(false));
  EXPECT_THAT(sent["ReleaseAddress"], ElementsAre(Sends({{"AllocationId", "eipalloc-1"}})));
  EXPECT_THAT(sent["AssociateAddress"], IsEmpty());
}

TEST_F(Ec2Addresses, AnElasticIpThatTheInstanceHasIsNeverDisplaced) {
  script["AssociateAddress"] = {success("AssociateAddress", "")};
  const auto theirs_leads_to = [&](std::string_view private_address) {
    script["DescribeAddresses"] = {
        success("DescribeAddresses",
                fmt::format("<addressesSet><item><publicIp>192.0.2.9</"
                            "publicIp><allocationId>eipalloc-9</allocationId>"
                            "<networkInterfaceId>eni-1"
                            "</networkInterfaceId><privateIpAddress>{}</privateIpAddress></item>"
                            "</addressesSet>",
                            private_address))};
  };
  theirs_leads_to("10.0.0.1");
  EXPECT_THAT(attach(), FailsWith(Code::failed_precondition, "192.0.2.9"));
  EXPECT_THAT(sent["AllocateAddress"], IsEmpty());
  theirs_leads_to("10.0.0.2");
  EXPECT_THAT(attach(), IsOkAnd(VariantWith<IpAddress>(::testing::_)));
}

TEST_F(Ec2Addresses, AnAddressForALocalZoneIsAllocatedAndReleasedInItsBorderGroup) {
  auto& body = script["DescribeInstances"].front()->body;
  body.insert(body.find("a</availabilityZone>"), "-bos-1");
  script["DescribeAvailabilityZones"] = {success(
      "DescribeAvailabilityZones",
      "<availabilityZoneInfo><item><networkBorderGroup>us-east-1-bos-1</networkBorderGroup></item>"
      "</availabilityZoneInfo>")};
  script["AssociateAddress"] = {success("AssociateAddress", "")};
  script["ReleaseAddress"] = {success("ReleaseAddress", "")};
  EXPECT_THAT(attach(), IsOkAnd(VariantWith<IpAddress>(::testing::_)));
  EXPECT_THAT(remove_by_mark(sim, provider, mark), IsOkAnd(Removal(Removed())));
  EXPECT_THAT(sent["DescribeAvailabilityZones"],
              ElementsAre(Sends({{"ZoneName.1", "us-east-1-bos-1a"}})));
  for (const auto* action : {"AllocateAddress", "ReleaseAddress"}) {
    EXPECT_THAT(sent[action], ElementsAre(Sends({{"NetworkBorderGroup", "us-east-1-bos-1"}})));
  }
}

TEST_F(Ec2Addresses, ACarrierAddressInAWavelengthZoneIsAttachedAndShown) {
  const std::string carrier = "<carrierIp>192.0.2.8</carrierIp>";
  const auto allocation = carrier + "<allocationId>eipalloc-1</allocationId>";
  script["AllocateAddress"] = {success("AllocateAddress", allocation)};
  script["AssociateAddress"] = {success("AssociateAddress", "")};
  const Attachment wanted = IpAddress::parse("192.0.2.8").value();
  EXPECT_THAT(attach(), IsOkAnd(wanted));

  // One that was allocated earlier, by Davit or by the user.
  script["DescribeAddresses"] = {
      success("DescribeAddresses", "<addressesSet><item>" + allocation +
                                       tags({{"davit-cluster", "c1"}, {"davit-owner", "m1"}}) +
                                       "</item></addressesSet>")};
  open();
  EXPECT_THAT(attach(), IsOkAnd(wanted));
  EXPECT_THAT(attach({.address = "192.0.2.8"}), IsOkAnd(wanted));
  EXPECT_THAT(sent["AllocateAddress"], SizeIs(1));

  auto& body = script["DescribeInstances"].front()->body;
  body.insert(body.find("<status>"), "<association>" + carrier + "</association>");
  const auto shown = InstanceNetworkStatus::of(std::get<InstanceStatus>(find_vm().value()), {});
  EXPECT_EQ(shown.value().primary(AddressType::external_ip).value().address, "192.0.2.8");
}

TEST_F(Ec2Addresses, ANewAddressWhoseTagsWereDroppedIsReleased) {
  const auto none = script["DescribeAddresses"].front();
  script["DescribeAddresses"] = {
      none, none,
      success("DescribeAddresses",
              "<addressesSet><item><allocationId>eipalloc-1</allocationId></item></addressesSet>")};
  script["ReleaseAddress"] = {success("ReleaseAddress", "")};
  EXPECT_THAT(attach(), FailsWith(Code::failed_precondition, "dropped the tags"));
  EXPECT_THAT(sent["ReleaseAddress"], ElementsAre(Sends({{"AllocationId", "eipalloc-1"}})));
  EXPECT_THAT(sent["AssociateAddress"], IsEmpty());
}

TEST_F(Ec2Addresses, AnUntaggedAddressThatSomeoneHasAttachedElsewhereStays) {
  const auto none = script["DescribeAddresses"].front();
  script["DescribeAddresses"] = {none, none, success("DescribeAddresses", R"(<addressesSet><item>
      <allocationId>eipalloc-1</allocationId><associationId>eipassoc-1</associationId>
      <networkInterfaceId>eni-users</networkInterfaceId></item></addressesSet>)")};
  EXPECT_THAT(attach(), FailsWith(Code::failed_precondition, "put to other use"));
  EXPECT_THAT(sent["DisassociateAddress"], IsEmpty());
  EXPECT_THAT(sent["ReleaseAddress"], IsEmpty());
}

TEST_F(Ec2Addresses, AnErrorSaysWhetherAnAddressMayExist) {
  for (const auto& [reply, unknown] : std::vector<std::pair<Result<http::Response>, bool>>{
           {refusal(400, "AddressLimitExceeded"), false},
           {fail(Code::unavailable, "reset"), true},
           {success("AllocateAddress", ""), true}}) {
    script["AllocateAddress"] = {reply};
    EXPECT_EQ(may_have_taken_effect(attach().error().code), unknown);
  }
}

TEST_F(Ec2Addresses, AProxysPageIsNeitherGoneNorInUse) {
  script["AssociateAddress"] = {success("AssociateAddress", "")};
  ASSERT_THAT(attach(), IsOk());
  for (const int status : {200, 400, 404, 409}) {
    script["ReleaseAddress"] = {http::Response{.status = status, .body = "<html>No</html>"}};
    EXPECT_THAT(remove_by_mark(sim, provider, mark),
                FailsWith(Code::bad_reply, "check the endpoint"));
  }
}

}  // namespace
}  // namespace davit::testing
