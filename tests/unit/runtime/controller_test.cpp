#include <davit/kube/pod.hpp>

#include "common.hpp"
#include "work_queue.hpp"

namespace davit::testing {
namespace {

using runtime::Requeue;

class WorkQueueTest : public ::testing::Test {
 protected:
  Simulation sim;
  runtime::WorkQueue queue{sim.context(), {.first = 1s, .limit = 4s, .jitter = 0}};
  kube::ObjectKey key{.name = "a"};
};

TEST_F(WorkQueueTest, HoldsAKeyOnceAndNeverGivesItToTwoWorkers) {
  queue.add(key);
  queue.add(key);
  EXPECT_EQ(queue.size(), 1);
  EXPECT_EQ(sim.run(queue.take()), key);

  queue.add(key);
  EXPECT_EQ(queue.size(), 0);
  queue.succeeded(key);
  EXPECT_EQ(queue.size(), 1);
}

TEST_F(WorkQueueTest, BacksOffUpToItsLimitAndForgetsAfterASuccess) {
  const auto wait_after_failure = [&] {
    const auto before = sim.elapsed();
    queue.failed(key);
    EXPECT_EQ(sim.run(queue.take()), key);
    return sim.elapsed() - before;
  };
  queue.add(key);
  ASSERT_TRUE(sim.run(queue.take()));
  for (const auto expected : {1s, 2s, 4s, 4s}) EXPECT_EQ(wait_after_failure(), expected);

  queue.succeeded(key);
  queue.add(key);
  ASSERT_TRUE(sim.run(queue.take()));
  EXPECT_EQ(wait_after_failure(), 1s);
}

TEST_F(WorkQueueTest, TheEarliestDelayWins) {
  for (const auto delay : {9s, 3s, 5s}) queue.add_after(key, delay);
  ASSERT_TRUE(sim.run(queue.take()));
  EXPECT_EQ(sim.elapsed(), 3s);
  queue.succeeded(key);
  sim.run_for(1min);
  EXPECT_EQ(queue.size(), 0);
}

class ControllerTest : public ::testing::Test {
 protected:
  void add_node(const std::string& name) { harness.server().add(NodeBuilder(name).build()); }

  runtime::ControllerOptions options;
  std::shared_ptr<MockReconciler> reconciler =
      std::make_shared<::testing::StrictMock<MockReconciler>>();
  Harness harness{[this](runtime::Manager& manager, const Cloud& /*cloud*/) {
    runtime::Controller controller(manager.context(), "test", reconciler, options);
    controller.watch(manager.cache<Node>());
    manager.add(controller);
  }};
};

TEST_F(ControllerTest, ReconcilesWhatExistsChangesAndIsDeleted) {
  add_node("a");
  EXPECT_CALL(*reconciler, reconcile(kube::ObjectKey{.name = "a"})).Times(3);
  harness.run_until_idle();
  harness.server().edit<Node>({"a"}, [](Node& node) { node.spec.unschedulable = true; });
  harness.run_until_idle();
  harness.server().remove(Node::resource, {"a"});
  harness.run_for(1h);
}

TEST_F(ControllerTest, RetriesErrorsExceptionsAndHangsAndRequeuesOnTime) {
  add_node("a");
  options.reconcile_timeout = 10s;
  EXPECT_CALL(*reconciler, reconcile)
      .WillOnce(CoFail(Code::unavailable))
      .WillOnce(::testing::Throw(std::runtime_error("a slip")))
      .WillOnce(CoHang())
      .WillOnce(CoReturn(Requeue::after(1h)));
  harness.run_for(59min);
  EXPECT_THAT(harness.simulation().logs(), HasSubstr("a slip"));

  EXPECT_CALL(*reconciler, reconcile);
  harness.run_for(2min);
}

TEST_F(ControllerTest, EachReconcileHasADeadlineOfItsOwn) {
  options.max_concurrent_reconciles = 2;
  options.reconcile_timeout = 10s;
  options.backoff = {.first = 1h, .limit = 1h};
  EXPECT_CALL(*reconciler, reconcile).Times(2).WillRepeatedly(CoHang());
  const auto has_expired = [&](const std::string& name) {
    return harness.simulation().logs().contains(fmt::format("object={} error=\"no answer", name));
  };
  add_node("a");
  harness.run_for(4s);
  add_node("b");

  harness.run_for(9s);
  EXPECT_TRUE(has_expired("a"));
  EXPECT_FALSE(has_expired("b"));
  harness.run_for(2s);
  EXPECT_TRUE(has_expired("b"));
}

TEST_F(ControllerTest, AResyncPeriodOfZeroIsNone) {
  add_node("a");
  options.resync_period = 0s;
  EXPECT_CALL(*reconciler, reconcile).Times(1);
  harness.run_for(1h);
}

TEST_F(ControllerTest, KeepsToItsConcurrency) {
  for (const auto* name : {"a", "b", "c"}) add_node(name);
  options.max_concurrent_reconciles = 2;
  EXPECT_CALL(*reconciler, reconcile).Times(2).WillRepeatedly(CoHang());
  harness.run_for(1min);

  add_node("d");
  harness.run_for(1min);
  EXPECT_THAT(harness.simulation().metrics(),
              HasSubstr("davit_work_queue_depth{controller=\"test\"} 2"));
}

TEST_F(ControllerTest, DoesNothingUntilItsCacheHasSyncedAndHealthSaysSo) {
  add_node("a");
  harness.server().inject({.match = {.verb = "list"}, .times = ApiFault::always});
  harness.run_for(1min);
  EXPECT_FALSE(harness.manager().health());

  EXPECT_CALL(*reconciler, reconcile);
  harness.server().clear_faults();
  harness.run_for(3min);
  EXPECT_THAT(harness.manager().health(), IsOk());
}

TEST_F(ControllerTest, ASilentWatchShowsInHealthAndIsReplaced) {
  harness.server().inject({.match = {.verb = "watch"}, .kind = ApiFault::Kind::hang});
  harness.run_until_idle();
  add_node("missed");
  EXPECT_CALL(*reconciler, reconcile(kube::ObjectKey{.name = "missed"}));

  EXPECT_TRUE(harness.simulation().run_until([&] { return !harness.manager().health(); }, 3min));
  harness.run_for(3min);
  EXPECT_THAT(harness.manager().health(), IsOk());
}

TEST(Controller, ReleasesItsFiltersAndRefusesATimeoutOfZero) {
  Simulation sim;
  const ApiServer server(sim.context());
  const auto cache = std::make_shared<kube::Cache<Node>>(server.client());
  const auto reconciler = std::make_shared<MockReconciler>();
  runtime::Controller(sim.context(), "test", reconciler)
      .watch(cache, [reconciler](const Node* /*before*/, const Node* /*after*/) { return true; });
  EXPECT_EQ(reconciler.use_count(), 1);

  const runtime::ControllerOptions hasty{.reconcile_timeout = 0s};
  EXPECT_THROW(runtime::Controller(sim.context(), "test", reconciler, hasty),
               std::invalid_argument);
}

TEST(Harness, StepsOneReconcile) {
  Harness harness;
  MockReconciler reconciler;
  EXPECT_CALL(reconciler, reconcile).WillOnce(CoReturn(Requeue::after(5s)));
  EXPECT_EQ(harness.step(reconciler, {"a"}), Requeue::after(5s));
}

TEST(Manager, RefusesWhatComesTooLateToRun) {
  Harness harness;
  const auto nodes = harness.manager().cache<Node>();
  harness.run_until_idle();
  EXPECT_EQ(harness.manager().cache<Node>(), nodes);
  EXPECT_THROW(harness.manager().cache<kube::Pod>(), std::logic_error);
  EXPECT_THROW(harness.manager().add([&] { return harness.manager().wait_for_stop(); }),
               std::logic_error);
}

}  // namespace
}  // namespace davit::testing
