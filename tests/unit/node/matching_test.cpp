#include "fixture.hpp"

namespace davit::testing {
namespace {

class NodeMatching : public NodeControllers {
 protected:
  void add_named(const std::string& id, const std::string& name,
                 const std::string& ip = "10.0.0.1") {
    add_instance(InstanceBuilder(id).named(name).internal_ip(ip));
  }

  /// The providerID that the Node gets.
  std::string join(NodeBuilder builder) {
    const auto name = server.add(builder.uninitialized().build()).metadata.name;
    harness.run_for(10s);
    return stored(name).spec.provider_id;
  }

  static NodeBuilder with_ip(const std::string& name, const std::string& ip) {
    return NodeBuilder(name).annotation(node::provided_ip_annotation, ip);
  }

  void expect_refusal(const std::string& name, const std::string& words) {
    EXPECT_THAT(harness.events_about(name),
                Contains(IsWarningEvent("InitializationFailed", words)));
  }
};

TEST_F(NodeMatching, AShortNameFitsALongOneAndTheOtherWayRound) {
  auto fields = InstanceBuilder("a").of_provider("fake").internal_ip("10.0.144.7").fields();
  fields.aliases = {"ip-10-0-144-7.eu-west-1.compute.internal"};
  provider.add_instance(fields);
  add_named("b", "CP-0");
  add_named("c", "cp-01");

  EXPECT_EQ(join(NodeBuilder("ip-10-0-144-7")), "fake:///a");
  EXPECT_EQ(join(NodeBuilder("cp-0.novalocal")), "fake:///b");
  EXPECT_TRUE(is_initialized("cp-0.novalocal"));
}

TEST_F(NodeMatching, AnExactMatchWins) {
  add_named("short", "web");
  add_named("long", "web.example");
  EXPECT_EQ(join(NodeBuilder("web.example")), "fake:///long");
}

TEST_F(NodeMatching, AnExactMatchThatShowsOnlyInTheSecondSearchIsExact) {
  provider.behaviour().latency = 1s;
  provider.behaviour().lag = 1500ms;
  add_named("a", "web");
  EXPECT_EQ(join(NodeBuilder("web")), "fake:///a");
  EXPECT_EQ(provider.count(Operation::list), 3);
}

TEST_F(NodeMatching, TwoThatFitAreRefused) {
  add_named("a", "web.prod");
  add_named("b", "web.staging");
  EXPECT_EQ(join(NodeBuilder("web")), "");
  expect_refusal("web", "a, b; start the kubelet with --provider-id");
}

TEST_F(NodeMatching, AnAddressThatTheInstanceLacksContradicts) {
  add_named("a", "web");
  add_named("b", "db");
  EXPECT_EQ(join(with_ip("web.example", "10.0.0.2")), "");
  EXPECT_EQ(join(NodeBuilder("db.example").address("InternalIP", "10.0.0.2")), "");
  expect_refusal("db.example", "lacks the kubelet's address 10.0.0.2");
}

TEST_F(NodeMatching, AnotherDomainNeedsTheKubeletsConfirmation) {
  add_named("a", "web.prod");
  EXPECT_EQ(join(NodeBuilder("web.staging")), "");
  EXPECT_EQ(join(with_ip("web.corp", "10.0.0.1")), "fake:///a");
}

TEST_F(NodeMatching, TheInstanceOfAnotherNodeIsNotTaken) {
  add_member("web", true);
  EXPECT_EQ(join(NodeBuilder("web.elsewhere")), "");
  expect_refusal("web.elsewhere", "may be that of Node web");
}

TEST_F(NodeMatching, ASystemUuidConfirmsToo) {
  add_named("a", "web.prod");
  auto with_uuid = NodeBuilder("web.corp").uninitialized().build();
  with_uuid.status.system_uuid = "A";
  server.add(with_uuid);
  harness.run_for(10s);
  EXPECT_EQ(stored("web.corp").spec.provider_id, "fake:///a");
}

TEST_F(NodeMatching, SuchANodeGoesWithItsInstance) {
  add_named("a", "web");
  ASSERT_EQ(join(NodeBuilder("web.example")), "fake:///a");
  provider.erase_instance("a");
  harness.run_for(3min);
  EXPECT_FALSE(exists("web.example"));
}

TEST_F(NodeMatching, ANodeThatNothingFitsIsSearchedForRarely) {
  ASSERT_EQ(join(NodeBuilder("web")), "");
  harness.run_for(10min);
  provider.clear_calls();
  harness.run_for(10min);
  EXPECT_EQ(provider.count(Operation::list), 20 + 2);

  add_named("a", "web.example");
  harness.run_for(5min);
  EXPECT_TRUE(is_initialized("web"));
}

}  // namespace
}  // namespace davit::testing
