#include "contract.hpp"

namespace davit::kube {
namespace {

std::string labelled(const std::string& labels) {
  return R"({"metadata": {"labels": {)" + labels + "}}}";
}

TEST_F(Contract, PagesGiveEveryObjectOnceAndInOrder) {
  EXPECT_THAT(names(widgets, {}), IsOkAnd(IsEmpty()));
  for (const char* name : {"d", "a", "a.b", "a-b"}) ASSERT_THAT(create(widgets, name), IsOk());
  for (const int size : {0, 1, 2, 3, 4, 5}) {
    EXPECT_THAT(names(widgets, {.page_size = size}), IsOkAnd(ElementsAre("a", "a-b", "a.b", "d")));
  }
}

TEST_F(Contract, LaterPagesShowTheStateOfTheFirst) {
  for (const char* name : {"a", "b", "c"}) ASSERT_THAT(create(config_maps, name), IsOk());
  auto slow = client.with_options({.rate_limit = {.per_second = 1}});
  Lines seen;
  const auto note = [&](json::View item) {
    seen.push_back(item["metadata"]["name"].text());
    return ok();
  };
  std::optional<Result<std::string>> version;
  const auto listing = loop.start(davit::detail::store_result(
      slow.list(config_maps, {.ns = ns, .page_size = 2}, note), version));
  ASSERT_TRUE(loop.run_until([&] { return !seen.empty(); }, 30s));
  ASSERT_THAT(remove(config_maps, "c"), IsOk());
  ASSERT_THAT(create(config_maps, "d"), IsOk());
  ASSERT_TRUE(loop.run_until([&] { return version.has_value(); }, 30s));

  EXPECT_THAT(seen, ElementsAre("a", "b", "c"));
  EXPECT_THAT(events(watch(config_maps, version.value_or("").value()), 2),
              ElementsAre("DELETED c", "ADDED d"));
}

TEST_F(Contract, SelectsByLabel) {
  ASSERT_THAT(create(config_maps, "a", labelled(R"("x": "1", "example.test/y": "")")), IsOk());
  ASSERT_THAT(create(config_maps, "b", labelled(R"("x": "2")")), IsOk());
  ASSERT_THAT(create(config_maps, "c"), IsOk());
  const std::vector<std::pair<std::string, Lines>> cases = {{"x=1", {"a"}},
                                                            {" x == 2 ", {"b"}},
                                                            {"x!=1", {"b", "c"}},
                                                            {"x", {"a", "b"}},
                                                            {"!x", {"c"}},
                                                            {"x in (1, 2)", {"a", "b"}},
                                                            {"x notin (2)", {"a", "c"}},
                                                            {"example.test/y=", {"a"}},
                                                            {"example.test/y in ()", {"a"}},
                                                            {"x,!example.test/y", {"b"}},
                                                            {"x=3", {}},
                                                            {"x>1", {"b"}},
                                                            {"x < 2", {"a"}},
                                                            {"x>0,x<3", {"a", "b"}},
                                                            {"example.test/y>0", {}}};
  for (const auto& [selector, wanted] : cases) {
    EXPECT_THAT(names(config_maps, {.label_selector = selector, .page_size = 1}), IsOkAnd(wanted))
        << selector;
  }
  for (const char* bad : {"x=1,", "x in 1", "=1", "x=a b", "!x=1", "x=1&limit=1", "x>a", "x>",
                          "x>-1", "x>=1", "!x>1"}) {
    EXPECT_THAT(names(config_maps, {.label_selector = bad}), FailsWith(Code::invalid_argument))
        << bad;
  }
}

TEST_F(Contract, SelectsByField) {
  for (const char* name : {"a", "b"}) ASSERT_THAT(create(widgets, name), IsOk());
  const std::vector<std::pair<std::string, Lines>> cases = {
      {"metadata.name=a", {"a"}},
      {"metadata.name==b,metadata.namespace=" + ns, {"b"}},
      {"metadata.name!=a", {"b"}},
      {R"(metadata.name=a\,b)", {}}};
  for (const auto& [selector, wanted] : cases) {
    EXPECT_THAT(names(widgets, {.field_selector = selector}), IsOkAnd(wanted)) << selector;
  }
  for (const char* bad : {"spec.size=1", "metadata.name", "metadata.name=a=b"}) {
    EXPECT_THAT(names(widgets, {.field_selector = bad}), FailsWith(Code::invalid_argument)) << bad;
  }
}

TEST_F(Contract, AWatchResumesAfterItsVersion) {
  ASSERT_THAT(create(widgets, "old"), IsOk());
  const auto& live = watch(widgets, current_version(widgets));
  const auto added = version_of(create(widgets, "a"));
  ASSERT_THAT(patch(widgets, "a", "{}"), IsOk());
  const auto changed = version_of(patch(widgets, "a", labelled(R"("x": "1")")));
  ASSERT_THAT(remove(widgets, "a"), IsOk());

  EXPECT_THAT(events(live, 3), ElementsAre("ADDED a", "MODIFIED a", "DELETED a"));
  EXPECT_EQ(at(live.last, "/metadata/labels/x"), "1");
  EXPECT_GT(std::stoll(version_of(live.last)), std::stoll(changed));
  EXPECT_THAT(events(watch(widgets, added), 2), ElementsAre("MODIFIED a", "DELETED a"));
}

TEST_F(Contract, AWatchFromVersionZeroBeginsWithWhatThereIs) {
  const auto& earlier = watch(widgets, current_version(widgets));
  ASSERT_THAT(create(widgets, "a"), IsOk());
  // Version zero may be served from a cache that lags.
  ASSERT_THAT(events(earlier, 1), ElementsAre("ADDED a"));
  ASSERT_THAT(events(watch(widgets, "0"), 1), ElementsAre("ADDED a"));
}

TEST_F(Contract, EnteringAndLeavingASelectionIsAddingAndDeleting) {
  const auto version = current_version(config_maps);
  const auto& by_label = watch(config_maps, version, {.label_selector = "x=1"});
  const auto& by_name = watch(config_maps, version, {.field_selector = "metadata.name=b"});
  ASSERT_THAT(create(config_maps, "a"), IsOk());
  for (const char* labels : {R"("x": "1")", R"("y": "1")", R"("x": "2")"}) {
    ASSERT_THAT(patch(config_maps, "a", labelled(labels)), IsOk());
  }
  ASSERT_THAT(create(config_maps, "b"), IsOk());
  EXPECT_THAT(events(by_label, 3), ElementsAre("ADDED a", "MODIFIED a", "DELETED a"));
  EXPECT_EQ(at(by_label.last, "/metadata/labels/x"), "1");
  EXPECT_THAT(events(by_name, 1), ElementsAre("ADDED b"));
}

TEST_F(Contract, AWatchSeesAFinalizedObjectGoInOneStep) {
  const auto& watcher = watch(
      widgets, version_of(create(widgets, "a", R"({"metadata": {"finalizers": ["a.test/b"]}})")));
  ASSERT_THAT(remove(widgets, "a"), IsOk());
  ASSERT_THAT(patch(widgets, "a", R"({"metadata": {"finalizers": []}})"), IsOk());
  EXPECT_THAT(events(watcher, 2), ElementsAre("MODIFIED a", "DELETED a"));
  EXPECT_EQ(at(watcher.last, "/metadata/finalizers/0"), "a.test/b");
}

TEST_F(Contract, AnIdleWatchEndsCleanlyOnTime) {
  EXPECT_THAT(end_of(watch(config_maps, current_version(config_maps), {.watch_timeout = 1s})),
              IsOk());
  EXPECT_GE(loop.elapsed(), 1s);
}

TEST_F(Contract, ForgottenVersionsExpire) {
  const auto old_version = version_of(create(config_maps, "a"));
  ASSERT_THAT(create(config_maps, "b"), IsOk());
  const auto between_pages = [&](json::View /*item*/) {
    server->forget_history();
    return ok();
  };
  EXPECT_THAT(loop.run(client.list(config_maps, {.ns = ns, .page_size = 1}, between_pages)),
              FailsWith(Code::expired));
  EXPECT_THAT(end_of(watch(config_maps, old_version)), FailsWith(Code::expired));
  EXPECT_THAT(names(config_maps, {}), IsOkAnd(ElementsAre("a", "b")));
}

}  // namespace
}  // namespace davit::kube
