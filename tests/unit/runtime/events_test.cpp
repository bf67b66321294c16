#include <davit/kube/resources.hpp>

#include "common.hpp"

namespace davit::testing {
namespace {

class EventsTest : public ::testing::Test {
 protected:
  Harness harness;
  std::shared_ptr<runtime::EventRecorder> events = harness.manager().events("test");
  Node node = harness.server().add(NodeBuilder("a").build());
};

TEST_F(EventsTest, RepeatsAreCountedInOneEvent) {
  for (int repeat = 0; repeat < 3; ++repeat) {
    events->warning(node, "Stuck", "it is stuck");
    harness.run_until_idle();
  }
  EXPECT_THAT(harness.events_about("a"), ElementsAre(IsWarningEvent("Stuck", "it is stuck")));
  EXPECT_EQ(harness.server().list_json(kube::event_resource).at(0).at("count"), 3);
}

TEST_F(EventsTest, ANameCannotDriveTheReadersTerminal) {
  events->warning(node, "Stuck", "a\u009B2J\nb");
  harness.run_until_idle();
  EXPECT_THAT(harness.events_about("a"), ElementsAre(IsWarningEvent("Stuck", R"(a\u009b2J b)")));
}

TEST_F(EventsTest, AFloodOfSimilarOnesIsCombinedAndPaced) {
  for (int number = 0; number < 100; ++number) {
    events->warning(node, "Stuck", fmt::format("request {} failed", number));
    harness.run_for(100ms);
  }
  EXPECT_THAT(harness.events_about("a"), SizeIs(11));
  EXPECT_THAT(harness.events_about("a").back().message, HasSubstr("combined"));
  EXPECT_EQ(harness.server().count({.resource = "events"}), 25);
}

TEST_F(EventsTest, ACombinedMessageIsCutToo) {
  for (char letter = 'a'; letter < 'm'; ++letter) {
    events->warning(node, "Stuck", std::string(2000, letter));
  }
  harness.run_for(1min);
  EXPECT_THAT(harness.events_about("a").back().message,
              ::testing::AllOf(HasSubstr("combined"), SizeIs(1024)));
}

TEST_F(EventsTest, EachArrivesOnceThroughFailuresAndLostReplies) {
  harness.server().inject({.match = {.resource = "events"}, .times = 3});
  harness.server().inject({.match = {.resource = "events"}, .kind = ApiFault::Kind::lose_reply});
  events->normal(node, "First", "one");
  events->normal(node, "Second", "two");
  harness.run_for(1min);

  EXPECT_THAT(harness.events_about("a"),
              ElementsAre(IsNormalEvent("First"), IsNormalEvent("Second")));
}

TEST_F(EventsTest, ALongNameOrMessageDoesNotLoseTheEvent) {
  const auto name = std::string(235, 'n') + ".-" + std::string(16, 'n');
  node.metadata.name = name;
  events->warning(node, "Long", std::string(5000, 'x') + "\xff");
  harness.run_until_idle();

  ASSERT_THAT(harness.events_about(name), SizeIs(1));
  EXPECT_LE(harness.events_about(name)[0].message.size(), 1024);
}

TEST_F(EventsTest, AStopSendsWhatIsWaiting) {
  harness.run_until_idle();
  events->normal(node, "Last", "words");
  harness.manager().stop();
  harness.run_for(3s);

  EXPECT_THAT(harness.events_about("a"), SizeIs(1));
}

}  // namespace
}  // namespace davit::testing
