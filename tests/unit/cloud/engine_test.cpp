#include <algorithm>

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/core/concurrency.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

using owned::Progress;
using State = owned::Progress::State;
using ::testing::Field;

struct Scripted : InstanceDriver {
  using InstanceDriver::InstanceDriver;
  Task<owned::Observation> observe(owned::Record /*record*/, owned::Depth /*depth*/) override {
    co_return owned::Observation{.parts = shown};
  }
  Task<bool> remove(owned::Part /*part*/, OwnerMark /*mark*/, Scope /*scope*/) override {
    co_return true;
  }
  std::vector<owned::Part> shown;
};

class OwnedEngine : public OnFakeCloud {
 protected:
  [[nodiscard]] std::shared_ptr<InstanceDriver> driver() const {
    return std::make_shared<InstanceDriver>(cloud, request);
  }
  Result<Progress> ensure() { return sim.run(engine.ensure(driver(), record, save)); }
  Result<Progress> remove() { return sim.run(engine.ensure_removed(driver(), record, save)); }

  /// Gives the time that it took.
  Duration finish(Result<Progress> (OwnedEngine::*call)()) {
    const auto began = sim.clock().now();
    for (int round = 0; round < 1000; ++round) {
      const auto progress = (this->*call)();
      if (progress && progress->done()) return sim.clock().now() - began;
      sim.run_for(5s);
    }
    ADD_FAILURE() << "it never ended";
    return Duration::max();
  }
  Duration finish_removal() { return finish(&OwnedEngine::remove); }
  Duration finish_creation() { return finish(&OwnedEngine::ensure); }
  /// Gives the instance's id, once every part is recorded.
  std::string create() {
    finish_creation();
    sim.run_for(5s);
    finish_creation();
    return record.find("instance")->id;
  }

  void restart(CloudOptions options = {}) {
    cloud = Cloud(sim.context(), provider, options);
    engine = owned::Engine(cloud);
    const auto stored = json::Document::parse(file).value();
    record = owned::Record::from_json(stored.root()).value();
  }

  void lose_the_reply() {
    provider->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
    ASSERT_THAT(ensure(), FailsWith(Code::unavailable));
  }

  InstanceRequest request{.spec = {.name = "web",
                                   .image = "debian",
                                   .machine_type = "small",
                                   .interfaces = {{.network = "private"}},
                                   .boot_volume = VolumeSpec{.size_gib = 10}}};
  owned::Engine engine{cloud};
  owned::Record record{.mark = {"cluster", "web"}};
  std::string file = json::write(record.to_json());
  Duration save_time{};
  int saves = 0;
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): the engine awaits it
  owned::Save save = [this](owned::Record newest) -> Task<void> {
    ++saves;
    file = json::write(newest.to_json());
    co_return co_await sim.clock().sleep_for(save_time);
  };
};

TEST_F(OwnedEngine, ASettledInstanceCostsOneLookupAndNoSave) {
  request.floating_ip.emplace();
  create();
  provider->clear_calls();
  saves = 0;
  EXPECT_THAT(ensure(), IsOkAnd(Field(&Progress::retry_after, std::nullopt)));
  EXPECT_THAT(provider->calls(), ElementsAre(Field(&fake::Call::operation, Operation::find)));
  EXPECT_EQ(saves, 0);
}

TEST_F(OwnedEngine, ARemovalThatSawEveryPartGoDoesNotWait) {
  request.floating_ip.emplace();
  create();
  restart();
  EXPECT_EQ(finish_removal(), 0s);
  EXPECT_THAT(provider->instances(), IsEmpty());
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(OwnedEngine, AVolumeThatIsDetachedAndThenGoesWithItsInstanceCostsNoWait) {
  const auto scripted = std::make_shared<Scripted>(cloud, request);
  scripted->shown = {{.kind = "instance", .id = "i"},
                     {.kind = "volume", .id = "v", .attached_to = "i", .goes_with_parent = true}};
  record.parts = {{.kind = "instance", .id = "i", .state = owned::Entry::State::present},
                  {.kind = "volume", .id = "v", .state = owned::Entry::State::present}};
  const auto is_done = [&] {
    return sim.run(engine.ensure_removed(scripted, record, save))->done();
  };
  EXPECT_FALSE(is_done());
  scripted->shown[1].attached_to.clear();
  EXPECT_FALSE(is_done());
  scripted->shown.clear();
  EXPECT_TRUE(is_done());
}

TEST_F(OwnedEngine, ATypoIsQuickToRemove) {
  provider->behaviour().images = {"ubuntu"};
  ASSERT_THAT(ensure(), FailsWith(Code::invalid_argument));
  EXPECT_EQ(finish_removal(), 0s);
}

TEST_F(OwnedEngine, TheStoredFormHoldsTheWholeRecord) {
  request.floating_ip.emplace();
  lose_the_reply();
  finish_creation();
  const auto before = record;
  restart();
  EXPECT_EQ(record, before);

  const auto broken = json::Document::parse(R"({"parts":[{"kind":"port","state":"Present"}]})");
  EXPECT_THAT(owned::Record::from_json(broken->root()),
              FailsWith(Code::invalid_argument, "parts[0]"));
}

TEST_F(OwnedEngine, AStoredAttemptWaitsTheSettleTimeWhateverItsClockSaid) {
  for (const Duration skew : {-24h, 0h, 24h}) {
    record = {.mark = {"cluster", fmt::format("skew{}", skew.count())}};
    provider->inject({.operation = Operation::create});
    ASSERT_FALSE(ensure());
    for (auto& entry : record.parts) entry.attempts.value().last += skew;
    file = json::write(record.to_json());
    restart();

    EXPECT_THAT(ensure(), IsOkAnd(Field(&Progress::time_left, 2min)));
    EXPECT_EQ(finish_creation(), 2min);
  }
}

TEST_F(OwnedEngine, ACreateIsNotSentAfterASlowSave) {
  save_time = 20s;
  EXPECT_THAT(ensure(), FailsWith(Code::unreachable, "too long to save"));
  EXPECT_EQ(provider->count(Operation::create), 0);
}

TEST_F(OwnedEngine, TheAttemptIsStoredAfterEveryWaitForTheCloud) {
  provider->inject(
      {.operation = Operation::create, .error = {.code = Code::throttled, .retry_after = 25s}});
  std::vector<TimePoint> saved;
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): the engine awaits it
  save = [&](owned::Record /*record*/) -> Task<void> {
    saved.push_back(sim.clock().now());
    co_return ok();
  };
  ASSERT_THAT(ensure(), IsOk());
  const auto& last_create = provider->calls().back();
  ASSERT_EQ(last_create.operation, Operation::create);
  EXPECT_THAT(saved, ElementsAre(last_create.time - 25s, last_create.time, last_create.time));
}

TEST_F(OwnedEngine, NothingIsSentWhenTheSaveFailsOrTheLeaderIsPastItsDeadline) {
  const auto working = std::exchange(save, [](owned::Record /*record*/) -> Task<void> {
    co_return fail(Code::conflict, "stale");
  });
  EXPECT_THAT(ensure(), FailsWith(Code::conflict));
  save = working;
  {
    const auto deadline = sim.context().write_fence->add_deadline(sim.clock().now());
    EXPECT_THAT(ensure(), FailsWith(Code::unreachable, "leader"));
  }
  EXPECT_EQ(provider->count(Operation::create), 0);
  EXPECT_EQ(finish_creation(), 0s);
}

TEST_F(OwnedEngine, ADryRunChangesAndSavesNothing) {
  auto context = sim.context();
  context.dry_run = true;
  const Cloud dry_cloud(context, provider);
  const owned::Engine dry(dry_cloud);
  auto copy = record;
  EXPECT_THAT(sim.run(dry.ensure(driver(), copy, save)),
              IsOkAnd(Field(&Progress::message, "dry run: would create instance 'web'")));
  EXPECT_EQ(saves, 0);

  const auto id = create();
  copy = record;
  EXPECT_THAT(sim.run(dry.ensure_removed(driver(), copy, save)),
              IsOkAnd(Field(&Progress::state, State::dry_run)));
  EXPECT_THAT(sim.run(dry_cloud.destroy({.id = id})),
              FailsWith(Code::failed_precondition, "dry run"));
  EXPECT_THAT(provider->instances(), SizeIs(1));
}

TEST_F(OwnedEngine, CallsForOneMarkTakeTurnsThoughEachHasItsOwnRecord) {
  provider->behaviour().latency = 1s;
  provider->behaviour().lag = 30s;
  auto other = record;
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): awaited below
  const auto call = [&](owned::Record& own) -> Task<void> {
    DAVIT_CO_CHECK(co_await engine.ensure(driver(), own, owned::save_nowhere));
    co_return ok();
  };
  std::vector<Task<void>> calls;
  calls.push_back(call(record));
  calls.push_back(call(other));
  ASSERT_THAT(sim.run(run_all(std::move(calls))), IsOk());
  EXPECT_THAT(provider->instances(), SizeIs(1));
}

TEST_F(OwnedEngine, CopiesAreSparedAndReportedWhateverTheirNames) {
  const auto id = create();
  const auto volume = record.find("volume")->id;
  sim.run_for(1s);
  for (const auto* name : {"", "copy"}) {
    provider->copy(id, name);
    provider->copy(volume, name);
  }
  EXPECT_EQ(finish_removal(), 0s);
  EXPECT_THAT(remove(), IsOkAnd(Field(&Progress::spared, SizeIs(4))));
  EXPECT_THAT(provider->instances(), ::testing::Not(::testing::Contains(HasId(id))));
  EXPECT_THAT(provider->instances(), SizeIs(2));
  EXPECT_THAT(provider->resources(), SizeIs(2));
}

TEST_F(OwnedEngine, WithNothingRecordedTheOldestOfEachNameIsOurs) {
  const auto id = create();
  sim.run_for(1h);
  const auto copy = provider->copy(id);
  const auto volume_copy = provider->copy(record.find("volume")->id);
  file = json::write(owned::Record{.mark = record.mark}.to_json());
  restart();

  finish_removal();
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(copy)));
  EXPECT_THAT(provider->resources(), ElementsAre(Field(&OwnedResource::id, volume_copy)));
}

TEST_F(OwnedEngine, ARecordFromBeforeTheCreateThatSucceededFindsItsInstance) {
  provider->inject({.operation = Operation::create, .error = {.code = Code::quota_exceeded}});
  ASSERT_FALSE(ensure());
  const auto snapshot = file;
  sim.run_for(1h);
  const auto id = create();
  file = snapshot;
  restart();

  EXPECT_EQ(create(), id);
  finish_removal();
  EXPECT_THAT(provider->instances(), IsEmpty());
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(OwnedEngine, ObservingARecordThatWasSetBackFindsWhatWasJustMade) {
  ASSERT_THAT(sim.run(engine.observe(driver(), record)), IsOk());
  const auto id = create();
  sim.run_for(3min);
  record = {.mark = record.mark};
  ASSERT_THAT(sim.run(engine.observe(driver(), record)), IsOk());
  EXPECT_THAT(record.find("instance"), ::testing::Pointee(HasId(id)));
}

TEST_F(OwnedEngine, WhatWasHiddenPastTheSettleTimeIsRemovedWhenItShows) {
  lose_the_reply();
  const auto hidden = provider->instances().front().identifier().id;
  provider->hide(hidden, 1h);
  const auto kept = create();
  ASSERT_NE(kept, hidden);

  sim.run_for(1h);
  finish_creation();
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(kept)));
}

TEST_F(OwnedEngine, WhatWasHiddenIsRemovedThoughItsAttemptWasByAClockThatIsAhead) {
  lose_the_reply();
  provider->hide(provider->instances().front().identifier().id, 2h);
  for (auto& entry : record.parts)
    entry.attempts.value().first = entry.attempts.value().last += 24h;
  file = json::write(record.to_json());
  sim.run_for(1h);
  restart();
  const auto kept = create();

  sim.run_for(1h);
  finish_creation();
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(kept)));
}

TEST_F(OwnedEngine, TheSweepRemovesWhatShowsAfterTheOwnerHasGone) {
  const auto sweeping = sim.start(engine.sweep());
  lose_the_reply();
  for (const auto kind : {ResourceKind::instance, ResourceKind::port, ResourceKind::volume}) {
    provider->hide(kind, 1h);
  }
  finish_removal();
  ASSERT_THAT(provider->instances(), SizeIs(1));

  sim.run_for(90min);
  EXPECT_THAT(provider->instances(), IsEmpty());
  EXPECT_THAT(provider->resources(), IsEmpty());
  sim.run_for(2 * 24h);
  provider->clear_calls();
  sim.run_for(24h);
  EXPECT_THAT(provider->calls(), IsEmpty());
}

TEST_F(OwnedEngine, WhatAResentRequestMadeIsRemovedThoughTheFirstSearchMissedIt) {
  ASSERT_THAT(sim.run(provider->create(request.spec, record.mark)), IsOk());
  provider->hide(provider->instances().front().identifier().id, 1min);
  for (const auto& part : provider->resources()) provider->hide(part.id, 1min);
  sim.run_for(1s);
  const auto kept = create();
  ASSERT_THAT(provider->instances(), SizeIs(2));

  sim.run_for(3min);
  finish_creation();
  finish_creation();
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(kept)));
  EXPECT_THAT(provider->resources(), SizeIs(2));
}

TEST_F(OwnedEngine, PartsThatAResendMadeAfterTheInstanceAreRemoved) {
  // The first copy of the request made the instance. The second saw nothing, and answered
  // `Pending`.
  const auto began = sim.clock().wall_now();
  const auto scripted = std::make_shared<Scripted>(cloud, request);
  scripted->shown = {{.kind = "instance", .name = "web", .id = "i", .created = began + 3s},
                     {.kind = "port", .name = "web-0", .id = "p", .attached_to = "i"},
                     {.kind = "port", .name = "web-0", .id = "second", .created = began + 4s}};
  record.parts = {{"port", "web-0", "p", "", owned::Entry::State::present, began,
                   owned::Attempts{.first = began, .last = began + 4s}}};
  EXPECT_THAT(sim.run(engine.ensure_removed(scripted, record, save)).value().spared, IsEmpty());
}

TEST_F(OwnedEngine, ASparePortIsRemovedThoughTheOtherIsAttachedAfterTheSettleTime) {
  create();
  const auto parts = provider->resources();
  const auto port = *std::ranges::find(parts, ResourceKind::port, &OwnedResource::kind);
  sim.run_for(5min);
  finish_creation();
  record.parts.push_back(
      {"port", port.name, provider->copy(port.id), "", owned::Entry::State::present});
  finish_creation();
  EXPECT_THAT(provider->resources(), ::testing::UnorderedElementsAreArray(parts));
}

TEST_F(OwnedEngine, ALostRequestStaysInDoubtIfAnEarlierOneCanHaveMadeWhatShows) {
  provider->inject({.operation = Operation::create, .error = {.code = Code::conflict}});
  ASSERT_THAT(ensure(), FailsWith(Code::conflict));
  const auto began = sim.clock().wall_now();
  sim.run_for(3min);
  lose_the_reply();
  const auto kept = create();
  EXPECT_EQ(record.find("instance")->attempts.value().first, began);

  sim.run_for(3min);
  finish_creation();
  provider->copy(kept);  // The lost request lands after all.
  finish_creation();
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(kept)));
}

TEST_F(OwnedEngine, ATwinOfTheSameSecondIsKnownByThePortThatItHolds) {
  const auto made = sim.clock().wall_now();
  const auto scripted = std::make_shared<Scripted>(cloud, request);
  scripted->shown = {{.kind = "instance", .name = "web", .id = "recorded", .created = made},
                     {.kind = "instance", .name = "web", .id = "twin", .created = made},
                     {.kind = "instance", .name = "web", .id = "copy", .created = made},
                     {.kind = "port", .name = "web-0", .id = "p", .attached_to = "twin"},
                     {.kind = "floating_ip", .id = "moved", .attached_to = "copy"}};
  constexpr auto present = owned::Entry::State::present;
  record.parts = {{"instance", "web", "recorded", "", present, made},
                  {"port", "web-0", "p", "", present},
                  {"floating_ip", "", "moved", "", present}};
  const auto progress = sim.run(engine.ensure_removed(scripted, record, save));
  EXPECT_THAT(progress.value().spared, ElementsAre(Field(&owned::Part::id, "copy")));
}

TEST_F(OwnedEngine, APendingCreateIsNotRepeatedWhileListsHideItsParts) {
  provider->behaviour().boot_time = 10s;
  provider->behaviour().lag = 90s;
  create();
  EXPECT_THAT(provider->resources(), SizeIs(2));
  EXPECT_EQ(provider->count(Operation::create), 2);
}

TEST_F(OwnedEngine, TheSweepRemovesASecondVolumeOfRequestsThatWereAllAnswered) {
  const auto sweeping = sim.start(engine.sweep());
  provider->behaviour().boot_time = 10s;
  ASSERT_THAT(sim.run(provider->create(request.spec, record.mark)), IsOk());  // As a resend.
  for (const auto& part : provider->resources()) provider->hide(part.id, 90s);
  sim.run_for(5s);
  create();
  finish_removal();
  ASSERT_THAT(provider->resources(), SizeIs(2));

  sim.run_for(10min);
  EXPECT_THAT(provider->resources(), IsEmpty());
  provider->clear_calls();
  sim.run_for(1h);
  EXPECT_THAT(provider->calls(), IsEmpty());
}

TEST_F(OwnedEngine, PartsThatShowDoNotAccountForARequestWhoseInstanceDoesNot) {
  const auto sweeping = sim.start(engine.sweep());
  provider->behaviour().boot_time = 10s;
  ASSERT_THAT(ensure(), IsOk());
  provider->inject({.operation = Operation::create});
  ASSERT_FALSE(ensure());
  finish_removal();
  ASSERT_THAT(sim.run(provider->create(request.spec, record.mark)), IsOk());

  sim.run_for(10min);
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(OwnedEngine, AnAttemptByAClockThatWasAheadHidesNoLaterOnesParts) {
  provider->behaviour().boot_time = 10s;
  ASSERT_THAT(ensure(), IsOk());
  for (const auto& part : provider->resources()) provider->hide(part.id, 1min);
  for (auto& entry : record.parts)
    entry.attempts = {.first = sim.clock().wall_now() + 1h, .last = sim.clock().wall_now() + 1h};
  file = json::write(record.to_json());
  restart();
  sim.run_for(5s);
  lose_the_reply();
  sim.run_for(1min);

  finish_removal();
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(OwnedEngine, WhatALateRequestMakesDuringTheRemovalGoesThoughOurClockIsAhead) {
  const auto began = sim.clock().wall_now();
  const auto scripted = std::make_shared<Scripted>(cloud, request);
  scripted->shown = {{.kind = "port", .name = "web-0", .id = "first", .created = began - 1h}};
  record.parts = {{"port", "web-0", "first", "", owned::Entry::State::present, began - 1h,
                   owned::Attempts{.first = began, .last = began}}};
  ASSERT_THAT(sim.run(engine.observe(scripted, record)), IsOk());
  sim.run_for(5min);
  provider->inject({.operation = Operation::create});
  ASSERT_THAT(sim.run(engine.ensure(scripted, record, save)), FailsWith(Code::unavailable));

  scripted->shown.push_back(
      {.kind = "port", .name = "web-0", .id = "late", .created = began - 1h + 7min});
  EXPECT_THAT(sim.run(engine.ensure_removed(scripted, record, save)).value().spared, IsEmpty());
}

TEST_F(OwnedEngine, AProcessThatWakesKeepsTheDoubtThatAnotherHasStored) {
  create();
  request.floating_ip.emplace();
  provider->inject({.operation = Operation::attach_floating_ip});
  ASSERT_THAT(ensure(), FailsWith(Code::unavailable));
  record.parts.back().attempts.value().unsettled = false;
  record.parts.back().attempts.value().doubted = true;

  ASSERT_THAT(ensure(), IsOk());
  EXPECT_TRUE(record.parts.back().attempts.value().doubted);
}

TEST_F(OwnedEngine, PartsThatWereMadeToReplaceAHiddenInstanceGoOnceTheyAreSpare) {
  request.replace_if_lost = true;
  const auto first = create();
  provider->behaviour().boot_time = 10s;
  provider->hide(first, 1h);
  while (provider->resources().size() == 2 && ensure()) sim.run_for(5s);
  provider->hide(first, 0s);
  ASSERT_NE(create(), first);

  sim.run_for(3min);
  finish_creation();
  finish_creation();
  EXPECT_THAT(provider->resources(), SizeIs(2));
}

TEST_F(OwnedEngine, ACopyOfAReplacedInstancesVolumeIsSpared) {
  request.replace_if_lost = true;
  const auto first = create();
  const auto copy = provider->copy(record.find("volume")->id, "backup");
  provider->erase_instance(first);
  ASSERT_NE(create(), first);

  request.spec = {.name = "web"};
  finish_removal();
  EXPECT_THAT(provider->resources(), ElementsAre(Field(&OwnedResource::id, copy)));
}

TEST_F(OwnedEngine, ASecondFloatingIpOnTheInstanceIsReleased) {
  create();
  request.floating_ip.emplace();
  provider->hide(ResourceKind::floating_ip, 10min);
  provider->inject(
      {.operation = Operation::attach_floating_ip, .kind = Fault::Kind::fail_after_effect});
  finish_creation();
  ASSERT_THAT(provider->resources(), SizeIs(4));

  sim.run_for(10min);
  finish_creation();
  EXPECT_THAT(provider->resources(), SizeIs(3));
}

TEST_F(OwnedEngine, ACopyUnderAnotherNameIsNotTakenForTheResultOfALostCreate) {
  lose_the_reply();
  const auto original = provider->instances().front().identifier().id;
  sim.run_for(5s);
  const auto copy = provider->copy(original, "backup");
  provider->erase_instance(original);

  finish_removal();
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(copy)));
}

TEST_F(OwnedEngine, ACopyThatOnlyTheProvidersOwnSearchShowsIsNotAdopted) {
  const auto original = create();
  const auto copy = provider->copy(original, "backup");
  provider->hide(copy, 1h);
  finish_removal();
  sim.run_for(1h - 1s);
  save_time = 2s;

  EXPECT_THAT(ensure(), FailsWith(Code::already_exists, copy));
  finish_removal();
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(copy)));
}

TEST_F(OwnedEngine, TheSweepLeavesAMarkThatIsInUseAgain) {
  const auto sweeping = sim.start(engine.sweep());
  provider->inject({.operation = Operation::create});
  ASSERT_FALSE(ensure());
  finish_removal();
  create();
  sim.run_for(1h);
  EXPECT_THAT(provider->instances(), SizeIs(1));
}

TEST_F(OwnedEngine, TheRecordOfAMarkThatIsUsedAgainAndAgainStaysSmall) {
  for (int round = 0; round < 30; ++round) {
    create();
    finish_removal();
  }
  EXPECT_THAT(record.parts, SizeIs(::testing::Lt(20)));
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(OwnedEngine, AWaitOutlastsASlowDeletion) {
  create();
  provider->behaviour().deletion_time = 20min;
  EXPECT_THAT(sim.run(engine.remove_and_wait(driver(), record, save)), IsOk());
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(OwnedEngine, APortThatListsHideIsWaitedFor) {
  provider->hide(ResourceKind::port, 90s);
  create();
  finish_removal();
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(OwnedEngine, AnInstanceIsLostOnlyAfterAWatchedAbsenceAndIsNotReplaced) {
  provider->erase_instance(create());
  EXPECT_THAT(ensure(), IsOkAnd(Field(&Progress::state, State::missing)));
  sim.run_for(24h);
  EXPECT_THAT(ensure(), IsOkAnd(Field(&Progress::state, State::missing)));
  for (int look = 0; look < 4; ++look) {
    sim.run_for(20s);
    ASSERT_THAT(ensure(), IsOk());
  }
  EXPECT_THAT(ensure(), IsOkAnd(Field(&Progress::state, State::lost)));
  EXPECT_EQ(provider->count(Operation::create), 1);
}

TEST_F(OwnedEngine, ASecondInstanceOfOneNameAndClusterIsRefusedOnRequest) {
  const auto id = create();
  request.unique_name = true;
  record = {.mark = {"cluster", "another"}};
  EXPECT_THAT(ensure(), FailsWith(Code::already_exists, id));
  record = {.mark = {"other-cluster", "another"}};
  EXPECT_THAT(ensure(), IsOk());
}

}  // namespace
}  // namespace davit::testing
