#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <davit/cloud/blocking_cloud.hpp>
#include <davit/core/blocking_runner.hpp>
#include <davit/core/prometheus.hpp>
#include <davit/testing/mock_provider.hpp>

#include "fixture.hpp"

// The threaded uses that the manual allows. `tools/test --threads` runs them under TSan.
namespace davit::testing {
namespace {

void live_one_life(const BlockingCloud& cloud, const std::string& name) {
  const Ownership ownership{.mark = {"cluster", name}};
  const auto created = cloud.create({.name = name, .image = "i", .machine_type = "t"}, ownership);
  ASSERT_THAT(created, IsPresent());
  const auto id = std::get<InstanceStatus>(*created).identifier();
  EXPECT_THAT(cloud.stop(id), IsOk());
  EXPECT_THAT(cloud.find(id), IsPresentAnd(HasId(id.id)));
  EXPECT_EQ(cloud.time_to_settle(ownership), 0s);
  EXPECT_THAT(cloud.remove_all_owned(ownership, id), IsRemoved());
  EXPECT_THAT(cloud.find(id), IsAbsent());
}

TEST(Threads, ShareABlockingCloudWhileAnotherReadsItsMetrics) {
  const auto metrics = std::make_shared<PrometheusMetrics>();
  const auto cloud = BlockingCloud::open(fake::provider_entry(), {.metrics = metrics}).value();
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    while (threads.size() < 8) {
      threads.emplace_back(live_one_life, cloud, fmt::format("vm-{}", threads.size()));
      EXPECT_THAT(metrics->render(), ::testing::Not(HasSubstr("internal")));
    }
  }
  EXPECT_THAT(cloud.list(), IsOkAnd(IsEmpty()));
  EXPECT_THAT(metrics->render(), HasSubstr(R"({operation="create",result="ok"} 8)"));
}

TEST(Threads, AskForTheTimeToSettleAtOnce) {
  const auto cloud = BlockingCloud::open(fake::provider_entry(), {}).value();
  const auto ask = [&](const std::string& cluster) {
    for (int owner = 0; owner < 200; ++owner) {
      const Ownership ownership{.mark = {cluster, std::to_string(owner)},
                                .unsettled_attempt = WallTime()};
      EXPECT_EQ(cloud.time_to_settle(ownership), 2min);
    }
  };
  const std::jthread other(ask, "one");
  ask("two");
}

TEST(Threads, ABlockingCloudThatCannotOpenSaysWhy) {
  EXPECT_THAT(
      BlockingCloud::open(fake::provider_entry(), {.config_file = "/no/such"}).error().message,
      HasSubstr("/no/such"));
}

TEST(Threads, AStopRequestEndsABlockingCallThatIsUnderWay) {
  std::stop_source stop;
  auto entry = fake::provider_entry();
  entry.make = [&](const ProviderSettings& /*settings*/) -> Result<std::shared_ptr<Provider>> {
    auto silent = std::make_shared<::testing::NiceMock<MockProvider>>();
    EXPECT_CALL(*silent, list).WillOnce(::testing::DoAll([&] { stop.request_stop(); }, CoHang()));
    return silent;
  };
  const auto cloud = BlockingCloud::open(entry, {}).value();
  const auto stoppable = cloud.with_stop_token(stop.get_token());

  EXPECT_THAT(stoppable.list(), FailsWith(Code::cancelled));
  EXPECT_THAT(stoppable.scope(), FailsWith(Code::cancelled));
  EXPECT_THAT(cloud.scope(), IsOk());
}

TEST(Threads, ARunnerTurnsExceptionsAndSelfWaitsIntoErrors) {
  BlockingRunner runner;
  EXPECT_THAT(runner.run([]() -> Task<int> { throw std::runtime_error("a slip"); }),
              FailsWith(Code::internal, "a slip"));
  EXPECT_THAT(runner.call([&] { return runner.call(ok); }), FailsWith(Code::failed_precondition));
}

Task<void> look_up_often(Cloud cloud, InstanceIdentifier id, int& found) {
  for (int round = 0; round < 5; ++round) {
    DAVIT_CO_TRY(const auto lookup, co_await cloud.find(id));
    if (std::holds_alternative<InstanceStatus>(lookup)) ++found;
  }
  co_return ok();
}

TEST(Threads, RunOneStrandOfAnIoContextTogether) {
  boost::asio::io_context io;
  const auto context = Context::system(boost::asio::make_strand(io));
  const auto provider = std::make_shared<fake::FakeProvider>(context);
  provider->behaviour().latency = 2us;
  const Cloud cloud(context, provider, {.batch_window = 1us});
  int found = 0;
  for (int number = 0; number < 20; ++number) {
    const auto id = provider->add_instance(std::to_string(number)).identifier();
    spawn(context.executor, look_up_often(cloud, id, found)).detach();
  }
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    while (threads.size() < 4) threads.emplace_back([&io] { io.run(); });
  }
  EXPECT_EQ(found, 100);
}

}  // namespace
}  // namespace davit::testing
