#include <davit/testing/api_server.hpp>

#include "common.hpp"

namespace davit::kube {
namespace {

using testing::ApiFault;

class Caching : public ::testing::Test {
 protected:
  Caching() {
    server.install(Widget::resource);
    record_changes(cache, changes);
  }

  void start() {
    running = sim.start(cache.run());
    sim.run_due();
  }
  void add(const std::string& name, int size = 1) {
    server.add(Widget{.metadata = {.name = name, .ns = "n"}, .size = size});
  }
  void resize(const std::string& name, const std::string& size) {
    server.patch_json(Widget::resource, {name, "n"},
                      parse_object(R"({"spec":{"size":)" + size + "}}"));
  }
  void remove(const std::string& name) { server.remove(Widget::resource, {name, "n"}); }

  /// The changes that `act` makes reach the cache only by a new list.
  void unseen(const std::function<void()>& act) {
    sim.run_for(5s);
    changes.clear();
    server.close_watches();
    act();
    server.compact();
    sim.run_due();
  }

  void add_size_index() {
    cache.add_index("size",
                    [](const Widget& widget) { return Lines{std::to_string(widget.size)}; });
  }
  [[nodiscard]] Lines of_size(const std::string& size) const {
    Lines found;
    for (const auto& widget : cache.by_index("size", size)) found.push_back(widget->metadata.name);
    return found;
  }
  [[nodiscard]] int count(const std::string& verb) const { return server.count({.verb = verb}); }

  testing::Simulation sim;
  testing::ApiServer server{sim.context()};
  Cache<Widget> cache{server.client(), {.page_size = 2}};
  Lines changes;
  testing::EventLoop::Background running;
};

TEST_F(Caching, ListsOnceAndThenFollowsForHours) {
  add("a");
  EXPECT_FALSE(cache.synced());
  EXPECT_THAT(cache.health(), FailsWith(Code::unavailable, "not been listed"));
  start();
  EXPECT_TRUE(cache.synced());
  sim.run_for(2h);
  add("b");
  resize("a", "2");
  remove("b");
  sim.run_due();
  EXPECT_THAT(changes, ElementsAre("+a", "+b", "~a", "-b"));
  EXPECT_EQ(cache.find({"a", "n"})->size, 2);
  EXPECT_EQ(cache.find({"a", "other"}), nullptr);
  EXPECT_THAT(cache.health(), IsOk());
  EXPECT_EQ(count("list"), 1);
  EXPECT_THAT(count("watch"), ::testing::AllOf(::testing::Gt(80), ::testing::Le(161)));
}

TEST_F(Caching, ANewListAnnouncesOnlyDifferences) {
  for (const char* name : {"changed", "gone", "replaced", "same"}) add(name);
  start();
  const auto same = cache.find({"same", "n"});
  unseen([&] {
    resize("changed", "2");
    remove("gone");
    remove("replaced");
    add("replaced");
    add("new");
  });
  EXPECT_THAT(cache.health(), FailsWith(Code::expired));
  cache.on_change(
      [&](const Widget*, const Widget*) { EXPECT_NE(cache.find({"new", "n"}), nullptr); });
  sim.run_for(1s);
  EXPECT_THAT(changes, ElementsAre("~changed", "-gone", "-replaced", "+replaced", "+new"));
  EXPECT_EQ(cache.find({"same", "n"}), same);
  EXPECT_THAT(cache.health(), IsOk());
}

TEST_F(Caching, AFailedPageLeavesItUnsyncedOrAsItWas) {
  for (const char* name : {"a", "b", "c"}) add(name);
  const ApiFault second_page{.match = {.verb = "list"}, .skip = 1};
  server.inject(second_page);
  start();
  EXPECT_FALSE(cache.synced());
  EXPECT_EQ(cache.size(), 0U);
  EXPECT_THAT(sim.run(cache.wait_until_synced()), IsOk());

  server.inject(second_page);
  unseen([&] { resize("a", "2"); });
  ASSERT_TRUE(sim.run_until([&] { return count("list") == 6; }, 1min));
  EXPECT_THAT(cache.health(), FailsWith(Code::unavailable, "list widgets"));
  EXPECT_EQ(cache.size(), 3U);
  EXPECT_THAT(changes, IsEmpty());
  sim.run_for(10s);
  EXPECT_THAT(changes, ElementsAre("~a"));
}

TEST_F(Caching, AnExpiredPageIsFollowedAtOnceByOneWholeList) {
  for (const char* name : {"a", "b", "c", "d", "e"}) add(name);
  const auto expire = [&](const testing::ApiCall& /*call*/) {
    remove("a");
    server.compact();
  };
  server.inject(
      {.match = {.verb = "list"}, .kind = ApiFault::Kind::pass, .before = expire, .skip = 1});
  start();
  EXPECT_THAT(changes, ElementsAre("+b", "+c", "+d", "+e"));
  EXPECT_EQ(count("list"), 3);
}

TEST_F(Caching, ASilentWatchShowsInHealthUntilOneWorks) {
  server.inject(
      {.match = {.verb = "watch"}, .kind = ApiFault::Kind::hang, .times = ApiFault::always});
  start();
  add("a");
  ASSERT_TRUE(sim.run_until([&] { return !cache.health(); }, 105s));
  EXPECT_THAT(cache.health(), FailsWith(Code::deadline_exceeded, "silent"));
  EXPECT_THAT(sim.metrics(),
              HasSubstr(R"(davit_kube_cache_healthy{resource="widgets.example.test"} 0)"));

  // Lists still work and headers still come, but neither shows that the watch does.
  EXPECT_FALSE(sim.run_until([&] { return cache.health().has_value(); }, 10min));
  EXPECT_THAT(changes, ElementsAre("+a"));
  EXPECT_GT(count("watch"), 10);

  server.clear_faults();
  EXPECT_TRUE(sim.run_until([&] { return cache.health().has_value(); }, 1min));
  EXPECT_THAT(sim.logs(), HasSubstr("the cache has recovered"));
}

TEST_F(Caching, IndexesFollowEventsAndLists) {
  add("a", 1);
  add("b", 1);
  start();
  add_size_index();
  EXPECT_THAT(of_size("1"), ElementsAre("a", "b"));
  resize("a", "2");
  add("c", 2);
  remove("b");
  sim.run_due();
  EXPECT_THAT(of_size("1"), IsEmpty());
  EXPECT_THAT(of_size("2"), ElementsAre("a", "c"));
  unseen([&] {
    resize("c", "3");
    remove("a");
    add("d", 2);
  });
  sim.run_for(1s);
  EXPECT_THAT(of_size("2"), ElementsAre("d"));
  EXPECT_THAT(of_size("3"), ElementsAre("c"));
  EXPECT_THROW(std::ignore = cache.by_index("colour", "red"), std::logic_error);
}

TEST_F(Caching, AnUndecodableObjectHoldsUpNoOtherAndIsNotTakenForDeleted) {
  add("a");
  add("b");
  resize("a", R"("big")");
  start();
  EXPECT_THAT(sim.logs(), AllOf(HasSubstr("n/a"), HasSubstr("spec.size is no integer")));
  resize("b", "104729553016487735420");
  sim.run_due();
  EXPECT_THAT(changes, ElementsAre("+b"));
  unseen([&] { add("c"); });
  sim.run_for(1s);
  EXPECT_THAT(changes, ElementsAre("+c"));
  EXPECT_EQ(cache.find({"b", "n"})->size, 1);
  EXPECT_EQ(cache.unreadable().size(), 2U);

  const auto listing = sim.run(Api<Widget>(server.client()).list_readable()).value();
  EXPECT_EQ(listing.objects.size(), 1U);
  EXPECT_THAT(listing.unreadable.at(1).error.message, HasSubstr("Widget 'n/b'"));
  EXPECT_THAT(sim.run(Api<Widget>(server.client()).list()), FailsWith(Code::bad_reply, "'n/a'"));

  resize("a", "2");
  remove("b");
  sim.run_due();
  EXPECT_THAT(changes, ElementsAre("+c", "+a", "-b"));
  EXPECT_TRUE(cache.unreadable().empty());
  EXPECT_THAT(cache.health(), IsOk());
}

TEST_F(Caching, NoticesARestoreFromTheSilenceOfItsWatch) {
  add("a");
  const auto snapshot = server.snapshot();
  start();
  resize("a", "2");
  add("lost");
  sim.run_for(5s);
  server.restore(snapshot);
  sim.run_for(5s);
  EXPECT_THAT(changes, ElementsAre("+a", "~a", "+lost", "~a", "-lost"));
  EXPECT_EQ(cache.find({"a", "n"})->size, 1);
  EXPECT_THAT(sim.logs(), HasSubstr("restore of etcd"));
}

TEST_F(Caching, AfterAnOutageTakesOtherContentUnderAKnownVersion) {
  add("a");
  const auto snapshot = server.snapshot();
  start();
  resize("a", "2");
  sim.run_for(5s);
  const auto version = cache.find({"a", "n"})->metadata.resource_version;
  server.inject({.status = 503});
  server.restore(snapshot);
  resize("a", "3");
  sim.run_for(5s);
  EXPECT_EQ(cache.find({"a", "n"})->metadata.resource_version, version);
  EXPECT_EQ(cache.find({"a", "n"})->size, 3);
}

TEST_F(Caching, NoticesARestoreThatNoRequestAndNoVersionShows) {
  add("a");
  const auto snapshot = server.snapshot();
  start();
  resize("a", "2");
  sim.run_for(10min);
  server.restore(snapshot);
  for (const auto* name : {"b", "c", "d"}) add(name);
  sim.run_for(10s);
  EXPECT_EQ(cache.find({"a", "n"})->size, 1);
  EXPECT_EQ(cache.size(), 4U);
}

TEST_F(Caching, ConvergesWhateverGoesWrong) {
  add_size_index();
  start();
  const auto pick = [&](int choices) {
    return static_cast<int>(sim.context().random->fraction() * choices);
  };
  for (int round = 0; round < 30; ++round) {
    for (int step = 0; step < 20; ++step) {
      const auto name = std::to_string(pick(8));
      if (!server.find<Widget>({name, "n"})) {
        add(name);
      } else if (pick(3) == 0) {
        remove(name);
      } else {
        resize(name, std::to_string(pick(3)));
      }
      if (pick(6) == 0) server.close_watches();
      if (pick(6) == 0) server.compact();
      if (pick(8) == 0) server.inject({.kind = static_cast<ApiFault::Kind>(pick(3))});
      server.set_latency(1ms * pick(2000));
      sim.run_for(1ms * pick(3000));
    }
    server.clear_faults();
    sim.run_for(4min);
    ASSERT_THAT(cache.health(), IsOk()) << round;
    Lines cached;
    Lines stored;
    for (const auto& widget : cache.list()) cached.push_back(json::write(widget->to_json()));
    for (const auto& widget : server.list<Widget>())
      stored.push_back(json::write(widget.to_json()));
    ASSERT_EQ(cached, stored) << round;
    ASSERT_EQ(of_size("0").size() + of_size("1").size() + of_size("2").size(), stored.size());
  }
}

}  // namespace
}  // namespace davit::kube
