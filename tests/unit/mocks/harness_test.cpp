#include <chrono>

#include <davit/kube/resources.hpp>
#include <davit/node/controllers.hpp>
#include <davit/testing/mocks.hpp>

namespace davit::testing {
namespace {

TEST(HarnessIdleness, OutlastsASlowCloudCall) {
  Harness harness([](runtime::Manager& manager, const Cloud& cloud) {
    node::add_init_controller(manager, cloud);
  });
  const auto instance = harness.provider().add_instance("web");
  harness.provider().behaviour().latency = std::chrono::seconds(5);
  harness.server().add(NodeBuilder("web").uninitialized().build());

  harness.run_until_idle();

  const auto stored = harness.server().find<kube::Node>({"web"});
  EXPECT_EQ(stored.value_or(kube::Node()).spec.provider_id, instance.identifier().provider_id());
}

TEST(HarnessSettings, ReachEachNewManager) {
  using namespace std::chrono_literals;
  constexpr kube::Resource widgets{"example.test", "v1", "widgets", "Widget", true};
  Harness harness(
      nullptr, {.resources = {widgets}, .manager = {.leader_election = {{.lease_name = "lock"}}}});
  EXPECT_THAT(harness.simulation().run(harness.manager().client().serves(widgets)), IsOkAnd(true));
  EXPECT_TRUE(harness.run_until([&] { return harness.manager().leading(); }));
  EXPECT_THAT(harness.server().list_json(kube::lease_resource), ::testing::SizeIs(1));

  harness.options().dry_run = true;
  harness.options().clock_offset = 1h;
  EXPECT_FALSE(harness.manager().client().options().dry_run);
  harness.restart();
  EXPECT_TRUE(harness.manager().client().options().dry_run);
  EXPECT_EQ(harness.manager().context().clock->wall_now(),
            harness.simulation().clock().wall_now() + 1h);
}

}  // namespace
}  // namespace davit::testing
