#include <atomic>
#include <future>

#include <davit/cloud/blocking_provider.hpp>
#include <davit/cloud/cloud.hpp>
#include <davit/cloud/registry.hpp>
#include <davit/testing/cloud_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

/// `find` and `create` block until `release`.
struct SlowSdk final : BlockingProvider {
  [[nodiscard]] std::string name() const override { return "slow"; }
  Result<Scope> scope() override { return Scope{.project = "p"}; }

  Result<Lookup> find(const InstanceIdentifier& id) override {
    if (id.id == "throw") throw std::runtime_error("the SDK broke");
    block();
    return Absent{{.project = "p"}};
  }

  Result<std::vector<InstanceStatus>> list(const InstanceFilter& /*filter*/) override { return {}; }

  Result<Creation> create(const InstanceSpec& /*spec*/, const OwnerMark& /*owner*/,
                          const MayChange& may_change) override {
    block();
    DAVIT_CHECK(may_change());
    ++changes;
    return Pending{"made"};
  }

  Result<void> destroy(const InstanceIdentifier& /*id*/, const MayChange& /*may*/) override {
    ++changes;
    return ok();
  }

  [[nodiscard]] ThreadOptions thread_options() const override { return options; }

  void block() {
    ++entered;
    released.wait(false);
  }

  void release() {
    released = true;
    released.notify_all();
  }

  ThreadOptions options;
  std::atomic<int> entered = 0;
  std::atomic<int> changes = 0;
  std::atomic<bool> released = false;
};

class ThreadsOfAProvider : public ::testing::Test {
 protected:
  ~ThreadsOfAProvider() override { sdk->release(); }

  void open(ThreadOptions options) {
    sdk->options = options;
    provider = std::make_shared<ThreadedProvider>(loop.context(), sdk);
  }

  /// Starts a call, and waits until it blocks.
  template <class T>
  EventLoop::Background occupy(Task<T> task) {
    const int before = sdk->entered;
    auto call = loop.start(without_value(std::move(task)));
    EXPECT_TRUE(loop.run_until([&] { return sdk->entered > before; }, 1min));
    return call;
  }

  EventLoop::Background queue_destroy() {
    auto call = loop.start(provider->destroy({.id = "7"}));
    EXPECT_THAT(loop.run(loop.clock().sleep_for(0s)), IsOk());
    return call;
  }

  Result<void> end_of(const EventLoop::Background& call) {
    EXPECT_TRUE(loop.run_until([&] { return call.result().has_value(); }, 1min));
    return call.result().value_or(fail(Code::internal, "it did not end"));
  }

  /// With one thread, all that was queued before has then had its turn.
  int changes_in_the_end() {
    sdk->release();
    EXPECT_TRUE(loop.run_until([&] { return loop.run(provider->scope()).has_value(); }, 1min));
    return sdk->changes;
  }

  RealTimeLoop loop;
  std::shared_ptr<SlowSdk> sdk = std::make_shared<SlowSdk>();
  std::shared_ptr<Provider> provider;
  const OwnerMark mark{"cluster", "owner"};
};

TEST_F(ThreadsOfAProvider, CallsRunSideBySideAndAbandonedOnesKeepTheirThreads) {
  open({.threads = 2, .queue_timeout = 0s});
  auto one = occupy(provider->find({.id = "1"}));
  auto other = occupy(provider->find({.id = "2"}));
  one.stop();
  other.stop();

  EXPECT_THAT(end_of(one), FailsWith(Code::cancelled, "still running"));
  EXPECT_THAT(loop.run(provider->destroy({.id = "7"})), FailsWith(Code::unreachable, "2 threads"));
  EXPECT_EQ(changes_in_the_end(), 0);
}

TEST_F(ThreadsOfAProvider, ADeadlineEndsTheWaitForACallThatBlocks) {
  open({});
  const Cloud cloud(loop.context(), provider, {.request_timeout = 20ms});

  EXPECT_THAT(loop.run(cloud.find_directly({.id = "1"})), FailsWith(Code::deadline_exceeded));
}

TEST_F(ThreadsOfAProvider, AQueuedChangeThatIsCancelledNeverRuns) {
  open({.threads = 1});
  const auto blocker = occupy(provider->find({.id = "1"}));
  auto change = queue_destroy();
  change.stop();

  EXPECT_THAT(end_of(change), FailsWith(Code::cancelled, "never ran"));
  EXPECT_EQ(changes_in_the_end(), 0);
}

TEST_F(ThreadsOfAProvider, NoChangeBeginsOrGoesOnPastALeadersDeadline) {
  open({.threads = 1});
  const auto begun = occupy(provider->create({}, mark));
  const auto queued = queue_destroy();
  auto deadline = loop.context().write_fence->add_deadline(loop.clock().now());
  sdk->release();

  // Only of the call that never began is it known that it changed nothing.
  EXPECT_THAT(end_of(begun), FailsWith(Code::unavailable, "leader"));
  EXPECT_THAT(end_of(queued), FailsWith(Code::unreachable, "leader"));
  EXPECT_EQ(changes_in_the_end(), 0);
  deadline.reset();
  EXPECT_THAT(loop.run(provider->create({}, mark)), IsOk());
  EXPECT_EQ(sdk->changes, 1);
}

TEST_F(ThreadsOfAProvider, ADryRunOnlyReads) {
  auto context = loop.context();
  context.dry_run = true;
  provider = std::make_shared<ThreadedProvider>(context, sdk);

  EXPECT_THAT(loop.run(provider->destroy({.id = "7"})), FailsWith(Code::failed_precondition));
  EXPECT_EQ(changes_in_the_end(), 0);
}

TEST_F(ThreadsOfAProvider, AnAbandonedCreateLeavesItsMarkInDoubtUntilItReturns) {
  open({});
  occupy(provider->create({}, mark)).stop();

  EXPECT_THAT(loop.run(provider->list({.owner = mark})), FailsWith(Code::unavailable));
  EXPECT_THAT(loop.run(provider->create({}, mark)), FailsWith(Code::unavailable));
  EXPECT_THAT(loop.run(provider->list({.owner = OwnerMark{"cluster", "other"}})), IsOk());
  sdk->release();
  EXPECT_TRUE(
      loop.run_until([&] { return loop.run(provider->list({.owner = mark})).has_value(); }, 1min));
  EXPECT_EQ(sdk->changes, 0);
}

TEST_F(ThreadsOfAProvider, AnExceptionIsAnUnknownOutcomeAndCostsNoThread) {
  open({.threads = 1});

  EXPECT_THAT(loop.run(provider->find({.id = "throw"})), FailsWith(Code::internal, "SDK broke"));
  EXPECT_THAT(loop.run(provider->scope()), IsOk());
}

TEST(ThreadsAtShutdown, ACallThatHangsOutlivesItsProviderAndItsLoop) {
  SlowSdk sdk;
  sdk.options.shutdown_timeout = 0s;
  const auto let_go = std::make_shared<std::promise<void>>();
  const auto unused = let_go->get_future();
  {
    RealTimeLoop loop;
    ThreadedProvider provider(loop.context(),
                              {&sdk, [let_go](BlockingProvider* /*sdk*/) { let_go->set_value(); }});
    const auto call = loop.start(without_value(provider.create({}, {})));
    ASSERT_TRUE(loop.run_until([&] { return sdk.entered > 0; }, 1min));
  }
  EXPECT_EQ(unused.wait_for(0s), std::future_status::timeout);
  sdk.release();

  ASSERT_EQ(unused.wait_for(1min), std::future_status::ready);
  EXPECT_EQ(sdk.changes, 0);
}

TEST_F(ThreadsOfAProvider, ARegistryRunsABlockingProviderOffTheLoop) {
  Registry registry;
  ASSERT_THAT(registry.add({.name = "slow", .make_blocking = [this](const auto&) { return sdk; }}),
              IsOk());
  sdk->options = {.threads = 1, .queue_timeout = 0s};
  const auto cloud = registry.open("slow", {.context = loop.context()}, {.attempts = 1}).value();
  const auto call = occupy(cloud.find_directly({.id = "1"}));

  EXPECT_THAT(loop.run(cloud.list({})), FailsWith(Code::unreachable, "all 1 threads"));
}

TEST(VirtualTime, ABlockingProviderRunsInLineAndTakesNoTime) {
  Simulation sim;
  const auto sdk = std::make_shared<SlowSdk>();
  sdk->release();
  const Cloud cloud(sim.context(), sdk);

  EXPECT_THAT(sim.run(cloud.find_directly({.id = "1"})), IsAbsent());
  EXPECT_THAT(sim.run(cloud.find_directly({.id = "throw"})), FailsWith(Code::internal));
  EXPECT_EQ(sim.elapsed(), 0s);
}

}  // namespace
}  // namespace davit::testing
