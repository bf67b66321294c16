#include <davit/testing/conformance.hpp>

#include "creation_fixture.hpp"
#include "support/function_transport.hpp"

// Finding what bears a mark in a large project, and telling it from users' copies.
namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Optional;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAreArray;

class OpenStackSearch : public CreatingOnFakeOpenStack {
 protected:
  static constexpr std::size_t others = 200;

  OpenStackSearch() {
    for (std::size_t at = 0; at < others; ++at) fake.add_server(fmt::format("worker-{}", at));
    fake.override_replies([this](Route route, const http::Request& request) -> Intercepted {
      if (route != Route::list_servers) return std::nullopt;
      auto reply = fake.serve(request);
      listed += parse_object(reply.body).at("servers").as_array().size();
      return reply;
    });
  }

  void restart() {
    provider = value_of(fake.provider());
    cloud = Cloud(sim.context(), provider);
    listed = 0;
  }

  /// The provider sends no tag below microversion 2.52, as release 0.1 never did.
  std::string create_untagged() {
    fake.options().microversion = 51;
    auto id = created().identifier().id;
    fake.options().microversion = 93;
    restart();
    return id;
  }

  std::vector<std::string> found() {
    std::vector<std::string> ids;
    for (const auto& one : value_of(sim.run(provider->list({.owner = mark})))) {
      ids.push_back(one.identifier().id);
    }
    return ids;
  }

  owned::Progress drive(bool removes, const owned::Save& save = discard_record) {
    const owned::Engine engine(cloud);
    const InstanceRequest request{.spec = spec, .unique_name = true};
    const auto driver = std::make_shared<InstanceDriver>(cloud, request);
    for (int call = 0; call < 100; ++call) {
      auto progress = value_of(sim.run(removes ? engine.ensure_removed(driver, record, save)
                                               : engine.ensure(driver, record, save)));
      if (progress.done()) return progress;
      sim.run_for(5s);
    }
    throw std::runtime_error("the engine is not done");
  }

  std::size_t listed = 0;
  owned::Record record{.mark = mark};
};

TEST_F(OpenStackSearch, ABootVolumeThatGoesWhileTheRecordIsSavedCostsNoWait) {
  spec.boot_volume = VolumeSpec{.size_gib = 20};
  fake.options().server_delete_time = 2s;
  for (auto time = 1s; time <= 20s; ++time) {
    fake.options().volume_delete_time = time;
    record = {.mark = mark};
    drive(false);
    sim.run_for(1h);
    drive(false);
    const auto start = sim.elapsed();
    drive(true, [&](const owned::Record& /*record*/) { return sim.clock().sleep_for(3s); });
    EXPECT_LT(sim.elapsed() - start, 1min) << time;
    EXPECT_THAT(fake.items("volumes"), ::testing::IsEmpty());
  }
}

TEST_F(OpenStackSearch, NeitherACreateNorARemovalListsAnotherServer) {
  spec.boot_volume = VolumeSpec{.size_gib = 20};
  fake.options().volume_build_time = 30s;
  fake.options().boot_time = 20s;
  drive(false);
  EXPECT_LE(listed, 3);
  sim.run_for(24h);
  restart();
  drive(true);
  EXPECT_LE(listed, 3);
  EXPECT_THAT(census(), ElementsAre(others, others, 0, 0));
}

TEST_F(OpenStackSearch, AServerWithNoTagIsFoundThroughItsPortWhateverItsName) {
  const auto id = create_untagged();
  fake.rename("servers", id, "renamed");
  EXPECT_THAT(found(), ElementsAre(id));
  EXPECT_EQ(created().identifier().id, id);
  EXPECT_EQ(listed, 0);
}

TEST_F(OpenStackSearch, OneWithNoBoundPortIsFoundByNameAndAtLastByAWholeList) {
  fake.options().boot_fault = "No valid host";
  for (const auto& name : {std::string("db-1"), std::string(255, 'x')}) {
    mark.owner = fmt::format("m{}", name.size());
    spec.name = name;
    const auto id = create_untagged();
    EXPECT_THAT(found(), ElementsAre(id));
    EXPECT_EQ(listed, 1);
    fake.rename("servers", id, "renamed");
    EXPECT_THAT(found(), ElementsAre(id));
    EXPECT_GT(listed, others);
    restart();
  }
}

TEST_F(OpenStackSearch, PortsThatOutliveAnUntaggedServerSoonStopListingTheProject) {
  const auto id = create_untagged();
  EXPECT_THAT(found(), ElementsAre(id));
  fake.remove_server(id);
  EXPECT_THAT(found(), IsEmpty());
  EXPECT_EQ(listed, 1) << "by its name, while it was there";

  restart();
  EXPECT_THAT(found(), IsEmpty());
  sim.run_for(5min);
  for (int search = 0; search < 3; ++search) EXPECT_THAT(found(), IsEmpty());
  EXPECT_EQ(listed, 2 * others);
}

TEST_F(OpenStackSearch, AnUntaggedServerThatOneWholeListLeavesOutIsNotMadeAgain) {
  fake.options().boot_fault = "No valid host";  // So that no port is bound.
  const auto id = create_untagged();
  fake.rename("servers", id, "renamed");
  fake.hide(id, sim.clock().after(1min));
  EXPECT_THAT(found(), IsEmpty());
  sim.run_for(2min);
  EXPECT_THAT(found(), ElementsAre(id));
  EXPECT_EQ(created().identifier().id, id);
}

TEST_F(OpenStackSearch, ACreateFindsAnUntaggedServerThatHasLostItsPorts) {
  const auto id = create_untagged();
  for (const auto& part : value_of(sim.run(resources().list_owned({}))))
    fake.remove("ports", part.id);
  EXPECT_EQ(created().identifier().id, id);
}

TEST_F(OpenStackSearch, ARemovalWithNoRecordFindsAnUntaggedServerThatHasLostItsPorts) {
  const auto made = create_untagged();
  for (const auto& part : value_of(sim.run(resources().list_owned({}))))
    fake.remove("ports", part.id);
  record.recovered = true;
  drive(true);
  EXPECT_THAT(find(made), IsAbsent());
  EXPECT_THAT(census(), ElementsAre(others, others, 0, 0));
}

TEST_F(OpenStackSearch, ARemovalByNameTakesPartsWhoseNamesAreCut) {
  spec.name = std::string(253, 'n');
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  fake.options().volume_build_time = 15s;
  ASSERT_THAT(create(), IsWaiting());
  sim.run_for(15s);
  spec = {.name = spec.name};
  record.recovered = true;
  EXPECT_THAT(drive(true).spared, IsEmpty());
  EXPECT_THAT(census(), ElementsAre(others, others, 0, 0));
}

TEST_F(OpenStackSearch, VolumesWhoseNamesAreCutAlikeComeAndGo) {
  const std::string stem(64, 'v');
  spec.extra_volumes = {{.name = stem + "1", .size_gib = 1}, {.name = stem + "2", .size_gib = 1}};
  drive(false);
  EXPECT_THAT(drive(false).spared, IsEmpty());
  EXPECT_THAT(fake.items("volumes"), SizeIs(2));
  EXPECT_THAT(drive(true).spared, IsEmpty());
  EXPECT_THAT(census(), ElementsAre(others, others, 0, 0));
}

TEST_F(OpenStackSearch, ACopyWithTheTagHidesNoOriginalAndATagIsNoMark) {
  const auto id = create_untagged();
  const auto copy = fake.copy("servers", id, "copy");
  fake.patch_server(copy, {{"tags", json::Array{tag}}});
  fake.add_server("tagged", {}, {tag});
  EXPECT_THAT(found(), ::testing::UnorderedElementsAre(id, copy));
  EXPECT_THAT(create(), IsWaiting()) << "it is for the engine to choose";
}

TEST_F(OpenStackSearch, AnOldNovaGetsNoTagAndIsListedWhole) {
  for (const int microversion : {1, 25, 51}) {
    fake.options().microversion = microversion;
    mark.owner = fmt::format("m{}", microversion);
    restart();
    const auto id = created().identifier().id;
    EXPECT_THAT(found(), ElementsAre(id));
    EXPECT_GT(listed, others);
  }
  EXPECT_THAT(fake.resources(), Each(Field(&FakeOpenStack::Resource::tags, IsEmpty())));
}

TEST_F(OpenStackSearch, PartsOfNamesWhatIsListed) {
  const auto expect_names_match = [&](const char* owner) {
    mark.owner = owner;
    created();
    std::vector<PartName> names;
    for (const auto& part : value_of(sim.run(resources().list_owned({.owner = owner})))) {
      names.push_back({part.kind, part.name});
    }
    EXPECT_THAT(resources().parts_of(spec), Optional(UnorderedElementsAreArray(names)));
  };
  expect_names_match("bare");
  EXPECT_EQ(resources().parts_of({.name = spec.name}), resources().parts_of(spec));
  spec.name = std::string(255, 'n');
  spec.interfaces = {{.network = "private"}, {.network = "private"}};
  spec.boot_volume = VolumeSpec{.size_gib = 1};
  spec.extra_volumes = {{.name = std::string(100, 'v'), .size_gib = 1}};
  expect_names_match("full");
}

TEST_F(OpenStackSearch, ACopyOfAVolumeIsNeitherUsedNorDeletedAndIsReported) {
  spec.boot_volume = VolumeSpec{.size_gib = 20};
  fake.options().volume_build_time = 15s;
  ASSERT_THAT(create(), IsWaiting());
  sim.run_for(15s);
  auto original = fake.items("volumes").at(0);
  fake.remove("volumes", std::string(original.at("id").as_string()));
  original.erase("id");
  std::vector<json::Object> copies(5, original);
  copies[0]["source_volid"] = "a-volume";
  copies[1]["snapshot_id"] = "a-snapshot";
  copies[2]["metadata"].as_object()["src_backup_id"] = "a-backup";
  copies[3]["status"] = "restoring-backup";
  copies[4]["name"] = "worker-root-copy";
  for (const auto& copy : copies) fake.add("volumes", copy);
  const auto before = fake.items("volumes");
  for (const auto& part : value_of(sim.run(resources().list_owned({})))) {
    if (part.name != "worker-root") continue;
    EXPECT_THAT(sim.run(resources().remove_owned(part)), FailsWith(Code::not_mine, "copy"));
  }

  answer_posts("servers", response_of(400, R"({"badRequest":{"message":"Too little memory."}})"));
  ASSERT_THAT(create(), IsWaiting());
  sim.run_for(15s);
  ASSERT_THAT(create(), FailsWith(Code::invalid_argument));
  fake.override_replies({});
  drive(false);
  EXPECT_THAT(fake.items("volumes"), SizeIs(6));
  EXPECT_THAT(drive(true).spared, SizeIs(5));
  EXPECT_EQ(fake.items("volumes"), before);
}

TEST_F(OpenStackSearch, WithNoRecordAndNoSpecACopyUnderAnotherNameStays) {
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  for (const bool original_is_gone : {false, true}) {
    mark.owner = fmt::format("m{:d}", original_is_gone);
    const auto made = created();
    EXPECT_FALSE(made.fields().may_be_copy);
    EXPECT_FALSE(made.fields().metadata.contains("davit-name"));
    const std::string volume(fake.items("volumes").back().at("id").as_string());
    const auto server_copy = fake.copy("servers", made.identifier().id, "clone");
    const auto volume_copy = fake.copy("volumes", volume, "worker-data-kept");
    if (original_is_gone) fake.remove_server(made.identifier().id);
    restart();

    const Ownership ownership{.mark = mark, .scope = made.scope()};
    const auto removal = [&] { return sim.run(cloud.remove_all_owned(ownership, std::nullopt)); };
    for (int call = 0; call < 20 && removal() != Removal(Removed()); ++call) sim.run_for(20s);
    EXPECT_THAT(removal(), IsRemoved());
    EXPECT_THAT(sim.run(cloud.list_owned({.owner = mark.owner})),
                IsOkAnd(ElementsAre(Field(&OwnedResource::id, server_copy),
                                    Field(&OwnedResource::id, volume_copy))));
  }
}

TEST_F(OpenStackSearch, ARenamedServerAndVolumeStillGoByTheirRecord) {
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  drive(false);
  drive(false);
  fake.rename("servers", record.find("instance")->id, "renamed");
  fake.rename("volumes", record.find("volume")->id, "renamed");
  EXPECT_THAT(drive(true).spared, IsEmpty());
  EXPECT_THAT(census(), ElementsAre(others, others, 0, 0));
}

TEST_F(OpenStackSearch, AServerThatTheCloudRenamesAsItMakesItIsOurs) {
  fake.override_replies([this](Route /*route*/, const http::Request& request) -> Intercepted {
    if (request.method != "POST" || !request.url.ends_with("/servers")) return std::nullopt;
    auto reply = fake.serve(request);
    const std::string id(parse_object(reply.body).at("server").at("id").as_string());
    fake.rename("servers", id, "site-1-worker");
    return reply;
  });
  drive(false);
  EXPECT_THAT(drive(true).spared, IsEmpty());
  EXPECT_THAT(census(), ElementsAre(others, others, 0, 0));
}

TEST_F(OpenStackSearch, WhatHasNoDigestOfItsNameIsNotCalledACopy) {
  const std::map<std::string, std::string> old{{"davit-cluster", "c"}, {"davit-owner", "old"}};
  EXPECT_FALSE(status_of(fake.add_server("old", old)).fields().may_be_copy);
  fake.add_volume("old-root", old);
  EXPECT_THAT(sim.run(resources().list_owned({})),
              IsOkAnd(ElementsAre(Field(&OwnedResource::may_be_copy, false))));
}

TEST_F(OpenStackSearch, AVolumeWithNoDigestGoesOnlyByAnExpectedName) {
  const std::map<std::string, std::string> old{{"davit-cluster", mark.cluster},
                                               {"davit-owner", mark.owner}};
  for (const auto* end : {"-root", "-data", "-data-kept"}) fake.add_volume(spec.name + end, old);
  const auto left_after_removal = [&] {
    restart();
    record = {.mark = mark, .recovered = true};
    drive(true);
    return sim.run(resources().list_owned({.owner = mark.owner})).value();
  };
  const auto whole = std::exchange(spec, {.name = spec.name});
  EXPECT_THAT(left_after_removal(), SizeIs(2));

  spec = whole;
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  EXPECT_THAT(left_after_removal(),
              ElementsAre(Field(&OwnedResource::name, spec.name + "-data-kept")));
}

TEST_F(OpenStackSearch, ARecordedVolumeThatABackupWasRestoredIntoStaysAndHoldsUpNothing) {
  spec.extra_volumes = {{.name = "data", .size_gib = 1}};
  drive(false);
  drive(false);
  auto volume = fake.items("volumes").at(0);
  ASSERT_NE(record.find("volume"), nullptr);
  fake.remove_server(record.find("instance")->id);
  volume["status"] = "available";
  volume["attachments"].emplace_array();
  volume["metadata"].as_object()["src_backup_id"] = "a-backup";
  fake.add("volumes", volume);
  drive(true);
  EXPECT_THAT(census(), ElementsAre(others, others, 1, 0));
}

TEST_F(OpenStackSearch, AServerIsRemovedOnlyWhileItBearsTheMark) {
  auto& removal = dynamic_cast<ConfirmedRemoval&>(*provider);
  const auto made = created();
  OwnedResource server{
      .id = made.identifier().id, .owner = {"cluster", "other"}, .scope = made.scope()};
  EXPECT_THAT(sim.run(removal.remove_if_found(server)), FailsWith(Code::not_mine, "other"));
  server.owner = mark;
  fake.hide(server.id, sim.clock().after(1min));
  EXPECT_THAT(sim.run(removal.remove_if_found(server)), IsOkAnd(false));
  sim.run_for(1min);
  EXPECT_THAT(sim.run(removal.remove_if_found(server)), IsOkAnd(true));
  EXPECT_THAT(find(server.id), IsAbsent());
}

TEST(OpenStackOnTheFake, ConformsWithShortPagesAndALostReply) {
  std::optional<FakeOpenStack> fake;
  const auto make = [&](const Context& context) {
    if (!fake) fake.emplace(context).options().page_size = 7;
    return fake->provider();
  };
  const auto make_lossy = [&](const Context& context) {
    auto transport = losing_replies(fake->transport(), [](const http::Request& request) {
      return request.method == "POST" && request.url.ends_with("/servers");
    });
    return openstack::make_provider(
        context, [&] { return fake->config(); }, [transport](auto&&...) { return transport; });
  };
  expect_conformance(
      {.make = make,
       .spec = {.image = "tiny", .machine_type = "m1.small", .metadata = {{"team", "a b"}}},
       .lost_reply = make_lossy,
       .long_list = 26});
}

}  // namespace
}  // namespace davit::testing
