#include <davit/runtime/conditions.hpp>
#include <davit/runtime/finalizers.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

#include "common.hpp"

namespace davit::testing {
namespace {

class RetryOnConflict : public ::testing::Test {
 protected:
  Result<Node> cordon() {
    const runtime::Modifier<Node> modifier = [](Node& fresh) {
      fresh.spec.unschedulable = true;
      return ok();
    };
    return sim.run(runtime::retry_on_conflict(server.client(), node, kube::Part::main, modifier));
  }

  Simulation sim;
  ApiServer server{sim.context()};
  Node node = server.add(NodeBuilder("a").build());
};

TEST_F(RetryOnConflict, KeepsWhatAnotherWriterWrote) {
  server.edit<Node>({"a"}, [](Node& other) { other.metadata.labels["by"] = "another"; });
  ASSERT_THAT(cordon(), IsOkAnd(HasLabel("by", "another")));
  EXPECT_TRUE(server.find<Node>({"a"})->spec.unschedulable);
}

TEST_F(RetryOnConflict, WritesNothingThatIsSoAlready) {
  node = cordon().value();
  ASSERT_THAT(cordon(), IsOk());
  EXPECT_THAT(server.calls(), SizeIs(1));
}

TEST_F(RetryOnConflict, LeavesASuccessorOfTheSameNameAlone) {
  server.remove(Node::resource, {"a"});
  server.add(NodeBuilder("a").build());
  EXPECT_THAT(cordon(), FailsWith(Code::not_found));
  EXPECT_FALSE(server.find<Node>({"a"})->spec.unschedulable);
}

TEST_F(RetryOnConflict, GivesUpInTheEnd) {
  server.inject({.match = {.verb = "patch"}, .status = 409, .times = ApiFault::always});
  EXPECT_THAT(cordon(), FailsWith(Code::conflict));
}

TEST(Conditions, TheTransitionTimeMovesOnlyWhenTheStatusFlips) {
  const WallTime start{1000h};
  runtime::Conditions conditions;
  conditions.set({.type = "Ready", .status = false, .reason = "One"}, start);
  conditions.set({.type = "Ready", .status = false, .reason = "Two"}, start + 1h);
  EXPECT_EQ(conditions.find("Ready")->last_transition_time, start);

  conditions.set({.type = "Ready", .status = true, .reason = "Two"}, start + 2h);
  EXPECT_EQ(conditions.find("Ready")->last_transition_time, start + 2h);
  const auto stored = json::Document::parse(json::write(conditions.to_json())).value();
  EXPECT_EQ(runtime::Conditions::from_json(stored.root()), conditions);
}

TEST(Finalizers, AreAddedOnceAndNeverToWhatIsBeingDeleted) {
  kube::ObjectMeta metadata{.finalizers = {"a.dev/other"}};
  for (int round = 0; round < 2; ++round) ASSERT_TRUE(runtime::add_finalizer(metadata, "a.dev/us"));
  EXPECT_THAT(metadata.finalizers, SizeIs(2));

  metadata.deletion_timestamp = WallTime();
  runtime::remove_finalizer(metadata, "a.dev/us");
  EXPECT_FALSE(runtime::add_finalizer(metadata, "a.dev/us"));
  EXPECT_THAT(metadata.finalizers, ElementsAre("a.dev/other"));
}

}  // namespace
}  // namespace davit::testing
