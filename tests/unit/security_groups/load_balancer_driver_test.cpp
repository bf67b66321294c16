#include <davit/fake/provider.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/mock_load_balancers.hpp>
#include <davit/testing/simulation.hpp>

#include "support/balancer_owner.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using fake::Fault;
using fake::Operation;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

struct BalancerWorld {
  BalancerWorld() {
    cloud->behaviour() = {.latency = 200ms, .deletion_time = 2s, .balancer_time = 5s};
  }

  [[nodiscard]] int writes() const {
    return static_cast<int>(cloud->calls().size()) - cloud->count(Operation::read_load_balancer);
  }
  [[nodiscard]] fake::LoadBalancer balancer() const { return cloud->load_balancers().at(0); }

  void expect_one_of_each() const {
    ASSERT_THAT(cloud->load_balancers(), SizeIs(1));
    const auto addresses = cloud->load_balancer_addresses();
    ASSERT_THAT(addresses, SizeIs(1));
    EXPECT_EQ(addresses[0].attached_to, balancer().id);
    EXPECT_THAT(owner.spec.published, ElementsAre(addresses[0].address));
  }

  void expect_removal_leaves_nothing() {
    ASSERT_THAT(owner.remove(), IsOk());
    EXPECT_THAT(cloud->load_balancers(), IsEmpty());
    EXPECT_THAT(cloud->load_balancer_addresses(), IsEmpty());
  }

  /// Runs until `calls` more have reached the cloud, and kills the program `after` that. False if
  /// it was done sooner.
  bool crash(std::size_t calls, Duration after, bool removing) {
    const auto end = cloud->calls().size() + calls;
    bool done = false;
    {
      const auto program = sim.start(keep_calling(removing, done));
      EXPECT_TRUE(sim.run_until([&] { return done || cloud->calls().size() >= end; }, 1h));
      sim.run_for(after);
    }
    owner.restart();
    return !done;
  }

  Task<void> keep_calling(bool removing, bool& done) {
    while (!done) {
      DAVIT_CO_TRY(const auto progress, co_await owner.call(removing));
      done = progress.done();
      DAVIT_CO_CHECK(co_await sim.clock().sleep_for(progress.retry_after.value_or(1s)));
    }
    co_return ok();
  }

  Simulation sim;
  std::shared_ptr<fake::FakeProvider> cloud = std::make_shared<fake::FakeProvider>(sim.context());
  BalancerOwner owner{sim, cloud};
};

class BalancerDriver : public ::testing::Test, public BalancerWorld {};

TEST_F(BalancerDriver, MendsDriftAndOtherwiseOnlyReadsOnce) {
  ASSERT_THAT(owner.build(), IsOk());
  cloud->edit_load_balancer(balancer().id, [](auto& one) { one.spec.ports.clear(); });
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_EQ(balancer().spec.ports, owner.spec.ports);

  cloud->clear_calls();
  owner.restart();
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(cloud->calls(), SizeIs(1));
}

TEST(BalancerFaults, NoLostReplyOrLateCommitMakesADuplicateOrALeak) {
  for (const Duration lag : {0s, 10s, 100s}) {
    for (int skip = 0; skip < 14; ++skip) {
      SCOPED_TRACE(fmt::format("lag {}, call {}", format_duration(lag), skip));
      BalancerWorld world;
      world.cloud->behaviour().lag = lag;
      world.cloud->inject({.kind = Fault::Kind::fail_after_effect, .skip = skip});
      ASSERT_THAT(world.owner.build(), IsOk());
      world.expect_one_of_each();
      world.expect_removal_leaves_nothing();
      EXPECT_EQ(world.cloud->count(Operation::create_load_balancer), 1);
    }
  }
}

// The fake's call has its effect after 100 ms.
TEST(BalancerFaults, ACrashAtAnyCallMakesNoDuplicateAndNoLeak) {
  int crashes = 0;
  for (const Duration after : {50ms, 150ms}) {
    for (const auto& [removing, then_remove] :
         {std::pair(false, false), {false, true}, {true, true}}) {
      for (std::size_t calls = 1;; ++calls, ++crashes) {
        SCOPED_TRACE(
            fmt::format("{} {} {} {}", format_duration(after), removing, then_remove, calls));
        BalancerWorld world;
        world.cloud->behaviour().lag = 10s;
        if (removing) {
          ASSERT_THAT(world.owner.build(), IsOk());
        }
        if (!world.crash(calls, after, removing)) break;
        if (!then_remove) {
          ASSERT_THAT(world.owner.build(), IsOk());
          world.expect_one_of_each();
        }
        world.expect_removal_leaves_nothing();
      }
    }
  }
  EXPECT_GT(crashes, 40);
}

TEST(BalancerFaults, EachOfFiveFailuresIsDeletedBeforeTheNextAndTheyBackOff) {
  // The second is so slow that the engine has dropped its attempt.
  for (const Duration time_to_fail : {5s, 150s}) {
    BalancerWorld world;
    auto& [sim, cloud, owner] = world;
    cloud->behaviour().balancer_time = time_to_fail;
    cloud->behaviour().balancer_fault = "no capacity";
    int warnings = 0;
    while (cloud->count(Operation::create_load_balancer) < 6 && sim.elapsed() < 1h) {
      if (warnings == 5) cloud->behaviour().balancer_fault.clear();
      const auto progress = owner.advance().value();
      if (!owner.warnings.empty()) {
        ++warnings;
        EXPECT_THAT(owner.warnings, ElementsAre(HasSubstr("no capacity")));
        owner.restart();
      }
      ASSERT_LE(cloud->load_balancers().size(), 1);
      ASSERT_THAT(cloud->load_balancer_addresses(), IsEmpty());
      sim.run_for(progress.retry_after.value());
    }
    ASSERT_THAT(owner.build(), IsOk());
    world.expect_one_of_each();

    std::vector<TimePoint> creates;
    for (const auto& call : cloud->calls()) {
      if (call.operation == Operation::create_load_balancer) creates.push_back(call.time);
    }
    ASSERT_THAT(creates, SizeIs(6));
    Duration pause = 15s;
    for (std::size_t at = 1; at < creates.size(); ++at, pause *= 2) {
      EXPECT_GE(creates[at] - creates[at - 1], pause - 1s) << at;
    }
  }
}

TEST_F(BalancerDriver, AWaitOutlastsAFailureThatIsSeenBeforeTheBalancerIsRecorded) {
  cloud->behaviour() = {.balancer_fault = "no capacity"};
  cloud->inject(
      {.operation = Operation::create_load_balancer, .kind = Fault::Kind::fail_after_effect});
  const auto report = [&](const owned::Progress& /*now*/) {
    cloud->behaviour().balancer_fault.clear();
  };
  const auto driver = std::make_shared<LoadBalancerDriver>(owner.cloud, owner.spec);

  EXPECT_THAT(sim.run(owned::Engine(owner.cloud)
                          .ensure_and_wait(driver, owner.record, owned::save_nowhere, {report})),
              IsOk());
  EXPECT_THAT(cloud->load_balancers(), SizeIs(1));
  EXPECT_EQ(cloud->count(Operation::create_load_balancer), 2);
}

TEST_F(BalancerDriver, NeverReplacesAFailedBalancerThatHasServedButRemovesIt) {
  ASSERT_THAT(owner.build(), IsOk());
  cloud->edit_load_balancer(balancer().id, [](auto& one) {
    one.state = fake::LoadBalancer::State::failed;
    one.fault = "its host died";
  });
  cloud->clear_calls();

  // Its address shows that it has served, even if the Service has lost its status.
  for (int time = 0; time < 2; ++time, owner.spec.published.clear()) {
    const auto progress = owner.converge().value();
    EXPECT_EQ(progress.state, owned::Progress::State::failed);
    EXPECT_THAT(progress.message, HasSubstr("its host died"));
  }
  EXPECT_EQ(writes(), 0);
  expect_removal_leaves_nothing();
}

TEST_F(BalancerDriver, MakesABalancerThatWasDeletedByHandAgainAtItsAddress) {
  ASSERT_THAT(owner.build(), IsOk());
  const auto published = owner.spec.published;
  cloud->erase_load_balancer_part(balancer().id);

  ASSERT_THAT(owner.build(), IsOk());
  expect_one_of_each();
  EXPECT_EQ(owner.spec.published, published);

  cloud->erase_load_balancer_part(balancer().id);
  expect_removal_leaves_nothing();
}

TEST_F(BalancerDriver, MakesNoSecondBalancerWhileTheFirstIsHidden) {
  ASSERT_THAT(owner.build(), IsOk());
  cloud->clear_calls();
  cloud->hide(balancer().id, 100s);

  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_EQ(writes(), 0);
}

TEST_F(BalancerDriver, TakesAnEarlierManagersBalancerWithNoWriteOnlyIfTheRecordIsRecovered) {
  const auto theirs = cloud->add_load_balancer(owner.spec);
  owner.dry_run = true;
  EXPECT_THAT(owner.build(), FailsWith(Code::failed_precondition, "would create"));

  owner.dry_run = false;
  owner.stored.recovered = true;
  owner.restart();
  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_EQ(owner.record.find(load_balancer_kind)->id, theirs.id);
  EXPECT_EQ(writes(), 0);
  expect_removal_leaves_nothing();
}

TEST_F(BalancerDriver, KeepsWhatAnotherManagerMadeInPlaceOfTheRecordedParts) {
  ASSERT_THAT(owner.build(), IsOk());
  cloud->erase_load_balancer_part(cloud->load_balancer_addresses().at(0).id);
  cloud->erase_load_balancer_part(balancer().id);
  BalancerOwner other(sim, cloud);
  ASSERT_THAT(other.build(), IsOk());
  cloud->clear_calls();

  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_EQ(writes(), 0);
  expect_one_of_each();
}

TEST_F(BalancerDriver, ReleasesTheAddressOfABalancerThatIsMadeInternal) {
  ASSERT_THAT(owner.build(), IsOk());
  owner.spec.options = {{"fake/internal", "true"}, {"fake/colour", "red"}};

  ASSERT_THAT(owner.build(), IsOk());
  EXPECT_THAT(cloud->load_balancer_addresses(), IsEmpty());
  EXPECT_THAT(owner.spec.published, ElementsAre(balancer().private_address));
  EXPECT_THAT(owner.warnings, ElementsAre(HasSubstr("fake/colour")));
}

TEST_F(BalancerDriver, ADryRunNeitherMakesNorReplacesNorRemoves) {
  const auto would = [&](bool removing) {
    cloud->clear_calls();
    owner.dry_run = true;
    const auto progress = owner.advance(removing).value();
    owner.dry_run = false;
    EXPECT_EQ(writes(), 0);
    return progress.message;
  };
  EXPECT_EQ(would(false), "dry run: would create load balancer 'kubernetes/shop/web'");
  cloud->behaviour().balancer_fault = "no capacity";
  ASSERT_THAT(owner.advance(), IsOk());
  sim.run_for(1min);
  EXPECT_EQ(would(false), "dry run: would delete load_balancer lb-00001");
  EXPECT_EQ(would(true), "dry run: would delete load_balancer lb-00001");
}

TEST_F(BalancerDriver, BuildsNoSpecThatIsInvalidOrDeclinedButRemovesIt) {
  ASSERT_THAT(owner.build(), IsOk());
  owner.spec.ports.push_back(owner.spec.ports.front());
  EXPECT_THAT(owner.build(), FailsWith(Code::invalid_argument, "port 80/TCP comes twice"));
  owner.spec.options["fake/declined"] = "it is another's";
  EXPECT_THAT(owner.build(), FailsWith(Code::unsupported, "it is another's"));
  expect_removal_leaves_nothing();
}

TEST(BalancerMocks, AProviderThatBreaksTheContractGivesAnError) {
  using ::testing::Return;
  Simulation sim;
  const auto provider = std::make_shared<::testing::NiceMock<MockLoadBalancerProvider>>();
  const auto snapshot = std::make_shared<::testing::NiceMock<MockLoadBalancerSnapshot>>();
  BalancerOwner owner(sim, provider);
  EXPECT_THAT(owner.advance(), FailsWith(Code::unsupported, "no action for read_load_balancer"));
  ON_CALL(*provider, read_load_balancer).WillByDefault(CoReturn(nullptr));
  EXPECT_THAT(owner.advance(), FailsWith(Code::internal, "no snapshot"));

  ON_CALL(*provider, read_load_balancer).WillByDefault(CoReturn(snapshot));
  EXPECT_THAT(owner.advance(), FailsWith(Code::unsupported, "no action for plan"));
  ON_CALL(*snapshot, plan).WillByDefault(Return(LoadBalancerPlan{.status = {{.id = "lb"}}}));
  EXPECT_THAT(owner.advance(), FailsWith(Code::internal, "no address and no host name"));

  const owned::Part part{.kind = load_balancer_kind, .id = "lb"};
  ON_CALL(*snapshot, parts).WillByDefault(Return(owned::Observation{{part}}));
  EXPECT_CALL(*snapshot, remove(part)).WillOnce(::testing::Throw(std::runtime_error("oops")));
  EXPECT_THAT(owner.advance(true), FailsWith(Code::internal, "oops"));
}

}  // namespace
}  // namespace davit::testing
