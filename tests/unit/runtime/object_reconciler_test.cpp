#include <davit/core/concurrency.hpp>
#include <davit/runtime/object_reconciler.hpp>

#include "bucket_operator.hpp"
#include "common.hpp"

namespace davit::testing {
namespace {

using ::example::Bucket;
using runtime::StatusUpdate;
using ::testing::Field;
using ::testing::IsEmpty;

constexpr std::string_view bucket_finalizer = "example.test/bucket";

/// The service that holds the buckets. It makes another at each call.
struct BucketStore {
  int made = 0;
  int removed = 0;
  Result<void> health;
  bool slow_to_remove = false;
  /// The id that each `apply` started from.
  std::vector<std::string> ids_seen;
};

class BucketOperator final : public runtime::ObjectReconciler<Bucket> {
 public:
  BucketOperator(runtime::Manager& manager, BucketStore& store)
      : ObjectReconciler(manager, "bucket", std::string(bucket_finalizer)), store_(store) {}

 private:
  Task<StatusUpdate> apply(Writer& writer) override {
    auto& id = writer.status().id;
    store_.ids_seen.push_back(id);
    if (id.empty()) {
      DAVIT_CO_CHECK(co_await writer.saver(id)("requested"));
      id = fmt::format("bucket-{}", ++store_.made);
    }
    DAVIT_CO_CHECK(store_.health);
    co_return StatusUpdate{.status = true, .reason = "Made", .next = runtime::Requeue::after(10s)};
  }

  Task<std::optional<StatusUpdate>> clean_up(Writer& writer) override {
    if (store_.slow_to_remove) {
      co_return StatusUpdate{.reason = "Emptying", .next = runtime::Requeue::after(10s)};
    }
    DAVIT_CO_CHECK(co_await writer.commit_before_call());
    ++store_.removed;
    co_return std::nullopt;
  }

  void mirror_status(Bucket& bucket) const override {
    bucket.metadata.annotations["example.test/id"] = bucket.status.id;
  }

  BucketStore& store_;
};

class Operated : public ::testing::Test {
 protected:
  Operated() { server.install(Bucket::resource); }

  void add(kube::StringMap annotations = {}) {
    server.add(Bucket{
        .metadata = {.name = key.name, .ns = key.ns, .annotations = std::move(annotations)}});
    harness.run_for(1s);
  }

  void remove() {
    server.remove(Bucket::resource, key);
    harness.run_for(1s);
  }

  void edit(const std::function<void(Bucket&)>& change) { server.edit(key, change); }

  void annotate(std::string_view name) {
    edit([&](Bucket& object) { object.metadata.annotations[std::string(name)] = "true"; });
    harness.run_for(1s);
  }

  [[nodiscard]] Bucket bucket() const { return server.find<Bucket>(key).value(); }

  [[nodiscard]] runtime::Condition ready() const {
    const auto conditions = bucket().status.conditions;
    const auto* found = conditions.find("Ready");
    return found != nullptr ? *found : runtime::Condition();
  }

  [[nodiscard]] std::vector<std::string> reasons() const {
    std::vector<std::string> all;
    for (const auto& event : harness.events_about(key.name)) all.push_back(event.reason);
    return all;
  }

  auto on_change(std::shared_ptr<runtime::EventRecorder> events) {
    return std::make_shared<runtime::OnChangeRecorder>(harness.manager().context(),
                                                       std::move(events));
  }

  runtime::StatusWriter<Bucket> writer(kube::ClientOptions options = {}) {
    return {server.client("test", options), on_change(harness.manager().events("test")), bucket(),
            bucket().status};
  }

  BucketStore store;
  Harness harness{[this](runtime::Manager& manager, const Cloud&) {
    runtime::add_controller(manager, std::make_shared<BucketOperator>(manager, store));
  }};
  ApiServer& server = harness.server();
  kube::ObjectKey key{.name = "logs", .ns = "default"};
};

TEST_F(Operated, MakesAndRemovesWhatAnObjectOwns) {
  add();
  EXPECT_THAT(bucket().metadata.finalizers, ElementsAre(bucket_finalizer));
  EXPECT_EQ(kube::value_of(bucket().metadata.annotations, "example.test/id"), "bucket-1");
  EXPECT_EQ(ready().status, true);

  store.slow_to_remove = true;
  remove();
  EXPECT_EQ(ready().reason, "Emptying");
  store.slow_to_remove = false;
  harness.run_for(1min);
  EXPECT_FALSE(server.find<Bucket>(key));
  EXPECT_EQ(store.removed, 1);
  EXPECT_THAT(reasons(), ElementsAre("Made", "Emptying"));
}

TEST_F(Operated, SendsNothingWhileNothingChanges) {
  add();
  harness.run_for(1min);
  server.clear_calls();
  store.ids_seen.clear();
  harness.run_for(1min);
  EXPECT_THAT(store.ids_seen, SizeIs(6));
  EXPECT_EQ(std::ssize(server.calls()), server.count({.verb = "watch"}));
}

TEST_F(Operated, NeverActsOnACopyOlderThanItsOwnWrite) {
  server.set_watch_delay(1min);
  harness.run_for(1s);
  add();
  harness.run_for(5min);
  ASSERT_GT(store.ids_seen.size(), 10U);
  EXPECT_EQ(std::ranges::count(store.ids_seen, "bucket-1"), std::ssize(store.ids_seen) - 1);
}

TEST_F(Operated, StoresTheStatusOfAReconcileThatFailsAndTriesAgain) {
  store.health = fail(Code::unavailable, "the store is down");
  add();
  EXPECT_EQ(bucket().status.id, "bucket-1");
  EXPECT_EQ(ready().status, std::nullopt);
  EXPECT_EQ(ready().message, "the store is down");
  store.health = ok();
  harness.run_for(1min);
  EXPECT_THAT(reasons(), ElementsAre("ReconcileError", "Made"));
}

TEST_F(Operated, WritesNoResultAfterAFailedCommit) {
  server.inject(
      {.match = {.resource = "buckets/status"}, .status = 409, .times = ApiFault::always});
  add();
  EXPECT_EQ(store.made, 0);
  EXPECT_EQ(server.count({.resource = "buckets/status"}), std::ssize(store.ids_seen));
  EXPECT_THAT(reasons(), IsEmpty());
}

TEST_F(Operated, LeavesAPausedObjectAloneUnlessItIsAbandoned) {
  const std::string paused(runtime::paused_annotation);
  add({{paused, ""}});
  EXPECT_THAT(bucket().metadata.finalizers, IsEmpty());
  edit([&](Bucket& object) { object.metadata.annotations.erase(paused); });
  harness.run_for(1s);
  EXPECT_EQ(store.made, 1);

  annotate(paused);
  remove();
  EXPECT_TRUE(server.find<Bucket>(key));
  annotate(runtime::abandon_annotation);
  EXPECT_FALSE(server.find<Bucket>(key));
  EXPECT_EQ(store.removed, 0);
  EXPECT_THAT(reasons(), ElementsAre("Made", "Abandoned"));
}

TEST_F(Operated, DoesNotApplyAnObjectThatIsHeld) {
  server.inject({.match = {.verb = "patch", .resource = "buckets"},
                 .status = 403,
                 .times = ApiFault::always});
  add();
  EXPECT_THAT(store.ids_seen, IsEmpty());
  EXPECT_EQ(ready().reason, "Held");
}

TEST_F(Operated, RemovesNothingForADeletionThatARestoreHasUndone) {
  add();
  const auto backup = server.snapshot();
  store.slow_to_remove = true;
  remove();
  // The cache keeps the deletion.
  server.inject({.match = {.verb = "watch"}, .times = ApiFault::always});
  server.inject({.match = {.verb = "list"}, .times = ApiFault::always});
  server.restore(backup);
  store.slow_to_remove = false;
  harness.run_for(1min);
  EXPECT_EQ(store.removed, 0);
  EXPECT_EQ(ready().reason, "Made");
}

TEST_F(Operated, SaysThatItIsDoneWhileAnotherFinalizerKeepsTheObject) {
  add();
  edit([](Bucket& object) { object.metadata.finalizers.emplace_back("example.test/other"); });
  remove();
  harness.run_for(1min);
  EXPECT_THAT(bucket().metadata.finalizers, ElementsAre("example.test/other"));
  EXPECT_EQ(ready().reason, "DeletionCompleted");
  EXPECT_EQ(store.removed, 1);
}

TEST_F(Operated, ADryRunNeitherAppliesNorWrites) {
  server.add(Bucket{.metadata = {.name = key.name, .ns = key.ns}});
  auto& sim = harness.simulation();
  runtime::Manager manager(server.client("dry", {.dry_run = true}));
  runtime::add_controller(manager, std::make_shared<BucketOperator>(manager, store));
  std::ignore = sim.run(with_deadline(sim.clock(), 1min, manager.run()));
  EXPECT_EQ(server.count({.verb = "list", .resource = "buckets", .user = "dry"}), 1);
  EXPECT_THAT(store.ids_seen, IsEmpty());
  EXPECT_EQ(server.count({.verb = "patch"}), 0);
  EXPECT_FALSE(sim.run(writer({.dry_run = true}).commit_before_call()));
}

TEST_F(Operated, ACommitOfNoChangeStillFailsOnAStaleCopy) {
  add();
  auto current = writer();
  EXPECT_TRUE(harness.simulation().run(current.commit_before_call()));
  edit([](Bucket& object) { object.metadata.labels["team"] = "a"; });
  EXPECT_THAT(harness.simulation().run(current.commit_before_call()).error(),
              Field(&Error::code, Code::conflict));
}

TEST_F(Operated, ACommitStoresAStatusThatWasEmptied) {
  add();
  annotate(runtime::paused_annotation);
  auto emptied = writer();
  emptied.status() = {};
  EXPECT_TRUE(harness.simulation().run(emptied.commit_before_call()));
  EXPECT_EQ(bucket().status, Bucket::Status());
}

TEST_F(Operated, AResultSurvivesAnEditButNotAnotherStatus) {
  add();
  annotate(runtime::paused_annotation);
  auto first = writer();
  auto second = writer();
  edit([](Bucket& object) { object.metadata.labels["team"] = "a"; });
  first.status().id = "first";
  second.status().id = "second";
  EXPECT_TRUE(harness.simulation().run(first.write_result()));
  EXPECT_FALSE(harness.simulation().run(second.write_result()));
  EXPECT_EQ(bucket().status.id, "first");
}

TEST_F(Operated, AnEventWaitsForItsWriteAndIsRepeatedOnlyOnRequest) {
  add();
  annotate(runtime::paused_annotation);
  const auto recorder = std::make_shared<::testing::StrictMock<MockEventRecorder>>();
  runtime::StatusWriter<Bucket> status(server.client(), on_change(recorder), bucket(),
                                       bucket().status);
  StatusUpdate update{.reason = "Full"};
  status.show("Ready", update);
  EXPECT_CALL(*recorder, record(Field(&runtime::Event::reason, "Full"))).Times(2);
  EXPECT_TRUE(harness.simulation().run(status.commit_before_call()));
  update.message = "Other words are no change";
  status.show("Ready", update);
  EXPECT_TRUE(harness.simulation().run(status.commit_before_call()));
  update.repeat_event = true;
  status.show("Ready", update);
  EXPECT_TRUE(harness.simulation().run(status.write_result()));
}

TEST_F(Operated, AWriteThatStaysRefusedIsReportedOnceInHalfAnHour) {
  add();
  annotate(runtime::paused_annotation);
  const auto recorder = std::make_shared<::testing::StrictMock<MockEventRecorder>>();
  const auto events = on_change(recorder);
  server.inject({.match = {.verb = "patch"}, .status = 403, .times = ApiFault::always});
  EXPECT_CALL(*recorder, record(Field(&runtime::Event::reason, "WriteRefused"))).Times(2);
  for (int retry = 0; retry < 5; ++retry) {
    runtime::StatusWriter<Bucket> status(server.client(), events, bucket(), bucket().status);
    EXPECT_FALSE(harness.simulation().run(status.commit_before_call()));
    harness.run_for(10min);
  }
}

struct MockBucketService : ::example::BucketService {
  MOCK_METHOD(Task<void>, create, (std::string), (override));
  MOCK_METHOD(Task<void>, remove, (std::string), (override));
};

TEST(BucketExample, RemovesABucketWhoseCreationNeverAnswered) {
  const auto service = std::make_shared<MockBucketService>();
  Harness harness([&](runtime::Manager& manager, const Cloud&) {
    ::example::add_bucket_controller(manager, service);
  });
  harness.server().install(Bucket::resource);
  const auto added = harness.server().add(Bucket{.metadata = {.name = "logs", .ns = "default"}});
  const auto id = runtime::derive_owner_id(Bucket::resource, added.metadata);
  EXPECT_CALL(*service, create(id))
      .Times(::testing::AtLeast(2))
      .WillRepeatedly(CoFail(Error{.code = Code::deadline_exceeded}));
  harness.run_for(10s);
  harness.restart();

  EXPECT_CALL(*service, remove(id)).WillOnce(CoReturn(ok()));
  harness.server().remove(Bucket::resource, added.metadata.key());
  harness.run_for(10s);
  EXPECT_THAT(harness.server().list<Bucket>(), IsEmpty());
}

}  // namespace
}  // namespace davit::testing
