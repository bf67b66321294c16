#include <davit/fake/provider.hpp>

#include "security_group_fixture.hpp"

namespace davit::testing {
namespace {

using fake::Fault;
using fake::Operation;

class GroupDriver : public ::testing::Test {
 protected:
  [[nodiscard]] int writes() const {
    return cloud->count(Operation::create_security_group) +
           cloud->count(Operation::add_security_rules) +
           cloud->count(Operation::remove_security_rules) +
           cloud->count(Operation::delete_security_group);
  }

  std::string add_member(const std::string& key) {
    const InstanceSpec spec{.name = "member", .security_groups = {owner.id(key)}};
    return std::get<InstanceStatus>(sim.run(cloud->create(spec, {"c1", key})).value())
        .identifier()
        .id;
  }

  Simulation sim;
  std::shared_ptr<fake::FakeProvider> cloud = std::make_shared<fake::FakeProvider>(sim.context());
  GroupOwner owner{sim, cloud};
};

TEST_F(GroupDriver, WritesNothingWhenOnlyTheSpellingDiffers) {
  owner.spec.groups["db"] = {tcp_rule(22, "10.0.0.0/8"), {.remote_cidr = "2001:db8::/32"}};
  ASSERT_THAT(owner.converge(), IsOk());
  cloud->clear_calls();
  owner.spec.groups["db"] = {
      {.protocol = "6", .port_min = 22, .port_max = 22, .remote_cidr = "10.1.2.3/8"},
      {.protocol = "any", .remote_cidr = "2001:0DB8:0::/32", .description = "new words"}};

  ASSERT_THAT(owner.converge(), IsOk());
  EXPECT_THAT(cloud->calls(), SizeIs(1));
}

TEST_F(GroupDriver, KeepsTheOldRuleUntilTheNewOneIsThere) {
  owner.spec.groups["db"] = {tcp_rule(22, "10.0.0.0/8")};
  ASSERT_THAT(owner.converge(), IsOk());
  owner.spec.groups["db"] = {tcp_rule(22, "10.0.0.0/16")};
  cloud->inject({.operation = Operation::add_security_rules, .error = {Code::quota_exceeded}});

  EXPECT_THAT(owner.converge(), FailsWith(Code::quota_exceeded));
  EXPECT_THAT(owner.rules_of(owner.id("db")), ElementsAre("ingress tcp 22-22 10.0.0.0/8"));
}

TEST_F(GroupDriver, MakesNothingOfASpecWithABadRule) {
  owner.spec.groups["web"].push_back({.remote_managed_group = "cache"});
  EXPECT_THAT(owner.converge(), FailsWith(Code::invalid_argument, "no managed group 'cache'"));
  owner.spec.groups["web"].back() = tcp_rule(22, "10.0.0/8");
  EXPECT_THAT(owner.converge(), FailsWith(Code::invalid_argument, "group 'web'"));
  EXPECT_EQ(writes(), 0);
}

TEST_F(GroupDriver, OnlySaysWhatItWouldDoInADryRun) {
  const owned::Engine engine(owner.cloud, {.dry_run = true});
  const auto driver = std::make_shared<SecurityGroupDriver>(owner.cloud, owner.spec);
  const auto progress =
      sim.run(engine.ensure(driver, owner.record, std::bind_front(&GroupOwner::store, &owner)));

  EXPECT_EQ(progress.value().message, "dry run: would create security group 'shop-db'");
  EXPECT_EQ(writes(), 0);
}

TEST_F(GroupDriver, LeavesTheRulesOfAGroupInUseWhileItsRemovalWaits) {
  ASSERT_THAT(owner.converge(), IsOk());
  add_member("db");
  add_member("web");
  const auto db = owner.id("db");
  const auto web = owner.id("web");

  EXPECT_THAT(owner.advance(true).value().message, HasSubstr("in use by"));
  EXPECT_THAT(owner.rules_of(db), SizeIs(1));
  EXPECT_THAT(owner.rules_of(web), SizeIs(3));

  for (const auto& instance : cloud->instances()) cloud->erase_instance(instance.identifier().id);
  ASSERT_THAT(owner.remove(), IsOk());
  EXPECT_THAT(cloud->security_groups(), IsEmpty());
}

TEST_F(GroupDriver, DeletesAGroupThatLeftTheSpecOnceItIsUnused) {
  ASSERT_THAT(owner.converge(), IsOk());
  const auto member = add_member("db");
  const auto full = owner.spec;
  owner.spec.groups = {{"web", {tcp_rule(80, "")}}};

  EXPECT_EQ(owner.converge().value().retry_after, 20s);
  EXPECT_THAT(owner.rules_of(owner.id("web")), ElementsAre("ingress tcp 80-80 0.0.0.0/0"));
  EXPECT_THAT(cloud->security_groups(), SizeIs(2));
  cloud->erase_instance(member);
  EXPECT_EQ(owner.converge().value().retry_after, std::nullopt);
  EXPECT_THAT(cloud->security_groups(), SizeIs(1));

  owner.spec = full;
  ASSERT_THAT(owner.converge(), IsOk());
  EXPECT_THAT(cloud->security_groups(), SizeIs(2));
}

TEST_F(GroupDriver, MakesNoSecondGroupWhileTheCloudFalselyAnswersNotFound) {
  ASSERT_THAT(owner.converge(), IsOk());
  cloud->clear_calls();
  cloud->behaviour().false_absence = true;
  for (int look = 0; look < 5; ++look, sim.run_for(20s)) {
    EXPECT_EQ(owner.advance().value().state, owned::Progress::State::missing);
  }
  cloud->behaviour().false_absence = false;

  ASSERT_THAT(owner.converge(), IsOk());
  EXPECT_EQ(writes(), 0);
}

TEST_F(GroupDriver, FindsItsGroupsAgainFromARecordThatWasSetBack) {
  const auto early = owner.record;
  ASSERT_THAT(owner.converge(), IsOk());
  auto half = owner.record;
  half.parts.pop_back();
  cloud->clear_calls();

  for (const auto& restored : {early, half}) {
    owner.stored = restored;
    owner.restart();
    ASSERT_THAT(owner.converge(), IsOk());
    EXPECT_THAT(owner.driver->ids(owner.record), SizeIs(2));
  }
  EXPECT_EQ(writes(), 0);
}

TEST(GroupDriverInterrupted, EndsWithEachGroupOnceAndThenWithNone) {
  constexpr int most_calls = 24;
  constexpr int most_saves = 12;
  for (const auto kind : {Fault::Kind::fail, Fault::Kind::fail_after_effect}) {
    for (int call = 0; call < most_calls; ++call) {
      for (int save = 0; save < most_saves; ++save) {
        SCOPED_TRACE(fmt::format("fault {} at call {}, kill at save {}", int(kind), call, save));
        Simulation sim;
        const auto cloud = std::make_shared<fake::FakeProvider>(sim.context());
        cloud->behaviour().lag = save % 2 * 12s;
        cloud->inject({.kind = kind, .skip = call});
        GroupOwner owner(sim, cloud);
        owner.saves_left = save;
        const auto persist = [&](bool removing) {
          for (int life = 0; life < 2; ++life, owner.restart()) {
            if (auto progress = owner.converge(removing)) return progress;
          }
          return owner.converge(removing);
        };

        ASSERT_THAT(persist(false), IsOk());
        const auto groups = cloud->security_groups();
        ASSERT_THAT(groups, SizeIs(2));
        EXPECT_EQ(groups[0].rules.size() + groups[1].rules.size(), 4);
        ASSERT_THAT(persist(true), IsOk());
        ASSERT_THAT(cloud->security_groups(), IsEmpty());
      }
    }
  }
}

}  // namespace
}  // namespace davit::testing
