#include <davit/core/file.hpp>
#include <davit/core/text.hpp>

#include "contract/contract.hpp"
#include "support/kube_bed.hpp"
#include "widget_definition.hpp"

namespace davit::kube {
namespace {

struct WidgetBed : testing::KubeBed {
  // No controller manager runs to make the service accounts that pods would need, and the bed's
  // etcd is too old for the streaming list that the server would make of a watch from version 0.
  WidgetBed()
      : KubeBed({"--disable-admission-plugins=ServiceAccount", "--feature-gates=WatchList=false"}) {
    kubectl({"create", "-f", "-"}, example::widget_definition);
    await_crds();
  }
};

testing::KubeBed& shared_bed() {
  static WidgetBed bed;
  return bed;
}

class RealServer final : public ContractServer {
 public:
  testing::EventLoop& loop() override { return loop_; }
  Client client() override { return shared_bed().client(loop_.context()); }
  void forget_history() override { shared_bed().forget_history(); }

 private:
  testing::RealTimeLoop loop_;
};

class RealCache : public Contract {
 protected:
  RealCache() { record_changes(cache, changes); }

  void add(const std::string& name) {
    ASSERT_THAT(create(widgets, name, R"({"spec": {"size": 1}})"), IsOk());
  }
  bool eventually(const std::function<bool()>& condition) { return loop.run_until(condition, 90s); }

  Cache<Widget> cache{client, {.ns = ns}};
  Lines changes;
};

TEST_F(RealCache, SurvivesARestartOfTheServer) {
  add("a");
  const auto running = loop.start(cache.run());
  ASSERT_THAT(loop.run(cache.wait_until_synced()), IsOk());

  shared_bed().stop();
  EXPECT_TRUE(eventually([&] { return !cache.health(); }));
  EXPECT_EQ(cache.size(), 1U);
  shared_bed().start();
  add("b");
  EXPECT_TRUE(eventually([&] { return cache.size() == 2 && cache.health(); })) << loop.logs();
  add("c");
  EXPECT_TRUE(eventually([&] { return cache.size() == 3; }));
  EXPECT_THAT(changes, ElementsAre("+a", "+b", "+c"));
}

TEST_F(RealCache, FindsWhatItMissedOnceItsVersionHasExpired) {
  for (const char* name : {"changed", "gone", "same"}) add(name);
  auto running = loop.start(cache.run());
  ASSERT_THAT(loop.run(cache.wait_until_synced()), IsOk());
  running.stop();
  changes.clear();

  ASSERT_THAT(patch(widgets, "changed", R"({"spec": {"size": 2}})"), IsOk());
  ASSERT_THAT(remove(widgets, "gone"), IsOk());
  add("new");
  shared_bed().forget_history();
  running = loop.start(cache.run());
  EXPECT_TRUE(eventually([&] { return changes.size() >= 3 && cache.health(); })) << loop.logs();
  EXPECT_THAT(changes, ElementsAre("~changed", "-gone", "+new"));
  EXPECT_THAT(loop.metrics(), HasSubstr(R"(result="expired")"));
}

// The server refuses some of these watches at first, while it fills its own cache.
TEST(RealClient, WatchesANewResourceRightAfterItsFirstList) {
  testing::RealTimeLoop loop;
  const auto client = shared_bed().client(loop.context());
  std::vector<std::string> groups;
  std::string definitions;
  for (int number = 0; number < 20; ++number) {
    groups.push_back(fmt::format("new-{}.test", number));
    definitions +=
        "---" + text::replace_all(example::widget_definition, "example.test", groups.back());
  }
  shared_bed().kubectl({"create", "-f", "-"}, definitions);
  shared_bed().await_crds();

  for (const auto& group : groups) {
    const Resource resource{group, "v1", "widgets", "Widget", true};
    const auto version = loop.run(client.list(resource, {}, [](json::View) { return ok(); }));
    bool open = false;
    const auto watch = loop.start(
        client.watch(resource, {}, version.value(),
                     {[&] { open = true; }, [](WatchEventType, json::View) { return ok(); }}));
    ASSERT_TRUE(loop.run_until([&] { return open || watch.result(); }, 90s));
    EXPECT_THAT(watch.result().value_or(ok()), IsOk());
  }
}

TEST(RealClient, NamesMissingRightsAndAWrongServerName) {
  testing::RealTimeLoop loop;
  const auto& bed = shared_bed();
  http::TransportOptions options;
  options.tls.ca_bundle = read_file(bed.pki() / "ca.crt").value();
  Api<Node> anonymous(
      {loop.context(), http::make_transport(loop.context(), options).value(), bed.server_url()});
  EXPECT_THAT(loop.run(anonymous.list()), FailsWith(Code::permission_denied, "system:anonymous"));

  options.tls.server_name = "other.test";
  Api<Node> misnamed(
      {loop.context(), http::make_transport(loop.context(), options).value(), bed.server_url()});
  EXPECT_THAT(loop.run(misnamed.list()), FailsWith(Code::unreachable, "hostname mismatch"));
}

}  // namespace

std::unique_ptr<ContractServer> make_contract_server() { return std::make_unique<RealServer>(); }

}  // namespace davit::kube
