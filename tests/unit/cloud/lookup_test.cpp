#include <algorithm>

#include <davit/testing/actions.hpp>
#include <davit/testing/mock_provider.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class CloudLookups : public OnFakeCloud {
 protected:
  std::vector<InstanceIdentifier> add_instances(int count) {
    std::vector<InstanceIdentifier> ids;
    ids.reserve(count);
    for (int number = 0; number < count; ++number) {
      ids.push_back(provider->add_instance(fmt::format("node-{}", number)).identifier());
    }
    return ids;
  }

  Task<void> find_later(InstanceIdentifier id, Duration delay) {
    DAVIT_CO_CHECK(co_await sim.clock().sleep_for(delay));
    auto answer = co_await cloud.find(std::move(id));
    answers.push_back(std::move(answer));
    co_return ok();
  }

  Task<void> find_all(const std::vector<InstanceIdentifier>& ids, Duration gap = 0s) {
    std::vector<Task<void>> lookups;
    lookups.reserve(ids.size());
    for (const auto& id : ids) lookups.push_back(find_later(id, gap * lookups.size()));
    return run_all(std::move(lookups));
  }

  std::vector<Result<Lookup>> answers;
};

TEST_F(CloudLookups, ConcurrentLookupsShareOneBatch) {
  ASSERT_THAT(sim.run(find_all(add_instances(200))), IsOk());

  EXPECT_THAT(answers, ::testing::AllOf(SizeIs(200), ::testing::Each(IsPresent())));
  EXPECT_THAT(provider->calls(), SizeIs(1));
}

TEST_F(CloudLookups, AFewAreAskedForSinglyWhenAListCostsMore) {
  provider->behaviour().batch_cost = 500;
  ASSERT_THAT(sim.run(find_all(add_instances(3))), IsOk());

  EXPECT_EQ(provider->count(Operation::find), 3);
  EXPECT_EQ(provider->count(Operation::find_many), 0);
}

TEST_F(CloudLookups, LookupsThatArriveFasterThanTheyAreServedEndUpInBatches) {
  provider->behaviour().batch_cost = 50;
  provider->behaviour().latency = 1s;
  ASSERT_THAT(sim.run(find_all(add_instances(500), 2ms)), IsOk());

  EXPECT_THAT(answers, ::testing::Each(IsPresent()));
  EXPECT_LT(provider->calls().size(), 60);
}

TEST_F(CloudLookups, ABatchProvesNoAbsence) {
  auto ids = add_instances(5);
  provider->erase_instance(ids[2].id);
  provider->inject({.operation = Operation::find, .times = Fault::always});
  ASSERT_THAT(sim.run(find_all(ids)), IsOk());
  EXPECT_THAT(answers.back(), FailsWith(Code::unavailable));

  provider->clear_faults();
  ASSERT_THAT(sim.run(find_all(ids)), IsOk());
  EXPECT_THAT(answers.back(), IsAbsent());
}

TEST_F(CloudLookups, ABatchAnswersForNoOtherRegionOrProject) {
  auto ids = add_instances(5);
  ids[0].location = "region-2";
  ids[1].scope = Scope{"region-1", "project-2"};
  ASSERT_THAT(sim.run(find_all(ids)), IsOk());

  EXPECT_THAT(answers, ::testing::Contains(IsNotMine()).Times(2));
}

TEST_F(CloudLookups, AListThatIsForbiddenFallsBackToSingleLookups) {
  provider->inject({.operation = Operation::find_many, .error = {Code::permission_denied}});
  ASSERT_THAT(sim.run(find_all(add_instances(10))), IsOk());

  EXPECT_THAT(answers, ::testing::Each(IsPresent()));
}

TEST_F(CloudLookups, NoOneInstanceDecidesWhetherSingleLookupsWork) {
  const auto ids = add_instances(30);
  provider->inject({.operation = Operation::find_many, .times = Fault::always});
  provider->inject({.subject = ids[0].id, .times = Fault::always});
  ASSERT_THAT(sim.run(find_all(ids)), IsOk());
  EXPECT_THAT(answers, ::testing::Contains(IsPresent()).Times(29));

  provider->clear_faults();
  provider->clear_calls();
  provider->erase_instance(ids[0].id);
  provider->inject({.operation = Operation::find_many, .times = Fault::always});
  for (std::size_t at = 1; at < ids.size(); ++at) {
    provider->inject({.subject = ids[at].id, .times = Fault::always});
  }
  ASSERT_THAT(sim.run(find_all(ids)), IsOk());
  EXPECT_EQ(provider->count(Operation::find), 3);
}

TEST_F(CloudLookups, AnEstimateThatIsCancelledLeavesNoLookupWaiting) {
  const auto mock = std::make_shared<MockFullProvider>();
  EXPECT_CALL(*mock, batch_cost).WillOnce(CoFail(Code::cancelled));
  cloud = Cloud(sim.context(), mock);

  ASSERT_THAT(sim.run(find_all({{.id = "a"}, {.id = "b"}})), IsOk());
  EXPECT_THAT(answers, ::testing::Contains(FailsWith(Code::cancelled)).Times(2));
}

TEST_F(CloudLookups, ACloudThatIsDownIsNotStormed) {
  provider->inject({.times = Fault::always});
  ASSERT_THAT(sim.run(find_all(add_instances(100))), IsOk());

  EXPECT_THAT(answers, ::testing::Each(FailsWith(Code::unavailable)));
  EXPECT_THAT(provider->calls(), SizeIs(6));
}

TEST_F(CloudLookups, OnASilentCloudEveryLookupEndsSoonAfterTheFirstDeadline) {
  const auto ids = add_instances(100);
  provider->inject({.kind = Fault::Kind::hang, .times = Fault::always});
  for (const double batch_cost : {2.0, 500.0}) {
    provider->behaviour().batch_cost = batch_cost;
    const auto began = sim.elapsed();
    ASSERT_THAT(sim.run(find_all(ids)), IsOk());
    EXPECT_LT(sim.elapsed() - began, 66s);
  }
  ASSERT_THAT(answers, SizeIs(200));
  for (const auto& answer : answers) EXPECT_THAT(answer.error().message, HasSubstr("no answer"));
}

TEST_F(CloudLookups, InstancesWhoseLookupsKeepHangingDoNotHoldTheSlotsOfTheOthers) {
  provider->behaviour().batch_cost = 500;
  const auto ids = add_instances(30);
  for (std::size_t at = 0; at < 20; ++at) {
    provider->inject({.subject = ids[at].id, .kind = Fault::Kind::hang, .times = Fault::always});
  }
  ASSERT_THAT(sim.run(find_all(ids)), IsOk());
  answers.clear();

  EXPECT_THAT(sim.run(with_deadline(sim.clock(), 1s, find_all(ids))),
              FailsWith(Code::deadline_exceeded));
  EXPECT_THAT(answers, ::testing::Contains(IsPresent()).Times(10));
}

TEST_F(CloudLookups, AListThatTimesOutFallsBackToSingleLookups) {
  provider->inject({.operation = Operation::find_many, .kind = Fault::Kind::hang});
  ASSERT_THAT(sim.run(find_all(add_instances(40))), IsOk());

  EXPECT_THAT(answers, ::testing::Each(IsPresent()));
}

TEST_F(CloudLookups, HalfAMarkListsAllThatBearThatHalf) {
  provider->add_instance({.name = "ours", .owner = OwnerMark{"farm", "m1"}});
  provider->add_instance({.name = "theirs", .owner = OwnerMark{"ranch", "m2"}});
  provider->add_instance("unmarked");

  EXPECT_THAT(sim.run(cloud.list({.owner = OwnerMark{.cluster = "farm"}})),
              IsOkAnd(ElementsAre(HasId("vm-00001"))));
  EXPECT_THAT(sim.run(cloud.list({.owner = OwnerMark{.owner = "m2"}})),
              IsOkAnd(ElementsAre(HasId("vm-00002"))));
}

TEST_F(CloudLookups, LookupsThatGiveUpLeaveNothingRunning) {
  const auto ids = add_instances(10);
  provider->inject({.kind = Fault::Kind::hang});
  EXPECT_THAT(sim.run(with_deadline(sim.clock(), 1s, find_all(ids))),
              FailsWith(Code::deadline_exceeded));
  sim.run_for(1h);
  EXPECT_THAT(provider->calls(), SizeIs(1));

  EXPECT_THAT(sim.run(cloud.find(ids[0])), IsPresentAnd(HasId(ids[0].id)));
}

TEST_F(CloudLookups, ANameMatchesWholeAndExactlyBeforeInAnyCase) {
  for (const auto* name : {"pool-12", "dbxa", "Web", "WEB", "Solo"}) provider->add_instance(name);
  const auto name_of = [&](const std::string& wanted) -> std::string {
    const auto found = sim.run(cloud.find_by_name(wanted));
    if (!found) return found.error().message;
    return *found ? (*found)->name() : "none";
  };

  EXPECT_EQ(name_of("pool-1"), "none");
  EXPECT_EQ(name_of("db.a"), "none");
  EXPECT_EQ(name_of("solo"), "Solo");
  EXPECT_EQ(name_of("WEB"), "WEB");
  EXPECT_THAT(name_of("web"), HasSubstr("vm-00003, vm-00004"));
}

}  // namespace
}  // namespace davit::testing
