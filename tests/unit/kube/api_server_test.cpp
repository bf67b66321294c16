#include <davit/testing/api_server.hpp>

#include "common.hpp"

// What the in-memory server offers beyond the contract.
namespace davit::kube {
namespace {

using Fault = testing::ApiFault::Kind;

class InMemory : public ::testing::Test {
 protected:
  Result<Node> create(const std::string& name) {
    return sim.run(api.create({.metadata = {.name = name}}));
  }

  testing::Simulation sim;
  testing::ApiServer server{sim.context()};
  Api<Node> api{server.client("me")};
};

TEST_F(InMemory, AFaultStrikesTheChosenRequests) {
  server.inject({.match = {.user = "another"}, .times = testing::ApiFault::always});
  server.inject({.match = {.verb = "create"}, .status = 403, .skip = 1, .times = 2});
  for (const char* name : {"a", "b", "c", "d"}) std::ignore = create(name);
  std::vector<int> statuses;
  for (const auto& call : server.calls()) statuses.push_back(call.status);
  EXPECT_THAT(statuses, ElementsAre(201, 403, 403, 201));
  EXPECT_EQ(server.list<Node>().size(), 2U);
  EXPECT_EQ(server.count({.resource = "nodes", .name = "b", .user = "me"}), 1);
}

TEST_F(InMemory, ALostReplyHasItsEffectAndAHangHasNone) {
  server.inject({.kind = Fault::lose_reply});
  server.inject({.kind = Fault::hang});
  EXPECT_THAT(create("a"), FailsWith(Code::unavailable));
  EXPECT_THAT(create("b"), FailsWith(Code::deadline_exceeded));
  EXPECT_TRUE(server.find<Node>({"a"}));
  EXPECT_FALSE(server.find<Node>({"b"}));
}

TEST_F(InMemory, AnotherWriterMakesATrueConflict) {
  const auto before = server.add(Node{.metadata = {.name = "a"}});
  EXPECT_THAT(before.spec.taints, IsEmpty());
  const auto interfere = [&](const testing::ApiCall& call) {
    server.edit<Node>(call.key, [](Node& node) { node.status.readiness = Readiness::ready; });
  };
  server.inject({.kind = Fault::pass, .before = interfere});
  auto after = before;
  after.spec.unschedulable = true;
  EXPECT_THAT(sim.run(api.update(before, after)), FailsWith(Code::conflict));
  EXPECT_EQ(server.calls().size(), 1U);
  EXPECT_THROW(server.add(before), std::runtime_error);
}

TEST_F(InMemory, DelaysRequestsAndEvents) {
  server.set_latency(1s);
  server.set_watch_delay(10s);
  Cache<Node> cache(server.client());
  const auto running = sim.start(cache.run());
  ASSERT_THAT(sim.run(cache.wait_until_synced()), IsOk());
  ASSERT_THAT(create("a"), IsOk());
  EXPECT_EQ(sim.elapsed(), 2s);
  ASSERT_TRUE(sim.run_until([&] { return cache.size() == 1; }, 1min));
  EXPECT_EQ(sim.elapsed(), 12s);
}

TEST_F(InMemory, ARestoreBringsBackObjectsWithTheirUidsAndVersions) {
  const auto first = create("a").value();
  const auto snapshot = server.snapshot();
  const auto lost = create("b").value();
  server.remove(Node::resource, {"a"});
  server.restore(snapshot);
  EXPECT_THAT(server.list<Node>(), ElementsAre(first));
  EXPECT_EQ(create("c").value().metadata.resource_version, lost.metadata.resource_version);
}

TEST_F(InMemory, CollectsWhatHasLostAllItsOwners) {
  const auto add = [&](const std::string& name, const std::vector<Node>& owners,
                       const std::vector<std::string>& finalizers = {}) {
    Node node{.metadata = {.name = name, .finalizers = finalizers}};
    for (const auto& owner : owners) {
      node.metadata.owner_references.push_back(
          {"v1", "Node", owner.metadata.name, owner.metadata.uid});
    }
    return server.add(node);
  };
  const auto left = [&] {
    Lines lines;
    for (const auto& node : server.list<Node>()) {
      const auto& meta = node.metadata;
      lines.push_back(fmt::format("{} {}{}", meta.name, meta.owner_references.size(),
                                  meta.deletion_timestamp ? " deleting" : ""));
    }
    return lines;
  };
  server.collect_garbage();
  const auto root = add("root", {});
  add("a-grandchild", {add("child", {root})});
  add("below-held", {add("held", {root}, {"example.test/hold"})});
  add("shared", {root, add("other", {})});
  add("stranger", {Node{.metadata = {.name = "never", .uid = "made-up"}}});

  ASSERT_THAT(sim.run(api.remove(root)), IsOk());
  add("late", {root});
  EXPECT_THAT(left(),
              ElementsAre("below-held 1", "held 1 deleting", "other 0", "shared 1", "stranger 1"));

  server.edit<Node>({"held"}, [](Node& held) { held.metadata.finalizers.clear(); });
  EXPECT_THAT(left(), ElementsAre("other 0", "shared 1", "stranger 1"));
}

}  // namespace
}  // namespace davit::kube
