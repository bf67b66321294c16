#include <gtest/gtest.h>

#include <davit/testing/api_server.hpp>

#include "reconciler.hpp"
#include "sites.hpp"

// The operator that `davit new-operator` writes, with a cache that is stale and lists that lag. Its
// writes to the API server are its saves.
namespace davit::testing::pairing {
namespace {

using namespace std::chrono_literals;
using operator_template::v1::Widget;

/// Starts managers, one after another as they crash, until `done` holds.
bool operate_until(Run& run, Site& site, const ApiServer& server,
                   const std::function<bool()>& done) {
  for (;;) {
    const auto process = run.start_process();
    runtime::Manager manager(kube::Client(run.context, run.wrap(process, server.transport(), true),
                                          "https://api-server.invalid", {}));
    operator_template::add_controllers(manager,
                                       Cloud(run.context, site.connect(process), run.options));
    const auto running = run.sim.start(manager.run());
    if (!run.sim.run_until([&] { return process.stop_requested() || done(); }, 1h)) return false;
    if (!process.stop_requested()) return true;
  }
}

Story widget_comes_and_goes(Duration watch_delay, Duration lag) {
  return [=](Run& run) -> std::string {
    const auto site = make_fake_site(run, lag);
    ApiServer server(run.context);
    server.install(Widget::resource);
    server.set_latency(10ms);
    server.set_watch_delay(watch_delay);
    const kube::ObjectKey key{.name = "a", .ns = "default"};
    server.add(Widget{.metadata = {.name = key.name, .ns = key.ns},
                      .spec = {.image = "debian-12", .flavor = "m1.small"}});

    // Time enough for the longest mishap, and for a duplicate to show.
    const auto later = run.context.clock->after(6 * run.options.settle_time);
    operate_until(run, *site, server, [&] { return run.context.clock->now() >= later; });
    const bool ready = server.find<Widget>(key).value().status.conditions.is_true("Ready");
    if (!ready || site->contents() != Site::Contents{{"instance", 1}}) {
      return "not ready with one instance: " + ::testing::PrintToString(site->contents());
    }
    server.remove(Widget::resource, key);
    const auto gone = [&] { return !server.find_json(Widget::resource, key); };
    if (!operate_until(run, *site, server, gone)) return "the finalizer stays";
    run.sim.run_for(2 * run.options.settle_time);
    return site->contents().empty() ? "" : "an instance is left";
  };
}

TEST(Operator, OwnsOneInstanceThroughEachMishapWhateverIsStale) {
  for (const Duration delay : {0ms, 20ms, 100ms, 500ms}) {
    for (const Duration lag : {0s, 2s}) {
      EXPECT_GT(try_each_mishap(widget_comes_and_goes(delay, lag), quick_options), 4);
    }
  }
}

class OperatorPairing : public ::testing::TestWithParam<Mishap> {};

TEST_P(OperatorPairing, OwnsOneInstance) {
  EXPECT_GT(try_each_pairing(widget_comes_and_goes(500ms, 2s), GetParam()), 1);
}

INSTANTIATE_TEST_SUITE_P(After, OperatorPairing, ::testing::ValuesIn(all_mishaps()),
                         [](const auto& test) { return name_of(test.param); });

}  // namespace
}  // namespace davit::testing::pairing
