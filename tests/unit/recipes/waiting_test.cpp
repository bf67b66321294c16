#include <algorithm>
#include <thread>

#include <davit/fake/provider.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/mock_provider.hpp>
#include <davit/testing/simulation.hpp>

#include "bucket_driver.hpp"
#include "web_server.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

Result<void> save_ok(const owned::Record& /*record*/) { return ok(); }

class Waiting : public ::testing::Test {
 protected:
  Result<InstanceStatus> ensure(Duration timeout = 30min) {
    const auto report = [this](const owned::Progress& now) { reports.push_back(now.message); };
    return cloud.ensure(example::web_server(), record, save_ok, {report, timeout});
  }

  Simulation sim;
  std::shared_ptr<fake::FakeProvider> provider =
      std::make_shared<fake::FakeProvider>(sim.context());
  BlockingCloud cloud = BlockingCloud::on(sim, Cloud(sim.context(), provider));
  owned::Record record{.mark = {"c", "web"}};
  std::vector<std::string> reports;
};

TEST_F(Waiting, EndsWithARunningInstanceAndItsAddressAndReportsEachChangeOnce) {
  provider->behaviour().boot_time = 1min;
  const auto instance = ensure().value();
  EXPECT_EQ(instance.state(), InstanceState::running);
  EXPECT_THAT(instance.fields().addresses,
              Contains(::testing::Field(&InstanceAddress::type, AddressType::external_ip)));
  EXPECT_THAT(reports, Contains(HasSubstr("is pending")).Times(1));
  EXPECT_EQ(std::ranges::adjacent_find(reports), reports.end());
  EXPECT_LT(sim.elapsed(), 2min + 20s);
}

TEST_F(Waiting, BacksOffOverAnOutageAndNamesItWhenTimeIsUp) {
  provider->inject({.times = fake::Fault::always});
  EXPECT_THAT(ensure(10min), FailsWith(Code::deadline_exceeded, "injected fault"));
  EXPECT_LT(provider->calls().size(), 100U);
  provider->clear_faults();
  EXPECT_THAT(ensure(), IsOk());
}

TEST_F(Waiting, EndsWithAnErrorWhereWaitingIsOfNoUse) {
  const auto id = ensure().value().identifier().id;
  const auto after = [&](const std::function<void(InstanceStatus::Fields&)>& edit) {
    provider->edit_instance(id, edit);
    return ensure();
  };
  EXPECT_THAT(after([](auto& fields) { fields.state = InstanceState::stopped; }),
              FailsWith(Code::failed_precondition, "stopped"));
  EXPECT_THAT(after([](auto& fields) { fields.state = InstanceState::failed; }),
              FailsWith(Code::failed_precondition, "failed"));
  EXPECT_THAT(after([](auto& fields) { fields.owner.reset(); }),
              FailsWith(Code::failed_precondition, "does not bear the owner mark"));
  EXPECT_THAT(cloud.ensure_removed(example::web_server(), record, save_ok),
              FailsWith(Code::failed_precondition, "does not bear the owner mark"));
  provider->erase_instance(id);
  EXPECT_THAT(ensure(), FailsWith(Code::failed_precondition, "no longer exists"));
}

TEST_F(Waiting, MakesNothingInADryRun) {
  auto context = sim.context();
  context.dry_run = true;
  cloud = BlockingCloud::on(sim, Cloud(context, provider));
  EXPECT_THAT(ensure(), FailsWith(Code::failed_precondition, "dry run: would create"));
  EXPECT_THAT(provider->resources(), IsEmpty());
}

TEST_F(Waiting, PassesOnAnExceptionFromACallbackAndCanGoOnAfterIt) {
  const auto slip = [](const owned::Record& /*record*/) -> Result<void> {
    throw std::runtime_error("a slip");
  };
  EXPECT_THROW(std::ignore = cloud.ensure(example::web_server(), record, slip), std::runtime_error);
  EXPECT_THAT(provider->resources(), IsEmpty());
  EXPECT_THAT(ensure(), IsOk());
}

TEST(Threads, TakeTurnsForOneMarkAndEachRunsItsOwnCallbacks) {
  const auto cloud = BlockingCloud::open(fake::provider_entry(), {}).value();
  const auto make = [&] {
    const auto caller = std::this_thread::get_id();
    const auto check = [caller](const auto& /*news*/) {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      return ok();
    };
    owned::Record record{.mark = {"c", "web"}};
    EXPECT_THAT(cloud.ensure({.spec = example::web_server().spec}, record, check,
                             {.report = [&](const auto& now) { std::ignore = check(now); }}),
                IsOk());
  };
  {
    const std::array threads{std::jthread(make), std::jthread(make), std::jthread(make)};
  }
  EXPECT_THAT(cloud.list(), IsOkAnd(SizeIs(1)));
}

TEST(Threads, AStopRequestEndsAWait) {
  auto entry = fake::provider_entry();
  entry.make = [](const ProviderSettings& settings) -> Result<std::shared_ptr<Provider>> {
    auto slow = std::make_shared<fake::FakeProvider>(settings.context);
    slow->behaviour().boot_time = 1h;
    return slow;
  };
  std::stop_source stop;
  std::jthread stopper;
  const auto cloud = BlockingCloud::open(entry, {}).value().with_stop_token(stop.get_token());
  const auto report = [&](const auto& /*now*/) {
    stopper = std::jthread([&] { stop.request_stop(); });
  };
  owned::Record record{.mark = {"c", "web"}};
  EXPECT_THAT(cloud.ensure(example::web_server(), record, save_ok, {report}),
              FailsWith(Code::cancelled));
  EXPECT_THAT(record.parts, ::testing::Not(IsEmpty()));
}

/// It loses the reply to its first create.
struct BucketProvider final : ::testing::NiceMock<MockProvider>, example::Buckets {
  Task<std::vector<owned::Part>> list_buckets(OwnerMark /*mark*/) override { co_return buckets; }

  Task<owned::Part> create_bucket(std::string name, OwnerMark /*mark*/) override {
    buckets.push_back({.kind = "bucket", .name = name, .id = std::to_string(buckets.size())});
    if (buckets.size() == 1) co_return fail(Code::unavailable, "no reply");
    co_return buckets.back();
  }

  Task<bool> delete_bucket(std::string id) override {
    co_return std::erase_if(buckets, [&](const owned::Part& one) { return one.id == id; }) > 0;
  }

  std::vector<owned::Part> buckets;
};

TEST_F(Waiting, ServesTheKindThatTheManualAdds) {
  const auto service = std::make_shared<BucketProvider>();
  const Cloud with_buckets(sim.context(), service);
  const owned::Engine engine(with_buckets);
  const auto driver = std::make_shared<example::BucketDriver>(with_buckets, "logs");
  EXPECT_THAT(sim.run(engine.ensure_and_wait(driver, record, owned::save_nowhere)), IsOk());
  EXPECT_THAT(service->buckets, SizeIs(1));
  EXPECT_THAT(sim.run(engine.remove_and_wait(driver, record, owned::save_nowhere)), IsOk());
  EXPECT_THAT(service->buckets, IsEmpty());
}

}  // namespace
}  // namespace davit::testing
