#include <davit/testing/mock_provider.hpp>

#include "fixture.hpp"

namespace davit::testing {
namespace {

class CloudCalls : public ::testing::Test {
 protected:
  Simulation sim;
  std::shared_ptr<MockProvider> provider = std::make_shared<::testing::StrictMock<MockProvider>>();
  Cloud cloud{sim.context(), provider};
  InstanceIdentifier id{.id = "vm-7"};
};

TEST_F(CloudCalls, WaitsAsLongAsAThrottlingCloudAsks) {
  EXPECT_CALL(*provider, destroy(id))
      .WillOnce(CoFail(Error{.code = Code::throttled, .retry_after = 30s}))
      .WillOnce(CoReturn());

  EXPECT_THAT(sim.run(cloud.destroy(id)), IsOk());
  EXPECT_EQ(sim.elapsed(), 30s);
}

TEST_F(CloudCalls, ARetryAfterPausesOtherCallsToo) {
  cloud = Cloud(sim.context(), provider, {.attempts = 1});
  EXPECT_CALL(*provider, destroy)
      .WillOnce(CoFail(Error{.code = Code::throttled, .retry_after = 9s}));
  EXPECT_CALL(*provider, find).WillOnce(CoReturn(Absent{default_scope()}));

  EXPECT_THAT(sim.run(cloud.destroy(id)), FailsWith(Code::throttled, "delete instance 'vm-7'"));
  EXPECT_THAT(sim.run(cloud.find(id)), IsAbsent());
  EXPECT_EQ(sim.elapsed(), 9s);
}

TEST_F(CloudCalls, ALongRetryAfterIsReportedAtOnceAndCutShort) {
  EXPECT_CALL(*provider, destroy)
      .WillOnce(CoFail(Error{.code = Code::unavailable, .retry_after = 1h}))
      .WillOnce(CoReturn());

  EXPECT_EQ(sim.run(cloud.destroy(id)).error().retry_after, 2min);
  EXPECT_THAT(sim.run(cloud.find(id)), FailsWith(Code::throttled, "asked for a pause"));
  EXPECT_EQ(sim.elapsed(), 0s);
  EXPECT_THAT(sim.logs(), HasSubstr("pausing the requests to provider 'mock'"));
  sim.run_for(2min);
  EXPECT_THAT(sim.run(cloud.destroy(id)), IsOk());
}

TEST_F(CloudCalls, ARefusedRetryDoesNotHideThatAnEarlierTryMayHaveTakenEffect) {
  EXPECT_CALL(*provider, destroy)
      .WillOnce(CoFail(Error{.code = Code::unavailable, .message = "reply lost"}))
      .WillOnce(CoFail(Code::permission_denied));

  EXPECT_THAT(sim.run(cloud.destroy(id)), FailsWith(Code::unavailable, "effect: reply lost"));
}

TEST_F(CloudCalls, NoChangeIsSentOnceTheLeadersDeadlineHasPassedInAWait) {
  const auto deadline = sim.context().write_fence->add_deadline(sim.clock().after(10s));
  EXPECT_CALL(*provider, destroy)
      .WillOnce(CoFail(Error{.code = Code::throttled, .retry_after = 20s}));
  EXPECT_CALL(*provider, list).WillOnce(CoReturn(std::vector<InstanceStatus>()));

  EXPECT_THAT(sim.run(cloud.destroy(id)), FailsWith(Code::unreachable, "leader"));
  EXPECT_THAT(
      sim.run(cloud.create({.name = "a", .image = "i", .machine_type = "t"}, {.mark = {"c", "o"}})),
      FailsWith(Code::unreachable, "leader"));
}

TEST_F(CloudCalls, AFailedLoginIsCounted) {
  EXPECT_CALL(*provider, scope).WillOnce(CoFail(Code::unauthenticated));

  EXPECT_THAT(sim.run(cloud.scope()), FailsWith(Code::unauthenticated));
  EXPECT_THAT(sim.metrics(), HasSubstr(R"({operation="scope",result="unauthenticated"} 1)"));
}

TEST_F(CloudCalls, RepeatsOnlyWhatMayPass) {
  EXPECT_CALL(*provider, find).Times(3).WillRepeatedly(CoFail(Code::unavailable));
  EXPECT_CALL(*provider, destroy).WillOnce(CoFail(Code::permission_denied));

  EXPECT_THAT(sim.run(cloud.find(id)), FailsWith(Code::unavailable));
  EXPECT_THAT(sim.run(cloud.destroy(id)), FailsWith(Code::permission_denied));
  EXPECT_THAT(sim.metrics(),
              HasSubstr(R"(davit_cloud_calls_total{operation="find",result="unavailable"} 3)"));
}

TEST_F(CloudCalls, TheDeadlineEndsACallThatIsNeverAnswered) {
  cloud = Cloud(sim.context(), provider, {.request_timeout = 7s});
  EXPECT_CALL(*provider, find).WillOnce(CoHang());

  EXPECT_THAT(sim.run(cloud.find(id)),
              FailsWith(Code::deadline_exceeded, "no answer in 7s from provider 'mock'"));
  EXPECT_EQ(sim.elapsed(), 7s);
}

TEST_F(CloudCalls, ADeadlineAfterARetryGivesTheWholeWait) {
  EXPECT_CALL(*provider, find)
      .WillOnce(CoFail(Error{.code = Code::throttled, .retry_after = 20s}))
      .WillOnce(CoHang());

  EXPECT_THAT(sim.run(cloud.find(id)), FailsWith(Code::deadline_exceeded, "waited 1m20s in all"));
}

TEST_F(CloudCalls, AnExceptionBecomesAnError) {
  EXPECT_CALL(*provider, find).WillOnce(::testing::Throw(std::runtime_error("out of order")));
  EXPECT_THAT(sim.run(cloud.find(id)), FailsWith(Code::internal, "out of order"));
}

TEST_F(CloudCalls, KeepsToItsRateLimit) {
  cloud = Cloud(sim.context(), provider, {.rate_limit = {.per_second = 2, .burst = 1}});
  EXPECT_CALL(*provider, destroy).Times(5).WillRepeatedly(CoReturn());

  for (int call = 0; call < 5; ++call) EXPECT_THAT(sim.run(cloud.destroy(id)), IsOk());
  EXPECT_EQ(sim.elapsed(), 2s);
}

TEST_F(CloudCalls, AMissingCapabilityOrSpecFieldIsNamed) {
  const InstanceSpec spec{.name = "a", .image = "i", .machine_type = "t", .key_pair = "k"};
  ON_CALL(*provider, supported_fields).WillByDefault(::testing::Return(std::set<SpecField>()));

  EXPECT_FALSE(cloud.has(Capability::power_control));
  EXPECT_THAT(sim.run(cloud.stop(id)), FailsWith(Code::unsupported, "does not offer stop"));
  EXPECT_THAT(sim.run(cloud.create(spec, {.mark = {"c", "o"}})),
              FailsWith(Code::invalid_argument, "key_pair"));
}

TEST_F(CloudCalls, AnAnswerThatIsNotAboutTheQuestionIsNoAbsence) {
  id.scope = default_scope();
  EXPECT_CALL(*provider, find)
      .WillOnce(CoFail(Code::not_found))
      .WillOnce(CoReturn(Absent{{"region-1", "swapped-meanwhile"}}))
      .WillOnce(CoReturn(InstanceBuilder("vm-8").build()));

  EXPECT_THAT(sim.run(cloud.find(id)), FailsWith(Code::bad_reply));
  EXPECT_THAT(sim.run(cloud.find(id)), IsNotMine());
  EXPECT_THAT(sim.run(cloud.find(id)), FailsWith(Code::bad_reply, "vm-8"));
}

TEST_F(CloudCalls, NothingForeignReachesTheProvider) {
  const InstanceIdentifier of_another_cloud{.provider = "metal", .id = "7"};
  const InstanceIdentifier of_another_project{.id = "7", .scope = Scope{"region-1", "other"}};

  for (const auto& foreign : {of_another_cloud, of_another_project}) {
    EXPECT_THAT(sim.run(cloud.find(foreign)), IsNotMine());
    EXPECT_THAT(sim.run(cloud.destroy(foreign)), FailsWith(Code::not_mine));
  }
  EXPECT_THAT(sim.run(cloud.destroy({})), FailsWith(Code::invalid_argument));
}

TEST_F(CloudCalls, AForgottenExpectationIsAnErrorAndNoCrash) {
  cloud = Cloud(sim.context(), std::make_shared<::testing::NiceMock<MockFullProvider>>());
  EXPECT_THAT(sim.run(cloud.find(id)), FailsWith(Code::unsupported, "no action for find"));
  EXPECT_THAT(sim.run(cloud.start(id)), FailsWith(Code::unsupported, "no action for start"));
}

TEST_F(OnFakeCloud, AChangeOfPowerTakesTimeAndShowsInTheStatus) {
  const auto id = provider->add_instance("web").identifier();
  ASSERT_THAT(sim.run(cloud.stop(id)), IsOk());
  EXPECT_EQ(provider->instances().front().fields().native_state, "powering-off");
  EXPECT_THAT(sim.run(cloud.stop(id)), IsOk());
  EXPECT_THAT(sim.run(cloud.start(id)), FailsWith(Code::failed_precondition, "is powering-off"));

  sim.run_for(1s);
  EXPECT_EQ(provider->instances().front().state(), InstanceState::stopped);
  ASSERT_THAT(sim.run(cloud.start(id)), IsOk());
  sim.run_for(1s);
  EXPECT_EQ(provider->instances().front().fields().native_state, "running");
}

TEST_F(OnFakeCloud, TellsWhetherANetworkExists) {
  provider->behaviour().networks = {"private"};
  EXPECT_THAT(sim.run(cloud.check_network("private")), IsOk());
  EXPECT_THAT(sim.run(cloud.check_network("privat")), FailsWith(Code::invalid_argument, "privat"));
}

TEST(CloudSpecCheck, LooksUpTheNetworksOfAProviderThatCanCheckNothingElse) {
  struct KnowsNetworks : MockProvider, NetworkLookup {
    Task<void> check_network(std::string network) override {
      if (network == "private") co_return ok();
      co_return fail(Code::invalid_argument, "no network '{}'", network);
    }
  };
  Simulation sim;
  const auto provider = std::make_shared<::testing::NiceMock<KnowsNetworks>>();
  const Cloud cloud(sim.context(), provider);
  InstanceSpec spec{.name = "web", .image = "os", .machine_type = "small"};
  spec.interfaces = {{.network = "private"}};
  EXPECT_THAT(sim.run(cloud.check_spec(spec)), IsOk());
  spec.interfaces = {{.network = "privat"}};
  EXPECT_THAT(sim.run(cloud.check_spec(spec)), FailsWith(Code::invalid_argument, "'privat'"));
}

TEST(Registry, OpensByNameAndListsTheKnownOnes) {
  const Simulation sim;
  Registry registry;
  ASSERT_THAT(registry.add(fake::provider_entry()), IsOk());

  EXPECT_THAT(registry.add(fake::provider_entry()), FailsWith(Code::already_exists));
  EXPECT_EQ(registry.open("fake", {.context = sim.context()})->provider_name(), "fake");
  EXPECT_THAT(registry.open("fkae", {.context = sim.context()}).error().message,
              HasSubstr("known providers: fake"));
}

}  // namespace
}  // namespace davit::testing
