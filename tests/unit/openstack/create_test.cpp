#include <davit/cloud/instance_actions.hpp>

#include "creation_fixture.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class OpenStackCreate : public CreatingOnFakeOpenStack {
 protected:
  /// The bodies of the recorded POSTs to that collection.
  std::vector<json::Object> posted(const std::string& collection) {
    std::vector<json::Object> bodies;
    for (const auto& request : sent) {
      if (request.method != "POST" || !request.url.ends_with("/" + collection)) continue;
      bodies.push_back(parse_object(request.body));
    }
    return bodies;
  }

  void add_named(const std::string& collection, const std::string& id, const std::string& name) {
    fake.add(collection, {{"id", id}, {"name", name}});
  }

  Result<void> check(const std::optional<FloatingIpSpec>& address = std::nullopt) {
    return sim.run(dynamic_cast<SpecCheck&>(*provider).check_spec(spec, address));
  }

  void ask_for_volumes() {
    spec.boot_volume = VolumeSpec{.size_gib = 20};
    spec.extra_volumes = {{.name = "data", .size_gib = 5}};
    fake.options().volume_build_time = 15s;
  }
};

TEST_F(OpenStackCreate, SendsEveryFieldAndTheMarkWithEachRequest) {
  add_named("images", "image-id", "debian");
  add_named("networks", "front-id", "front");
  add_named("networks", "back-id", "back");
  add_named("subnets", "subnet-id", "front-v4");
  add_named("security-groups", "firewall-id", "workers");
  add_named("os-server-groups", "group-id", "spread");
  add_named("types", "type-id", "ssd");
  fake.add("os-keypairs", parse_object(R"({"keypair":{"name":"operator"}})"));
  for (const auto* zone : {"az2", "az3"})
    fake.add("os-availability-zone", {{"zoneName", zone}, {"id", zone}});
  spec = {.name = "worker",
          .image = "debian",
          .machine_type = "m1.small",
          .zone = "az2",
          .interfaces = {{"front", "front-v4", "10.0.0.7"}, {.network = "back"}},
          .security_groups = {"workers", "workers"},
          .key_pair = "operator",
          .placement_group = "spread",
          .user_data = Secret(std::string("\xff\0", 2)),
          .boot_volume = VolumeSpec{.size_gib = 20, .type = "ssd", .zone = "az3"},
          .extra_volumes = {{.name = "data", .size_gib = 5}},
          .metadata = {{"role", "worker"}},
          .options = {{"allowed_address_pairs", "10.244.0.0/16"},
                      {"config_drive", "true"},
                      {"description", "davit:x:y"},
                      {"port_security", "true"},
                      {"tags", "a, b"},
                      {"vnic_type", "direct"}}};
  record_requests();
  EXPECT_EQ(created().fields().owner, mark);

  ASSERT_THAT(posted("ports"), SizeIs(2));
  EXPECT_EQ(posted("ports")[0], parse_object(R"({"port":{"name":"worker-0",
      "description":"davit:cluster:machine","network_id":"front-id",
      "fixed_ips":[{"subnet_id":"subnet-id","ip_address":"10.0.0.7"}],
      "security_groups":["firewall-id"],"allowed_address_pairs":[{"ip_address":"10.244.0.0/16"}],
      "port_security_enabled":true,"binding:vnic_type":"direct"}})"));
  ASSERT_THAT(posted("volumes"), SizeIs(2));
  // The digest must stay as it is, or an upgrade would discard the volumes of creates under way.
  EXPECT_EQ(posted("volumes")[0], parse_object(R"({"volume":{"name":"worker-root","size":20,
      "volume_type":"ssd","availability_zone":"az3","imageRef":"image-id","metadata":
      {"davit-cluster":"cluster","davit-owner":"machine","davit-request":"c52488afbd3509b0",
      "davit-name":"38aa1e87e81c117a"}}})"));

  const auto id = [&](const char* collection, std::size_t at) {
    return json::write(fake.items(collection).at(at).at("id"));
  };
  const auto server = fmt::format(
      R"({{"os:scheduler_hints":{{"group":"group-id"}},"server":{{"name":"worker","flavorRef":"2",
      "imageRef":"","availability_zone":"az2","key_name":"operator","user_data":"/wA=",
      "config_drive":true,"description":"davit:x:y","tags":["a","b","{5}"],
      "metadata":{{"davit-cluster":"cluster","davit-owner":"machine","role":"worker",
      "davit-name":"a51a677d5b590177"}},
      "networks":[{{"port":{0}}},{{"port":{1}}}],"block_device_mapping_v2":[
      {{"uuid":{2},"boot_index":0,{4}}},{{"uuid":{3},"boot_index":-1,{4}}}]}}}})",
      id("ports", 0), id("ports", 1), id("volumes", 0), id("volumes", 1),
      R"("source_type":"volume","destination_type":"volume","delete_on_termination":true)", tag);
  EXPECT_THAT(posted("servers"), ElementsAre(parse_object(server)));
}

TEST_F(OpenStackCreate, WaitsForVolumesAndMakesNothingTwice) {
  ask_for_volumes();
  EXPECT_THAT(create(), IsWaiting());
  EXPECT_THAT(create(), IsWaiting());
  EXPECT_THAT(census(), ElementsAre(0, 1, 2, 0));
  const auto status = created();
  EXPECT_THAT(create(), IsOkAnd(Creation(status)));
  EXPECT_THAT(census(), ElementsAre(1, 1, 2, 0));
}

TEST_F(OpenStackCreate, AnUnmarkedServerOfTheSameNameIsNeitherAdoptedNorDeleted) {
  const auto theirs = fake.add_server("worker");
  EXPECT_NE(created().identifier().id, theirs);
  EXPECT_THAT(remove_all_owned(), IsRemoved());
  EXPECT_THAT(find(theirs), IsPresent());
  EXPECT_THAT(census(), ElementsAre(1, 1, 0, 0));
}

TEST_F(OpenStackCreate, ABadSpecIsRefusedByNameBeforeAnythingIsMade) {
  const auto good = spec;
  const auto refuses = [&](const std::string& words, Code code = Code::invalid_argument) {
    EXPECT_THAT(create(), FailsWith(code, words));
    EXPECT_THAT(check(), FailsWith(code, words));
    spec = good;
  };
  fake.options().microversion = 38;
  spec.image = "TINY";
  refuses("no image 'TINY'");
  spec.machine_type = "huge";
  refuses("no flavor 'huge'; it has: m1.small (2)");
  spec.interfaces = {{.network = "private"}, {.network = "00000000-0000-4000-8000-000000000000"}};
  refuses("no network '00000000-");
  spec.interfaces = {{.network = "private", .subnet = "v6"}};
  refuses("no subnet 'v6'");
  spec.security_groups = {"open"};
  refuses("no security group 'open'");
  spec.placement_group = "spread";
  refuses("no server group 'spread'");
  spec.key_pair = "lost";
  refuses("no key pair 'lost'");
  spec.zone = "az9";
  refuses("no zone 'az9'");
  spec.boot_volume = VolumeSpec{.size_gib = 1, .type = "gold"};
  refuses("no volume type 'gold'");
  spec.extra_volumes = {{.name = "data", .size_gib = 1, .zone = "az9"}};
  refuses("no volume zone 'az9'");
  spec.metadata = {{"DAVIT_owner", "other"}};
  refuses("reserved");
  spec.user_data = Secret(std::string(49'150, 'x'));
  refuses("at most 49149");
  spec.name = std::string(256, 'x');
  refuses("name has 256 characters");
  spec.name = "worker ";
  refuses("ends with a space");
  spec.name = "a\tb";
  refuses("name has a control character");
  spec.metadata = {{"kubernetes.io/role", "node"}};
  refuses("metadata key 'kubernetes.io/role'");
  spec.metadata = {{"note", std::string(256, 'x')}};
  refuses("metadata 'note' has 256 characters");
  spec.options = {{"description", "\U0001F680"}};
  refuses("option 'description': it has a control character or one beyond U+FFFF");
  spec.options = {{"tags", std::string(61, 'x')}};
  refuses("61 characters");
  spec.options = {{"tags", std::string(50, ',')}};
  refuses("51 tags");
  spec.options = {{"metadata", "x"}};
  refuses("no option 'metadata'; its options are: allowed_address_pairs,");
  spec.options = {{"config_drive", "maybe"}};
  refuses("option 'config_drive': 'maybe'");
  spec.options = {{"allowed_address_pairs", "10.0.0.0/8,any"}};
  refuses("'any' is no IP address");
  spec.options = {{"tags", "a/b"}};
  refuses("tag 'a/b'");
  spec.options = {{"tags", "a"}};
  refuses("microversion 2.52", Code::unsupported);
  spec.options = {{"port_security", "false"}};
  spec.security_groups = {"default"};
  refuses("rules out security_groups");
  EXPECT_THAT(census(), Each(0));
}

TEST_F(OpenStackCreate, ACheckResolvesTheFloatingIpTooAndMakesNothing) {
  const auto invalid = Code::invalid_argument;
  EXPECT_THAT(check(FloatingIpSpec{.pool = "public", .network = "private"}), IsOk());
  EXPECT_THAT(check(FloatingIpSpec{.pool = "private"}), FailsWith(invalid, "'private'"));
  EXPECT_THAT(check(FloatingIpSpec{.network = "public"}), FailsWith(invalid, "no interface"));
  EXPECT_THAT(check(FloatingIpSpec{.address = "203.0.113.1"}), FailsWith(invalid, "203.0.113.1"));
  EXPECT_THAT(census(), Each(0));
  fake.add("floatingips", {{"floating_ip_address", "203.0.113.1"}, {"port_id", "in-use"}});
  EXPECT_THAT(check(FloatingIpSpec{.address = "203.0.113.1"}), IsOk());
}

TEST_F(OpenStackCreate, AKeyPairThatMayNotBeListedIsLeftForNovaToJudge) {
  spec.key_pair = "operator";
  fake.override_replies([](Route /*route*/, const http::Request& request) {
    return request.url.contains("keypairs") ? Intercepted(response_of(403)) : std::nullopt;
  });
  EXPECT_EQ(created().name(), "worker");
}

TEST_F(OpenStackCreate, ASpecThatOnlyNovaFindsWrongLeavesNoPart) {
  ask_for_volumes();
  EXPECT_THAT(create(), IsWaiting());
  sim.run_for(15s);
  answer_posts("servers", response_of(400, R"({"badRequest":{"message":"Too little memory."}})"));
  EXPECT_THAT(create(), FailsWith(Code::invalid_argument, "Too little memory"));
  EXPECT_THAT(census(), Each(0));
}

TEST_F(OpenStackCreate, ARefusalOfAResentRequestUndoesNothingAndLeavesTheOutcomeUnknown) {
  using Fault = FakeOpenStack::Fault;
  spec.boot_volume = VolumeSpec{.size_gib = 20};
  fake.options().boot_time = 20s;
  fake.options().lag[FakeOpenStack::Service::compute] = {.list = 10s, .lookup = 10s};
  fake.inject({.method = "POST", .path = "/servers", .kind = Fault::Kind::act_twice});
  EXPECT_THAT(create(), IsWaiting());
  EXPECT_THAT(create(), FailsWith(Code::unavailable));
  sim.run_for(20s);
  EXPECT_EQ(created().state(), InstanceState::running);
  EXPECT_THAT(census(), ElementsAre(1, 1, 1, 0));
}

TEST_F(OpenStackCreate, NoRequestChangesAnythingOnceTheLeadersDeadlineHasPassed) {
  fake.options().route_latency[Route::flavors] = 20s;
  const auto deadline = sim.context().write_fence->add_deadline(sim.clock().after(10s));
  EXPECT_THAT(create(), FailsWith(Code::unreachable, "leader"));
  EXPECT_THAT(census(), Each(0));
}

TEST_F(OpenStackCreate, TellsWhetherANetworkExists) {
  EXPECT_THAT(sim.run(cloud.check_network("private")), IsOk());
  EXPECT_THAT(sim.run(cloud.check_network("privat")), FailsWith(Code::invalid_argument, "privat"));
}

TEST_F(OpenStackCreate, AnAmbiguousNameListsTheCandidates) {
  spec.security_groups = {"workers"};
  spec.placement_group = "spread";
  spec.interfaces = {{.network = "private", .subnet = "v4"}};
  const auto has_twins = [&](const std::string& collection, std::string& reference) {
    const std::string one = "a0000000-0000-4000-8000-000000000001";
    const std::string other = "a0000000-0000-4000-8000-000000000002";
    for (const auto& id : {one, other}) {
      if (collection == "flavors") fake.add_flavor(id, reference);
      add_named(collection, id, reference);
    }
    EXPECT_THAT(create(), AllOf(FailsWith(Code::ambiguous, one), FailsWith(Code::ambiguous, other),
                                FailsWith(Code::ambiguous, reference)));
    reference = other;
  };
  has_twins("images", spec.image);
  has_twins("flavors", spec.machine_type);
  has_twins("os-server-groups", spec.placement_group);
  has_twins("networks", spec.interfaces[0].network);
  has_twins("subnets", spec.interfaces[0].subnet);
  has_twins("security-groups", spec.security_groups[0]);
  EXPECT_EQ(created().name(), "worker");
}

TEST_F(OpenStackCreate, LosingAnyOneReplyEndsInOneOfEachAndSaysWhetherAChangeIsInDoubt) {
  ask_for_volumes();
  for (std::size_t lost = 0;; ++lost) {
    std::size_t seen = 0;
    std::optional<http::Request> victim;
    fake.override_replies([&](Route /*route*/, const http::Request& request) -> Intercepted {
      if (request.url.contains("/identity/") || seen++ != lost) return std::nullopt;
      victim = request;
      std::ignore = fake.serve(request);
      return fail(Code::unavailable, "the connection broke");
    });
    for (int call = 0; call < 5; ++call) {
      const auto creation = create();
      if (!creation && victim) {
        EXPECT_EQ(may_have_taken_effect(creation.error().code), victim->method == "POST")
            << *victim;
      }
      sim.run_for(10s);
    }
    fake.override_replies({});
    ASSERT_THAT(census(), ElementsAre(1, 1, 2, 0)) << lost;
    ASSERT_THAT(remove_all_owned(), IsRemoved());
    ASSERT_THAT(census(), Each(0));
    if (!victim) break;
  }
}

TEST_F(OpenStackCreate, DuplicatesMadeWhileAListLaggedAreDeletedBeforeTheServerIsMade) {
  ask_for_volumes();
  EXPECT_THAT(create(), IsWaiting());
  sim.run_for(10s);
  fake.override_replies([](Route /*route*/, const http::Request& request) -> Intercepted {
    if (!request.url.contains("davit")) return std::nullopt;
    return response_of(200, R"({"servers":[],"ports":[],"volumes":[]})");
  });
  EXPECT_THAT(create(), IsWaiting());
  EXPECT_THAT(census(), ElementsAre(0, 2, 4, 0));

  fake.override_replies({});
  created();
  EXPECT_THAT(census(), ElementsAre(1, 1, 2, 0));
}

TEST_F(OpenStackCreate, AServerThatIsNotListedIsFoundThroughItsPort) {
  const auto status = created();
  answer(Route::list_servers, response_of(200, R"({"servers":[]})"));
  EXPECT_THAT(create(), IsOkAnd(Creation(status)));
  EXPECT_THAT(census(), ElementsAre(1, 1, 0, 0));
}

TEST_F(OpenStackCreate, TheFaultThatNovasListOmitsIsFetched) {
  const auto id = created().identifier().id;
  fake.set_status(id, "ERROR");
  fake.override_replies([&](Route route, const http::Request& request) -> Intercepted {
    if (route != Route::get_server) return std::nullopt;
    auto body = parse_object(fake.serve(request).body);
    body["server"].as_object()["fault"] = parse_object(R"({"message":"No valid host."})");
    return response_of(200, json::write(body));
  });
  EXPECT_EQ(created().fields().fault, "No valid host.");
  EXPECT_THAT(sim.run(cloud.list({})), IsOkAnd(ElementsAre(status_of(id))));
}

TEST_F(OpenStackCreate, AnAcceptedServerIsReportedEvenIfItCannotBeRead) {
  answer(Route::get_server, response_of(503));
  const auto status = created();
  EXPECT_EQ(status.state(), InstanceState::pending);
  EXPECT_EQ(fake.items("servers").at(0).at("id"), status.identifier().id.c_str());
}

TEST_F(OpenStackCreate, OnlyADoubtfulReplyToAChangeMayHaveTakenEffect) {
  const std::vector<std::pair<Result<http::Response>, Code>> cases{
      {response_of(503), Code::unavailable},
      {response_of(202, "<html>"), Code::bad_reply},
      {response_of(202, R"({"server": {"id": "no id"}})"), Code::bad_reply},
      {fail(Code::deadline_exceeded, "too slow"), Code::deadline_exceeded},
      {fail(Code::unreachable, "refused"), Code::unreachable},
      {response_of(404, "<html>"), Code::unreachable},
      {response_of(400, "<html>"), Code::unreachable},
      {response_of(403), Code::permission_denied},
      {response_of(429), Code::throttled}};
  for (const auto& [reply, code] : cases) {
    answer_posts("servers", reply);
    EXPECT_THAT(create(), FailsWith(code));
  }
  EXPECT_THAT(census(), ElementsAre(0, 1, 0, 0));
}

TEST_F(OpenStackCreate, ANetworkWithNoAddressLeftIsOverQuota) {
  answer_posts("ports", response_of(409, R"({"NeutronError":{"type":"IpAddressGenerationFailure",
      "message":"No more IP addresses available on network 5."}})"));
  EXPECT_THAT(create(), FailsWith(Code::quota_exceeded, "No more IP addresses"));
}

TEST_F(OpenStackCreate, UnifiedLimitsAndTheLimitOfAVolumesSizeAreQuotas) {
  answer_posts("servers", response_of(403, R"({"forbidden":{"code":403,
      "message":"Project a is over a limit for [Resource servers is over limit of 1]"}})"));
  EXPECT_THAT(create(), FailsWith(Code::quota_exceeded, "over limit of 1"));
  ask_for_volumes();
  auto too_large = response_of(413, R"({"overLimit":{"code":413,"message":"20G is over 10G."}})");
  too_large.headers.set("Retry-After", "0");
  answer_posts("volumes", too_large);
  EXPECT_THAT(create(), FailsWith(Code::quota_exceeded, "over 10G"));
}

TEST_F(OpenStackCreate, ANameNeverMeansWhatIsPrivateToAnotherProject) {
  const auto add_group = [&](const char* name, const char* project, bool shared) {
    return fake.add("security-groups",
                    {{"name", name}, {"tenant_id", project}, {"shared", shared}});
  };
  fake.options().admin = true;
  add_group("web", "project-b", false);
  spec.security_groups = {"web", "common"};
  EXPECT_THAT(create(), FailsWith(Code::invalid_argument, "no security group 'web'"));

  const json::Array usable{add_group("web", "project-a", false),
                           add_group("common", "project-b", true)};
  created();
  EXPECT_EQ(fake.items("ports").at(0).at("security_groups"), usable);
}

TEST_F(OpenStackCreate, APortIsKeptOnlyWhileItHasTheGroupsAndOptionsOfTheSpec) {
  ask_for_volumes();
  add_named("security-groups", "open-id", "open");
  add_named("security-groups", "web-id", "web");
  const auto port_after_create = [&] {
    EXPECT_THAT(create(), IsWaiting());
    EXPECT_THAT(fake.items("ports"), SizeIs(1));
    return fake.items("ports").at(0).at("id");
  };
  const auto expect_new_port = [&] {
    const auto before = fake.items("ports").at(0).at("id");
    const auto after = port_after_create();
    EXPECT_NE(after, before) << spec;
    EXPECT_EQ(port_after_create(), after) << spec;
  };
  spec.security_groups = {"open", "web"};
  port_after_create();
  spec.security_groups = {"web"};
  expect_new_port();
  auto unsecured = fake.items("ports").at(0);
  unsecured["port_security_enabled"] = false;
  fake.add_port(unsecured);
  for (const auto& [key, value] :
       {std::pair("port_security", "true"), std::pair("vnic_type", "direct"),
        std::pair("allowed_address_pairs", "10.0.0.0/8")}) {
    spec.options[key] = value;
    expect_new_port();
  }
  spec.options.erase("allowed_address_pairs");
  expect_new_port();
}

TEST_F(OpenStackCreate, WhatWasMadeForAnEarlierSpecIsReplaced) {
  ask_for_volumes();
  EXPECT_THAT(create(), IsWaiting());
  add_named("networks", "back-id", "back");
  spec.interfaces = {{.network = "back"}};
  spec.boot_volume = VolumeSpec{.size_gib = 40};
  created();
  ASSERT_THAT(census(), ElementsAre(1, 1, 2, 0));
  EXPECT_EQ(fake.items("ports")[0].at("network_id"), "back-id");
  EXPECT_EQ(fake.items("volumes")[1].at("size"), 40);
}

TEST_F(OpenStackCreate, AFailedVolumeIsReportedInCindersWordsAndDeletedWithItsOwner) {
  ask_for_volumes();
  EXPECT_THAT(create(), IsWaiting());
  auto volume = fake.items("volumes").at(0);
  volume["status"] = "error";
  fake.add("volumes", volume);
  fake.add("messages", {{"resource_uuid", volume["id"]}, {"user_message", "No backend found."}});
  EXPECT_THAT(create(), FailsWith(Code::failed_precondition, "No backend found."));

  EXPECT_THAT(remove_all_owned(), IsWaiting());
  sim.run_for(15s);
  EXPECT_THAT(remove_all_owned(), IsRemoved());
  EXPECT_THAT(census(), Each(0));
}

TEST_F(OpenStackCreate, ACloudWithoutCinderRefusesOnlyVolumes) {
  fake.options().cinder = false;
  spec.boot_volume = VolumeSpec{.size_gib = 20};
  EXPECT_THAT(create(), FailsWith(Code::unsupported, "boot_volume needs Cinder"));
  EXPECT_THAT(census(), Each(0));
  spec.boot_volume.reset();
  created();
  EXPECT_THAT(remove_all_owned(), IsRemoved());
  EXPECT_THAT(sim.run(cloud.list_owned({})), IsOkAnd(IsEmpty()));
}

TEST_F(OpenStackCreate, AChangeOfPowerShowsInTheStatusAndARefusalNamesTheState) {
  const auto id = created().identifier();
  fake.patch_server(id.id,
                    parse_object(R"({"status":"SHUTOFF","OS-EXT-STS:task_state":"powering-on"})"));
  EXPECT_EQ(status_of(id.id).state(), InstanceState::other);
  EXPECT_EQ(status_of(id.id).fields().native_state, "powering-on");
  answer_posts("action", response_of(409, R"({"conflictingRequest":{"message":"Nein."}})"));
  EXPECT_THAT(sim.run(cloud.stop(id)),
              FailsWith(Code::failed_precondition, "it is SHUTOFF and powering-on"));

  fake.patch_server(id.id, parse_object(R"({"status":"BUILD","OS-EXT-STS:task_state":null})"));
  EXPECT_THAT(sim.run(cloud.stop(id)), FailsWith(Code::failed_precondition, "it is BUILD"));
  fake.set_status(id.id, "ERROR");
  answer_posts("action", response_of(404, R"({"itemNotFound":{"message":"Nicht da."}})"));
  EXPECT_THAT(sim.run(cloud.stop(id)), FailsWith(Code::failed_precondition, "it is ERROR"));
}

TEST_F(OpenStackCreate, StartRevivesAServerThatIsSuspendedPausedOrShelved) {
  const auto id = created().identifier();
  for (const auto* status : {"SUSPENDED", "PAUSED", "SHELVED", "SHELVED_OFFLOADED"}) {
    fake.set_status(id.id, status);
    EXPECT_THAT(sim.run(cloud.start(id)), IsOk()) << status;
    EXPECT_EQ(status_of(id.id).state(), InstanceState::running) << status;
  }
  const auto start_during = [&](const char* status, const char* task) {
    fake.patch_server(id.id, {{"status", status}, {"OS-EXT-STS:task_state", task}});
    return sim.run(cloud.start(id));
  };
  EXPECT_THAT(start_during("SUSPENDED", "resuming"), IsOk());
  EXPECT_THAT(start_during("SHELVED_OFFLOADED", "spawning"), IsOk());
  EXPECT_THAT(start_during("REBOOT", "rebooting"), IsOk());
  EXPECT_THAT(start_during("ACTIVE", "shelving"), FailsWith(Code::failed_precondition, "shelving"));
}

TEST_F(OpenStackCreate, OnlyAHardRebootTakesAStoppedServerAndNoneIsSentTwice) {
  const auto id = created().identifier();
  fake.set_status(id.id, "SHUTOFF");
  EXPECT_THAT(sim.run(reboot_instance(cloud, id)),
              FailsWith(Code::failed_precondition, "it is SHUTOFF"));
  fake.inject({.method = "POST", .kind = FakeOpenStack::Fault::Kind::lose_reply});
  EXPECT_THAT(sim.run(reboot_instance(cloud, id, RebootKind::hard)), FailsWith(Code::unavailable));
  EXPECT_EQ(status_of(id.id).state(), InstanceState::running);
}

TEST_F(OpenStackCreate, TheConsoleIsReadEvenInADryRunAndAProxysPageIsNone) {
  const auto id = created().identifier();
  auto context = sim.context();
  context.dry_run = true;
  const Cloud dry(context, value_of(openstack::make_provider(
                               context, [this] { return config; }, fake.transport_factory())));
  EXPECT_THAT(sim.run(read_console(dry, id)), IsOkAnd("login: "));
  EXPECT_THAT(sim.run(reboot_instance(dry, id)), FailsWith(Code::failed_precondition, "dry run"));
  for (const auto* body : {"<html>", "{}"}) {
    answer_posts("action", response_of(200, body));
    EXPECT_THAT(sim.run(read_console(cloud, id)), FailsWith(Code::bad_reply));
  }
}

TEST_F(OpenStackCreate, StartAndStopSucceedInTheStateAskedFor) {
  const auto id = created().identifier();
  record_requests();
  EXPECT_THAT(sim.run(cloud.start(id)), IsOk());
  EXPECT_THAT(sim.run(cloud.stop(id)), IsOk());
  EXPECT_THAT(sim.run(cloud.stop(id)), IsOk());
  EXPECT_EQ(status_of(id.id).state(), InstanceState::stopped);
  EXPECT_THAT(posted("action"), SizeIs(1));

  EXPECT_THAT(sim.run(cloud.destroy(id)), IsOk());
  EXPECT_THAT(sim.run(cloud.destroy(id)), IsOk());
  EXPECT_THAT(sim.run(cloud.start(id)), FailsWith(Code::not_found));
}

}  // namespace
}  // namespace davit::testing
