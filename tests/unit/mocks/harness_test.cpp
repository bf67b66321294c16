#include <chrono>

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

}  // namespace
}  // namespace davit::testing
