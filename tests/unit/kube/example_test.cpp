#include <davit/testing/api_server.hpp>

#include "common.hpp"

namespace davit::example {
namespace {

Task<Widget> grow(kube::Client client, kube::ObjectKey key) {
  kube::Api<Widget> widgets(std::move(client));
  DAVIT_CO_TRY(const auto before, co_await widgets.get(std::move(key)));
  auto after = before;
  ++after.size;
  co_return co_await widgets.update(before, after);
}

TEST(Widgets, GrowAndReachTheCache) {
  testing::Simulation sim;
  testing::ApiServer server(sim.context());
  server.install(Widget::resource);
  const auto widget = server.add(Widget{.metadata = {.name = "a", .ns = "shop"}, .size = 1});

  kube::Cache<Widget> cache(server.client());
  const auto watching = sim.start(cache.run());
  ASSERT_TRUE(sim.run(grow(server.client(), widget.metadata.key())));
  sim.run_due();
  EXPECT_EQ(cache.find(widget.metadata.key())->size, 2);
}

}  // namespace
}  // namespace davit::example
