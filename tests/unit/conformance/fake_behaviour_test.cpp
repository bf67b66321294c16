#include <gmock/gmock.h>

#include <davit/core/concurrency.hpp>
#include <davit/fake/provider.hpp>
#include <davit/testing/cloud_matchers.hpp>
#include <davit/testing/mock_provider.hpp>
#include <davit/testing/simulation.hpp>

// What the fake does beyond conformance, so that tests can stage a real cloud's troubles.
namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class FakeTroubles : public ::testing::Test {
 protected:
  Task<void> create() {
    DAVIT_CO_CHECK(co_await provider.create(spec, mark));
    co_return ok();
  }

  Simulation sim;
  fake::FakeProvider provider{sim.context()};
  OwnerMark mark{.cluster = "blue", .owner = "web"};
  InstanceSpec spec{
      .name = "web", .image = "linux", .machine_type = "small", .interfaces = {{.network = "lan"}}};
};

TEST_F(FakeTroubles, TwoCreatesAtOnceMakeTwoOfEverything) {
  std::vector<Task<void>> both;
  both.push_back(create());
  both.push_back(create());
  ASSERT_THAT(sim.run(run_all(std::move(both))), IsOk());
  EXPECT_THAT(sim.run(provider.create(spec, mark)), IsPending());

  EXPECT_THAT(provider.instances(), SizeIs(2));
  EXPECT_THAT(provider.resources(), SizeIs(2));
}

TEST_F(FakeTroubles, ACopyBearsTheMarkAndIsYounger) {
  ASSERT_THAT(sim.run(create()), IsOk());
  sim.run_for(1h);
  const auto original = provider.instances().at(0);
  const auto id = provider.copy(original.identifier().id, "clone");
  provider.restore(provider.resources().at(0).id);

  const auto clone = provider.instances().at(1);
  EXPECT_THAT(clone, HasId(id));
  EXPECT_EQ(clone.name(), "clone");
  EXPECT_EQ(clone.fields().owner, mark);
  EXPECT_GT(clone.fields().created, original.fields().created);
  EXPECT_FALSE(original.fields().may_be_copy);
  EXPECT_TRUE(clone.fields().may_be_copy);
  const auto parts = provider.resources();
  EXPECT_EQ(parts.at(1).name, "web-0");
  EXPECT_EQ(parts.at(1).copy_of, parts.at(0).id);
  EXPECT_THAT(sim.run(provider.remove_if_found(parts.at(1))), FailsWith(Code::not_mine));
}

TEST_F(FakeTroubles, OnlyAVolumeUnderAnotherNameMayBeACopy) {
  spec = {.name = "web",
          .image = "linux",
          .machine_type = "small",
          .boot_volume = VolumeSpec{.size_gib = 1}};
  ASSERT_THAT(sim.run(create()), IsOk());
  const auto root = provider.resources().at(0).id;
  provider.copy(root);
  provider.copy(root, "kept");

  std::vector<bool> flags;
  for (const auto& volume : provider.resources()) flags.push_back(volume.may_be_copy);
  EXPECT_THAT(flags, ::testing::ElementsAre(false, false, true));
}

TEST_F(FakeTroubles, WhatIsHiddenIsNotFoundUntilItsTimeIsUp) {
  ASSERT_THAT(sim.run(create()), IsOk());
  const auto id = provider.instances().at(0).identifier();
  const auto port = provider.resources().at(0);
  provider.hide(id.id, 1min);
  provider.hide(ResourceKind::port, 2min);

  EXPECT_THAT(sim.run(provider.find(id)), IsAbsent());
  sim.run_for(1min);
  EXPECT_THAT(sim.run(provider.find(id)), IsPresent());
  EXPECT_THAT(sim.run(provider.list_owned({})), IsOkAnd(IsEmpty()));
  EXPECT_THAT(sim.run(provider.remove_if_found(port)), IsOkAnd(false));
  sim.run_for(1min);
  EXPECT_THAT(sim.run(provider.remove_if_found(port)), IsOkAnd(true));
}

TEST_F(FakeTroubles, RefusesAnImageThatDoesNotExist) {
  provider.behaviour().images = {"bsd"};

  EXPECT_THAT(sim.run(provider.check_spec(spec, std::nullopt)),
              FailsWith(Code::invalid_argument, "linux"));
  EXPECT_THAT(sim.run(create()), FailsWith(Code::invalid_argument, "linux"));
  EXPECT_THAT(provider.resources(), IsEmpty());
}

TEST(MockOwningProvider, ConfirmsNothingUntilItIsGivenAnAction) {
  Simulation sim;
  ::testing::NiceMock<MockOwningProvider> mock;

  EXPECT_THAT(sim.run(mock.remove_if_found({})), FailsWith(Code::unsupported));
  EXPECT_THAT(sim.run(mock.check_spec({}, std::nullopt)), FailsWith(Code::unsupported));
  EXPECT_EQ(mock.parts_of({}), std::nullopt);
}

}  // namespace
}  // namespace davit::testing
