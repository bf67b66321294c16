#pragma once

#include <davit/testing/event_loop.hpp>
#include <davit/testing/matchers.hpp>

#include "widget_secrets.hpp"

namespace davit::testing {

/// For both the in-memory API server and the real one. It needs Widgets, the namespaces "shop" and
/// "yard", and a garbage collector.
class OwnedObjectsStory {
 public:
  OwnedObjectsStory(EventLoop& loop, const kube::Client& client)
      : loop_(loop), widgets_(client), secrets_(client), manager_(client, example::shop_only()) {
    example::add_secret_keeper(manager_);
    running_ = loop.start(manager_.run());
  }

  void tell() {
    const auto far = add({.name = "a", .ns = "yard"});
    const auto ignored = add({.name = "b", .ns = "shop", .labels = {{"tier", "test"}}});
    const auto widget = add({.name = key_.name, .ns = key_.ns});
    ASSERT_TRUE(secret_comes_to_hold("1")) << loop_.logs();
    EXPECT_EQ(manager_.cache<Widget>()->size(), 1U);
    EXPECT_EQ(secret(far.metadata.key()), nullptr);
    EXPECT_EQ(secret(ignored.metadata.key()), nullptr);
    EXPECT_THAT(secret(key_)->metadata.owner_references,
                ::testing::ElementsAre(kube::OwnerReference{"example.test/v1", "Widget", "a",
                                                            widget.metadata.uid, true, true}));

    damage_is_mended();
    ASSERT_TRUE(eventually([&] {
      return manager_.cache<SecretObject>()->controlled_by(widget.metadata).size() == 1;
    }));
    leaving_the_selector_is_leaving_the_cache();

    ASSERT_THAT(loop_.run(widgets_.remove(widget)), IsOk());
    EXPECT_TRUE(secret_comes_to_hold("none")) << "it goes with its owner";
  }

 private:
  using Widget = example::Widget;
  using SecretObject = kube::SecretObject;

  void damage_is_mended() {
    edit(secrets_, [](SecretObject& edited) { edited.data["size"] = Secret("9"); });
    EXPECT_TRUE(secret_comes_to_hold("1"));
    edit(secrets_, [](SecretObject& edited) { edited.metadata.labels.clear(); });
    EXPECT_TRUE(eventually([&] { return secret(key_)->metadata.labels.contains("app"); }));
    ASSERT_THAT(loop_.run(secrets_.remove(*secret(key_))), IsOk());
    EXPECT_TRUE(secret_comes_to_hold("1"));
  }

  void leaving_the_selector_is_leaving_the_cache() {
    edit(widgets_, [](Widget& edited) {
      edited.metadata.labels["tier"] = "test";
      edited.size = 2;
    });
    EXPECT_TRUE(eventually([&] { return manager_.cache<Widget>()->size() == 0; }));
    EXPECT_TRUE(secret_comes_to_hold("1"));
    edit(widgets_, [](Widget& edited) { edited.metadata.labels.clear(); });
    EXPECT_TRUE(secret_comes_to_hold("2"));
  }

  Widget add(const kube::ObjectMeta& metadata) {
    return loop_.run(widgets_.create({.metadata = metadata, .size = 1})).value();
  }

  template <class T, class Change>
  void edit(kube::Api<T>& api, Change change) {
    const auto before = loop_.run(api.get(key_)).value();
    auto after = before;
    change(after);
    ASSERT_TRUE(loop_.run(api.update(before, after, kube::Part::main)));
  }

  std::shared_ptr<const SecretObject> secret(const kube::ObjectKey& key) {
    return loop_.run(secrets_.find(key)).value();
  }

  bool eventually(const std::function<bool()>& condition) {
    return loop_.run_until(condition, std::chrono::seconds(90));
  }

  bool secret_comes_to_hold(std::string_view size) {
    return eventually([&] {
      const auto found = secret(key_);
      return found ? found->data.at("size") == Secret(std::string(size)) : size == "none";
    });
  }

  EventLoop& loop_;
  kube::ObjectKey key_{.name = "a", .ns = "shop"};
  kube::Api<Widget> widgets_;
  kube::Api<SecretObject> secrets_;
  runtime::Manager manager_;
  EventLoop::Background running_;
};

}  // namespace davit::testing
