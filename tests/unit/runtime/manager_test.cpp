#include "../kube/widget.hpp"
#include "common.hpp"

namespace davit::testing {
namespace {

using example::Widget;

class KeyRecorder final : public runtime::Reconciler {
 public:
  Task<runtime::Requeue> reconcile(kube::ObjectKey key) override {
    names.push_back(key.name);
    co_return runtime::Requeue::never();
  }

  std::vector<std::string> names;
};

class ManagerTest : public ::testing::Test {
 protected:
  runtime::Controller watching(std::shared_ptr<kube::Cache<Widget>> cache) {
    runtime::Controller controller(sim.context(), "widget", recorder);
    controller.watch(std::move(cache));
    return controller;
  }

  void add_widget(const std::string& name) {
    server.add(Widget{.metadata = {.name = name, .ns = "n"}, .size = 1});
  }

  Simulation sim;
  ApiServer server{sim.context()};
  std::shared_ptr<KeyRecorder> recorder = std::make_shared<KeyRecorder>();
  runtime::Manager manager{server.client()};
};

TEST_F(ManagerTest, AControllerStartsWhenItsResourceAppears) {
  manager.add_when_served("widget", {Widget::resource},
                          [this] { manager.add(watching(manager.cache<Widget>())); });
  const auto running = sim.start(manager.run());
  sim.run_for(1h);
  EXPECT_THAT(manager.health(), IsOk());
  EXPECT_THAT(sim.logs(), HasSubstr("stays off"));

  server.install(Widget::resource);
  add_widget("a");
  sim.run_for(10s);
  EXPECT_THAT(recorder->names, ElementsAre("a"));
  EXPECT_THROW(manager.cache<Node>(), std::logic_error);
}

TEST_F(ManagerTest, ACacheThatNobodyRunsIsRefused) {
  server.install(Widget::resource);
  add_widget("a");
  const auto own = std::make_shared<kube::Cache<Widget>>(server.client());
  EXPECT_THAT([&] { manager.add(watching(own)); },
              ::testing::ThrowsMessage<std::logic_error>(HasSubstr("widgets that nobody runs")));
  EXPECT_THAT(sim.run(watching(own).run()), FailsWith(Code::failed_precondition, "nobody runs"));

  manager.add_cache(own);
  manager.add(watching(own));
  const auto running = sim.start(manager.run());
  sim.run_due();
  EXPECT_THAT(recorder->names, ElementsAre("a"));
}

TEST_F(ManagerTest, WhatARestoreUndoesPassesEveryFilter) {
  server.install(Widget::resource);
  add_widget("undone");
  add_widget("same");
  const auto snapshot = server.snapshot();
  runtime::Controller controller(sim.context(), "widget", recorder);
  controller.watch(manager.cache<Widget>(),
                   [](const Widget* before, const Widget* /*after*/) { return before == nullptr; });
  manager.add(controller);
  const auto running = sim.start(manager.run());
  sim.run_due();
  recorder->names.clear();
  server.edit<Widget>({"undone", "n"}, [](Widget& widget) { widget.phase = "Ready"; });
  sim.run_for(5s);
  EXPECT_THAT(recorder->names, SizeIs(0));

  server.restore(snapshot);
  sim.run_for(5s);
  EXPECT_THAT(recorder->names, ElementsAre("undone"));
}

TEST_F(ManagerTest, AnUnreadableObjectNeverReachesAReconciler) {
  server.install(Widget::resource);
  server.add_json(Widget::resource, {{"metadata", {{"name", "a"}, {"namespace", "n"}}}});
  const auto controller = watching(manager.cache<Widget>());
  manager.add(controller);
  const auto running = sim.start(manager.run());
  sim.run_due();
  controller.enqueue({"a", "n"});
  sim.run_for(1s);
  EXPECT_THAT(recorder->names, SizeIs(0));
  EXPECT_THAT(sim.logs(), ::testing::ContainsRegex("reconcile failed.*Widget 'n/a'"));
}

}  // namespace
}  // namespace davit::testing
