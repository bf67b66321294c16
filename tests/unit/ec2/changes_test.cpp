#include "scripted_aws.hpp"

namespace davit::testing {
namespace {

class Ec2Changes : public ScriptedAws {
 protected:
  Ec2Changes() { script["RunInstances"] = {launched("pending")}; }

  static http::Response launched(std::string_view state) {
    return success("RunInstances", "<instancesSet>" + instance(vm, state) + "</instancesSet>");
  }

  void script_address_allocation() {
    script["DescribeInstances"] = {instances(
        instance(vm, "running",
                 "<networkInterfaceSet><item><networkInterfaceId>eni-1</networkInterfaceId>"
                 "<privateIpAddress>10.0.0.1</privateIpAddress>"
                 "<status>in-use</status></item></networkInterfaceSet>"))};
    script["AllocateAddress"] = {
        success("AllocateAddress",
                "<publicIp>192.0.2.7</publicIp><allocationId>eipalloc-1</allocationId>")};
  }

  Result<Creation> create() { return sim.run(provider->create(spec, mark)); }
  Result<Attachment> attach(const FloatingIpSpec& address = {}) {
    return sim.run(cloud.attach_floating_ip({.id = vm}, address, {.mark = mark}));
  }
  std::string token(std::size_t request) { return sent["RunInstances"].at(request)["ClientToken"]; }

  InstanceSpec spec{.name = "a&b=c", .image = "ami-0000000a", .machine_type = "t3.micro"};
  OwnerMark mark{.cluster = "c1", .owner = "m1"};
};

TEST_F(Ec2Changes, OneRequestCarriesTheSpecTheMarkAndAToken) {
  script["DescribeImages"] = {success("DescribeImages", R"(<imagesSet><item>
      <imageId>ami-0000000a</imageId><name>linux</name><rootDeviceName>/dev/xvda</rootDeviceName>
      <blockDeviceMapping><item><deviceName>/dev/xvdf</deviceName></item></blockDeviceMapping>
      </item><item><imageId>ami-0000000b</imageId><name>linux2</name></item></imagesSet>)")};
  spec.image = "linux";
  spec.zone = "us-east-1a";
  spec.key_pair = "mine";
  spec.placement_group = "close";
  spec.security_groups = {"web", "sg-0000000a"};
  spec.user_data = Secret("hello");
  spec.boot_volume = VolumeSpec{.size_gib = 20, .type = "gp3"};
  spec.extra_volumes = {{.name = "data", .size_gib = 5}};
  spec.metadata = {{"team", ""}};
  spec.options = {{"iam_instance_profile", "nodes"}};
  EXPECT_EQ(std::get<InstanceStatus>(create().value()).fields().owner, mark);
  EXPECT_THAT(sent["DescribeImages"], ElementsAre(Sends({{"Owner.1", "self"}})));
  EXPECT_THAT(sent["RunInstances"],
              ElementsAre(Sends({{"MinCount", "1"},
                                 {"MaxCount", "1"},
                                 {"ImageId", "ami-0000000a"},
                                 {"InstanceType", "t3.micro"},
                                 {"Placement.AvailabilityZone", "us-east-1a"},
                                 {"Placement.GroupName", "close"},
                                 {"KeyName", "mine"},
                                 {"SecurityGroup.1", "web"},
                                 {"SecurityGroupId.1", "sg-0000000a"},
                                 {"UserData", "aGVsbG8="},
                                 {"IamInstanceProfile.Name", "nodes"},
                                 {"BlockDeviceMapping.1.DeviceName", "/dev/xvda"},
                                 {"BlockDeviceMapping.1.Ebs.VolumeType", "gp3"},
                                 {"BlockDeviceMapping.2.DeviceName", "/dev/sdg"},
                                 {"BlockDeviceMapping.2.Ebs.DeleteOnTermination", "true"},
                                 {"TagSpecification.1.ResourceType", "instance"},
                                 {"TagSpecification.1.Tag.1.Value", "a&b=c"},
                                 {"TagSpecification.1.Tag.3.Key", "davit-owner"},
                                 {"TagSpecification.1.Tag.3.Value", "m1"},
                                 {"TagSpecification.1.Tag.4.Value", ""},
                                 {"TagSpecification.2.ResourceType", "volume"}})));
  // It must stay as it is, or a repeat after an upgrade would launch a second instance.
  EXPECT_EQ(token(0), "5d5d99a284af17a045a7e852bbea1867a170c6a412546a01d7db46d4270b42e2");
}

TEST_F(Ec2Changes, ALostReplyIsRepeatedWithTheSameTokenEvenAfterARestart) {
  script["RunInstances"] = {fail(Code::unavailable, "reset"), launched("pending")};
  EXPECT_THAT(create(), FailsWith(Code::unavailable));
  open();
  EXPECT_THAT(create(), IsOk());
  EXPECT_EQ(sent["RunInstances"][0], sent["RunInstances"][1]);
  mark.owner = "m2";
  EXPECT_THAT(create(), IsOk());
  EXPECT_NE(token(1), token(2));
}

TEST_F(Ec2Changes, AMarkWhoseInstanceHasEndedMovesOnToItsNextToken) {
  script["RunInstances"] = {refusal(400, "IdempotentInstanceTerminated"), launched("terminated"),
                            refusal(400, "IdempotentParameterMismatch"), launched("pending")};
  script["DescribeInstances"] = {instances(instance(vm, "terminated"))};
  EXPECT_EQ(std::get<InstanceStatus>(create().value()).state(), InstanceState::pending);
  EXPECT_THAT(std::set({token(0), token(1), token(2), token(3)}), SizeIs(4));
}

TEST_F(Ec2Changes, ARepeatWithOtherParametersWaitsForTheFirstInstanceToShow) {
  script["RunInstances"] = {refusal(400, "IdempotentParameterMismatch")};
  EXPECT_THAT(create(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  EXPECT_THAT(sent["DescribeInstances"].back(),
              Sends({{"Filter.1.Name", "client-token"}, {"Filter.1.Value.1", token(0)}}));
  script["DescribeInstances"] = {instances(""), instances(instance(vm, "pending"))};
  EXPECT_EQ(std::get<InstanceStatus>(create().value()).identifier().id, vm);
  ASSERT_THAT(sent["RunInstances"], SizeIs(2));
  EXPECT_EQ(token(0), token(1));
}

TEST_F(Ec2Changes, ATokenWhoseInstanceNeverShowsIsSpentAfterFiveMinutes) {
  const auto mismatch = refusal(400, "IdempotentParameterMismatch");
  script["RunInstances"] = {mismatch, mismatch, mismatch, launched("pending")};
  EXPECT_THAT(create(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  sim.run_for(4min);
  EXPECT_THAT(create(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  sim.run_for(1min);
  EXPECT_THAT(create(), IsOkAnd(VariantWith<InstanceStatus>(::testing::_)));
  EXPECT_NE(token(2), token(3));
}

TEST_F(Ec2Changes, AnInstanceThatEc2DoesNotShowYetIsNeitherAbsentNorMadeTwiceNorForgotten) {
  script["TerminateInstances"] = {refusal(400, "InvalidInstanceID.NotFound")};
  const auto made = std::get<InstanceStatus>(create().value());
  sim.run_for(40s);
  EXPECT_THAT(find_vm(), IsOkAnd(Lookup(made)));
  EXPECT_THAT(create(), IsOkAnd(Creation(made)));
  EXPECT_THAT(sent["RunInstances"], SizeIs(1));
  EXPECT_THAT(sim.run(cloud.remove_all_owned({.mark = mark}, std::nullopt)),
              IsOkAnd(VariantWith<Pending>(::testing::_)));
  sim.run_for(5min);
  EXPECT_THAT(find_vm(), IsOkAnd(Lookup(Absent{account})));
  EXPECT_THAT(sim.run(provider->destroy({.id = vm})), IsOk());
}

TEST_F(Ec2Changes, ARefusedDeleteSucceedsOnlyIfTheInstanceIsEndingAnyway) {
  script["TerminateInstances"] = {refusal(400, "OperationNotPermitted", "it is protected")};
  script["DescribeInstances"] = {instances(instance(vm, "running")),
                                 instances(instance(vm, "shutting-down"))};
  EXPECT_THAT(sim.run(provider->destroy({.id = vm})),
              FailsWith(Code::failed_precondition, "protected"));
  EXPECT_THAT(sim.run(provider->destroy({.id = vm})), IsOk());
  script["TerminateInstances"] = {http::Response{.status = 404}};
  EXPECT_THAT(sim.run(provider->destroy({.id = vm})), FailsWith(Code::bad_reply));
}

TEST_F(Ec2Changes, AnErrorSaysWhetherAnInstanceMayExist) {
  for (const auto& [reply, code] : std::vector<std::pair<http::Response, Code>>{
           {refusal(500, "InsufficientInstanceCapacity"), Code::quota_exceeded},
           {refusal(400, "VcpuLimitExceeded"), Code::quota_exceeded},
           {refusal(503, "RequestLimitExceeded"), Code::throttled},
           {refusal(400, "InvalidKeyPair.NotFound"), Code::invalid_argument},
           {refusal(400, "TagLimitExceeded"), Code::invalid_argument},
           {refusal(400, "RequestTimeout"), Code::unavailable},
           {refusal(500, "InternalError"), Code::unavailable},
           {success("RunInstances", ""), Code::bad_reply}}) {
    script["RunInstances"] = {reply};
    EXPECT_THAT(create(), FailsWith(code)) << reply.body;
  }
  script["DescribeInstances"] = {refusal(500, "InternalError")};
  EXPECT_THAT(create(), FailsWith(Code::unreachable));
}

TEST_F(Ec2Changes, RefusesWhatEc2CannotHonourBeforeAnyRequest) {
  std::map<std::string, InstanceSpec> cases;
  (cases["user_data"] = spec).user_data = Secret(std::string(16'385, 'x'));
  (cases["'Name'"] = spec).metadata = {{"Name", "x"}};
  (cases["AWS:x"] = spec).metadata = {{"AWS:x", "x"}};
  (cases["boot_volume.zone"] = spec).boot_volume = VolumeSpec{.size_gib = 1, .zone = "far"};
  (cases["'maybe'"] = spec).options = {{"public_ip", "maybe"}};
  (cases["one of interfaces"] = spec).options = {{"public_ip", "false"}};
  (cases["image_owners"] = spec).options = {{"image_owners", " ,"}};
  for (const auto& [text, refused] : cases) {
    EXPECT_THAT(sim.run(provider->create(refused, mark)), FailsWith(Code::invalid_argument, text));
  }
  EXPECT_THAT(sent, IsEmpty());
}

TEST_F(Ec2Changes, NoErrorOrLogShowsASecret) {
  spec.user_data = Secret("join-token");
  script["RunInstances"] = {refusal(400, "InvalidParameterValue",
                                    "join-token am9pbi10b2tlbg== am9pbi10b2tlbg%3D%3D tok/en+== "
                                    "owl/7+fig\nx-amz-security-token:t")};
  EXPECT_EQ(create().error().message,
            "RunInstances: InvalidParameterValue: [redacted] [redacted] [redacted] [redacted] "
            "[redacted]");
  EXPECT_THAT(sim.logs(), Not(HasSubstr("tok/en")));
}

TEST_F(Ec2Changes, AnAddressThatCannotBeAttachedIsAllocatedOnceAndReleased) {
  script_address_allocation();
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
  const auto clean_up = [&] {
    return sim.run(cloud.remove_all_owned({.mark = mark}, std::nullopt));
  };
  EXPECT_THAT(clean_up(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  EXPECT_THAT(clean_up(), IsOkAnd(Removal(Removed())));
}

TEST_F(Ec2Changes, ASpareAddressIsReleasedAndNoOtherIsTouched) {
  script_address_allocation();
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
  EXPECT_THAT(sim.run(cloud.remove_owned({.kind = ResourceKind::floating_ip,
                                          .id = "eipalloc-3",
                                          .owner = mark,
                                          .scope = account})),
              IsOk());
  EXPECT_THAT(sent["ReleaseAddress"], ElementsAre(Sends({{"AllocationId", "eipalloc-1"}})));
  EXPECT_THAT(sent["AssociateAddress"], IsEmpty());
}

TEST_F(Ec2Changes, AnElasticIpThatTheInstanceHasIsNeverDisplaced) {
  script_address_allocation();
  script["AssociateAddress"] = {success("AssociateAddress", "")};
  const auto theirs_leads_to = [&](std::string_view private_address) {
    script["DescribeAddresses"] = {success(
        "DescribeAddresses",
        fmt::format("<addressesSet><item><publicIp>192.0.2.9</publicIp><networkInterfaceId>eni-1"
                    "</networkInterfaceId><privateIpAddress>{}</privateIpAddress></item>"
                    "</addressesSet>",
                    private_address))};
  };
  theirs_leads_to("10.0.0.1");
  EXPECT_THAT(attach(), FailsWith(Code::failed_precondition, "192.0.2.9"));
  EXPECT_THAT(sent["AssociateAddress"], IsEmpty());
  theirs_leads_to("10.0.0.2");
  EXPECT_THAT(attach(), IsOkAnd(VariantWith<IpAddress>(::testing::_)));
}

TEST_F(Ec2Changes, AnAddressForALocalZoneIsAllocatedAndReleasedInItsBorderGroup) {
  script_address_allocation();
  auto& body = script["DescribeInstances"].front()->body;
  body.insert(body.find("a</availabilityZone>"), "-bos-1");
  script["DescribeAvailabilityZones"] = {success(
      "DescribeAvailabilityZones",
      "<availabilityZoneInfo><item><networkBorderGroup>us-east-1-bos-1</networkBorderGroup></item>"
      "</availabilityZoneInfo>")};
  script["AssociateAddress"] = {success("AssociateAddress", "")};
  script["ReleaseAddress"] = {success("ReleaseAddress", "")};
  EXPECT_THAT(attach(), IsOkAnd(VariantWith<IpAddress>(::testing::_)));
  EXPECT_THAT(sim.run(cloud.remove_all_owned({.mark = mark}, std::nullopt)),
              IsOkAnd(Removal(Removed())));
  EXPECT_THAT(sent["DescribeAvailabilityZones"],
              ElementsAre(Sends({{"ZoneName.1", "us-east-1-bos-1a"}})));
  for (const auto* action : {"AllocateAddress", "ReleaseAddress"}) {
    EXPECT_THAT(sent[action], ElementsAre(Sends({{"NetworkBorderGroup", "us-east-1-bos-1"}})));
  }
}

TEST_F(Ec2Changes, AVolumeThatOutlivesItsInstanceIsDeleted) {
  const auto volume =
      success("DescribeVolumes", "<volumeSet><item><volumeId>vol-1</volumeId>" +
                                     tags({{"davit-cluster", "c1"}, {"davit-owner", "m1"}}) +
                                     "</item></volumeSet>");
  script["DescribeVolumes"] = {volume, volume, success("DescribeVolumes", "<volumeSet/>")};
  script["DeleteVolume"] = {success("DeleteVolume", "")};
  EXPECT_THAT(sim.run(cloud.remove_all_owned({.mark = mark}, std::nullopt)),
              IsOkAnd(Removal(Removed())));
  EXPECT_THAT(sent["DeleteVolume"], ElementsAre(Sends({{"VolumeId", "vol-1"}})));
}

}  // namespace
}  // namespace davit::testing
