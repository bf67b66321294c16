#include <algorithm>

#include "fixture.hpp"

namespace davit::testing {
namespace {

using ::testing::Contains;
using ::testing::Not;

class CloudOwnership : public OnFakeCloud {
 protected:
  InstanceStatus create() {
    return std::get<InstanceStatus>(sim.run(cloud.create(spec, ownership)).value());
  }

  InstanceSpec spec{.name = "web",
                    .image = "debian",
                    .machine_type = "small",
                    .interfaces = {{.network = "private"}},
                    .boot_volume = VolumeSpec{.size_gib = 10}};
  Ownership ownership{.mark = {"cluster", "web"}, .scope = default_scope()};
};

TEST_F(CloudOwnership, ACreateWhoseReplyIsLostIsFoundByItsMarkAndNotRepeated) {
  provider->behaviour().lag = 10s;
  provider->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
  const auto began = sim.clock().wall_now();
  EXPECT_THAT(sim.run(cloud.create(spec, ownership)), FailsWith(Code::unavailable));

  ownership.unsettled_attempt = began;
  EXPECT_THAT(sim.run(cloud.create(spec, ownership)), IsPending());
  sim.run_for(10s);
  EXPECT_THAT(sim.run(cloud.create(spec, ownership)), IsPresent());
  EXPECT_EQ(provider->count(Operation::create), 1);
}

TEST_F(CloudOwnership, AnEmptySearchSettlesAnAttemptOnlyAfterTheStatedTime) {
  for (const Duration skew : {-24h, 0h, 24h}) {
    ownership.mark.owner += "x";
    ownership.unsettled_attempt = sim.clock().wall_now() + skew;
    EXPECT_EQ(cloud.time_to_settle(ownership), 2min);
    sim.run_for(119s);
    EXPECT_THAT(std::get<Pending>(sim.run(cloud.create(spec, ownership)).value()).reason,
                HasSubstr("1s left"));
    sim.run_for(1s);
    EXPECT_THAT(sim.run(cloud.create(spec, ownership)), IsPresent());
  }
}

TEST_F(CloudOwnership, ALostReplyMakesNoDuplicateThoughTheCallerStoresNothing) {
  provider->behaviour().lag = 10s;
  provider->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
  ASSERT_FALSE(sim.run(cloud.create(spec, ownership)));
  EXPECT_THAT(sim.run(cloud.create(spec, ownership)), IsPending());
  EXPECT_THAT(provider->instances(), SizeIs(1));
}

TEST_F(CloudOwnership, AMarkGetsAnotherInstanceOnceItsFirstIsDestroyed) {
  const auto first = create().identifier();
  ASSERT_THAT(sim.run(cloud.destroy(first)), IsOk());
  EXPECT_NE(create().identifier(), first);
}

TEST_F(CloudOwnership, AfterARestartRemovalOutlastsAFalseAbsenceAndSparesCopies) {
  const auto id = create().identifier();
  const auto parts = provider->resources();
  sim.run_for(1h);
  const auto copy = provider->copy(id.id);
  for (const auto& part : parts) provider->copy(part.id);
  cloud = Cloud(sim.context(), provider);
  for (const auto& part : parts) provider->hide(part.id, 90s);
  provider->hide(id.id, 90s);
  provider->hide(copy, 90s);

  const auto removed = [&] {
    sim.run_for(5s);
    return std::holds_alternative<Removed>(sim.run(cloud.remove_all_owned(ownership, id)).value());
  };
  ASSERT_TRUE(sim.run_until(removed, 10min));
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(copy)));
  for (const auto& part : parts) EXPECT_THAT(provider->resources(), Not(Contains(HasId(part.id))));
}

TEST_F(CloudOwnership, AfterARestartRemovalSparesCopiesThatHaveOutlivedTheirOriginals) {
  const auto id = create().identifier();
  const auto parts = provider->resources();
  const auto copy = provider->copy(id.id, "web-copy");
  provider->edit_instance(copy, [](InstanceStatus::Fields& fields) { fields.may_be_copy = true; });
  std::vector<std::string> copies;
  for (const auto& part : parts) {
    if (part.kind == ResourceKind::volume)
      copies.push_back(provider->copy(part.id, part.name + "2"));
  }
  ASSERT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsOk());
  sim.run_for(1h);

  cloud = Cloud(sim.context(), provider);
  for (int call = 0; call < 30; ++call) {
    ASSERT_THAT(sim.run(cloud.remove_all_owned(ownership, std::nullopt)), IsOk());
    sim.run_for(5s);
  }
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, std::nullopt)), IsRemoved());
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(copy)));
  EXPECT_THAT(provider->resources(), ElementsAre(HasId(copies.at(0))));
}

TEST_F(CloudOwnership, AfterARestartASearchThatFailsMakesNoEmptyOneBelievable) {
  create();
  cloud = Cloud(sim.context(), provider, {.attempts = 1});
  provider->inject({.operation = Operation::list});
  ASSERT_FALSE(sim.run(cloud.remove_all_owned(ownership, std::nullopt)));
  provider->behaviour().false_absence = true;
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, std::nullopt)), IsPending());
}

// Release 0.1's manual asks for this second round.
TEST_F(CloudOwnership, TheTimeOfTheFirstRemovedIsWaitedForAndClaimsNoCopy) {
  const auto id = create().identifier();
  sim.run_for(1h);
  const auto copy = provider->copy(id.id);
  ASSERT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsRemoved());

  ownership.unsettled_attempt = sim.clock().wall_now();
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsPending());
  sim.run_for(2min);
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsRemoved());
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(copy)));
}

TEST_F(CloudOwnership, ASlowDeletionStaysPending) {
  const auto id = create().identifier();
  provider->behaviour().deletion_time = 20min;
  for (int minute = 0; minute < 20; ++minute) {
    ASSERT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsPending());
    sim.run_for(1min);
  }
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsRemoved());
}

TEST_F(CloudOwnership, RemovalIsNeverCompleteWithoutAKnownScope) {
  create();
  provider->set_scope({"region-1", "project-2"});
  ownership.scope.reset();
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, std::nullopt)), FailsWith(Code::not_mine));
  cloud = Cloud(sim.context(), provider);
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, std::nullopt)),
              FailsWith(Code::invalid_argument, "Ownership::scope"));
}

TEST_F(CloudOwnership, AListedInstanceThatHasSinceLostItsMarkIsNotRemoved) {
  const auto id = create().identifier().id;
  const auto listed = sim.run(cloud.list_owned({})).value();
  provider->edit_instance(id, [](InstanceStatus::Fields& fields) { fields.owner.reset(); });
  EXPECT_THAT(sim.run(cloud.remove_owned(listed.front())), FailsWith(Code::not_mine, "owner mark"));
  EXPECT_THAT(provider->instances(), SizeIs(1));
}

TEST_F(CloudOwnership, AnAttemptOutlastsTheDeadlinesOfItsSearchAndItsCall) {
  ownership.unsettled_attempt = sim.clock().wall_now();
  const Cloud patient(sim.context(), provider, {.request_timeout = 5min});
  EXPECT_EQ(patient.time_to_settle(ownership), 10min);
}

TEST_F(CloudOwnership, ASearchThatFailsLeavesNoAttemptToSettle) {
  provider->inject({.operation = Operation::list, .times = Fault::always});
  EXPECT_FALSE(may_have_taken_effect(sim.run(cloud.create(spec, ownership)).error().code));
  EXPECT_EQ(provider->count(Operation::create), 0);
}

TEST_F(CloudOwnership, NoCreateLeavesAfterASearchThatUsedUpTheSettleTime) {
  provider->behaviour().latency = 50s;
  provider->inject({.operation = Operation::list});
  EXPECT_THAT(sim.run(cloud.create(spec, ownership)), IsPending());
  EXPECT_EQ(provider->count(Operation::create), 0);
  EXPECT_THAT(sim.run(cloud.create(spec, ownership)), IsPresent());
}

TEST_F(CloudOwnership, OfSeveralWithTheMarkTheOldestIsKept) {
  const auto marked = [&](const std::string& id) {
    auto fields = InstanceBuilder(id).of_provider("fake").owned_by(ownership.mark).fields();
    fields.name = spec.name;
    return fields;
  };
  provider->add_instance(marked("z-first"));
  sim.run_for(1s);
  provider->add_instance(marked("a-second"));

  ownership.unsettled_attempt = sim.clock().wall_now();
  EXPECT_THAT(create(), HasId("z-first"));
  EXPECT_EQ(provider->count(Operation::destroy), 0);

  sim.run_for(2min);
  EXPECT_THAT(create(), HasId("z-first"));
  EXPECT_THAT(provider->instances(), ElementsAre(HasId("z-first")));
}

TEST_F(CloudOwnership, RemovalReleasesTheAddressFirstAndSparesWhatIsNotOurs) {
  const auto namesake = provider->add_instance("web");
  const auto id = create().identifier();
  ASSERT_THAT(sim.run(cloud.attach_floating_ip(id, {}, ownership)), IsOk());
  provider->behaviour().deletion_time = 5s;
  provider->clear_calls();

  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsPending());
  const auto first = [&](Operation operation) {
    return std::ranges::find(provider->calls(), operation, &fake::Call::operation);
  };
  EXPECT_TRUE(first(Operation::remove_owned) < first(Operation::destroy));
  sim.run_for(5s);
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), IsRemoved());
  EXPECT_THAT(provider->instances(), ElementsAre(namesake));
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(CloudOwnership, RemovalNeverTakesAnEmptyMarkOrAnUnmarkedInstance) {
  create();
  const auto unmarked = provider->add_instance("by-hand").identifier();

  EXPECT_THAT(sim.run(cloud.remove_all_owned({}, std::nullopt)), FailsWith(Code::invalid_argument));
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, unmarked)),
              FailsWith(Code::failed_precondition, "owner mark"));
  EXPECT_THAT(provider->instances(), SizeIs(2));

  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, std::nullopt)), IsRemoved());
  EXPECT_THAT(provider->instances(), ElementsAre(HasId(unmarked.id)));
}

TEST_F(CloudOwnership, OtherCredentialsNeitherCreateNorTakeAnythingForGone) {
  const auto id = create().identifier();
  provider->set_scope({"region-1", "project-2"});

  EXPECT_THAT(sim.run(cloud.create(spec, ownership)), FailsWith(Code::not_mine, "project-2"));
  EXPECT_THAT(sim.run(cloud.remove_all_owned(ownership, id)), FailsWith(Code::not_mine));
  EXPECT_THAT(provider->instances(), SizeIs(1));
}

TEST_F(CloudOwnership, AnAllocationWhoseReplyIsLostIsNotRepeated) {
  const auto id = create().identifier();
  provider->behaviour().lag = 10s;
  provider->inject(
      {.operation = Operation::attach_floating_ip, .kind = Fault::Kind::fail_after_effect});
  ASSERT_FALSE(sim.run(cloud.attach_floating_ip(id, {}, ownership)));

  ownership.unsettled_attempt = sim.clock().wall_now();
  EXPECT_THAT(sim.run(cloud.attach_floating_ip(id, {}, ownership)), IsPending());
  sim.run_for(10s);
  EXPECT_THAT(sim.run(cloud.attach_floating_ip(id, {}, ownership)),
              IsOkAnd(::testing::VariantWith<IpAddress>(::testing::_)));
  EXPECT_EQ(
      std::ranges::count(provider->resources(), ResourceKind::floating_ip, &OwnedResource::kind),
      1);
}

}  // namespace
}  // namespace davit::testing
