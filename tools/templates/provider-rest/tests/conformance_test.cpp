#include <fstream>

#include <gtest/gtest.h>

#include <davit/core/blocking_runner.hpp>
#include <davit/testing/conformance.hpp>

#include "fake_api.hpp"
#include "provider.hpp"

namespace {

/// Serves the fake API on a thread of its own.
class Provider : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(runner_.call([this]() -> davit::Result<void> {
      DAVIT_TRY(server_, listen_as_fake_api(runner_.context()));
      serving_ = davit::spawn(runner_.context().executor, server_->run());
      return davit::ok();
    }));
  }

  void TearDown() override {
    ASSERT_TRUE(runner_.call([this] {
      serving_ = {};
      server_.reset();
      return davit::ok();
    }));
  }

  /// Makes providers that reach the fake by one of the routes in fake_api.hpp.
  davit::testing::ConformanceSubject::Factory through(const std::string& route) {
    const auto file = route + ".yaml";
    std::ofstream(file) << fake_config(*server_, route);
    return [file](const davit::Context& context) {
      return provider_entry().make({.context = context, .config_file = file});
    };
  }

 private:
  davit::BlockingRunner runner_;
  std::unique_ptr<davit::http::Server> server_;
  davit::Job serving_;
};

TEST_F(Provider, Conforms) {
  davit::testing::expect_conformance({
      .make = through("v1"),
      .spec = {.image = "linux", .machine_type = "small"},
      .real_time = true,
      .capabilities = provider_entry().capabilities,
      .outages = {through("down"), through("flaky-gateway"), through("flaky-route")},
      // The fake's refusal echoes the user data, which the error must hide.
      .rejected_specs = {{"[redacted]",
                          {.image = "none",
                           .machine_type = "small",
                           .user_data = davit::Secret("password: owl")}}},
      .patience = std::chrono::seconds(10),
      .provider_ids = {{"acme://north/srv-7", "srv-7"}},
      .lost_reply = through("lossy"),
      .long_list = (2 * fake_page_size) + 1,
  });
}

}  // namespace
