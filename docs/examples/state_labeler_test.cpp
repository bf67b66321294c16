#include "state_labeler.hpp"

#include <davit/testing/mocks.hpp>

namespace example {
namespace {

using namespace davit::testing;
using namespace std::chrono_literals;

TEST(StateLabeler, LabelsANodeThroughFailuresOfBothSides) {
  Harness harness(add_state_labeler);
  const auto instance = harness.provider().add_instance("web");
  harness.server().add(NodeBuilder("web").bound_to(instance).build());
  harness.provider().inject({.operation = fake::Operation::find, .times = 5});
  harness.server().inject({.match = {.verb = "patch", .resource = "nodes"}, .status = 409});

  harness.run_for(10s);

  EXPECT_THAT(*harness.server().find<Node>({"web"}), HasLabel("example.com/state", "running"));
}

TEST(StateLabeler, WritesNothingForAnAbsentInstance) {
  const auto provider = std::make_shared<MockProvider>();
  EXPECT_CALL(*provider, find(HasId("vm-7"))).WillOnce(CoReturn(Absent{default_scope()}));
  Harness harness;
  harness.use_provider(provider);
  harness.server().add(NodeBuilder("web").provider_id("mock:///vm-7").build());
  StateLabeler labeler(harness.manager(), harness.cloud());

  EXPECT_THAT(harness.step(labeler, {"web"}), IsOkAnd(Requeue::after(1min)));
  EXPECT_EQ(harness.server().count({.verb = "patch"}), 0);
}

}  // namespace
}  // namespace example
