#include "scripted_aws.hpp"
#include "support/files.hpp"

namespace davit::testing {
namespace {

class Ec2Changes : public ScriptedAws {
 protected:
  Ec2Changes() { script["RunInstances"] = {launched("pending")}; }

  static http::Response launched(std::string_view state) {
    return success("RunInstances", "<instancesSet>" + instance(vm, state) + "</instancesSet>");
  }

  Result<Creation> create() { return sim.run(provider->create(spec, mark)); }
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

TEST_F(Ec2Changes, ATokenThatWasRefusedCostsNoWaitEvenInTheNextProcess) {
  const TempDir cache;
  const auto mismatch = refusal(400, "IdempotentParameterMismatch");
  const auto no_capacity = refusal(500, "InsufficientInstanceCapacity");
  for (const bool restarts : {false, true}) {
    if (restarts) config.cache_directory = cache.path();
    open();
    script["RunInstances"] = {no_capacity, mismatch, refusal(400, "Unsupported"),
                              mismatch,    mismatch, launched("pending")};
    EXPECT_THAT(create(), FailsWith(Code::quota_exceeded));
    if (restarts) open();
    EXPECT_THAT(create(), FailsWith(Code::invalid_argument));
    if (restarts) open();
    EXPECT_THAT(create(), IsOkAnd(VariantWith<InstanceStatus>(::testing::_)));
  }
}

TEST_F(Ec2Changes, ARefusalSaysNothingOfAnotherRequestWhoseReplyWasLost) {
  const TempDir cache;
  config.cache_directory = cache.path();
  open();
  const auto no_capacity = refusal(500, "InsufficientInstanceCapacity");
  script["RunInstances"] = {no_capacity, fail(Code::unavailable, "reset"), no_capacity,
                            refusal(400, "IdempotentParameterMismatch")};
  for (int attempt = 0; attempt < 3; ++attempt) EXPECT_FALSE(create());
  EXPECT_THAT(create(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  open();
  EXPECT_THAT(create(), IsOkAnd(VariantWith<Pending>(::testing::_)));
}

TEST_F(Ec2Changes, OneWaitCoversAllTheTokensOfEarlierProcesses) {
  const auto mismatch = refusal(400, "IdempotentParameterMismatch");
  script["RunInstances"] = {mismatch, mismatch, mismatch, mismatch, launched("pending")};
  EXPECT_THAT(create(), IsOkAnd(VariantWith<Pending>(::testing::_)));
  sim.run_for(5min);
  EXPECT_THAT(create(), IsOkAnd(VariantWith<InstanceStatus>(::testing::_)));
}

TEST_F(Ec2Changes, ANewInstanceWhoseTagsWereDroppedIsTerminatedButAnOldOneIsNot) {
  script["DescribeInstances"] = {instances(instance(vm, "running"))};
  script["TerminateInstances"] = {success("TerminateInstances", "")};
  script["RunInstances"] = {launched("running"), launched("pending")};
  EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "lacks the owner mark"));
  EXPECT_THAT(sent["TerminateInstances"], IsEmpty());
  EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "dropped the tags"));
  EXPECT_THAT(sent["TerminateInstances"], ElementsAre(Sends({{"InstanceId.1", vm}})));
}

TEST_F(Ec2Changes, AnInstanceThatSomeoneHasTakenOverIsNeitherTerminatedNorClaimed) {
  const auto old =
      fmt::format("<launchTime>{}</launchTime>", format_timestamp(sim.clock().wall_now() - 1h));
  const std::string anothers =
      "<tagSet><item><key>davit-cluster</key><value>c1</value></item>"
      "<item><key>davit-owner</key><value>m2</value></item></tagSet>";
  for (const auto& sign : {old, anothers}) {
    script["DescribeInstances"] = {instances(""), instances(instance(vm, "pending", sign))};
    EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "lacks the owner mark"));
  }
  script["RunInstances"] = {launched("running")};
  script["DescribeInstances"] = {instances(""), refusal(503, "Unavailable"), instances("")};
  EXPECT_FALSE(create());
  EXPECT_THAT(sim.run(provider->list({.owner = mark})), IsOkAnd(IsEmpty()));
  EXPECT_THAT(sent["TerminateInstances"], IsEmpty());
}

TEST_F(Ec2Changes, ANoteOfARefusalLastsADay) {
  namespace fs = std::filesystem;
  const TempDir cache;
  config.cache_directory = cache.path();
  const auto no_capacity = refusal(500, "InsufficientInstanceCapacity");
  script["RunInstances"] = {no_capacity, no_capacity, refusal(400, "IdempotentParameterMismatch")};
  const auto refuse_a_day_ago = [&](std::size_t request) {
    open();
    EXPECT_THAT(create(), FailsWith(Code::quota_exceeded));
    const auto note = cache.path() / "refused-tokens" / config.region / token(request);
    fs::last_write_time(note, fs::last_write_time(note) - 25h);
    return note;
  };
  const auto first = refuse_a_day_ago(0);
  mark.owner = "m2";
  refuse_a_day_ago(1);
  EXPECT_FALSE(fs::exists(first));
  open();
  EXPECT_THAT(create(), IsOkAnd(VariantWith<Pending>(::testing::_)));
}

TEST_F(Ec2Changes, ARefusedChangeOfPowerNamesTheState) {
  auto& power = dynamic_cast<PowerControl&>(*provider);
  script["StopInstances"] = {refusal(400, "InvalidInstanceID.NotFound")};
  ASSERT_THAT(create(), IsOk());
  EXPECT_THAT(sim.run(power.stop({.id = vm})), FailsWith(Code::failed_precondition, "is pending"));
  script["StartInstances"] = script["StopInstances"] = {refusal(400, "IncorrectInstanceState")};
  script["DescribeInstances"] = {instances(instance(vm, "stopping"))};
  EXPECT_THAT(sim.run(power.start({.id = vm})), FailsWith(Code::failed_precondition, "stopping"));
  EXPECT_THAT(sim.run(power.stop({.id = vm})), IsOk());
}

TEST_F(Ec2Changes, NothingIsLaunchedOnceTheLeadersDeadlineHasPassed) {
  const auto deadline = sim.context().write_fence->add_deadline(sim.clock().after(5ms));
  EXPECT_THAT(create(), FailsWith(Code::unreachable, "leader"));
  EXPECT_THAT(sent["RunInstances"], IsEmpty());
}

TEST_F(Ec2Changes, AnInstanceThatEc2DoesNotShowYetIsNeitherAbsentNorMadeTwiceNorForgotten) {
  script["TerminateInstances"] = {refusal(400, "InvalidInstanceID.NotFound")};
  const auto made = std::get<InstanceStatus>(create().value());
  sim.run_for(40s);
  EXPECT_THAT(find_vm(), IsOkAnd(Lookup(made)));
  EXPECT_THAT(create(), IsOkAnd(Creation(made)));
  EXPECT_THAT(sent["RunInstances"], SizeIs(1));
  EXPECT_THAT(remove_by_mark(sim, provider, mark), IsOkAnd(VariantWith<Pending>(::testing::_)));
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
           {refusal(400, "InvalidParameterValue", "no such zone"), Code::invalid_argument},
           {refusal(400, "UnknownVolumeType"), Code::invalid_argument},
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

TEST_F(Ec2Changes, ADryRunSendsNoChangeAndNotesNoRefusal) {
  TempDir cache;
  config.cache_directory = cache.path();
  auto context = sim.context();
  context.dry_run = true;
  provider = ec2::make_provider(context, config, credentials, wire.factory()).value();
  EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "dry run"));
  EXPECT_TRUE(std::filesystem::is_empty(cache.path()));

  script["DescribeInstances"] = {instances(instance(vm, "running"))};
  EXPECT_THAT(sim.run(provider->destroy({.id = vm})),
              FailsWith(Code::failed_precondition, "dry run"));
  EXPECT_THAT(sent, ElementsAre(::testing::Key("DescribeInstances")));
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

TEST_F(Ec2Changes, AVolumeThatEc2CallsACopyIsNeverDeleted) {
  script["DescribeVolumes"] = {
      success("DescribeVolumes",
              "<volumeSet><item><volumeId>vol-2</volumeId><sourceVolumeId>vol-1</sourceVolumeId>" +
                  tags({{"davit-cluster", "c1"}, {"davit-owner", "m1"}}) + "</item></volumeSet>")};
  auto& resources = dynamic_cast<OwnedResources&>(*provider);
  const auto copy = sim.run(resources.list_owned({})).value().at(0);
  EXPECT_THAT(sim.run(resources.remove_owned(copy)), FailsWith(Code::not_mine, "copy of vol-1"));
  EXPECT_THAT(remove_by_mark(sim, provider, mark), IsOkAnd(Removal(Removed())));
}

TEST_F(Ec2Changes, ACheckPassesOverAListThatIsForbiddenButNotOneThatFails) {
  spec.placement_group = "close";
  const auto check = [&](const FloatingIpSpec& address = {}) {
    return sim.run(dynamic_cast<SpecCheck&>(*provider).check_spec(spec, address));
  };
  script["DescribeImages"] = {success(
      "DescribeImages", "<imagesSet><item><imageId>ami-0000000a</imageId></item></imagesSet>")};
  script["DescribeInstanceTypes"] = {refusal(403, "UnauthorizedOperation")};
  script["DescribePlacementGroups"] = {
      refusal(500, "InternalError"), success("DescribePlacementGroups", "<placementGroupSet/>"),
      success("DescribePlacementGroups",
              "<placementGroupSet><item><groupName>close</groupName></item></placementGroupSet>")};
  script["DescribePublicIpv4Pools"] = {success("DescribePublicIpv4Pools", "<publicIpv4PoolSet/>")};
  EXPECT_THAT(check(), FailsWith(Code::unavailable));
  EXPECT_THAT(check(), FailsWith(Code::invalid_argument, "placement group 'close'"));
  EXPECT_THAT(check(), IsOk());
  EXPECT_THAT(check({.pool = "ipv4pool-ec2-1"}),
              FailsWith(Code::invalid_argument, "ipv4pool-ec2-1"));
  // EC2 refuses the usual page size for these, and the check would take that for an emulator's.
  for (const auto* action :
       {"DescribeInstanceTypes", "DescribePlacementGroups", "DescribePublicIpv4Pools"}) {
    EXPECT_FALSE(sent[action].at(0).contains("MaxResults")) << action;
  }
}

TEST_F(Ec2Changes, AVolumeThatOutlivesItsInstanceIsDeleted) {
  const auto volume =
      success("DescribeVolumes", "<volumeSet><item><volumeId>vol-1</volumeId>" +
                                     tags({{"davit-cluster", "c1"}, {"davit-owner", "m1"}}) +
                                     "</item></volumeSet>");
  script["DescribeVolumes"] = {volume, volume, success("DescribeVolumes", "<volumeSet/>")};
  script["DeleteVolume"] = {success("DeleteVolume", "")};
  EXPECT_THAT(remove_by_mark(sim, provider, mark), IsOkAnd(Removal(Removed())));
  EXPECT_THAT(sent["DeleteVolume"], ElementsAre(Sends({{"VolumeId", "vol-1"}})));
}

}  // namespace
}  // namespace davit::testing
