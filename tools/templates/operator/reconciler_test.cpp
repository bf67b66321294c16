#include "reconciler.hpp"

#include <davit/testing/mocks.hpp>

// These run on virtual time, with an API server and a cloud in memory.
namespace operator_template {
namespace {

using namespace davit::testing;
using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Reconciling : public ::testing::Test {
 protected:
  Reconciling() {
    server.add(v1::Widget{.metadata = {.name = key.name, .ns = key.ns},
                          .spec = {.image = "debian-12", .flavor = "small", .network = "private"}});
  }

  v1::Widget stored() { return server.find<v1::Widget>(key).value(); }

  bool becomes_ready() {
    return harness.run_until([&] { return stored().status.conditions.is_true("Ready"); });
  }

  /// The object comes back without its status.
  void restore_from_a_backup() {
    harness.restart();
    const auto saved = stored();
    server.edit<v1::Widget>(key, [](auto& object) { object.metadata.finalizers.clear(); });
    server.remove(v1::Widget::resource, key);
    server.add(v1::Widget{.metadata = saved.metadata, .spec = saved.spec});
  }

  void expect_deletion_to_leave_nothing() {
    server.remove(v1::Widget::resource, key);
    EXPECT_TRUE(harness.run_until([&] { return !server.find<v1::Widget>(key); }));
    EXPECT_THAT(cloud.instances(), IsEmpty());
    EXPECT_THAT(cloud.resources(), IsEmpty());
  }

  const kube::ObjectKey key{.name = "web", .ns = "default"};
  Harness harness{add_controllers, {.resources = {v1::Widget::resource}}};
  ApiServer& server = harness.server();
  fake::FakeProvider& cloud = harness.provider();
};

TEST_F(Reconciling, MakesAnInstanceAndRemovesIt) {
  ASSERT_TRUE(becomes_ready());
  ASSERT_THAT(cloud.instances(), SizeIs(1));
  EXPECT_EQ(cloud.instances()[0].fields().machine_type, "small");
  EXPECT_EQ(stored().status.instance, cloud.instances()[0].identifier().provider_id());
  expect_deletion_to_leave_nothing();
}

TEST_F(Reconciling, MakesOneInstanceThroughALostReplyAndACrash) {
  cloud.behaviour().lag = 30s;
  cloud.inject(
      {.operation = fake::Operation::create, .kind = fake::Fault::Kind::fail_after_effect});
  ASSERT_TRUE(harness.run_until([&] { return !cloud.instances().empty(); }));
  harness.restart();

  ASSERT_TRUE(becomes_ready());
  EXPECT_THAT(cloud.instances(), SizeIs(1));
  expect_deletion_to_leave_nothing();
}

TEST_F(Reconciling, WarnsOfALostInstanceAndMakesNoOther) {
  ASSERT_TRUE(becomes_ready());
  cloud.erase_instance(cloud.instances().at(0).identifier().id);
  harness.run_for(1h);

  EXPECT_FALSE(stored().status.conditions.is_true("Ready"));
  EXPECT_THAT(harness.events_about(key.name), Contains(IsWarningEvent("InstanceTrouble")));
  EXPECT_THAT(cloud.instances(), IsEmpty());
}

TEST_F(Reconciling, FindsItsInstanceAfterARestoreFromABackup) {
  ASSERT_TRUE(becomes_ready());
  harness.run_for(1h);
  const auto instance = stored().status.instance;
  restore_from_a_backup();

  ASSERT_TRUE(becomes_ready());
  EXPECT_EQ(stored().status.instance, instance);
  expect_deletion_to_leave_nothing();
}

TEST_F(Reconciling, NeitherReplacesNorForgetsAnInstanceInAnotherProject) {
  ASSERT_TRUE(becomes_ready());
  harness.run_for(1h);
  cloud.set_scope({.region = "region-1", .project = "project-2"});
  restore_from_a_backup();
  harness.run_for(1h);
  EXPECT_THAT(cloud.instances(), SizeIs(1));

  server.remove(v1::Widget::resource, key);
  harness.run_for(1h);
  EXPECT_TRUE(server.find<v1::Widget>(key).has_value());
}

TEST_F(Reconciling, GivesACopyAnInstanceOfItsOwn) {
  ASSERT_TRUE(becomes_ready());
  auto copy = stored();
  copy.metadata.name = "copy";
  server.add(copy);
  harness.run_for(1min);
  EXPECT_THAT(cloud.instances(), SizeIs(2));

  server.remove(v1::Widget::resource, copy.metadata.key());
  harness.run_for(10min);
  ASSERT_THAT(cloud.instances(), SizeIs(1));
  EXPECT_EQ(cloud.instances()[0].name(), key.name);
}

}  // namespace
}  // namespace operator_template
