#include "common.hpp"
#include "owned_objects_story.hpp"

namespace davit::testing {
namespace {

using example::Widget;
using kube::SecretObject;

class OwnedObjects : public ::testing::Test {
 protected:
  Widget add_widget(const std::string& name, const std::string& ns = "shop") {
    return server.add(Widget{.metadata = {.name = name, .ns = ns}, .size = 1});
  }

  Result<SecretObject> keep_secret(const Widget& owner,
                                   const runtime::Modifier<SecretObject>& modify) {
    return harness.simulation().run(runtime::create_or_update(server.client(), owner, key, modify));
  }

  static Result<void> set_label(SecretObject& secret) {
    secret.metadata.labels["ours"] = "yes";
    return ok();
  }

  /// Starts a controller with these watches. It notes each key in `reconciled`.
  void watch(const std::function<void(runtime::Controller&)>& add_watches) {
    const auto reconciler = std::make_shared<::testing::NiceMock<MockReconciler>>();
    ON_CALL(*reconciler, reconcile).WillByDefault([this](const kube::ObjectKey& seen) {
      reconciled.push_back(seen.to_string());
      return never_again();
    });
    runtime::Controller controller(harness.manager().context(), "test", reconciler);
    add_watches(controller);
    harness.manager().add(controller);
    harness.run_for(1s);
  }

  static Task<runtime::Requeue> never_again() { co_return runtime::Requeue::never(); }

  std::vector<std::string> take_reconciled() {
    harness.run_for(1s);
    return std::exchange(reconciled, {});
  }

  const kube::ObjectKey key{.name = "s", .ns = "shop"};
  std::vector<std::string> reconciled;
  Harness harness{nullptr, {.resources = {Widget::resource}}};
  ApiServer& server = harness.server();
};

TEST_F(OwnedObjects, AreKeptWithinTheScopeAndGoWithTheirOwner) {
  OwnedObjectsStory(harness.simulation(), server.client()).tell();
}

TEST_F(OwnedObjects, HaveOneControllerAndAnyNumberOfOtherOwners) {
  const auto first = add_widget("first");
  const auto second = add_widget("second");
  kube::ObjectMeta object{.name = "s", .ns = "shop"};
  ASSERT_THAT(kube::set_owner(object, first), IsOk());
  EXPECT_THAT(kube::set_owner(object, second),
              FailsWith(Code::already_exists, "Widget 'first' controls"));
  ASSERT_THAT(kube::set_owner(object, second, {.controller = false}), IsOk());
  EXPECT_TRUE(kube::is_controlled_by(object, first.metadata));
  EXPECT_FALSE(kube::is_controlled_by(object, second.metadata));

  auto restored = first;
  restored.metadata.uid = "new";
  EXPECT_FALSE(kube::is_controlled_by(object, restored.metadata));
  ASSERT_THAT(kube::set_owner(object, restored), IsOk());
  EXPECT_THAT(object.owner_references, SizeIs(2));
  kube::remove_owner(object, restored.metadata);
  EXPECT_EQ(kube::controller_of(object), nullptr);
  EXPECT_THAT(object.owner_references, SizeIs(1));
}

TEST_F(OwnedObjects, RefuseAnOwnerThatTheClusterWouldNotFind) {
  const auto widget = add_widget("a");
  for (kube::ObjectMeta object : {kube::ObjectMeta{.name = "s", .ns = "yard"}, {.name = "node"}}) {
    EXPECT_THAT(kube::set_owner(object, widget), FailsWith(Code::invalid_argument, "namespace"));
    EXPECT_THAT(kube::set_owner(object, Node()), FailsWith(Code::invalid_argument, "no UID"));
    EXPECT_THAT(kube::set_owner(object, Node{.metadata = {.name = "n", .uid = "1"}}), IsOk());
  }
}

TEST_F(OwnedObjects, AreWrittenOnlyIfTheyDifferAndKeepWhatOthersWrite) {
  const auto widget = add_widget("a");
  ASSERT_THAT(keep_secret(widget, set_label), IsOk());
  ASSERT_THAT(keep_secret(widget, set_label), IsOk());
  EXPECT_EQ(server.count({.verb = "create"}) + server.count({.verb = "patch"}), 1);

  const auto label_as = [this](const char* name) {
    server.edit<SecretObject>(key, [&](auto& secret) { secret.metadata.labels = {{name, "yes"}}; });
  };
  label_as("early");
  server.inject({.match = {.verb = "patch"},
                 .kind = ApiFault::Kind::pass,
                 .before = [&](const ApiCall& /*call*/) { label_as("theirs"); }});
  EXPECT_EQ(keep_secret(widget, set_label).value().metadata.labels,
            (kube::StringMap{{"ours", "yes"}, {"theirs", "yes"}}));
}

TEST_F(OwnedObjects, NeverTakeThePlaceOfAnothersObject) {
  const auto widget = add_widget("a");
  const auto users = server.add(SecretObject{.metadata = {.name = key.name, .ns = key.ns}});
  EXPECT_THAT(keep_secret(widget, set_label), FailsWith(Code::already_exists, "does not belong"));
  EXPECT_EQ(server.find<SecretObject>(key), users);

  server.remove(SecretObject::resource, key);
  const auto disown = [](SecretObject& secret) {
    secret.metadata.owner_references.clear();
    return ok();
  };
  EXPECT_THAT(keep_secret(widget, disown), FailsWith(Code::invalid_argument, "its controller"));
  ASSERT_THAT(keep_secret(add_widget("b"), set_label), IsOk());
  EXPECT_THAT(keep_secret(widget, set_label), FailsWith(Code::already_exists, "'b' controls"));
}

TEST_F(OwnedObjects, WakeTheirOldAndNewControllerButNoOtherOwner) {
  watch([&](auto& controller) {
    controller.template owns<Widget>(harness.manager().cache<SecretObject>());
  });
  const auto set_reference = [&](const kube::OwnerReference& reference) {
    server.edit<SecretObject>(
        key, [&](auto& secret) { secret.metadata.owner_references = {reference}; });
    return take_reconciled();
  };
  server.add(SecretObject{.metadata = {.name = key.name, .ns = key.ns}});
  EXPECT_THAT(set_reference({"example.test/v1", "Widget", "a", "1"}), SizeIs(0));
  EXPECT_THAT(set_reference({"other.test/v1", "Widget", "a", "1", true}), SizeIs(0));
  EXPECT_THAT(set_reference({"example.test/v2", "Widget", "a", "1", true}), ElementsAre("shop/a"));
  EXPECT_THAT(set_reference({"example.test/v1", "Widget", "b", "2", true}),
              ElementsAre("shop/a", "shop/b"));
  server.remove(SecretObject::resource, key);
  EXPECT_THAT(take_reconciled(), ElementsAre("shop/b"));
}

TEST_F(OwnedObjects, AMappedWatchFindsItsKeysInAnIndex) {
  const auto widgets = harness.manager().cache<Widget>();
  watch([&](runtime::Controller& controller) {
    widgets->add_index("node", [](const Widget& widget) {
      return std::vector{std::string(kube::value_of(widget.metadata.labels, "node"))};
    });
    controller.watch_mapped(harness.manager().cache<Node>(), [widgets](const Node& node) {
      return widgets->keys_by_index("node", node.metadata.name);
    });
  });
  for (const auto* ns : {"shop", "yard"}) {
    server.add(Widget{.metadata = {.name = "a", .ns = ns, .labels = {{"node", "n1"}}}});
  }
  add_widget("b");
  EXPECT_THAT(take_reconciled(), SizeIs(0));
  server.add(NodeBuilder("n1").build());
  EXPECT_THAT(take_reconciled(), ElementsAre("shop/a", "yard/a"));

  const auto selector = kube::LabelSelector::parse("node=n1").value();
  EXPECT_THAT(widgets->list(selector), SizeIs(2));
  EXPECT_THAT(widgets->list(selector, "yard"), ElementsAre(widgets->find({"a", "yard"})));
}

TEST_F(OwnedObjects, ANamespaceLeavesClusterWideKindsWhole) {
  harness.options().manager.ns = "shop";
  const auto nodes = harness.manager().cache<Node>();
  server.add(NodeBuilder("n1").build());
  harness.run_for(1s);
  EXPECT_EQ(nodes->size(), 1U);
}

}  // namespace
}  // namespace davit::testing
