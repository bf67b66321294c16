#include "scripted.hpp"

namespace davit::kube {
namespace {

class CacheRecovery : public ScriptedClient {
 protected:
  CacheRecovery() { lists.reply(200, page_text(node_text("a"), 5)); }

  /// After the answers so far, a watch works. Gives the version that each one began from.
  Lines versions_watched() {
    const testing::ScriptedTransport::Chunk bookmark{event_line("BOOKMARK", node_text("", 99)),
                                                     10s};
    watches.stream(200, std::vector(5, bookmark));
    const auto running = sim.start(cache.run());
    sim.run_for(40s);
    EXPECT_THAT(cache.health(), IsOk());
    return parameters(watch_path, "resourceVersion");
  }

  testing::ScriptedTransport::Route& lists = server->on("GET", list_path);
  testing::ScriptedTransport::Route& watches = server->on("GET", watch_path);
  const std::string added = event_line("ADDED", node_text("b", 6));
  Cache<Node> cache{client};
};

TEST_F(CacheRecovery, ResumesFromTheLastEventOrBookmarkAfterAClose) {
  watches.stream(200, {{added}}).stream(200, {{event_line("BOOKMARK", node_text("", 9))}});
  EXPECT_THAT(versions_watched(), ElementsAre("5", "6", "9"));
  EXPECT_EQ(lists.calls(), 1);
  EXPECT_EQ(cache.size(), 2U);
}

TEST_F(CacheRecovery, NeedsNoListAfterThrottling) {
  watches.stream(200, {{added}}).reply(429, status_text(429));
  EXPECT_THAT(versions_watched(), ElementsAre("5", "6", "6"));
  EXPECT_EQ(lists.calls(), 1);
}

constexpr auto loading_status = R"({"kind": "Status", "message": "storage is (re)initializing",
                                    "details": {"retryAfterSeconds": 1}})";

TEST_F(CacheRecovery, ANewResourceThatTheServerIsLoadingIsNoOutage) {
  lists.reply(429, loading_status).reply(200, page_text(node_text("a"), 7));
  watches.reply(410, status_text(410)).reply(429, loading_status);
  EXPECT_THAT(versions_watched(), ElementsAre("5", "7", "7"));
  EXPECT_THAT(sim.logs(), ::testing::Not(HasSubstr("out of date")));
}

TEST_F(CacheRecovery, LoadingThatDragsOnIsAnOutage) {
  watches.reply(429, loading_status);
  const auto running = sim.start(cache.run());
  sim.run_for(4s);
  EXPECT_THAT(cache.health(), IsOk());
  sim.run_for(1s);
  EXPECT_THAT(cache.health(), FailsWith(Code::throttled, "initializing"));
  EXPECT_THAT(sim.logs(), HasSubstr("out of date"));
}

TEST_F(CacheRecovery, ListsAgainAfterACutAnOutageOrABookmarkFromThePast) {
  watches.stream(200, {{added}}, End::broken)
      .fail(Code::unreachable)
      .stream(200, {{event_line("BOOKMARK", node_text("", 2))}});
  EXPECT_THAT(versions_watched(), ElementsAre("5", "5", "5", "5"));
  EXPECT_EQ(lists.calls(), 4);
}

TEST_F(CacheRecovery, WatchesThatEndAfterOneEventAreReopenedWithBackOff) {
  watches.stream(200, {{event_line("BOOKMARK", node_text("", 9)), 1ms}});
  const auto running = sim.start(cache.run());
  sim.run_for(1min);
  EXPECT_THAT(watches.calls(), ::testing::AllOf(::testing::Gt(10), ::testing::Lt(25)));
}

TEST_F(CacheRecovery, ListsAgainAfterA410OrNonsense) {
  watches.stream(200, {{added + event_line("ERROR", status_text(410))}})
      .reply(410, status_text(410))
      .stream(200, {{event_line("ADDED", "{}")}});
  EXPECT_THAT(versions_watched(), ElementsAre("5", "5", "5", "5"));
  EXPECT_EQ(lists.calls(), 4);
  EXPECT_EQ(cache.size(), 1U);
}

TEST_F(CacheRecovery, WatchesThatCloseAtOnceCauseNoStormOfCallsOrWarnings) {
  watches.stream(200, {});
  const auto running = sim.start(cache.run());
  sim.run_for(10min);
  EXPECT_THAT(cache.health(), FailsWith(Code::unavailable, "closed it at once"));
  EXPECT_LT(watches.calls(), 32);
  const auto logs = sim.logs();
  EXPECT_THAT(logs, HasSubstr("out of date"));
  EXPECT_EQ(logs.find("out of date"), logs.rfind("out of date"));
}

TEST_F(CacheRecovery, WaitsAsLongAsTheServerAsksUpToAMinute) {
  watches.reply(503, status_text(503)).header("Retry-After", "3600");
  auto running = sim.start(cache.run());
  sim.run_for(59s);
  EXPECT_EQ(watches.calls(), 1);
  sim.run_for(1s);
  EXPECT_EQ(watches.calls(), 2);
  running.stop();
  EXPECT_THAT(running.result(), ::testing::Optional(FailsWith(Code::cancelled)));
}

}  // namespace
}  // namespace davit::kube
