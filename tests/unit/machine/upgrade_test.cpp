#include "site.hpp"

namespace davit::testing {
namespace {

/// Drops what the CRDs of release 0.1 do not know.
class OldSchema final : public http::Transport {
 public:
  explicit OldSchema(std::shared_ptr<http::Transport> server) : server_(std::move(server)) {}

  Task<http::Response> send(http::Request request) override {
    if (request.url.contains("/machines/") && request.body.contains(R"("status":{)")) {
      auto patch = parse_object(request.body);
      for (const auto* key : {"parts", "recovered", "emptySince"}) {
        patch["status"].as_object().erase(key);
      }
      request.body = json::write(patch);
    }
    return server_->send(std::move(request));
  }
  Task<http::StreamedResponse> open(http::Request request) override {
    return server_->open(std::move(request));
  }

 private:
  std::shared_ptr<http::Transport> server_;
};

/// tests/compatibility has what release 0.1 really stored. These put the cloud in other states.
class Upgrade : public SiteTest {
 protected:
  /// Stops the manager, and leaves a status as release 0.1 wrote it.
  void store_as_released(Handle& object, std::string_view fields, bool is_bastion = false) {
    crash();
    auto status = parse_object(fields);
    status["parts"] = nullptr;
    if (is_bastion) status = json::Object{{"bastion", status}};
    object.patch(json::write(json::Object{{"status", status}}));
    cloud->clear_calls();
  }

  /// Release 0.1 has sent a create, and does not know that it made the instance.
  Handle lose_a_create(Duration hidden_for) {
    cloud->behaviour().lag = hidden_for;
    cloud->inject({.operation = Operation::create, .kind = Fault::Kind::fail_after_effect});
    add_cluster();
    auto worker = add_machine("worker");
    start();
    sim.run_for(1s);
    cloud->behaviour().lag = 0s;
    store_as_released(worker, R"({"createAttemptTime": "2030-01-01T00:00:00Z",
                                  "ledger": {"expected": {"port": 1}}})");
    return worker;
  }

  static constexpr std::string_view settled = R"({"ledger": {"expected": {"floating_ip": 1}}})";
};

TEST_F(Upgrade, ASettledMachineCostsOnlyItsLookups) {
  auto worker = add_running_machine(full_instance);
  store_as_released(worker, settled);
  start();
  sim.run_for(11min);
  EXPECT_EQ(worker.reason("Ready"), "Ready");
  EXPECT_EQ(std::ssize(cloud->calls()),
            cloud->count(Operation::find) + cloud->count(Operation::check_network));
  EXPECT_EQ(worker.text("/status/parts/0/id"), "vm-00001");
  EXPECT_THAT(json::write(worker.object()), Not(HasSubstr("ledger")));
}

TEST_F(Upgrade, ADeletionWaitsForEachKindThatTheCloudHides) {
  add_cluster();
  for (const auto kind : {ResourceKind::floating_ip, ResourceKind::port, ResourceKind::volume}) {
    SCOPED_TRACE(to_string(kind));
    restart();
    auto worker = add_machine("worker", full_instance);
    ASSERT_TRUE(await_ready(worker));
    store_as_released(worker, settled);
    cloud->hide(kind, 90s);
    worker.remove();
    start();
    ASSERT_TRUE(await_removal(worker));
    EXPECT_THAT(cloud_contents(), IsEmpty());
  }
}

TEST_F(Upgrade, AReplacedBastionLeavesNoPortThatTheCloudHides) {
  auto cluster =
      add_cluster(fmt::format(R"({{"primaryNetwork": "main", "bastion": {}}})", plain_instance));
  start();
  ASSERT_TRUE(await_ready(cluster));
  store_as_released(cluster, "{}", true);
  cloud->hide(id_of("prod-bastion-0"), 90s);
  cluster.patch(R"({"spec": {"bastion": {"enabled": false}}})");
  start();
  ASSERT_TRUE(await_reason(cluster, "Ready", "Ready"));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Upgrade, ACreateUnderWayIsWaitedFor) {
  const auto worker = lose_a_create(100s);
  start();
  ASSERT_TRUE(await_ready(worker));
  EXPECT_EQ(cloud->count(Operation::create), 0);
}

TEST_F(Upgrade, WhatAnOldCreateMadeIsRemovedHoweverLateItShows) {
  auto worker = lose_a_create(10min);
  start();
  sim.run_for(20min);
  EXPECT_THAT(cloud->instances(), SizeIs(1));
  worker.remove();
  ASSERT_TRUE(await_removal(worker));
  EXPECT_THAT(cloud_contents(), IsEmpty());
}

TEST_F(Upgrade, OnTheOldCrdsNothingIsMadeAndNothingForgotten) {
  const auto worker = lose_a_create(1h);
  const auto before = cloud_ids();
  const auto second = add_machine("second");
  harness.options().transport = std::make_shared<OldSchema>(server.transport("manager"));
  start();
  sim.run_for(20min);
  EXPECT_EQ(cloud_ids(), before);
  EXPECT_NE(worker.text("/status/createAttemptTime"), "");
  EXPECT_THAT(event_reasons(), Contains("CRDOutdated"));

  harness.options().transport.reset();
  restart();
  EXPECT_TRUE(await_ready(second));
}

}  // namespace
}  // namespace davit::testing
